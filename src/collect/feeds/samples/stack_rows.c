#include "collect/feeds/samples/stack_rows.h"

#include "base/error.h"

void pl_stack_rows_free(struct pl_stack_rows *rows)
{
	pl_namer_destroy(rows->namer);
	pl_vec_free(&rows->sites);
	pl_vec_free(&rows->nodes);
	pl_names_free(&rows->texts);
	pl_source_rows_free(&rows->sources);
	pl_map_free(&rows->modules);
	pl_map_free(&rows->functions);
	pl_map_free(&rows->namesakes);
}

int pl_stack_rows_add_sites(struct pl_stack_rows *rows, const struct pl_trie_site *sites,
			    size_t count)
{
	for (size_t i = 0; i < count; i++)
		PL_TRY(pl_vec_push(&rows->sites, (struct pl_site_row){ sites[i] }));
	return 0;
}

int pl_stack_rows_add_nodes(struct pl_stack_rows *rows, const struct pl_stack_node *nodes,
			    size_t count)
{
	for (const struct pl_stack_node *node = nodes; node < nodes + count; node++) {
		const struct pl_code *code = rows->sites.items[node->site - 1].site.code;
		struct pl_node_row parent = node->parent ? rows->nodes.items[node->parent - 1] :
							   (struct pl_node_row){ 0 };

		PL_TRY(pl_vec_push(
			&rows->nodes,
			(struct pl_node_row){ *node,
					      .user_site = code && code->kind != PL_CODE_KERNEL ?
								   node->site :
								   parent.user_site,
					      .is_cut = node->site == PL_SITE_CUT || parent.is_cut }));
	}
	return 0;
}

bool pl_stack_rows_use(struct pl_stack_rows *rows, uint32_t node, uint64_t nr_samples)
{
	uint32_t user_site = rows->nodes.items[node - 1].user_site;

	if (user_site)
		rows->sites.items[user_site - 1].nr_samples += nr_samples;
	for (uint32_t id = node; id && !rows->nodes.items[id - 1].is_used;) {
		struct pl_node_row *row = &rows->nodes.items[id - 1];
		struct pl_site_row *site = &rows->sites.items[row->node.site - 1];

		row->is_used = true;
		if (site->state == PL_SITE_UNUSED)
			site->state = PL_SITE_WANTS_NAME;
		id = row->node.parent;
	}
	return !rows->nodes.items[node - 1].is_cut;
}

struct writing {
	struct pl_stack_rows *rows;
	struct pl_profile *profile;
};

static uint32_t text_id(struct pl_stack_rows *rows, const char *text)
{
	return pl_names_add(&rows->texts, text, strlen(text));
}

/* These two give an id, or an error. */

static int module_id(const struct writing *w, const struct pl_named_frame *frame)
{
	uint32_t path = text_id(w->rows, frame->module),
		 build_id = text_id(w->rows, frame->build_id);
	size_t known = w->rows->modules.count;
	const struct pl_module_row_key *module =
		path && build_id ? pl_map_get(&w->rows->modules, { path, build_id }) : NULL;

	if (!module)
		return -ENOMEM;

	pl_module_row row = { frame->module, frame->build_id,
			      pl_map_id(&w->rows->modules, module) };

	if (row.id > known)
		pl_profile_put(w->profile, PL_ROW(module, &row));
	return (int)row.id;
}

/* Units reach one header by different paths, so only the last part tells functions apart. */
static int function_id(const struct writing *w, const struct pl_named_frame *frame)
{
	int module = frame->module ? module_id(w, frame) : 0;
	uint32_t file = text_id(w->rows, basename(frame->file)),
		 name = text_id(w->rows, frame->function);
	struct pl_function_namesake *namesake =
		module >= 0 && file && name ?
			pl_map_get(&w->rows->namesakes, { (uint32_t)module, name }) :
			NULL;

	if (!namesake)
		return -ENOMEM;
	/* A function stays one row if its debug information is lost between two checkpoints. */
	if (namesake->id && !*frame->file)
		return (int)namesake->id;

	size_t known = w->rows->functions.count;
	const struct pl_function_row_key *function =
		pl_map_get(&w->rows->functions, { (uint32_t)module, file, name });

	if (!function)
		return -ENOMEM;
	namesake->id = pl_map_id(&w->rows->functions, function);

	pl_function_row row = { namesake->id, (uint32_t)module, frame->function, frame->file,
				frame->is_python ? PL_PYTHON_LANGUAGE : NULL };

	if (row.id > known)
		pl_profile_put(w->profile, PL_ROW(function, &row));
	return (int)row.id;
}

/* A site in a JIT's code keeps asking for its name, and its one location is then replaced. */
static int add_location(const struct pl_place *place, const struct pl_named_frame *frame,
			void *data)
{
	const struct writing *w = data;
	struct pl_site_row *site = &w->rows->sites.items[place->id - 1];
	bool is_renamed = site->state == PL_SITE_WANTS_NAME && site->nr_locations;
	/* Where the kernel lies in memory is a secret, and profiles get shared. */
	bool has_offset = place->code && place->code->kind != PL_CODE_KERNEL && !frame->is_python &&
			  !site->site.is_vague;

	site->lack = frame->lack;
	if ((is_renamed && pl_is_provisional(frame)) || (site->site.is_vague && frame->inlined))
		return 0;

	int function = function_id(w, frame);

	PL_TRY(function);

	uint32_t line = site->site.is_vague ? 0 : frame->line;
	const char *line_file = line ? frame->line_file : NULL;
	int checksum = pl_source_rows_use(&w->rows->sources, w->profile, place->code,
					  line_file ?: frame->file, line);

	PL_TRY(checksum);
	if (!is_renamed && !site->nr_locations++)
		site->first_location = w->rows->nr_locations + 1;
	if (!pl_is_provisional(frame))
		site->state = PL_SITE_NAMED;
	pl_profile_put(w->profile,
		       PL_ROW(location,
			      &(pl_location_row){ is_renamed ? site->first_location :
							       ++w->rows->nr_locations,
						  (uint32_t)function, line, frame->inlined,
						  has_offset ? place->offset : 0, line_file, (uint32_t)checksum }));
	return 0;
}

static int name_sites(struct writing *w, unsigned int flags)
{
	pl_autovec PL_VEC(struct pl_place) places = { 0 };

	for (uint32_t id = 1; id <= w->rows->sites.count; id++) {
		const struct pl_site_row *site = &w->rows->sites.items[id - 1];
		struct pl_place place = { site->site.code, site->site.offset, id };

		if (site->state != PL_SITE_WANTS_NAME)
			continue;
		PL_TRY(id > PL_LAST_STAND_IN ?
			       pl_vec_push(&places, place) :
			       add_location(&place,
					    &(struct pl_named_frame){
						    .function = pl_stand_in_name(id), .file = "" },
					    w));
	}
	w->rows->namer = w->rows->namer ?: pl_namer_create();
	if (!w->rows->namer)
		return pl_fail_memory();
	return pl_name_places(w->rows->namer, places.items, places.count, flags, add_location, w);
}

/* A node comes after its parent, and so each row of `stack` does too. */
int pl_stack_rows_write(struct pl_stack_rows *rows, struct pl_profile *profile, unsigned int flags)
{
	PL_TRY(name_sites(&(struct writing){ rows, profile }, flags));
	pl_source_rows_rest(&rows->sources);
	pl_vec_for_each(row, &rows->nodes) {
		if (!row->is_used || row->stack_id)
			continue;

		const struct pl_site_row *site = &rows->sites.items[row->node.site - 1];
		uint32_t id = pl_stack_rows_id(rows, row->node.parent);

		for (uint32_t i = 0; i < site->nr_locations; i++, id = rows->nr_stacks)
			pl_profile_put(profile,
				       PL_ROW(stack, &(pl_stack_row){ ++rows->nr_stacks, id,
								      site->first_location + i }));
		row->stack_id = id;
	}
	return 0;
}

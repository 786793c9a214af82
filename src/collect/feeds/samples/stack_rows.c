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

		PL_TRY(pl_vec_push(&rows->nodes,
				   (struct pl_node_row){
					   *node,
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
	pl_location_visitor *visit; /* NULL if the locations are written here */
	void *data;
	/* The locations of the first and the last call, for each site that stands for several. */
	PL_MAP(struct vague_site {
		uint32_t key;
		PL_VEC(pl_location_row) ends[2];
	})
	vague;
};

static void end_writing(struct writing *w)
{
	pl_vec_for_each(vague, &w->vague)
		for (size_t i = 0; i < ARRAY_SIZE(vague->ends); i++)
			pl_vec_free(&vague->ends[i]);
	pl_map_free(&w->vague);
	pl_source_rows_rest(&w->rows->sources);
}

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

static int describe_location(const struct writing *w, const struct pl_place *place,
			     const struct pl_named_frame *frame, pl_location_row *row)
{
	/* Where the kernel lies in memory is a secret, and profiles get shared. */
	bool has_offset = place->code && place->code->kind != PL_CODE_KERNEL && !frame->is_python;
	int function = function_id(w, frame);
	int checksum = pl_source_rows_use(&w->rows->sources, w->profile, place->code,
					  frame->line_file ?: frame->file, frame->line);
	uint32_t file = text_id(w->rows, frame->line_file ?: "");

	if (function < 0 || checksum < 0 || !file)
		return -ENOMEM;
	*row = (pl_location_row){ .function_id = (uint32_t)function,
				  .line = frame->line,
				  .inlined = frame->inlined,
				  .offset = has_offset ? place->offset : 0,
				  .file = pl_names_text(&w->rows->texts, file),
				  .line_checksum = (uint32_t)checksum };
	return 0;
}

static void append_location(const struct writing *w, struct pl_site_row *site, pl_location_row row)
{
	row.id = ++w->rows->nr_locations;
	if (!site->nr_locations++)
		site->first_location = row.id;
	pl_profile_put(w->profile, PL_ROW(location, &row));
}

/* A site in a JIT's code keeps asking for its name, and its one location is then replaced. */
static int add_location(const struct pl_place *place, const struct pl_named_frame *frame,
			void *data)
{
	struct writing *w = data;
	struct pl_site_row *site = &w->rows->sites.items[place->id - 1];
	bool is_renamed = site->state == PL_SITE_WANTS_NAME && site->nr_locations;
	pl_location_row row;

	site->lack = frame->lack;
	if (is_renamed && pl_is_provisional(frame))
		return 0;
	PL_TRY(describe_location(w, place, frame, &row));
	if (!pl_is_provisional(frame) || w->visit)
		site->state = PL_SITE_NAMED;
	if (w->visit)
		return w->visit(w->profile, place->id, row, w->data);
	if (site->site.spread) {
		struct vague_site *vague = pl_map_get(&w->vague, place->id);

		return vague ? pl_vec_push(&vague->ends[place->offset > site->site.offset], row) :
			       -ENOMEM;
	}
	row.id = site->first_location;
	if (is_renamed)
		pl_profile_put(w->profile, PL_ROW(location, &row));
	else
		append_location(w, site, row);
	return 0;
}

/*
 * A site that stands for several calls has the frames and lines that the first and the last share.
 */
static void add_shared_locations(const struct writing *w, const struct vague_site *vague)
{
	bool is_shared = true;

	for (size_t i = 0; is_shared && i < pl_min(vague->ends[0].count, vague->ends[1].count);
	     i++) {
		pl_location_row row = vague->ends[0].items[i], other = vague->ends[1].items[i];

		if (i && row.function_id != other.function_id)
			break;
		is_shared = row.line == other.line && row.file == other.file;
		if (!is_shared)
			row = (pl_location_row){ 0, row.function_id, .inlined = row.inlined };
		row.offset = 0;
		append_location(w, &w->rows->sites.items[vague->key - 1], row);
	}
}

static int name_sites(struct writing *w, unsigned int flags)
{
	pl_autovec PL_VEC(struct pl_place) places = { 0 };

	for (uint32_t id = 1; id <= w->rows->sites.count; id++) {
		const struct pl_site_row *site = &w->rows->sites.items[id - 1];
		struct pl_place place = { site->site.code, site->site.offset, id, site->site.seen };

		if (site->state != PL_SITE_WANTS_NAME)
			continue;
		PL_TRY(id > PL_LAST_STAND_IN ?
			       pl_vec_push(&places, place) :
			       add_location(&place,
					    &(struct pl_named_frame){
						    .function = pl_stand_in_name(id), .file = "" },
					    w));
		place.offset += site->site.spread;
		if (site->site.spread)
			PL_TRY(pl_vec_push(&places, place));
	}
	w->rows->namer = w->rows->namer ?: pl_namer_create();
	if (!w->rows->namer)
		return pl_fail_memory();
	PL_TRY(pl_name_places(w->rows->namer, places.items, places.count, flags, add_location, w));
	pl_vec_for_each(vague, &w->vague)
		add_shared_locations(w, vague);
	return 0;
}

int pl_stack_rows_name(struct pl_stack_rows *rows, struct pl_profile *profile, unsigned int flags,
		       pl_location_visitor *visit, void *data)
{
	pl_cleanup(end_writing) struct writing w = { rows, profile, visit, data };

	return name_sites(&w, flags);
}

/* A node comes after its parent, and so each row of `stack` does too. */
int pl_stack_rows_write(struct pl_stack_rows *rows, struct pl_profile *profile, unsigned int flags)
{
	pl_cleanup(end_writing) struct writing w = { rows, profile };

	PL_TRY(name_sites(&w, flags));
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

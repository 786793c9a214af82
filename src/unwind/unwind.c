/* Keeps each site once, with its rule, and each stack once, in a trie. */
#include "base/error.h"
#include "base/stand_ins.h"
#include "unwind/arch.h"
#include "unwind/unwinder.h"

#define KERNEL_MODULE "[kernel]"
#define MOST_KERNEL_FRAMES 256

const char *pl_stand_in_name(enum pl_stand_in site)
{
	static const char *const names[] = {
		[PL_SITE_CUT] = PL_CUT_FUNCTION,
		[PL_SITE_KERNEL] = PL_KERNEL_FUNCTION,
		[PL_SITE_UNSAMPLED] = PL_UNSAMPLED_FUNCTION,
		[PL_SITE_UNPAIRED] = PL_UNPAIRED_FUNCTION,
		[PL_SITE_UNKNOWN] = PL_UNKNOWN_FUNCTION,
	};

	return names[site];
}

int pl_unwinder_create(struct pl_unwinder **result, bool polls)
{
	struct pl_unwinder *unwinder = *result = calloc(1, sizeof(*unwinder));

	if (!unwinder)
		return pl_fail_memory();
	unwinder->polls = polls;
	for (uint32_t id = 1; id <= PL_LAST_STAND_IN; id++)
		if (!pl_map_get(&unwinder->sites, { 0, id }))
			return -ENOMEM;
	unwinder->kernel = pl_modules_add(&unwinder->modules,
					  (struct pl_code){ PL_CODE_KERNEL, KERNEL_MODULE });
	return unwinder->kernel ? 0 : pl_fail_memory();
}

void pl_unwinder_destroy(struct pl_unwinder *unwinder)
{
	if (!unwinder)
		return;
	pl_vec_for_each(space, &unwinder->spaces)
		pl_space_free(space);
	pl_map_free(&unwinder->spaces);
	pl_map_free(&unwinder->sites);
	pl_map_free(&unwinder->nodes);
	pl_map_free(&unwinder->calls);
	pl_vec_for_each(known, &unwinder->bodies)
		pl_vec_free(&known->body.blocks);
	pl_map_free(&unwinder->bodies);
	pl_map_free(&unwinder->cuts);
	pl_editions_free(&unwinder->editions);
	pl_peeks_free(&unwinder->code_peeks);
	pl_outer_parts_free(&unwinder->outer);
	pl_python_unwinder_free(&unwinder->python);
	pl_rule_pool_free(&unwinder->rules);
	pl_modules_free(&unwinder->modules);
	free(unwinder);
}

static PL_NOINLINE uint32_t add_site(struct pl_unwinder *unwinder, struct pl_module *module,
				     uint64_t offset)
{
	struct pl_site *site = pl_map_get(&unwinder->sites, { module->id, offset });

	if (site && pl_module_load(&unwinder->modules, module) == 0 &&
	    pl_rule_compile(&unwinder->rules, module, offset, &site->rule) == 0)
		return pl_map_id(&unwinder->sites, site);
	unwinder->out_of_memory = true;
	return 0;
}

uint32_t pl_site_of(struct pl_unwinder *unwinder, struct pl_module *module, uint64_t offset)
{
	const struct pl_site *site = pl_map_find(&unwinder->sites, { module->id, offset });

	return likely(site) ? pl_map_id(&unwinder->sites, site) :
			      add_site(unwinder, module, offset);
}

static uint32_t intern_node(struct pl_unwinder *unwinder, struct pl_stack_node node)
{
	const __typeof__(*unwinder->nodes.items) *known = pl_map_get(&unwinder->nodes, node);

	unwinder->out_of_memory |= !known;
	return unwinder->out_of_memory ? 0 : pl_map_id(&unwinder->nodes, known);
}

/* Most of a stack is that of the sample before, whose nodes are still in the CPU's cache. */
uint32_t pl_intern_trace(struct pl_unwinder *unwinder, bool whole)
{
	struct pl_trace *trace = &unwinder->trace;
	uint32_t *path = unwinder->last_path, id = 0;

	if (unlikely(unwinder->has_jit))
		pl_choose_editions(unwinder);
	if (!whole)
		trace->sites[trace->depth++] = PL_SITE_CUT;
	for (size_t level = 0; level < trace->depth; level++) {
		struct pl_stack_node node = { id, trace->sites[trace->depth - 1 - level] };

		if (!path[level] ||
		    memcmp(&unwinder->nodes.items[path[level] - 1], &node, sizeof(node)) != 0)
			path[level] = intern_node(unwinder, node);
		id = path[level];
	}
	return unwinder->out_of_memory ? 0 : id;
}

/* A thread that is exiting has none. During an exec its registers are those of the old program. */
static bool has_user_stack(const struct pl_space *space, const struct pl_capture *capture)
{
	return capture->registers && (!capture->in_kernel || capture->size ||
				      pl_space_find(space, capture->registers->pc));
}

uint32_t pl_unwind(struct pl_unwinder *unwinder, pid_t pid, const struct pl_capture *capture)
{
	struct pl_space *space = pl_space_of(unwinder, pid);
	struct pl_trace *trace = &unwinder->trace;

	if (!space)
		return 0;
	trace->depth = 0;
	unwinder->has_read_late = false;
	for (size_t i = 0; i < pl_min(capture->nr_kernel_pcs, MOST_KERNEL_FRAMES); i++)
		trace->sites[trace->depth++] =
			pl_site_of(unwinder, unwinder->kernel, capture->kernel_pcs[i] - (i > 0));
	if (capture->in_kernel)
		trace->sites[trace->depth++] = PL_SITE_KERNEL;

	bool has_stack = has_user_stack(space, capture);

	trace->end = has_stack ? pl_walk(unwinder, space, capture) : PL_ENDS_WITHOUT_REGISTERS;

	bool whole =
		trace->end == PL_ENDS_WHOLE || capture->leaf_only ||
		(!has_stack && capture->in_kernel) ||
		(trace->end == PL_ENDS_WITH_COPY && pl_add_outer_part(unwinder, space, capture));

	if (!whole)
		pl_count_cut(unwinder);
	if (!has_stack)
		return pl_intern_trace(unwinder, whole);
	return pl_intern_with_python(unwinder, space, capture,
				     capture->registers->values[PL_SP_REGISTER], whole);
}

bool pl_unwinder_has_read_late(const struct pl_unwinder *unwinder)
{
	return unwinder->has_read_late;
}

uint32_t pl_unwinder_extend(struct pl_unwinder *unwinder, uint32_t parent, enum pl_stand_in site)
{
	return intern_node(unwinder, (struct pl_stack_node){ parent, site });
}

uint32_t pl_unwinder_parent(const struct pl_unwinder *unwinder, uint32_t node)
{
	return unwinder->nodes.items[node - 1].key.parent;
}

uint32_t pl_unwinder_user_part(const struct pl_unwinder *unwinder, uint32_t node)
{
	for (; node; node = pl_unwinder_parent(unwinder, node)) {
		uint32_t site = unwinder->nodes.items[node - 1].key.site;

		if (site != PL_SITE_KERNEL &&
		    unwinder->sites.items[site - 1].key.module_id != unwinder->kernel->id)
			break;
	}
	return node;
}

bool pl_unwinder_is_whole(const struct pl_unwinder *unwinder, uint32_t node)
{
	while (node && unwinder->nodes.items[node - 1].key.site != PL_SITE_CUT)
		node = pl_unwinder_parent(unwinder, node);
	return !node;
}

static struct pl_trie_site describe_site(const struct pl_unwinder *unwinder, uint32_t id)
{
	const struct pl_site *site = &unwinder->sites.items[id - 1];
	uint64_t module_id = site->key.module_id, offset = site->key.offset;
	const struct pl_code *code = module_id ? &pl_module_at(unwinder, module_id)->code : NULL;
	struct pl_trie_site described = { .offset = offset };

	if (code && code->kind == PL_CODE_FILE)
		described = pl_split_offset(offset);
	else if (code && code->kind == PL_CODE_ANONYMOUS)
		described = pl_describe_edition(unwinder, offset);
	/* A handler returns to the first byte of its trampoline, with no call before it. */
	described.offset += site->rule.is_signal;
	described.code = code;
	return described;
}

struct pl_trie_site pl_unwinder_site(const struct pl_unwinder *unwinder, uint32_t node)
{
	return describe_site(unwinder, unwinder->nodes.items[node - 1].key.site);
}

uint32_t pl_unwinder_python_part(const struct pl_unwinder *unwinder, uint32_t node)
{
	if (!unwinder->python.functions.count)
		return 0;
	for (; node; node = pl_unwinder_parent(unwinder, node)) {
		const struct pl_code *code = pl_unwinder_site(unwinder, node).code;

		if (code && code->kind == PL_CODE_PYTHON)
			break;
	}
	return node;
}

bool pl_unwinder_is_after_system_call(const struct pl_unwinder *unwinder, uint32_t node)
{
	struct pl_code_place place =
		unwinder->sites.items[unwinder->nodes.items[node - 1].key.site - 1].key;
	const uint8_t *code = place.module_id ?
				      pl_code_bytes(&pl_module_at(unwinder, place.module_id)->code,
						    place.offset - 8, 8) :
				      NULL;

	return code && pl_arch_ends_in_system_call(code);
}

int pl_unwinder_take_news(struct pl_unwinder *unwinder, struct pl_trie *news)
{
	for (; unwinder->nr_sites_taken < unwinder->sites.count; unwinder->nr_sites_taken++)
		PL_TRY(pl_vec_push(
			&news->sites,
			describe_site(unwinder, (uint32_t)unwinder->nr_sites_taken + 1)));
	for (; unwinder->nr_nodes_taken < unwinder->nodes.count; unwinder->nr_nodes_taken++)
		PL_TRY(pl_vec_push(&news->nodes,
				   unwinder->nodes.items[unwinder->nr_nodes_taken].key));
	return 0;
}

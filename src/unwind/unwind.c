/* Keeps each site once, with its rule, and each stack once, in a trie. */
#include "base/error.h"
#include "unwind/unwinder.h"

int pl_unwinder_create(struct pl_unwinder **result, bool polls)
{
	struct pl_unwinder *unwinder = calloc(1, sizeof(*unwinder));

	if (!unwinder)
		return pl_fail_memory();
	unwinder->polls = polls;
	for (uint32_t id = PL_SITE_CUT; id <= PL_SITE_UNKNOWN; id++) {
		if (pl_vec_push(&unwinder->sites, (struct pl_site){ .offset = id })) {
			pl_unwinder_destroy(unwinder);
			return pl_fail_memory();
		}
	}
	*result = unwinder;
	return 0;
}

void pl_unwinder_destroy(struct pl_unwinder *unwinder)
{
	if (!unwinder)
		return;
	pl_vec_for_each(space, &unwinder->spaces)
		pl_vec_free(&space->areas);
	pl_vec_free(&unwinder->spaces);
	pl_vec_free(&unwinder->sites);
	pl_vec_free(&unwinder->nodes);
	pl_index_free(&unwinder->space_index);
	pl_index_free(&unwinder->site_index);
	pl_index_free(&unwinder->node_index);
	pl_rule_pool_free(&unwinder->rules);
	pl_modules_free(&unwinder->modules);
	free(unwinder->stack_ids);
	free(unwinder);
}

static uint32_t hash_place(uint32_t module_id, uint64_t offset)
{
	return pl_hash((uint64_t)module_id << 40 ^ offset);
}

static uint32_t hash_site(const void *sites, uint32_t id)
{
	const struct pl_site *site = (const struct pl_site *)sites + id - 1;

	return hash_place(site->module_id, site->offset);
}

static PL_NOINLINE uint32_t add_site(struct pl_unwinder *unwinder, struct pl_module *module,
				     uint64_t offset)
{
	struct pl_site site = { .offset = offset, .module_id = module->id };

	pl_module_load(&unwinder->modules, module);
	if (pl_rule_compile(&unwinder->rules, module, offset, &site.rule) ||
	    pl_vec_push(&unwinder->sites, site)) {
		unwinder->out_of_memory = true;
		return 0;
	}
	return (uint32_t)unwinder->sites.count;
}

uint32_t pl_site_of(struct pl_unwinder *unwinder, struct pl_module *module, uint64_t offset)
{
	const struct pl_site *sites = unwinder->sites.items;
	struct pl_index *index = &unwinder->site_index;

	if (!pl_index_reserve(index, sites, unwinder->sites.count, hash_site)) {
		unwinder->out_of_memory = true;
		return 0;
	}

	uint32_t *slot = pl_index_first(index, hash_place(module->id, offset));

	for (; *slot; slot = pl_index_next(index, slot))
		if (pl_site_is(&sites[*slot - 1], module, offset))
			return *slot;
	return *slot = add_site(unwinder, module, offset);
}

static uint32_t hash_node(const void *nodes, uint32_t id)
{
	const struct pl_stack_node *node = (const struct pl_stack_node *)nodes + id - 1;

	return pl_hash((uint64_t)node->parent << 32 | node->site);
}

static bool is_node(const struct pl_unwinder *unwinder, uint32_t id, struct pl_stack_node node)
{
	const struct pl_stack_node *known = &unwinder->nodes.items[id - 1];

	return known->parent == node.parent && known->site == node.site;
}

static uint32_t intern_node(struct pl_unwinder *unwinder, struct pl_stack_node node)
{
	struct pl_index *index = &unwinder->node_index;

	if (!pl_index_reserve(index, unwinder->nodes.items, unwinder->nodes.count, hash_node))
		return 0;

	uint32_t *slot = pl_index_first(index, hash_node(&node, 1));

	for (; *slot; slot = pl_index_next(index, slot))
		if (is_node(unwinder, *slot, node))
			return *slot;
	if (pl_vec_push(&unwinder->nodes, node))
		return 0;
	return *slot = (uint32_t)unwinder->nodes.count;
}

/* Most of a stack is that of the sample before, whose nodes are still in the CPU's cache. */
static uint32_t intern_trace(struct pl_unwinder *unwinder, const struct pl_trace *trace)
{
	uint32_t *path = unwinder->last_path, key = 0;

	for (size_t level = 0; level < trace->depth; level++) {
		struct pl_stack_node node = { key, trace->sites[trace->depth - 1 - level] };

		if (!path[level] || !is_node(unwinder, path[level], node))
			path[level] = intern_node(unwinder, node);
		key = path[level];
		if (!key) {
			unwinder->out_of_memory = true;
			break;
		}
	}
	return key;
}

/* A thread that is exiting has none. During an exec its registers are those of the old program. */
static bool has_user_stack(const struct pl_space *space, const struct pl_capture *capture)
{
	return capture->registers && (!capture->in_kernel || capture->size ||
				      pl_space_find(space, capture->registers->pc));
}

uint32_t pl_unwind(struct pl_unwinder *unwinder, pid_t pid, const struct pl_capture *capture,
		   bool *whole)
{
	struct pl_space *space = pl_space_of(unwinder, pid);
	struct pl_trace *trace = &unwinder->trace;

	unwinder->nr_samples++;
	trace->depth = 0;
	if (capture->in_kernel)
		trace->sites[trace->depth++] = PL_SITE_KERNEL;
	if (!space)
		*whole = false;
	else if (has_user_stack(space, capture))
		*whole = pl_walk(unwinder, space, capture);
	else
		*whole = capture->in_kernel;
	*whole |= capture->leaf_only;
	if (!*whole)
		trace->sites[trace->depth++] = PL_SITE_CUT;
	return intern_trace(unwinder, trace);
}

#include "views/region_tree.h"

#include <string.h>

#include "base/error.h"
#include "views/groups.h"
#include "views/region_list.h"

#define ELLIPSIS "..."

/* The node that a region was last summed into, and the group whose tree that node is in. */
struct last_node {
	uint64_t group;
	size_t path_id;
};

struct tree_builder {
	enum pl_grouping per;
	pl_tree_visitor *visit;
	void *data;
	const pl_event_records *events;
	struct pl_region_list regions;
	struct last_node *last_nodes; /* Indexed by region id. */
	uint64_t group; /* Identifies the run, rank, process or thread that `tree` sums. */
	struct pl_paths tree;
	struct pl_thread_label owner;
};

static void free_tree_builder(struct tree_builder *b)
{
	pl_region_list_free(&b->regions);
	free(b->last_nodes);
	pl_paths_free(&b->tree);
}

static int visit_tree(struct tree_builder *b)
{
	return b->tree.nodes.count ? b->visit(&b->tree, &b->owner, b->data) : 0;
}

static int begin_group(struct tree_builder *b, uint64_t group, const struct pl_thread_label *thread)
{
	PL_TRY(visit_tree(b));
	pl_paths_free(&b->tree);
	b->group = group;
	b->owner = *thread;
	return 0;
}

struct pl_rank_sums pl_sum_of_ranks(const struct pl_tree_node *node)
{
	struct pl_rank_sums sums = node->earlier_ranks;

	if (node->last_rank.id != PERFLOOM_UNKNOWN)
		pl_spread_add(&sums.spread, node->last_rank.id, node->last_rank.wall_ns);
	if (node->callers.count > 1) {
		sums.threads_slowest_ns += node->callers.slowest_ns * node->callers.count;
		sums.threads_total_ns += node->callers.total_ns;
	}
	return sums;
}

static void add_to_spread(struct pl_tree_node *node, const struct pl_use_record *use)
{
	if (node->nr_threads && node->last_rank.id != use->thread.rank) {
		node->earlier_ranks = pl_sum_of_ranks(node);
		node->last_rank.wall_ns = 0;
		node->callers = (__typeof__(node->callers)){ 0 };
	}
	node->last_rank.id = use->thread.rank;
	node->last_rank.wall_ns += use->sum.in_team ? 0 : use->sum.wall_ns;
	if (node->last_thread.id != use->thread_id) {
		node->last_thread.id = use->thread_id;
		node->last_thread.wall_ns = 0;
		node->nr_threads++;
		node->callers.count += use->sum.calls > 0;
	}
	if (!use->sum.calls)
		return;
	node->callers.total_ns += use->sum.wall_ns;
	node->last_thread.wall_ns += use->sum.wall_ns;
	node->callers.slowest_ns = pl_max(node->callers.slowest_ns, node->last_thread.wall_ns);
}

/* A thread that has not counted the events of whole CPUs gets figures that add nothing to them. */
static void add_to_machine(const pl_event_records *events, struct pl_tree_node *node,
			   const struct pl_use_record *use)
{
	const struct pl_region_sum *sum = &use->sum;
	bool has_counted = false;

	for (size_t i = 0; i < events->count; i++)
		has_counted |= events->items[i].of_cpus && pl_known(sum->wholes[i]);
	if (has_counted) {
		node->machine.wall_ns += sum->wall_ns;
		node->machine.nr_processes +=
			node->machine.last_process_id != use->thread.process_id;
		node->machine.last_process_id = use->thread.process_id;
		return;
	}
	node->machine.misses_calls |= !sum->in_team;
	for (size_t i = 0; i < events->count; i++)
		if (events->items[i].of_cpus)
			sum->wholes[i] = sum->selves[i] = pl_measured(0);
}

static void add_to_node(const struct tree_builder *b, struct pl_path *path,
			const struct pl_use_record *use)
{
	struct pl_tree_node *node = path->data;
	struct pl_region_sum part = use->sum;

	/* The run's tree must not count an open region again for a child that inherited it. */
	if (!part.calls && b->per == PL_PER_RUN)
		part.open = 0;
	add_to_machine(b->events, node, use);
	if (node->nr_threads)
		pl_region_sum_add(&node->sum, &part, b->events->count);
	else
		pl_region_sum_start(&node->sum, node->figures, &part, b->events->count);
	node->region_id = use->region_id;
	path->weight = node->sum.wall_ns;
	add_to_spread(node, use);
}

static int add_use(const struct pl_use_record *use, void *data)
{
	struct tree_builder *b = data;
	const struct pl_listed_region *region = pl_region_at(&b->regions, use->region_id);
	uint64_t group = pl_group_of(b->per, use->thread_id, &use->thread);

	if (group != b->group)
		PL_TRY(begin_group(b, group, &use->thread));
	if (!region)
		return 0;

	struct last_node parent = b->last_nodes[region->parent_id];
	bool has_parent = parent.group == group && parent.path_id <= b->tree.nodes.count;
	struct pl_path *path = pl_paths_add(&b->tree, has_parent ? parent.path_id : 0, region->name,
					    strlen(region->name));

	if (!path)
		return -ENOMEM;
	b->last_nodes[use->region_id] = (struct last_node){ group, path->id };
	add_to_node(b, path, use);
	return 0;
}

int pl_each_region_tree(struct pl_profile *profile, enum pl_grouping per, pl_tree_visitor *visit,
			void *data)
{
	pl_cleanup(free_tree_builder) struct tree_builder b = { per, visit, data };

	b.events = &pl_profile_overview(profile)->region_events;
	b.tree.data_size = offsetof(struct pl_tree_node, figures[2 * b.events->count]);
	PL_TRY(pl_region_list_load(profile, NULL, &b.regions));
	b.last_nodes = calloc(b.regions.regions.count + 1, sizeof(*b.last_nodes));
	if (!b.last_nodes)
		return pl_fail_memory();
	PL_TRY(pl_profile_each_use(profile, add_use, &b));
	return visit_tree(&b);
}

static const struct pl_path *parent_of(const struct pl_paths *tree, const struct pl_path *path)
{
	return path->parent ? tree->nodes.items[path->parent - 1] : NULL;
}

char *pl_path_text(const struct pl_paths *tree, const struct pl_path *path, size_t most_names)
{
	const struct pl_path *left_out = path;
	size_t size = sizeof(ELLIPSIS);

	for (; left_out && most_names--; left_out = parent_of(tree, left_out))
		size += 2 * left_out->length + 1;

	char *text = malloc(size);

	if (!text)
		return NULL;

	char *start = text + size - 1;

	*start = '\0';
	for (const struct pl_path *at = path; at != left_out; at = parent_of(tree, at)) {
		for (size_t i = at->length; i--;) {
			*--start = at->name[i];
			if (at->name[i] == '/' || at->name[i] == '\\')
				*--start = '\\';
		}
		if (at->parent)
			*--start = '/';
	}
	if (left_out)
		start = memcpy(start - strlen(ELLIPSIS), ELLIPSIS, strlen(ELLIPSIS));
	return memmove(text, start, (size_t)(text + size - start));
}

#include "views/region_tree.h"

#include <string.h>

#include "base/error.h"

struct region {
	uint64_t parent_id;
	char *name;
	uint64_t group; /* in whose tree it has */
	size_t path_id; /* this node */
};

struct builder {
	enum pl_grouping per;
	pl_tree_visitor *visit;
	void *data;
	size_t nr_events;
	PL_VEC(struct region) regions;
	struct pl_paths tree;
	uint64_t group;
	struct pl_thread_label thread; /* with copies of the names */
};

static int keep_region(const struct pl_region_record *record, void *data)
{
	struct builder *b = data;
	struct region region = { record->parent_id, strdup(record->name) };

	if (region.name && pl_vec_push(&b->regions, region) == 0)
		return 0;
	free(region.name);
	return pl_fail_memory();
}

static void forget_group(struct builder *b)
{
	pl_paths_free(&b->tree);
	free((char *)b->thread.command);
	free((char *)b->thread.name);
	free((char *)b->thread.host);
	b->thread = (struct pl_thread_label){ 0 };
}

static int end_group(struct builder *b)
{
	int err = b->tree.nodes.count ? b->visit(&b->tree, &b->thread, b->data) : 0;

	forget_group(b);
	return err;
}

static int begin_group(struct builder *b, uint64_t group, const struct pl_thread_label *thread)
{
	int err = end_group(b);

	b->group = group;
	b->thread = *thread;
	b->thread.command = strdup(thread->command);
	b->thread.name = strdup(thread->name);
	b->thread.host = strdup(thread->host);
	return err || (b->thread.host && b->thread.command && b->thread.name) ? err :
										pl_fail_memory();
}

static void add_to_sum(struct pl_path *path, const struct pl_use_record *use, size_t nr_events,
		       bool apart)
{
	struct pl_region_sum *sum = path->data;

	for (size_t i = 0; i < nr_events; i++) {
		sum->events[i].whole = sum->nr_threads ?
					       pl_figure_add(sum->events[i].whole, use->wholes[i]) :
					       use->wholes[i];
		sum->events[i].self = sum->nr_threads ?
					      pl_figure_add(sum->events[i].self, use->selves[i]) :
					      use->selves[i];
	}
	if (sum->nr_threads && sum->rank != use->thread.rank) {
		pl_spread_add(&sum->spread, sum->rank, sum->rank_ns);
		sum->rank_ns = 0;
	}
	sum->rank = use->thread.rank;
	sum->rank_ns += use->wall_ns;
	if (sum->thread_id != use->thread_id) {
		sum->thread_id = use->thread_id;
		sum->thread_ns = 0;
		sum->nr_threads++;
		sum->nr_callers += use->calls > 0;
	}
	path->weight += use->wall_ns;
	sum->calls += use->calls;
	sum->self_wall_ns += use->self_wall_ns;
	/* A forked child that has only inherited a region says nothing about its calls or its
	 * balance. */
	if (use->calls || apart)
		sum->open += use->open;
	if (!use->calls)
		return;
	sum->callers_ns += use->wall_ns;
	sum->thread_ns += use->wall_ns;
	sum->slowest_ns = pl_max(sum->slowest_ns, sum->thread_ns);
}

static int add_use(const struct pl_use_record *use, void *data)
{
	struct builder *b = data;
	uint64_t group = b->per == PL_PER_THREAD  ? use->thread_id :
			 b->per == PL_PER_PROCESS ? use->thread.process_id :
			 b->per == PL_PER_RANK	  ? use->thread.rank + 2 :
						    1;
	int err = group == b->group && b->thread.name ? 0 : begin_group(b, group, &use->thread);

	if (err || use->region_id - 1 >= b->regions.count)
		return err;

	struct region *region = &b->regions.items[use->region_id - 1];
	const struct region *parent =
		region->parent_id ? &b->regions.items[region->parent_id - 1] : NULL;
	bool has_parent =
		parent && parent->group == group && parent->path_id <= b->tree.nodes.count;
	struct pl_path *path = pl_paths_add(&b->tree, has_parent ? parent->path_id : 0,
					    region->name, strlen(region->name));

	if (!path)
		return -ENOMEM;
	region->group = group;
	region->path_id = path->id;
	add_to_sum(path, use, b->nr_events, b->per != PL_PER_RUN);
	return 0;
}

int pl_each_region_tree(struct pl_profile *profile, enum pl_grouping per, pl_tree_visitor *visit,
			void *data)
{
	struct builder b = { per, visit, data, pl_profile_overview(profile)->region_events.count };
	int err = pl_profile_each_region(profile, keep_region, &b);

	b.tree.data_size = offsetof(struct pl_region_sum, events[b.nr_events]);
	if (!err)
		err = pl_profile_each_use(profile, add_use, &b);
	if (!err)
		err = end_group(&b);
	forget_group(&b);
	pl_vec_for_each(region, &b.regions)
		free(region->name);
	pl_vec_free(&b.regions);
	return err;
}

static const struct pl_path *parent_of(const struct pl_paths *tree, const struct pl_path *path)
{
	return path->parent ? tree->nodes.items[path->parent - 1] : NULL;
}

char *pl_path_text(const struct pl_paths *tree, const struct pl_path *path)
{
	size_t size = 1;

	for (const struct pl_path *at = path; at; at = parent_of(tree, at))
		size += 2 * at->length + 1;

	char *text = malloc(size);

	if (!text)
		return NULL;

	char *start = text + size - 1;

	*start = '\0';
	for (const struct pl_path *at = path; at; at = parent_of(tree, at)) {
		for (size_t i = at->length; i--;) {
			*--start = at->name[i];
			if (at->name[i] == '/' || at->name[i] == '\\')
				*--start = '\\';
		}
		if (at->parent)
			*--start = '/';
	}
	return memmove(text, start, (size_t)(text + size - start));
}

/* The page's call tree: stacks merged by function, and pruned to what a browser opens at once. */
#include "base/error.h"
#include "base/map.h"
#include "base/progress.h"
#include "profile/regions.h"
#include "views/filter.h"
#include "views/html/parts.h"

#define MOST_NODES 100000
#define MOST_ROWS 150000

/* A function, as called through one path of functions. */
struct flame_node {
	struct {
		uint32_t parent_id, function_id;
	} key;
	uint64_t weight; /* It includes the weight of all that the function calls. */
	uint32_t
		page_id; /* Its id in the page. If it is pruned, that of its nearest kept caller. */
};

/* The sum of the samples that the page does not tell apart. */
struct flame_row {
	struct flame_row_key {
		uint32_t page_id, thread_id, region_id;
		uint32_t pruned; /* 1 if the stack goes on below that node, and else 0. */
	} key;
	uint64_t count, weight;
};

struct flame {
	struct pl_samples samples;
	PL_MAP(struct flame_node) nodes;
	uint32_t *node_of_stack; /* The id of a node for each stack id. */
	uint64_t lightest;	 /* Nodes of less weight than this are pruned. */
	PL_MAP(struct flame_row) rows;
};

static void free_flame(struct flame *f)
{
	pl_samples_free(&f->samples);
	pl_map_free(&f->nodes);
	free(f->node_of_stack);
	pl_map_free(&f->rows);
}

static struct flame_node *node_at(const struct flame *f, size_t id)
{
	return &f->nodes.items[id - 1];
}

static uint32_t caller_page_id(const struct flame *f, const struct flame_node *node)
{
	return node->key.parent_id ? node_at(f, node->key.parent_id)->page_id : 0;
}

static int grow_tree(struct flame *f)
{
	f->node_of_stack = calloc(f->samples.stacks.count + 1, sizeof(*f->node_of_stack));
	if (!f->node_of_stack)
		return pl_fail_memory();
	for (uint32_t id = 1; id <= f->samples.stacks.count; id++) {
		uint32_t parent = f->node_of_stack[f->samples.stacks.items[id - 1].parent_id];
		struct flame_node *node =
			pl_map_get(&f->nodes, { parent, pl_stack_function(&f->samples, id) });

		if (!node)
			return -ENOMEM;
		pl_progress("merging stacks", id, f->samples.stacks.count);
		f->node_of_stack[id] = pl_map_id(&f->nodes, node);
	}
	pl_vec_for_each(sample, &f->samples.samples)
		node_at(f, f->node_of_stack[sample->stack_id])->weight += sample->weight;
	for (size_t id = f->nodes.count; id; id--)
		if (node_at(f, id)->key.parent_id)
			node_at(f, node_at(f, id)->key.parent_id)->weight += node_at(f, id)->weight;
	return 0;
}

/* Gives how many nodes are kept. No node is heavier than its parent, so they form a tree. */
static uint32_t number_nodes(struct flame *f)
{
	uint32_t count = 0;

	pl_vec_for_each(node, &f->nodes)
		node->page_id = node->weight >= f->lightest ? ++count : caller_page_id(f, node);
	return count;
}

static int compare_rows(const void *left, const void *right)
{
	const struct flame_row_key *a = left, *b = right;

	if (a->page_id != b->page_id)
		return pl_compare(a->page_id, b->page_id);
	if (a->thread_id != b->thread_id)
		return pl_compare(a->thread_id, b->thread_id);
	return a->region_id != b->region_id ? pl_compare(a->region_id, b->region_id) :
					      pl_compare(a->pruned, b->pruned);
}

static int sum_rows(struct flame *f)
{
	pl_map_free(&f->rows);
	pl_vec_for_each(sample, &f->samples.samples) {
		const struct flame_node *node = node_at(f, f->node_of_stack[sample->stack_id]);
		struct flame_row_key key = { node->page_id, sample->thread_id, sample->region_id,
					     node->weight < f->lightest };
		struct flame_row *row = pl_map_get(&f->rows, key);

		if (!row)
			return -ENOMEM;
		row->count += sample->count;
		row->weight += sample->weight;
	}
	return 0;
}

/* Doubles the least weight that is kept, until the nodes and the rows are few enough. */
static int prune(struct flame *f)
{
	uint64_t one_sample = f->samples.weight / pl_max(f->samples.count, 1);

	for (f->lightest = 1;; f->lightest = pl_max(2 * f->lightest, one_sample + 1)) {
		bool last = f->lightest > f->samples.weight / 2;

		if (number_nodes(f) > MOST_NODES && !last)
			continue;
		PL_TRY(sum_rows(f));
		if (last || f->rows.count <= MOST_ROWS)
			return 0;
	}
}

/* The page gets only the functions of the kept nodes, and numbers them from 0. */
static int append_nodes(const struct flame *f, json_t *flame)
{
	pl_autofree size_t *numbers = calloc(f->samples.functions.count + 1, sizeof(*numbers));
	json_t *functions = json_object_get(flame, "functions"),
	       *nodes = json_object_get(flame, "nodes");

	if (!numbers)
		return pl_fail_memory();
	pl_vec_for_each(node, &f->nodes) {
		uint32_t id = node->key.function_id;
		const struct pl_function_record *function = &f->samples.functions.items[id - 1];

		if (node->weight < f->lightest)
			continue;
		if (!numbers[id]) {
			PL_TRY(pl_json_append(functions,
					      json_pack("[sss]", function->name,
							pl_function_module(&f->samples, id),
							function->file)));
			numbers[id] = json_array_size(functions);
		}

		uint64_t fields[] = { caller_page_id(f, node), numbers[id] - 1 };

		PL_TRY(pl_html_append_numbers(nodes, fields, ARRAY_SIZE(fields)));
	}
	return 0;
}

static json_t *describe_thread(const struct pl_thread_label *thread)
{
	return json_pack("{so so so ss ss so}", "process", pl_json_number(thread->process_id),
			 "pid", pl_json_number(thread->pid), "tid", pl_json_number(thread->tid),
			 "command", thread->command, "name", thread->name, "rank",
			 pl_json_number(thread->rank));
}

/* This sorts the rows in place, after which their map can no longer be searched. */
static int append_rows(struct flame *f, json_t *flame)
{
	json_t *rows = json_object_get(flame, "rows"), *threads = json_object_get(flame, "threads");

	pl_vec_sort(&f->rows, compare_rows);
	pl_vec_for_each(row, &f->rows) {
		uint32_t id = row->key.thread_id;
		uint64_t fields[] = { row->key.page_id,	  row->key.pruned, id,
				      row->key.region_id, row->count,	   row->weight };
		char key[16];

		snprintf(key, sizeof(key), "%u", id);
		if (!json_object_get(threads, key))
			PL_TRY(pl_json_set(threads, key,
					   describe_thread(&f->samples.threads.items[id - 1])));
		PL_TRY(pl_html_append_numbers(rows, fields, ARRAY_SIZE(fields)));
	}
	return 0;
}

static int append_region(const struct pl_region_record *region, void *regions)
{
	return pl_json_append(regions,
			      json_pack("[os]", pl_json_number(region->parent_id), region->name));
}

static bool has_regions(const struct flame *f)
{
	pl_vec_for_each(row, &f->rows)
		if (row->key.region_id)
			return true;
	return false;
}

static json_t *describe_flame(const struct flame *f, const struct pl_overview *overview,
			      const struct pl_filter *filter)
{
	const struct pl_sampling_record *sampling = &overview->sampling;
	struct pl_weight weight = pl_weight_of(overview, filter->time);

	return json_pack("{ss? ss ss ss? sb sb sb so so so s{so so ss?} s[] s[] s[] s{} s[]}",
			 "event", sampling->event, "weight", weight.name, "unit",
			 weight.is_time ? "ns" : "", "sampler", sampling->sampler, "hasWaits",
			 pl_time_has_waits(filter->time), "ofGpu", filter->time == PL_GPU_TIME,
			 "userOnly", sampling->user_only, "count", pl_json_number(sampling->count),
			 "cut", pl_json_number(sampling->cut), "lightest",
			 pl_json_number(f->lightest), "filter", "pid", pl_json_number(filter->pid),
			 "tid", pl_json_number(filter->tid), "region", filter->region, "functions",
			 "nodes", "rows", "threads", "regions");
}

static int add_flame(struct pl_profile *profile, const struct pl_filter *filter, json_t *page,
		     const char *key)
{
	pl_cleanup(free_flame) struct flame f = { 0 };

	PL_TRY(pl_filter_samples(profile, filter, &f.samples));
	PL_TRY(pl_add_reason_frames(&f.samples));
	PL_TRY(grow_tree(&f));
	PL_TRY(prune(&f));

	json_t *flame = describe_flame(&f, pl_profile_overview(profile), filter);

	PL_TRY(pl_json_set(page, key, flame));
	PL_TRY(append_nodes(&f, flame));
	PL_TRY(append_rows(&f, flame));
	if (!has_regions(&f))
		return 0;
	return pl_profile_each_region(profile, append_region, json_object_get(flame, "regions"));
}

/* GPU time is a second graph beside the one that was asked for, unless it is all there is. */
int pl_html_add_flame(struct pl_profile *profile, const struct pl_query *query, json_t *page)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	struct pl_filter filter = query->filter;

	if (!overview->sampling.event && !filter.time && pl_has_gpu_time(overview))
		filter.time = PL_GPU_TIME;
	if (!overview->sampling.event && filter.time != PL_GPU_TIME && pl_filter_is_set(&filter))
		return pl_fail(ENOENT,
			       "in a page, --pid, --tid and --region narrow only the call stacks, "
			       "and this profile has none");
	if (overview->sampling.event || !pl_time_is_of_event(filter.time))
		PL_TRY(add_flame(profile, &filter, page, "flame"));
	if (filter.time == PL_GPU_TIME || !pl_has_gpu_time(overview))
		return 0;
	filter.time = PL_GPU_TIME;

	int err = add_flame(profile, &filter, page, "gpuFlame");

	/* The threads or the region that were chosen may have launched nothing. */
	return err == -ENOENT ? 0 : err;
}

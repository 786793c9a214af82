/* The page's call tree: stacks merged by function, and pruned to what a browser opens at once. */
#include "base/error.h"
#include "base/paths.h"
#include "base/progress.h"
#include "profile/regions.h"
#include "views/filter.h"
#include "views/html/parts.h"

#define MOST_NODES 100000
#define MOST_ROWS 150000

struct node {
	uint32_t function_id;
	uint32_t home; /* the page's id for it, or for the nearest of its callers that is kept */
};

struct row {
	uint32_t node, thread_id, region_id;
	bool pruned; /* the stack goes on below `node` */
	uint64_t count, weight;
};

struct flame {
	struct pl_samples samples;
	struct pl_paths tree;
	uint32_t *node_of_stack;
	uint64_t lightest; /* of the nodes that are kept */
	PL_VEC(struct row) rows;
};

static struct pl_path *path_at(const struct flame *f, size_t id)
{
	return f->tree.nodes.items[id - 1];
}

static struct node *node_at(const struct flame *f, size_t id)
{
	return path_at(f, id)->data;
}

static int grow_tree(struct flame *f)
{
	f->node_of_stack = calloc(f->samples.stacks.count + 1, sizeof(*f->node_of_stack));
	if (!f->node_of_stack)
		return pl_fail_memory();
	for (uint32_t id = 1; id <= f->samples.stacks.count; id++) {
		uint32_t function_id = pl_stack_function(&f->samples, id);
		uint32_t parent = f->node_of_stack[f->samples.stacks.items[id - 1].parent_id];
		struct pl_path *path = pl_paths_add(&f->tree, parent, (const char *)&function_id,
						    sizeof(function_id));

		if (!path)
			return pl_fail_memory();
		pl_progress("merging stacks", id, f->samples.stacks.count);
		((struct node *)path->data)->function_id = function_id;
		f->node_of_stack[id] = (uint32_t)path->id;
	}
	pl_vec_for_each(sample, &f->samples.samples)
		path_at(f, f->node_of_stack[sample->stack_id])->weight += sample->weight;
	for (size_t id = f->tree.nodes.count; id; id--)
		if (path_at(f, id)->parent)
			path_at(f, path_at(f, id)->parent)->weight += path_at(f, id)->weight;
	return 0;
}

/* Gives how many are kept. No node is heavier than its parent, so they form a tree. */
static uint32_t number_nodes(struct flame *f)
{
	uint32_t count = 0;

	for (size_t id = 1; id <= f->tree.nodes.count; id++) {
		const struct pl_path *path = path_at(f, id);

		if (path->weight >= f->lightest)
			node_at(f, id)->home = ++count;
		else
			node_at(f, id)->home = path->parent ? node_at(f, path->parent)->home : 0;
	}
	return count;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->node != b->node)
		return pl_compare(a->node, b->node);
	if (a->thread_id != b->thread_id)
		return pl_compare(a->thread_id, b->thread_id);
	return a->region_id != b->region_id ? pl_compare(a->region_id, b->region_id) :
					      pl_compare(a->pruned, b->pruned);
}

static int sum_rows(struct flame *f)
{
	size_t kept = 0;

	f->rows.count = 0;
	pl_vec_for_each(sample, &f->samples.samples) {
		uint32_t id = f->node_of_stack[sample->stack_id];
		struct row row = { node_at(f, id)->home, sample->thread_id,
				   sample->region_id,	 path_at(f, id)->weight < f->lightest,
				   sample->count,	 sample->weight };

		if (pl_vec_push(&f->rows, row) != 0)
			return pl_fail_memory();
	}
	pl_vec_sort(&f->rows, compare_rows);
	pl_vec_for_each(row, &f->rows) {
		if (kept && compare_rows(&f->rows.items[kept - 1], row) == 0) {
			f->rows.items[kept - 1].count += row->count;
			f->rows.items[kept - 1].weight += row->weight;
		} else {
			f->rows.items[kept++] = *row;
		}
	}
	f->rows.count = kept;
	return 0;
}

static int prune(struct flame *f)
{
	uint64_t one_sample = f->samples.weight / pl_max(f->samples.count, 1);

	for (f->lightest = 1;; f->lightest = pl_max(2 * f->lightest, one_sample + 1)) {
		bool last = f->lightest > f->samples.weight / 2;

		if (number_nodes(f) > MOST_NODES && !last)
			continue;

		int err = sum_rows(f);

		if (err || last || f->rows.count <= MOST_ROWS)
			return err;
	}
}

/* Only the functions of kept nodes go along, numbered from 0. */
static int add_nodes(const struct flame *f, json_t *flame)
{
	pl_autofree size_t *numbers = calloc(f->samples.functions.count + 1, sizeof(*numbers));
	json_t *functions = json_object_get(flame, "functions");
	int err = 0;

	if (!numbers)
		return pl_fail_memory();
	for (size_t id = 1; !err && id <= f->tree.nodes.count; id++) {
		const struct pl_path *path = path_at(f, id);
		uint32_t function_id = node_at(f, id)->function_id;
		const struct pl_function_record *function =
			&f->samples.functions.items[function_id - 1];

		if (path->weight < f->lightest)
			continue;
		if (!numbers[function_id]) {
			err = pl_html_append(functions,
					     json_pack("[sss]", function->name,
						       pl_function_module(&f->samples, function_id),
						       function->file));
			numbers[function_id] = json_array_size(functions);
		}

		uint64_t fields[] = { path->parent ? node_at(f, path->parent)->home : 0,
				      numbers[function_id] - 1 };

		if (!err)
			err = pl_html_append_numbers(json_object_get(flame, "nodes"), fields,
						     ARRAY_SIZE(fields));
	}
	return err;
}

static int add_rows(const struct flame *f, json_t *flame)
{
	json_t *rows = json_object_get(flame, "rows"), *threads = json_object_get(flame, "threads");
	int err = 0;

	pl_vec_for_each(row, &f->rows) {
		const struct pl_sampled_thread *thread =
			&f->samples.threads.items[row->thread_id - 1];
		uint64_t fields[] = { row->node,      row->pruned, row->thread_id,
				      row->region_id, row->count,  row->weight };
		char key[16];

		snprintf(key, sizeof(key), "%u", row->thread_id);
		if (!json_object_get(threads, key))
			err = pl_html_set(threads, key,
					  json_pack("{so so so ss ss so}", "process",
						    pl_json_number(thread->process_id), "pid",
						    pl_json_number(thread->pid), "tid",
						    pl_json_number(thread->tid), "command",
						    thread->command, "name", thread->name, "rank",
						    pl_json_number(thread->rank)));
		if (!err)
			err = pl_html_append_numbers(rows, fields, ARRAY_SIZE(fields));
		if (err)
			break;
	}
	return err;
}

static int add_region(const struct pl_region_record *region, void *regions)
{
	return pl_html_append(regions,
			      json_pack("[os]", pl_json_number(region->parent_id), region->name));
}

static bool has_regions(const struct flame *f)
{
	pl_vec_for_each(row, &f->rows)
		if (row->region_id)
			return true;
	return false;
}

static json_t *describe(const struct flame *f, const struct pl_sampling_record *sampling,
			const struct pl_sample_filter *filter)
{
	return json_pack("{ss ss ss sb so so so s{so so ss?} s[] s[] s[] s{} s[]}", "event",
			 sampling->event, "unit", sampling->unit, "sampler", sampling->sampler,
			 "userOnly", sampling->user_only, "count", pl_json_number(sampling->count),
			 "cut", pl_json_number(sampling->cut), "lightest",
			 pl_json_number(f->lightest), "filter", "pid", pl_json_number(filter->pid),
			 "tid", pl_json_number(filter->tid), "region", filter->region, "functions",
			 "nodes", "rows", "threads", "regions");
}

int pl_html_add_flame(struct pl_profile *profile, const struct pl_query *query, json_t *page)
{
	const struct pl_sampling_record *sampling = &pl_profile_overview(profile)->sampling;
	struct flame f = { .tree.data_size = sizeof(struct node) };

	if (!sampling->event && pl_filter_is_set(&query->filter))
		return pl_fail(ENOENT,
			       "in a page, --pid, --tid and --region narrow only the call stacks, "
			       "and this profile has none");
	if (!sampling->event)
		return 0;

	int err = pl_filter_samples(profile, &query->filter, &f.samples);

	if (!err)
		err = grow_tree(&f);
	if (!err)
		err = prune(&f);
	if (!err)
		err = pl_html_set(page, "flame", describe(&f, sampling, &query->filter));

	json_t *flame = json_object_get(page, "flame");

	if (!err)
		err = add_nodes(&f, flame);
	if (!err)
		err = add_rows(&f, flame);
	if (!err && has_regions(&f))
		err = pl_profile_each_region(profile, add_region,
					     json_object_get(flame, "regions"));
	pl_vec_free(&f.rows);
	free(f.node_of_stack);
	pl_paths_free(&f.tree);
	pl_samples_free(&f.samples);
	return err;
}

/* The views of regions: by region, as a tree, and by span, which has a row for each call. */
#include "base/error.h"
#include "views/event_columns.h"
#include "views/groups.h"
#include "views/metric_columns.h"
#include "views/rank_columns.h"
#include "views/region_tree.h"
#include "views/view.h"
#include "views/window.h"

#define DEEPEST_INDENT 16

struct region_rows {
	struct pl_table *table;
	const struct pl_paths *tree;
	const struct pl_thread_label *owner;
	uint64_t lightest; /* The least wall time that is within the limit on rows. */
};

static void put_name_cells(const struct region_rows *rows, const struct pl_path *path,
			   char **indented, char **whole)
{
	const struct pl_tree_node *node = path->data;
	struct pl_table *table = rows->table;
	char depth[32] = "";

	if (path->depth > DEEPEST_INDENT)
		snprintf(depth, sizeof(depth), "[%zu] ", path->depth);
	/* Rows in another order than that of the tree need their whole paths. */
	if (table->outlet->format->audience == PL_FOR_PROGRAMS || table->query->sort)
		*whole = pl_path_text(rows->tree, path,
				      table->outlet->format->skips_paths ? 1 : SIZE_MAX);
	else if (asprintf(indented, "%*s%s%s%s", 2 * (int)pl_min(path->depth, DEEPEST_INDENT), "",
			  depth, path->name, node->sum.open ? " (open)" : "") < 0)
		*indented = NULL;
	if (!*whole && !*indented)
		table->error = pl_fail_memory();
	pl_table_text(table, *indented ?: *whole);
	pl_table_text(table, path->name);
	pl_table_text(table, *whole);
	pl_table_number(table, path->depth);
}

/* Processes that are in a region at the same time each count the whole machine, so they have no
 * sum. */
static struct pl_figure total_of(const struct pl_tree_node *node,
				 const struct pl_event_record *event, struct pl_figure figure)
{
	if (event->of_cpus && node->machine.nr_processes != 1)
		return PL_NO_FIGURE;
	if (event->of_cpus && node->machine.misses_calls)
		figure.quality = PERFLOOM_PARTIAL;
	return figure;
}

static void put_event_cells(struct pl_table *table, const struct pl_tree_node *node)
{
	const pl_event_records *events = &table->overview->region_events;
	const struct pl_region_sum *sum = &node->sum;
	struct pl_figure totals[PL_MAX_REGION_EVENTS];

	for (size_t i = 0; i < events->count; i++) {
		totals[i] = total_of(node, &events->items[i], sum->wholes[i]);
		pl_table_sum(table, totals[i]);
		pl_table_sum(table, total_of(node, &events->items[i], sum->selves[i]));
	}
	pl_rate_cells(table, events, totals);
	pl_vec_for_each(metric, &table->overview->metrics) {
		struct pl_metric_value value =
			pl_metric_evaluate(metric->formula, events, totals, sum->wall_ns);

		/* Such a rate holds for the time of the threads that have counted, however many. */
		if (value.of_cpus && value.is_rate)
			value = pl_metric_evaluate(metric->formula, events, sum->wholes,
						   node->machine.wall_ns);
		pl_metric_cells(table, metric, value);
	}
}

static int put_region_row(const struct pl_path *path, void *data)
{
	const struct region_rows *rows = data;
	const struct pl_tree_node *node = path->data;
	const struct pl_region_sum *sum = &node->sum;
	struct pl_rank_sums ranks = pl_sum_of_ranks(node);
	struct pl_table *table = rows->table;
	pl_autofree char *indented = NULL;
	pl_autofree char *whole = NULL;

	if (path->weight < rows->lightest) {
		table->nr_skipped++;
		return 0;
	}
	pl_owner_cells(table, rows->owner, false);
	put_name_cells(rows, path, &indented, &whole);
	pl_table_sum(table, pl_measured(sum->calls));
	pl_table_number(table, sum->open);
	pl_table_sum(table, pl_measured(sum->wall_ns));
	pl_table_sum(table, pl_measured(sum->self_wall_ns));
	put_event_cells(table, node);
	if (table->query->per != PL_PER_THREAD) {
		pl_table_number(table, node->nr_threads);
		pl_table_figure(table, pl_ratio(pl_measured(ranks.threads_slowest_ns),
						pl_measured(ranks.threads_total_ns)));
	}
	if (table->query->per == PL_PER_RUN)
		pl_spread_cells(table, &ranks.spread,
				pl_quality_of_sums(table->overview, PERFLOOM_MEASURED));
	if (table->query->per == PL_PER_RUN && pl_has_ranks(table))
		pl_table_figure(table, ranks.spread.nr_ranks > 1 ?
					       pl_ratio(pl_measured(ranks.spread.max_ns *
								    ranks.spread.nr_ranks),
							pl_measured(ranks.spread.total_ns)) :
					       PL_NO_FIGURE);
	pl_table_number(table, sum->min_wall_ns);
	pl_table_number(table, sum->max_wall_ns);
	pl_link_cells(table, (struct pl_row_links){ rows->owner->process_id, node->last_thread.id,
						    node->region_id });
	return pl_table_end_row(table);
}

static int compare_falling(const void *a, const void *b)
{
	return pl_compare(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* Finds the weight of the last row within the limit. The heavier nodes still form a tree. */
static int find_lightest(const struct pl_paths *tree, size_t limit, uint64_t *lightest)
{
	size_t count = tree->nodes.count;

	if (!limit || count <= limit)
		return 0;

	pl_autofree uint64_t *weights = calloc(count, sizeof(*weights));

	if (!weights)
		return pl_fail_memory();
	for (size_t i = 0; i < count; i++)
		weights[i] = tree->nodes.items[i]->weight;
	qsort(weights, count, sizeof(*weights), compare_falling);
	*lightest = weights[limit - 1];
	return 0;
}

static int put_tree(const struct pl_paths *tree, const struct pl_thread_label *owner, void *table)
{
	struct region_rows rows = { table, tree, owner };

	if (!rows.table->query->sort)
		PL_TRY(find_lightest(tree, rows.table->outlet->limit, &rows.lightest));
	return pl_paths_walk(tree, put_region_row, &rows);
}

static int fill_regions(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "region", PL_TEXT, PL_FOR_PEOPLE },
		{ "name", PL_TEXT, PL_FOR_PROGRAMS },
		{ "path", PL_TEXT, PL_FOR_PROGRAMS },
		{ "depth", PL_ID, PL_FOR_PROGRAMS },
		{ "calls", PL_COUNT },
		{ "open", PL_ID, PL_FOR_PROGRAMS },
		{ "wall_ns", PL_TIME, PL_FOR_ALL, "wall" },
		{ "self_wall_ns", PL_TIME, PL_FOR_ALL, "self" },
	};
	static const struct pl_column spread[] = { { "threads", PL_ID },
						   { "imbalance", PL_RATIO, .optional = true } };
	static const struct pl_column extremes[] = {
		{ "min_wall_ns", PL_TIME, PL_FOR_ALL, "shortest", .optional = true },
		{ "max_wall_ns", PL_TIME, PL_FOR_ALL, "longest", .optional = true },
	};
	const pl_event_records *events = &table->overview->region_events;

	pl_owner_columns(table, false);
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < events->count; i++) {
		const struct pl_event_record *event = &events->items[i];

		pl_table_column(table, (struct pl_column){ event->name, pl_event_kind(event) });
		pl_table_column(table,
				(struct pl_column){ pl_table_keep(table, "self_%s", event->name),
						    pl_event_kind(event),
						    i ? PL_FOR_PROGRAMS : PL_FOR_ALL, "self" });
	}
	pl_rate_columns(table, events);
	pl_metric_columns(table, &table->overview->metrics);
	if (table->query->per != PL_PER_THREAD)
		pl_table_columns(table, spread, ARRAY_SIZE(spread));
	if (table->query->per == PL_PER_RUN)
		pl_spread_columns(table, "wall_ns");
	if (table->query->per == PL_PER_RUN && pl_has_ranks(table))
		pl_table_column(table, (struct pl_column){ "rank_imbalance", PL_RATIO, PL_FOR_ALL,
							   "of ranks", .optional = true });
	pl_table_columns(table, extremes, ARRAY_SIZE(extremes));
	pl_link_columns(table);
	return pl_each_region_tree(profile, table->query->per, put_tree, table);
}

static int put_span_row(const struct pl_span_record *span, void *data)
{
	struct pl_table *table = data;

	pl_rank_cells(table, span->thread.rank, span->thread.host);
	pl_table_number(table, span->thread.pid);
	pl_table_number(table, span->thread.tid);
	pl_table_text(table, span->name);
	pl_table_number(table, span->start_ns);
	pl_table_number(table, span->end_ns);
	pl_table_duration(table, span->start_ns, span->end_ns);
	pl_table_number(table, span->end_ns == PERFLOOM_UNKNOWN ? span->wall_ns : PERFLOOM_UNKNOWN);
	pl_link_cells(table, (struct pl_row_links){ span->thread.process_id, span->thread_id,
						    span->region_id });
	return pl_table_end_row(table);
}

static int fill_spans(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "pid", PL_ID },
		{ "tid", PL_ID },
		{ "name", PL_TEXT },
		{ "start_ns", PL_TIME, PL_FOR_ALL, "start" },
		{ "end_ns", PL_TIME, PL_FOR_PROGRAMS },
		{ "wall_ns", PL_TIME, PL_FOR_ALL, "wall", .sorts_by_next = true },
		{ "open_ns", PL_TIME, PL_FOR_ALL, "open for", .may_be_unknown = true },
	};

	pl_rank_columns(table);
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	pl_link_columns(table);
	return pl_profile_each_span(profile, pl_table_order(table), put_span_row, table);
}

const struct pl_view pl_region_view = {
	"region",
	fill_regions,
	.groups = true,
	.how_to_get = "Mark phases with 'PERFLOOM_SCOPE(\"name\")', NVTX or roctx.",
};
const struct pl_view pl_span_view = {
	"span",
	fill_spans,
	.knows_time = true,
	.how_to_get = "Mark regions, and run with '--timeline'.",
};

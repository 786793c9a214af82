/* The views by region and by span. */
#include "base/error.h"
#include "views/event_columns.h"
#include "views/rank_columns.h"
#include "views/region_tree.h"
#include "views/view.h"

#define DEEPEST_INDENT 16

struct drawing {
	struct pl_table *table;
	struct pl_event_span events;
	const struct pl_paths *tree;
	const struct pl_thread_label *thread;
	uint64_t lightest; /* of the paths that are within the limit on rows */
};

static void put_name(const struct drawing *d, const struct pl_path *path, char **indented,
		     char **whole)
{
	const struct pl_region_sum *sum = path->data;
	struct pl_table *table = d->table;
	char depth[32] = "";

	if (path->depth > DEEPEST_INDENT)
		snprintf(depth, sizeof(depth), "[%zu] ", path->depth);
	if (table->outlet->format->audience == PL_FOR_PROGRAMS)
		*whole = pl_path_text(d->tree, path);
	else if (asprintf(indented, "%*s%s%s%s", 2 * (int)pl_min(path->depth, DEEPEST_INDENT), "",
			  depth, path->name, sum->open ? " (open)" : "") < 0)
		*indented = NULL;
	if (!*whole && !*indented)
		table->error = pl_fail_memory();
	pl_table_text(table, *indented);
	pl_table_text(table, path->name);
	pl_table_text(table, *whole);
	pl_table_number(table, path->depth);
}

static int put_region(const struct pl_path *path, void *data)
{
	const struct drawing *d = data;
	const struct pl_region_sum *sum = path->data;
	struct pl_table *table = d->table;
	struct pl_figure wholes[PL_MAX_REGION_EVENTS];
	pl_autofree char *indented = NULL;
	pl_autofree char *whole = NULL;

	if (path->weight < d->lightest) {
		table->nr_skipped++;
		return 0;
	}
	if (table->query->per != PL_PER_RUN)
		pl_rank_cells(table, d->thread->rank, d->thread->host);
	if (table->query->per >= PL_PER_PROCESS)
		pl_table_number(table, d->thread->pid);
	if (table->query->per == PL_PER_THREAD)
		pl_table_number(table, d->thread->tid);
	put_name(d, path, &indented, &whole);
	pl_table_number(table, sum->calls);
	pl_table_number(table, sum->open);
	pl_table_number(table, path->weight);
	pl_table_number(table, sum->self_wall_ns);
	for (size_t i = 0; i < d->events.count; i++) {
		wholes[i] = sum->events[i].whole;
		pl_table_figure(table, sum->events[i].whole);
		pl_table_figure(table, sum->events[i].self);
	}
	pl_rate_cells(table, d->events, wholes);
	if (table->query->per != PL_PER_THREAD) {
		pl_table_number(table, sum->nr_threads);
		pl_table_figure(table,
				sum->nr_callers > 1 ?
					pl_ratio(pl_measured(sum->slowest_ns * sum->nr_callers),
						 pl_measured(sum->callers_ns)) :
					PL_NO_FIGURE);
	}
	if (table->query->per == PL_PER_RUN) {
		struct pl_spread spread = sum->spread;

		pl_spread_add(&spread, sum->rank, sum->rank_ns);
		pl_spread_cells(table, &spread, PERFLOOM_MEASURED);
	}
	return pl_table_end_row(table);
}

static int compare_falling(const void *a, const void *b)
{
	return pl_compare(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* No path is heavier than its parent, so the heaviest few are a tree of their own. */
static int find_lightest(const struct pl_paths *tree, size_t limit, uint64_t *lightest)
{
	size_t count = tree->nodes.count;

	*lightest = 0;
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

static int put_tree(const struct pl_paths *tree, const struct pl_thread_label *thread, void *data)
{
	struct drawing *d = data;
	int err = find_lightest(tree, d->table->outlet->limit, &d->lightest);

	d->tree = tree;
	d->thread = thread;
	return err ? err : pl_paths_walk(tree, put_region, d);
}

static int fill_regions(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column owners[] = { { "pid", PL_ID }, { "tid", PL_ID } };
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
	struct drawing d = { table,
			     { table->overview->region_events.items,
			       table->overview->region_events.count } };

	if (table->query->per != PL_PER_RUN)
		pl_rank_columns(table);
	pl_table_columns(table, owners,
			 table->query->per == PL_PER_THREAD ? 2 :
							      table->query->per == PL_PER_PROCESS);
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < d.events.count; i++) {
		const struct pl_event_record *event = &d.events.items[i];

		pl_table_column(table, (struct pl_column){ event->name, pl_event_kind(event) });
		pl_table_column(table,
				(struct pl_column){ pl_table_keep(table, "self_%s", event->name),
						    pl_event_kind(event),
						    i ? PL_FOR_PROGRAMS : PL_FOR_ALL, "self" });
	}
	pl_rate_columns(table, d.events);
	if (table->query->per != PL_PER_THREAD)
		pl_table_columns(table, spread, ARRAY_SIZE(spread));
	if (table->query->per == PL_PER_RUN)
		pl_spread_columns(table, "wall_ns");
	return pl_each_region_tree(profile, table->query->per, put_tree, &d);
}

static int put_span(const struct pl_span_record *span, void *data)
{
	struct pl_table *table = data;

	pl_rank_cells(table, span->thread.rank, span->thread.host);
	pl_table_number(table, span->thread.pid);
	pl_table_number(table, span->thread.tid);
	pl_table_text(table, span->name);
	pl_table_number(table, span->start_ns);
	pl_table_number(table, span->end_ns);
	pl_table_number(table, span->end_ns == PERFLOOM_UNKNOWN ?
				       PERFLOOM_UNKNOWN :
				       pl_minus(span->end_ns, span->start_ns));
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
		{ "wall_ns", PL_TIME, PL_FOR_ALL, "wall" },
	};

	pl_rank_columns(table);
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	return pl_profile_each_span(profile, put_span, table);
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
	.how_to_get = "Mark regions, and run with '--timeline'.",
};

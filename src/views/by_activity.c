/* The view by activity: what the wall time of the threads was spent on. */
#include "base/error.h"
#include "base/names.h"
#include "views/gpu/waits.h"
#include "views/groups.h"
#include "views/leads.h"
#include "views/rank_columns.h"
#include "views/view.h"
#include "views/window.h"

struct activity_row {
	struct {
		uint64_t group;
		uint32_t activity, call; /* the id of a name, or 0 */
	} key;
	const struct pl_thread_label *thread; /* any of the group */
	uint64_t wall_ns, wait_ns, main_ns;
	uint64_t idle_ns; /* what idle threads have waited, which counts for neither share nor order
			   */
	uint64_t group_ns;
	struct pl_spread spread;
};

struct activity_sums {
	struct pl_samples samples;
	struct pl_setting *settings;
	struct pl_thread_part *threads;
	bool has_idle;
	struct pl_names calls;
	PL_MAP(struct activity_row) rows;
	/* The parts of each row that the ranks have, and the wall time of each group. */
	PL_MAP(struct part {
		struct {
			uint64_t row_id, owner;
		} key;
		uint64_t ns;
	})
	parts;
};

static void free_activity_sums(struct activity_sums *sums)
{
	pl_samples_free(&sums->samples);
	free(sums->settings);
	free(sums->threads);
	pl_names_free(&sums->calls);
	pl_map_free(&sums->rows);
	pl_map_free(&sums->parts);
}

static int add_part(struct activity_sums *sums, uint64_t row_id, uint64_t owner, uint64_t ns)
{
	struct part *part = pl_map_get(&sums->parts, { row_id, owner });

	if (!part)
		return -ENOMEM;
	part->ns += ns;
	return 0;
}

static int add_sample(struct activity_sums *sums, const struct pl_query *query,
		      const struct pl_sample_record *sample)
{
	enum pl_grouping per = query->per;
	bool is_idle =
		sums->threads[sample->thread_id].is_idle && sample->reason && per != PL_PER_THREAD;
	const struct pl_thread_label *thread = &sums->samples.threads.items[sample->thread_id - 1];
	struct pl_doing doing = pl_doing_in(sums->settings[sample->stack_id], sample->reason);
	uint32_t call = doing.call ? pl_names_add(&sums->calls, doing.call, strlen(doing.call)) : 0;
	uint64_t group = pl_group_of(per, sample->thread_id, thread);
	struct activity_row *row = pl_map_get(&sums->rows, { group, doing.activity, call });

	if (!row || (doing.call && !call))
		return -ENOMEM;
	row->thread = thread;
	row->wall_ns += sample->weight;
	row->wait_ns += sample->reason ? sample->weight : 0;
	row->main_ns += thread->tid == thread->pid ? sample->weight : 0;
	row->idle_ns += is_idle ? sample->weight : 0;
	sums->has_idle |= is_idle;
	if (per == PL_PER_RUN && thread->rank != PERFLOOM_UNKNOWN)
		PL_TRY(add_part(sums, pl_map_id(&sums->rows, row), thread->rank, sample->weight));
	return add_part(sums, 0, group, is_idle ? 0 : sample->weight);
}

static int compare_times(const void *left, const void *right)
{
	const struct activity_row *a = left, *b = right;

	return pl_compare(b->wall_ns - b->idle_ns, a->wall_ns - a->idle_ns) ?:
		       pl_compare(b->wall_ns, a->wall_ns)		    ?:
		       memcmp(&a->key, &b->key, sizeof(a->key));
}

static int compare_groups(const void *left, const void *right)
{
	const struct activity_row *a = left, *b = right;

	return pl_compare(a->key.group, b->key.group) ?: compare_times(a, b);
}

/* This sorts the rows in place, after which their map can no longer be searched. */
static int sum_up(struct activity_sums *sums, const struct pl_table *table)
{
	pl_vec_for_each(sample, &sums->samples.samples)
		PL_TRY(add_sample(sums, table->query, sample));
	pl_vec_for_each(part, &sums->parts)
		if (part->key.row_id)
			pl_spread_add(&sums->rows.items[part->key.row_id - 1].spread,
				      part->key.owner, part->ns);
	pl_vec_for_each(row, &sums->rows) {
		const struct part *group = pl_map_find(&sums->parts, { 0, row->key.group });

		row->group_ns = group ? group->ns : 0;
	}
	pl_vec_sort(&sums->rows, pl_keeps_groups_together(table) ? compare_groups : compare_times);
	return 0;
}

static int put_row(const struct activity_sums *sums, const struct activity_row *row,
		   struct pl_table *table)
{
	enum perfloom_quality quality = pl_quality_of_sums(table->overview, PERFLOOM_ESTIMATED);

	pl_owner_cells(table, row->thread, true);
	pl_table_figure(table, pl_ratio(pl_measured(row->wall_ns - row->idle_ns),
					pl_measured(row->group_ns)));
	pl_table_text(table, pl_activity_name(row->key.activity));
	pl_table_text(table, row->key.call ? pl_names_text(&sums->calls, row->key.call) : NULL);
	pl_table_figure(table, (struct pl_figure){ row->wall_ns, quality });
	pl_table_figure(table, (struct pl_figure){ row->wall_ns - row->wait_ns, quality });
	pl_table_figure(table, (struct pl_figure){ row->wait_ns, quality });
	pl_table_figure(table, (struct pl_figure){ row->main_ns, quality });
	pl_table_figure(table, (struct pl_figure){ row->idle_ns, quality });
	if (table->query->per == PL_PER_RUN)
		pl_spread_cells(table, &row->spread, quality);
	return pl_table_end_row(table);
}

static void declare_columns(const struct activity_sums *sums, struct pl_table *table)
{
	const struct pl_column columns[] = {
		{ "share", PL_PERCENT, PL_FOR_PEOPLE },
		{ "activity", PL_TEXT },
		{ "call", PL_TEXT },
		{ "wall_ns", PL_TIME, PL_FOR_ALL, "wall" },
		{ "cpu_ns", PL_TIME, PL_FOR_ALL, "on a CPU" },
		{ "wait_ns", PL_TIME, PL_FOR_PROGRAMS },
		{ "main_wall_ns", PL_TIME, PL_FOR_PROGRAMS },
		{ "idle_wall_ns", PL_TIME, sums->has_idle ? PL_FOR_ALL : PL_FOR_PROGRAMS,
		  "in idle threads" },
	};

	pl_owner_columns(table, true);
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	if (table->query->per == PL_PER_RUN)
		pl_spread_columns(table, "wall_ns");
}

static int fill_activities(struct pl_profile *profile, struct pl_table *table)
{
	pl_cleanup(free_activity_sums) struct activity_sums sums = { 0 };
	struct pl_filter filter = table->query->filter;

	filter.time = filter.time ?: PL_WALL_TIME;
	filter.shows_interpreter = true;
	if (filter.time == PL_GPU_TIME)
		return pl_fail(ENOENT, "activities are those of the host's threads; "
				       "'--time gpu' goes with '--by function', line or module");
	if (filter.time == PL_CPU_TIME && !pl_samples_are_time(table->overview))
		return pl_fail(ENOENT, "activities need samples of CPU time; "
				       "'perfloom record' takes them, with task-clock first");
	PL_TRY(pl_load_activities(profile, &filter, &sums.samples, &sums.settings));
	PL_TRY(pl_find_leads(profile, &sums.samples, sums.settings, &sums.threads));
	PL_TRY(sum_up(&sums, table));
	declare_columns(&sums, table);
	pl_vec_for_each(row, &sums.rows)
		if (row->wall_ns)
			PL_TRY(put_row(&sums, row, table));
	return 0;
}

const struct pl_view pl_activity_view = { "activity", fill_activities, .groups = true,
					  .knows_time = true, .of_stacks = true };

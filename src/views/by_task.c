/* The views by process and by thread. */
#include <sys/ioctl.h>

#include "views/event_columns.h"
#include "views/metric_columns.h"
#include "views/namesakes.h"
#include "views/rank_columns.h"
#include "views/view.h"

/* Widths in a terminal. */
#define USUAL_CELL 7
#define USUAL_LINE 132
#define LEAST_ROOM 24
#define MOST_ROOM 72

static void put_figures(struct pl_table *table, const struct pl_task_record *task)
{
	const struct pl_overview *overview = table->overview;
	uint64_t life_ns = pl_life_in_run(task, &overview->run);

	pl_event_cells(table, &overview->events, task->figures);
	pl_vec_for_each(metric, &overview->metrics)
		pl_metric_cells(table, metric,
				pl_metric_evaluate(metric->formula, &overview->events,
						   task->figures, life_ns));
	pl_table_number(table, task->start_ns);
	pl_table_number(table, task->end_ns);
	pl_link_cells(table, (struct pl_row_links){ task->process_id,
						    task->tid == PERFLOOM_UNKNOWN ? 0 : task->id });
}

/* A process that has outlived the run has lived at least up to the run's end. */
static struct pl_figure wall_time(const struct pl_run_record *run,
				  const struct pl_task_record *task)
{
	if (task->start_ns == PERFLOOM_UNKNOWN)
		return PL_NO_FIGURE;
	if (task->end_ns == PERFLOOM_UNKNOWN)
		return (struct pl_figure){ pl_minus(run->wall_ns, task->start_ns),
					   PERFLOOM_PARTIAL };
	return pl_measured(pl_minus(task->end_ns, task->start_ns));
}

struct process_listing {
	struct pl_table *table;
	struct pl_namesakes namesakes;
	size_t widest_name;
	size_t room; /* The width that a terminal has left for the arguments; 0 to show them whole.
		      */
};

static void free_listing(struct process_listing *listing)
{
	pl_namesakes_free(&listing->namesakes);
}

static int meet_process(const struct pl_task_record *task, void *data)
{
	struct process_listing *listing = data;

	listing->widest_name = pl_max(listing->widest_name, strlen(task->name));
	return pl_namesakes_add(&listing->namesakes, task->name, task->arguments);
}

/* The widths of the other columns are known only after the last row, so this is an estimate. */
static size_t find_room(const struct pl_table *table, size_t widest_name)
{
	struct winsize window = { 0 };
	size_t used = pl_minus(widest_name, USUAL_CELL);

	ioctl(fileno(table->outlet->file), TIOCGWINSZ, &window);
	for (size_t i = 0; i + 1 < table->columns.count; i++) {
		const struct pl_column *column = &table->columns.items[i];

		if (pl_table_shows(table, i))
			used += pl_max(strlen(column->heading ?: column->name), USUAL_CELL) + 2;
	}
	return pl_min(pl_max(pl_minus(window.ws_col ?: USUAL_LINE, used + 2), LEAST_ROOM),
		      MOST_ROOM);
}

static int put_process(const struct pl_task_record *task, void *data)
{
	struct process_listing *listing = data;
	struct pl_table *table = listing->table;
	const char *arguments = task->arguments;
	char brief[MOST_ROOM + 1];

	if (listing->room) {
		PL_TRY(pl_namesakes_tell_apart(&listing->namesakes, task->name, arguments, brief,
					       listing->room));
		arguments = brief;
	}
	pl_rank_cells(table, task->rank, task->host);
	pl_table_number(table, task->pid);
	pl_table_number(table, task->ppid);
	pl_table_text(table, task->name);
	pl_table_number(table, task->nr_threads);
	put_figures(table, task);
	pl_table_figure(table, wall_time(&table->overview->run, task));
	pl_table_text(table, *arguments ? arguments : NULL);
	return pl_table_end_row(table);
}

static int put_thread(const struct pl_task_record *task, void *table)
{
	pl_rank_cells(table, task->rank, task->host);
	pl_table_number(table, task->pid);
	pl_table_number(table, task->tid);
	pl_table_text(table, task->name);
	put_figures(table, task);
	return pl_table_end_row(table);
}

static void add_figure_columns(struct pl_table *table)
{
	static const struct pl_column lifetime[] = {
		{ "start_ns", PL_ID, PL_FOR_PROGRAMS },
		{ "end_ns", PL_ID, PL_FOR_PROGRAMS },
	};

	pl_event_columns(table, &table->overview->events);
	pl_metric_columns(table, &table->overview->metrics);
	pl_table_columns(table, lifetime, ARRAY_SIZE(lifetime));
	pl_link_columns(table);
}

static int fill_processes(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "pid", PL_ID },
		{ "ppid", PL_ID },
		{ "command", PL_TEXT },
		{ "threads", PL_ID },
	};
	static const struct pl_column last_columns[] = {
		{ "wall_ns", PL_TIME, .heading = "wall" },
		{ "arguments", PL_TEXT },
	};
	pl_cleanup(free_listing) struct process_listing listing = { table };
	size_t lead = pl_lead_event(&table->overview->events);

	pl_rank_columns(table);
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	add_figure_columns(table);
	pl_table_columns(table, last_columns, ARRAY_SIZE(last_columns));
	if (table->outlet->format == &pl_text_format) {
		PL_TRY(pl_profile_each_task(profile, PL_PROCESSES, lead, meet_process, &listing));
		listing.room = find_room(table, listing.widest_name);
	}
	return pl_profile_each_task(profile, PL_PROCESSES, lead, put_process, &listing);
}

static int fill_threads(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "pid", PL_ID },
		{ "tid", PL_ID },
		{ "name", PL_TEXT },
	};

	pl_rank_columns(table);
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	add_figure_columns(table);
	return pl_profile_each_task(profile, PL_THREADS, pl_lead_event(&table->overview->events),
				    put_thread, table);
}

const struct pl_view pl_process_view = { "process", fill_processes };
const struct pl_view pl_thread_view = { "thread", fill_threads };

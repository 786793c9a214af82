#include "views/top.h"

#include "base/error.h"
#include "views/activities.h"
#include "views/answers.h"
#include "views/gpu/waits.h"
#include "views/human.h"
#include "views/rank_columns.h"
#include "views/view.h"
#include "views/window.h"

#define WIDEST_COMMAND 100
#define MOST_ANSWERS 5

struct process_load {
	const struct pl_thread_label *label;
	uint64_t nr_threads, cpu_ns, main_ns;
	uint64_t activities[PL_NR_ACTIVITIES]; /* of its main thread */
};

struct loads {
	struct pl_samples samples;
	struct pl_setting *settings;
	bool *is_seen; /* Indexed by thread id. */
	PL_MAP(struct keyed_load {
		uint64_t key; /* the id of the process */
		struct process_load load;
	})
	processes;
};

static void free_loads(struct loads *loads)
{
	pl_samples_free(&loads->samples);
	free(loads->settings);
	free(loads->is_seen);
	pl_map_free(&loads->processes);
}

static int add_sample(struct loads *loads, const struct pl_sample_record *sample)
{
	const struct pl_thread_label *thread = &loads->samples.threads.items[sample->thread_id - 1];
	struct keyed_load *process = pl_map_get(&loads->processes, thread->process_id);
	struct pl_doing doing = pl_doing_in(loads->settings[sample->stack_id], sample->reason);

	if (!process)
		return -ENOMEM;
	process->load.label = thread;
	process->load.nr_threads += !loads->is_seen[sample->thread_id];
	loads->is_seen[sample->thread_id] = true;
	process->load.cpu_ns += sample->reason ? 0 : sample->weight;
	if (thread->tid == thread->pid) {
		process->load.main_ns += sample->weight;
		process->load.activities[doing.activity] += sample->weight;
	}
	return 0;
}

static int compare_loads(const void *left, const void *right)
{
	const struct keyed_load *a = left, *b = right;

	return pl_compare(b->load.cpu_ns, a->load.cpu_ns) ?: pl_compare(a->key, b->key);
}

static uint64_t shown_ns(const struct pl_overview *overview)
{
	return pl_shown_end_ns(overview) - overview->window.from_ns;
}

static int put_process(struct pl_table *table, const struct process_load *load)
{
	int top = 0;

	for (int i = 0; i < PL_NR_ACTIVITIES; i++)
		top = load->activities[i] > load->activities[top] ? i : top;
	pl_rank_cells(table, load->label->rank, NULL);
	pl_table_number(table, load->label->pid);
	pl_table_text(table, load->label->command);
	pl_table_number(table, load->nr_threads);
	pl_table_figure(
		table, pl_ratio(pl_measured(load->cpu_ns), pl_measured(shown_ns(table->overview))));
	pl_table_text(table, load->main_ns ? pl_activity_name(top) : NULL);
	pl_table_figure(table,
			pl_ratio(pl_measured(load->activities[top]), pl_measured(load->main_ns)));
	return pl_table_end_row(table);
}

/* The view by process has only totals, so this one is made from the samples. */
static int fill_processes(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "pid", PL_ID },      { "command", PL_TEXT },	   { "threads", PL_ID },
		{ "CPU", PL_PERCENT }, { "main thread", PL_TEXT }, { "share", PL_PERCENT },
	};
	pl_cleanup(free_loads) struct loads loads = { 0 };

	pl_rank_columns(table);
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	PL_TRY(pl_load_activities(
		profile, &(struct pl_filter){ .time = PL_WALL_TIME, .shows_interpreter = true },
		&loads.samples, &loads.settings));
	loads.is_seen = calloc(loads.samples.threads.count + 1, sizeof(*loads.is_seen));
	if (!loads.is_seen)
		return pl_fail_memory();
	pl_vec_for_each(sample, &loads.samples.samples)
		PL_TRY(add_sample(&loads, sample));
	pl_vec_sort(&loads.processes, compare_loads);
	pl_vec_for_each(process, &loads.processes)
		PL_TRY(put_process(table, &process->load));
	return 0;
}

/* A table has a blank line and a heading. One that needs fewer rows leaves them to the next. */
int pl_put_top(struct pl_profile *profile, struct pl_filter filter, size_t height,
	       struct pl_outlet *outlet)
{
	static const struct pl_view processes = { "process", fill_processes };
	const struct pl_view *const views[] = { &processes, &pl_activity_view, &pl_function_view };
	const struct pl_overview *overview = pl_profile_overview(profile);
	size_t rows = pl_minus(height, 2 + MOST_ANSWERS + 2 * ARRAY_SIZE(views));

	pl_set_style(outlet, PL_BOLD);
	fprintf(outlet->file, "The last %s of %s: ", pl_human_time(shown_ns(overview)).text,
		pl_human_time(overview->run.wall_ns).text);
	pl_put_printable(outlet, overview->run.command, WIDEST_COMMAND);
	pl_set_style(outlet, PL_PLAIN);
	fputc('\n', outlet->file);
	PL_TRY(pl_put_answers(profile, outlet));
	outlet->hides_omissions = true;
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct pl_query query = { .filter = views[i] == &pl_function_view ?
							    filter :
							    (struct pl_filter){ 0 } };
		struct pl_table table = { outlet, overview, views[i]->name, &query };

		outlet->limit = pl_max(rows / (ARRAY_SIZE(views) - i), 1);
		fputc('\n', outlet->file);
		PL_TRY(pl_table_finish(&table, views[i]->fill(profile, &table)));
		rows = pl_minus(rows, table.nr_rows);
	}
	return 0;
}

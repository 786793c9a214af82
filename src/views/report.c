/* The report: one view or the summary of several, with the headline, legend and notes. */
#include <signal.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/progress.h"
#include "views/answers.h"
#include "views/event_columns.h"
#include "views/gpu/summary.h"
#include "views/human.h"
#include "views/last_regions.h"
#include "views/view.h"

#define SUMMARY_ROWS 20
#define SUMMARY_ACTIVITIES 8
#define WIDEST_COMMAND 200

const struct pl_view *const pl_views[] = {
	&pl_event_view,	 &pl_process_view,  &pl_thread_view,   &pl_region_view,
	&pl_span_view,	 &pl_kernel_view,   &pl_dispatch_view, &pl_copy_view,
	&pl_device_view, &pl_idle_view,	    &pl_function_view, &pl_line_view,
	&pl_module_view, &pl_activity_view, &pl_metric_view,   NULL
};
const struct pl_format *const pl_formats[] = { &pl_text_format, &pl_csv_format, &pl_json_format,
					       NULL };

int pl_check_view(const struct pl_view *view, struct pl_window window)
{
	if (view->knows_time || !pl_window_is_set(window))
		return 0;
	return pl_fail(
		ENOENT,
		"the view by %s has totals for the whole run only, and so cannot honour "
		"--from and --to; the views by function, line, module, activity, kernel, dispatch, "
		"copy, device, idle and span can",
		view->name);
}

static int put_view(struct pl_profile *profile, const struct pl_view *view,
		    const struct pl_query *query, struct pl_outlet *outlet)
{
	struct pl_table table = { outlet, pl_profile_overview(profile), view->name, query };

	PL_TRY(pl_check_view(view, table.overview->window));
	/* Flush the lines so far, so that they appear before the progress line does. */
	if (outlet->format->audience == PL_FOR_PEOPLE && isatty(fileno(outlet->file)))
		fflush(outlet->file);
	pl_progress_begin();
	return pl_table_finish(&table, view->fill(profile, &table));
}

static void put_beginning(const struct pl_run_record *run, const struct pl_outlet *outlet)
{
	time_t seconds = (time_t)(run->started_unix_ns / NS_PER_S);
	char date[64] = "";
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(date, sizeof(date), "%F %T %Z", &local);
	fprintf(outlet->file, "\nbegan %s on ", date);
	pl_put_printable(outlet, run->host, WIDEST_COMMAND);
}

static void put_ending(const struct pl_overview *overview, const struct pl_outlet *outlet)
{
	const struct pl_run_record *run = &overview->run;
	const char *name = run->signal < NSIG ? sigabbrev_np((int)run->signal) : NULL;
	FILE *out = outlet->file;

	if (run->signal != PERFLOOM_UNKNOWN || run->exit_code != PERFLOOM_UNKNOWN)
		fputs(", ", out);
	if (overview->failed_rank != PERFLOOM_UNKNOWN)
		fprintf(out, "rank %d %s", (int)overview->failed_rank,
			run->signal == PERFLOOM_UNKNOWN ? "failed with " : "");
	if (run->signal != PERFLOOM_UNKNOWN) {
		pl_set_style(outlet, PL_RED);
		fprintf(out, "killed by signal %d (%s)%s%s", (int)run->signal,
			strsignal((int)run->signal), name ? ", SIG" : "", name ?: "");
		pl_set_style(outlet, PL_PLAIN);
	} else if (run->exit_code != PERFLOOM_UNKNOWN) {
		fprintf(out, "exit status %d", (int)run->exit_code);
	}
	if (run->finished)
		return;
	fputs(", ", out);
	pl_set_style(outlet, PL_RED);
	fputs("not finished", out);
	pl_set_style(outlet, PL_PLAIN);
}

static void put_headline(const struct pl_overview *overview, const struct pl_outlet *outlet)
{
	const struct pl_run_record *run = &overview->run;
	uint64_t processes = overview->nr_processes, threads = overview->nr_threads;
	FILE *out = outlet->file;

	pl_set_style(outlet, PL_BOLD);
	pl_put_printable(outlet, run->command, WIDEST_COMMAND);
	pl_set_style(outlet, PL_PLAIN);
	put_beginning(run, outlet);
	fprintf(out, "\n%s elapsed", pl_human_time(run->wall_ns).text);
	if (!pl_counts_only_cpus(overview))
		fprintf(out, ", %s process%s, %s thread%s", pl_human_count(processes).text,
			processes == 1 ? "" : "es", pl_human_count(threads).text,
			threads == 1 ? "" : "s");
	if (overview->nr_ranks > 1)
		fprintf(out, ", %s ranks", pl_human_count(overview->nr_ranks).text);
	else if (run->rank != PERFLOOM_UNKNOWN)
		fprintf(out, ", rank %d", (int)run->rank);
	put_ending(overview, outlet);
	if (overview->sampling.event && !pl_has_exact_samples(overview) &&
	    strcmp(overview->sampling.sampler, "none") != 0)
		fprintf(out, "\n%s sample%s on %s, by the %s sampler%s",
			pl_human_count(overview->sampling.count).text,
			overview->sampling.count == 1 ? "" : "s", overview->sampling.event,
			overview->sampling.sampler,
			overview->sampling.user_only ? ", in user mode only" : "");
	fputc('\n', out);
}

static int put_summary(struct pl_profile *profile, const struct pl_query *query,
		       struct pl_outlet *outlet)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	size_t limit = outlet->limit ? outlet->limit : SUMMARY_ROWS;
	bool whole = !pl_window_is_set(overview->window);
	bool of_gpu = query->filter.time == PL_GPU_TIME;
	const struct {
		const struct pl_view *view;
		bool adds_something;
	} parts[] = {
		{ &pl_event_view, true },
		{ &pl_metric_view, overview->metrics.count > 0 },
		{ &pl_process_view, overview->nr_processes > 1 },
		{ &pl_thread_view, overview->nr_threads > overview->nr_processes },
		{ &pl_region_view, overview->region_events.count > 0 },
		{ &pl_span_view, !whole && overview->has_spans },
		{ &pl_kernel_view, overview->nr_kernels > 0 },
		{ &pl_device_view,
		  overview->nr_devices > 1 && overview->nr_gpu_rows <= PL_MOST_SUMMARY_GPU_ROWS },
		{ &pl_activity_view, pl_has_wall_time(overview) && !of_gpu },
		{ &pl_function_view,
		  of_gpu ? pl_has_gpu_time(overview) : !!overview->sampling.event },
	};

	if (!whole && !overview->sampling.event && !overview->has_spans && !overview->nr_devices)
		return pl_fail(ENOENT,
			       "this profile has only totals, and nothing for --from and --to "
			       "to choose from; 'perfloom record' takes samples with times");
	put_headline(overview, outlet);
	PL_TRY(pl_put_answers(profile, outlet));
	PL_TRY(pl_put_gpu_summary(profile, outlet));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!parts[i].adds_something || !(whole || parts[i].view->knows_time))
			continue;
		outlet->limit =
			parts[i].view == &pl_event_view || parts[i].view == &pl_metric_view ? 0 :
			parts[i].view == &pl_activity_view ? pl_min(limit, SUMMARY_ACTIVITIES) :
							     limit;
		fputc('\n', outlet->file);
		PL_TRY(put_view(profile, parts[i].view, query, outlet));
	}
	return whole ? pl_put_last_regions(profile, outlet) : 0;
}

static void put_notes(const struct pl_overview *overview, const struct pl_outlet *outlet)
{
	pl_put_legend(outlet);
	if (overview->notes.count || pl_window_is_set(overview->window))
		fputc('\n', outlet->file);
	pl_put_window(outlet, overview);
	pl_vec_for_each(note, &overview->notes)
		pl_put_note(outlet, note);
}

int pl_report(struct pl_profile *profile, const struct pl_query *query, struct pl_outlet *outlet)
{
	bool for_people = outlet->format->audience == PL_FOR_PEOPLE;
	bool whole = !pl_window_is_set(pl_profile_overview(profile)->window);
	bool has_metrics = pl_profile_overview(profile)->metrics.count;
	const struct pl_view *fallback = !whole || query->filter.time ? &pl_function_view :
					 has_metrics		      ? &pl_metric_view :
									&pl_process_view;

	if (query->view || !for_people)
		PL_TRY(put_view(profile, query->view ?: fallback, query, outlet));
	else
		PL_TRY(put_summary(profile, query, outlet));
	if (for_people)
		put_notes(pl_profile_overview(profile), outlet);
	return pl_flush_file(outlet->file, "the report");
}

#include "views/html/summary.h"

#include <signal.h>

#include "base/memstream.h"
#include "profile/dispatches.h"
#include "profile/regions.h"
#include "views/answers.h"
#include "views/event_columns.h"
#include "views/gpu/summary.h"
#include "views/human.h"
#include "views/last_regions.h"
#include "views/namesakes.h"
#include "views/view.h"

/* The title of a lane has room for about this much beside a short name. */
#define WIDEST_HINT 24

static json_t *describe_signal(uint64_t number)
{
	if (number == PERFLOOM_UNKNOWN)
		return json_null();
	return json_pack("{so ss? ss}", "number", pl_json_number(number), "name",
			 number < NSIG ? sigabbrev_np((int)number) : NULL, "meaning",
			 strsignal((int)number));
}

static json_t *describe_sampling(const struct pl_overview *overview)
{
	const struct pl_sampling_record *sampling = &overview->sampling;

	if (!sampling->event)
		return json_null();
	return json_pack("{ss ss sb sb so so sb sb sb sb ss}", "event", sampling->event, "sampler",
			 sampling->sampler, "isTime", pl_samples_are_time(overview), "userOnly",
			 sampling->user_only, "count", pl_json_number(sampling->count), "cut",
			 pl_json_number(sampling->cut), "hasTimes", sampling->slice_ns > 0,
			 "thinned", sampling->thinned, "hasRegions", sampling->has_regions,
			 "hasCallers", pl_knows_callers(overview), "countQuality",
			 pl_quality_name(pl_quality_of_counts(overview)));
}

static json_t *describe_run(const struct pl_overview *overview)
{
	const struct pl_run_record *run = &overview->run;

	return json_pack(
		"{ss ss ss ss ss so so so so so so sb sb so so ss so s[] s[]}", "command",
		run->command, "host", run->host, "kernel", run->kernel, "version", run->version,
		"method", run->method, "started", pl_json_number(run->started_unix_ns), "wall",
		pl_json_number(run->wall_ns), "status", pl_json_number(run->exit_code), "signal",
		describe_signal(run->signal), "failedRank", pl_json_number(overview->failed_rank),
		"ranks", pl_json_number(overview->nr_ranks), "finished", run->finished,
		"sumsArePartial",
		pl_quality_of_sums(overview, PERFLOOM_MEASURED) == PERFLOOM_PARTIAL, "from",
		pl_json_number(overview->window.from_ns), "to",
		pl_json_number(pl_shown_end_ns(overview)), "window",
		pl_describe_window(overview).text, "sampling", describe_sampling(overview),
		"events", "notes");
}

static json_t *describe_event(const struct pl_event_record *event)
{
	struct pl_words total =
		pl_human_figure(&(struct pl_outlet){ 0 }, pl_event_kind(event), event->total);
	const char *unit = pl_event_kind(event) == PL_COUNT ? event->unit : "";

	return json_pack("{ss ss++ ss sb}", "name", event->name, "total", total.text,
			 *unit ? " " : "", unit, "quality",
			 pl_known(event->total) ? pl_quality_name(event->total.quality) : "unknown",
			 "userOnly", event->user_only);
}

int pl_add_page_run(struct pl_document *document, const char *key, struct pl_profile *profile)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	json_t *run = describe_run(overview);

	PL_TRY(pl_json_set(document->root, key, run));
	pl_vec_for_each(event, &overview->events)
		PL_TRY(pl_json_append(json_object_get(run, "events"), describe_event(event)));
	pl_vec_for_each(note, &overview->notes)
		PL_TRY(pl_json_append(json_object_get(run, "notes"),
				      json_pack("{ss sb ss}", "topic", note->topic, "isLoss",
						note->is_loss, "text", note->text)));
	return 0;
}

static json_t *describe_finding(const struct pl_finding *finding)
{
	if (!finding->ns)
		return json_null();
	return json_pack("{ss ss ss ss so}", "name", finding->function, "module", finding->module,
			 "file", finding->file, "detail", finding->detail, "ns",
			 pl_json_number(finding->ns));
}

static json_t *describe_slowest(const char *key, uint64_t who, uint64_t max_ns, uint64_t total_ns,
				uint64_t count)
{
	if (!count)
		return json_null();
	return json_pack("{so so so}", key, pl_json_number(who), "ns", pl_json_number(max_ns),
			 "mean", pl_json_number(total_ns / count));
}

static int add_findings(struct pl_document *document, struct pl_profile *profile)
{
	struct pl_answers a;

	PL_TRY(pl_find_answers(profile, &a));
	if (!a.main_ns)
		return 0;

	json_t *answers = json_pack(
		"{so sb so so so so so so s[] s[]}", "leads", pl_json_number(a.nr_leads), "allMain",
		a.nr_main == a.nr_leads, "cpu", pl_json_number(a.cpu_ns), "runsMost",
		describe_finding(&a.runs_most), "waitsMost", describe_finding(&a.waits_most),
		"section", describe_finding(&a.section), "slowestRank",
		describe_slowest("rank", a.ranks.slowest_rank, a.ranks.max_ns, a.ranks.total_ns,
				 a.ranks.nr_ranks),
		"slowestOfTeam",
		describe_slowest("tid", a.imbalance.tid, a.imbalance.max_ns, a.imbalance.total_ns,
				 a.imbalance.nr_threads),
		"activities", "script");

	PL_TRY(pl_json_set(document->root, "answers", answers));
	for (size_t i = 0; i < PL_NR_ACTIVITIES; i++)
		PL_TRY(pl_json_append(json_object_get(answers, "activities"),
				      pl_json_number(a.activities[i])));
	for (size_t i = 0; i < ARRAY_SIZE(a.script) && a.script[i].ns; i++)
		PL_TRY(pl_json_append(json_object_get(answers, "script"),
				      describe_finding(&a.script[i])));
	return 0;
}

/* Adds some lines of the summary as the terminal has them. */
static int add_lines(struct pl_document *document, const char *key, struct pl_profile *profile,
		     int (*put)(struct pl_profile *, struct pl_outlet *))
{
	pl_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return pl_fail_memory();

	int err = put(profile, &(struct pl_outlet){ stream });

	PL_TRY(pl_close_memstream(stream, &text));
	PL_TRY(err);
	return pl_json_set(document->root, key, pl_json_text(text));
}

int pl_add_page_answers(struct pl_document *document, struct pl_profile *profile)
{
	PL_TRY(add_findings(document, profile));
	PL_TRY(add_lines(document, "lastRegions", profile, pl_put_last_regions));
	return add_lines(document, "gpuSummary", profile, pl_put_gpu_summary);
}

struct labels {
	struct pl_document *document;
	struct pl_list tasks, regions, devices;
	struct pl_namesakes namesakes;
};

static void free_labels(struct labels *labels)
{
	pl_list_free(&labels->tasks);
	pl_list_free(&labels->regions);
	pl_list_free(&labels->devices);
	pl_namesakes_free(&labels->namesakes);
}

static int add_namesake(const struct pl_task_record *process, void *namesakes)
{
	return pl_namesakes_add(namesakes, process->name, process->arguments);
}

static int add_task(const struct pl_task_record *task, void *data)
{
	struct labels *l = data;
	char hint[WIDEST_HINT + 1];

	PL_TRY(pl_namesakes_tell_apart(&l->namesakes, task->name, task->arguments ?: "", hint,
				       WIDEST_HINT));
	pl_list_add(&l->tasks, task->id, task->process_id,
		    task->tid == PERFLOOM_UNKNOWN ? task->pid : task->tid, task->rank,
		    pl_document_text(l->document, task->host),
		    pl_document_text(l->document, task->name),
		    pl_document_text(l->document, task->arguments),
		    pl_document_text(l->document, hint), task->start_ns, task->end_ns);
	return 0;
}

static int add_region(const struct pl_region_record *region, void *data)
{
	struct labels *l = data;

	pl_list_add(&l->regions, region->parent_id, pl_document_text(l->document, region->name));
	return 0;
}

static int add_tasks(struct labels *l, const char *key, struct pl_profile *profile,
		     enum pl_task_kind kind)
{
	if (profile)
		PL_TRY(pl_profile_each_task(profile, kind,
					    pl_lead_event(&pl_profile_overview(profile)->events),
					    add_task, l));
	return pl_document_take_list(l->document, l->document->root, key, &l->tasks);
}

int pl_add_page_labels(struct pl_document *document, struct pl_profile *profile)
{
	pl_cleanup(free_labels) struct labels l = {
		document,
		{ { "id", "process", "number", "rank", "host", "name", "arguments", "hint", "start",
		    "end" } },
		{ { "parent", "name" } },
		{ { "name", "address", "host" } },
	};
	const struct pl_device_record *devices;

	if (profile)
		PL_TRY(pl_profile_each_task(profile, PL_PROCESSES, 0, add_namesake, &l.namesakes));
	PL_TRY(add_tasks(&l, "processes", profile, PL_PROCESSES));
	PL_TRY(add_tasks(&l, "threads", profile, PL_THREADS));
	if (profile) {
		PL_TRY(pl_profile_each_region(profile, add_region, &l));
		PL_TRY(pl_profile_devices(profile, &devices));
		for (size_t i = 0; i < pl_profile_overview(profile)->nr_devices; i++)
			pl_list_add(&l.devices, pl_document_text(document, devices[i].name),
				    pl_document_text(document, devices[i].address),
				    pl_document_text(document, devices[i].host));
	}
	PL_TRY(pl_document_take_list(document, document->root, "regions", &l.regions));
	return pl_document_take_list(document, document->root, "devices", &l.devices);
}

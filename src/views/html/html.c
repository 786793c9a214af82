/* Writes the fixed page, with the profile's data as JSON inside it. */
#include "views/html/html.h"

#include <string.h>

#include "base/error.h"
#include "base/memstream.h"
#include "views/event_columns.h"
#include "views/gpu/summary.h"
#include "views/html/parts.h"
#include "views/human.h"
#include "views/last_regions.h"
#include "views/window.h"

#define DATA_MARK "@DATA@"

int pl_html_append_numbers(json_t *array, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		PL_TRY(pl_json_append(array, pl_json_number(numbers[i])));
	return 0;
}

static json_t *summarise_run(const struct pl_overview *overview)
{
	const struct pl_run_record *run = &overview->run;

	return json_pack(
		"{ss ss ss ss ss so so so so so so so so sb so so}", "command", run->command,
		"host", run->host, "kernel", run->kernel, "version", run->version, "method",
		run->method, "started", pl_json_number(run->started_unix_ns), "wall",
		pl_json_number(run->wall_ns), "status", pl_json_number(run->exit_code), "signal",
		pl_json_number(run->signal), "failedRank", pl_json_number(overview->failed_rank),
		"processes", pl_json_number(overview->nr_processes), "threads",
		pl_json_number(overview->nr_threads), "ranks", pl_json_number(overview->nr_ranks),
		"finished", run->finished, "from", pl_json_number(overview->window.from_ns), "to",
		pl_json_number(pl_shown_end_ns(overview)));
}

static json_t *summarise_event(const struct pl_event_record *event)
{
	struct pl_words total =
		pl_human_figure(&(struct pl_outlet){ 0 }, pl_event_kind(event), event->total);
	const char *unit = pl_event_kind(event) == PL_COUNT ? event->unit : "";

	return json_pack("{ss ss++ ss sb}", "name", event->name, "total", total.text,
			 *unit ? " " : "", unit, "quality",
			 pl_known(event->total) ? pl_quality_name(event->total.quality) : "unknown",
			 "userOnly", event->user_only);
}

static int add_summary(const struct pl_overview *overview, json_t *page)
{
	json_t *summary =
		json_pack("{so s[] s[]}", "run", summarise_run(overview), "events", "notes");
	json_t *events = json_object_get(summary, "events"),
	       *notes = json_object_get(summary, "notes");

	PL_TRY(pl_json_set(page, "summary", summary));
	pl_vec_for_each(event, &overview->events)
		PL_TRY(pl_json_append(events, summarise_event(event)));
	if (pl_window_is_set(overview->window))
		PL_TRY(pl_json_append(notes,
				      json_pack("{sb ss+}", "isLoss", false, "text",
						pl_describe_window(overview).text,
						" The totals above are those of the whole run.")));
	pl_vec_for_each(note, &overview->notes)
		PL_TRY(pl_json_append(
			notes, json_pack("{sb ss}", "isLoss", note->is_loss, "text", note->text)));
	return 0;
}

/* Adds some lines of the summary as the terminal has them. */
static int add_lines(struct pl_profile *profile,
		     int (*put)(struct pl_profile *, struct pl_outlet *), json_t *page,
		     const char *key)
{
	pl_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return pl_fail_memory();

	int err = put(profile, &(struct pl_outlet){ stream });

	PL_TRY(pl_close_memstream(stream, &text));
	PL_TRY(err);
	return pl_json_set(page, key, json_string_nocheck(text));
}

/* Escapes each "<", which could end the script element. In JSON, it occurs only in strings. */
static int put_escaped(const char *bytes, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(bytes[i], out);
	}
	return 0;
}

static int put_page(const json_t *page, FILE *out)
{
	const char *html = (const char *)pl_html_page, *mark = strstr(html, DATA_MARK);

	fwrite(html, 1, (size_t)(mark - html), out);

	int failed = json_dump_callback(page, put_escaped, out, JSON_COMPACT);

	PL_TRY(pl_json_check());
	if (failed)
		return pl_fail(EINVAL, "cannot encode the data of the page");
	fputs(mark + strlen(DATA_MARK), out);
	return pl_flush_file(out, "the page");
}

int pl_export_html(struct pl_profile *profile, const struct pl_query *query, FILE *out)
{
	json_auto_t *page = json_object();

	PL_TRY(add_summary(pl_profile_overview(profile), page));
	PL_TRY(add_lines(profile, pl_put_last_regions, page, "lastRegions"));
	PL_TRY(add_lines(profile, pl_put_gpu_summary, page, "gpuSummary"));
	PL_TRY(pl_html_add_flame(profile, query, page));
	PL_TRY(pl_html_add_timeline(profile, page));
	PL_TRY(pl_html_add_tables(profile, query, out, page));
	return put_page(page, out);
}

#include "regions/report.h"

#include <inttypes.h>
#include <stdio.h>

#include "regions/results.h"
#include "regions/tracer.h"

#define DEEPEST_INDENT 20
#define NARROWEST_COLUMN 11

struct report {
	struct pl_printer printer;
	struct pl_paths paths;
	size_t nr_events;
	uint64_t mishaps[PL_NR_MISHAPS];
	unsigned int qualities; /* a bit for each that was printed */
};

static int add_track(const struct pl_track *track, struct pl_snapshot *snapshot, void *data)
{
	struct report *report = data;

	report->nr_events = snapshot->nr_events;
	for (int i = 0; i < PL_NR_MISHAPS; i++)
		report->mishaps[i] += track->mishaps[i];
	return pl_merge_snapshot(&report->paths, snapshot);
}

static void print_cell(struct report *report, const char *heading, const char *text)
{
	for (size_t i = strlen(text); i <= pl_max(strlen(heading) + 1, NARROWEST_COLUMN); i++)
		pl_print_char(&report->printer, ' ');
	pl_print_text(&report->printer, text);
}

static void print_figure(struct report *report, const char *heading, struct pl_figure figure,
			 bool is_time)
{
	char text[32];
	struct pl_printer cell = PL_PRINTER(text, -1);

	pl_print_text(&cell, pl_known(figure) ? pl_quality_mark(figure.quality) : "-");
	if (pl_known(figure)) {
		report->qualities |= 1U << figure.quality;
		(is_time ? pl_print_duration : pl_print_number)(&cell, figure.value);
	}
	print_cell(report, heading, text);
}

static int print_region(const struct pl_path *path, void *data)
{
	struct report *report = data;
	const struct pl_region_sum *sum = path->data;

	print_figure(report, "", pl_measured(sum->calls), false);
	print_figure(report, "", pl_measured(sum->wall_ns), true);
	print_figure(report, "", pl_measured(sum->self_wall_ns), true);
	print_figure(report, "", sum->wholes[0], true);
	print_figure(report, "", sum->selves[0], true);
	for (size_t i = 1; i < report->nr_events; i++)
		print_figure(report, pl_region_event_name(i), sum->wholes[i],
			     pl_regions.image->events[i - 1].is_time);
	for (size_t i = 0; i <= pl_min(path->depth, DEEPEST_INDENT); i++)
		pl_print_text(&report->printer, "  ");
	pl_print_name(&report->printer, path->name, path->length);
	pl_print_text(&report->printer, sum->open ? " (open)\n" : "\n");
	return 0;
}

static void print_headings(struct report *report)
{
	static const char *const fixed[] = { "calls", "wall", "self", "task-clock", "self" };

	pl_print_text(&report->printer, "perfloom: regions of process ");
	pl_print_number(&report->printer, (uint64_t)getpid());
	pl_print_text(&report->printer, ", summed over its threads\n");
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		print_cell(report, "", fixed[i]);
	for (size_t i = 1; i < report->nr_events; i++)
		print_cell(report, pl_region_event_name(i), pl_region_event_name(i));
	pl_print_text(&report->printer, "  region\n");
}

static void print_notes(struct report *report)
{
	struct pl_printer *printer = &report->printer;
	char line[512];

	for (int quality = PERFLOOM_SCALED; quality < PL_NR_QUALITIES; quality++) {
		snprintf(line, sizeof(line), "%s %s\n", pl_quality_mark(quality),
			 pl_quality_name(quality));
		if (report->qualities & 1U << quality)
			pl_print_text(printer, line);
	}
	for (int i = 0; i < PL_NR_MISHAPS; i++) {
		snprintf(line, sizeof(line), "%" PRIu64 " %s\n", report->mishaps[i],
			 pl_mishap_texts[i].text);
		if (report->mishaps[i])
			pl_print_text(printer, line);
	}
	if (*pl_regions.image->trouble) {
		pl_print_text(printer, "PERFLOOM_EVENTS: ");
		pl_print_name(printer, pl_regions.image->trouble,
			      strlen(pl_regions.image->trouble));
		pl_print_char(printer, '\n');
	}
}

void pl_print_report(int fd)
{
	char buffer[4096];
	struct report report = { PL_PRINTER(buffer, fd) };
	int err = pl_each_own_track(add_track, &report);

	print_headings(&report);
	if (err || pl_paths_walk(&report.paths, print_region, &report) != 0)
		pl_print_text(&report.printer, "There is no memory for the rest.\n");
	print_notes(&report);
	pl_print_flush(&report.printer);
	pl_paths_free(&report.paths);
}

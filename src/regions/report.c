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
	size_t nr_meters;
	uint64_t mishaps[PL_NR_MISHAPS];
	unsigned int qualities; /* a bit for each that was printed */
};

static int add_track(const struct pl_track *track, struct pl_snapshot *snapshot, void *data)
{
	struct report *report = data;

	report->nr_meters = snapshot->nr_meters;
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
	const struct pl_merged_region *region = path->data;

	print_figure(report, "", pl_measured(region->calls), false);
	for (size_t i = 0; i < report->nr_meters; i++) {
		print_figure(report, pl_meter_name(i), region->figures[i],
			     i < PL_FIXED_METERS ||
				     pl_regions.image->events[i - PL_FIXED_METERS].is_time);
		if (i < PL_FIXED_METERS)
			print_figure(report, "", region->figures[report->nr_meters + i], true);
	}
	for (size_t i = 0; i <= pl_min(path->depth, DEEPEST_INDENT); i++)
		pl_print_text(&report->printer, "  ");
	pl_print_name(&report->printer, path->name, path->length);
	pl_print_text(&report->printer, region->open ? " (open)\n" : "\n");
	return 0;
}

static void print_headings(struct report *report)
{
	pl_print_text(&report->printer, "perfloom: regions of process ");
	pl_print_number(&report->printer, (uint64_t)getpid());
	pl_print_text(&report->printer, ", summed over its threads\n");
	print_cell(report, "", "calls");
	for (size_t i = 0; i < report->nr_meters; i++) {
		print_cell(report, pl_meter_name(i), pl_meter_name(i));
		if (i < PL_FIXED_METERS)
			print_cell(report, "", "self");
	}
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

/* Like rocprofv3, this quotes all text and ends lines with LF alone: scripts cut its files up. */
#include "export/rocprof_rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "views/csv.h"

static const struct {
	const char *name;
	const char *columns;
} layouts[PL_ROCPROF_NR_LAYOUTS] = {
	/* clang-format off */
	[PL_ROCPROF_KERNEL_TRACE] = { "kernel_trace",
		"Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name "
		"Correlation_Id Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size "
		"VGPR_Count Accum_VGPR_Count SGPR_Count Workgroup_Size_X Workgroup_Size_Y "
		"Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z" },
	[PL_ROCPROF_COUNTERS] = { "counter_collection",
		"Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size "
		"Kernel_Id Kernel_Name Workgroup_Size LDS_Block_Size Scratch_Size VGPR_Count "
		"Accum_VGPR_Count SGPR_Count Counter_Name Counter_Value Start_Timestamp "
		"End_Timestamp" },
	[PL_ROCPROF_KERNEL_STATS] = { "kernel_stats",
		"Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev" },
	[PL_ROCPROF_MARKERS] = { "marker_api_trace",
		"Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp "
		"End_Timestamp" },
	/* clang-format on */
};

const char *pl_rocprof_layout_name(enum pl_rocprof_layout layout)
{
	return layouts[layout].name;
}

void pl_rocprof_put_header(FILE *out, enum pl_rocprof_layout layout)
{
	fputc('"', out);
	for (const char *at = layouts[layout].columns; *at; at++) {
		if (*at == ' ')
			fputs("\",\"", out);
		else
			fputc(*at, out);
	}
	fputs("\"\n", out);
}

static void put_quoted(FILE *out, const char *text)
{
	/* pl_csv_text() adds the quotes only where CSV needs them. */
	const char *quote = strpbrk(text, "\",\r\n") ? "" : "\"";

	fputs(quote, out);
	pl_csv_text(out, text);
	fputs(quote, out);
}

/* Each add function writes a comma, and then its field. */

static void add_text(FILE *out, const char *text)
{
	fputc(',', out);
	put_quoted(out, text);
}

static void add_number(FILE *out, uint64_t number)
{
	fputc(',', out);
	if (number != PERFLOOM_UNKNOWN)
		fprintf(out, "%" PRIu64, number);
}

static void add_real(FILE *out, double number)
{
	fputc(',', out);
	if (isfinite(number))
		fprintf(out, "%f", number);
}

/* Ids count from 1. */
static void add_id(FILE *out, uint64_t id)
{
	add_number(out, id ? id : PERFLOOM_UNKNOWN);
}

static void add_agent(FILE *out, uint64_t id)
{
	fputc(',', out);
	if (id && id != PERFLOOM_UNKNOWN)
		fprintf(out, "\"Agent %" PRIu64 "\"", id);
}

static void add_volume(FILE *out, const uint64_t sizes[3])
{
	uint64_t volume = 1;

	for (int i = 0; i < 3 && volume != PERFLOOM_UNKNOWN; i++)
		if (sizes[i] == PERFLOOM_UNKNOWN ||
		    __builtin_mul_overflow(volume, sizes[i], &volume))
			volume = PERFLOOM_UNKNOWN;
	add_number(out, volume);
}

/* No back end knows the scratch size or the three counts of registers. */
static void add_resources(FILE *out, const struct pl_dispatch_record *dispatch)
{
	add_number(out, dispatch->local_bytes);
	fputs(",,,,", out);
}

void pl_rocprof_put_trace(FILE *out, const struct pl_rocprof_launch *launch)
{
	const struct pl_dispatch_record *dispatch = launch->dispatch;

	put_quoted(out, "KERNEL_DISPATCH");
	add_agent(out, dispatch->device_id);
	add_id(out, dispatch->queue);
	add_id(out, dispatch->queue); /* the stream: we see no hardware queue below it */
	add_id(out, dispatch->thread.tid);
	add_id(out, launch->number);
	add_id(out, dispatch->kernel_id);
	add_text(out, launch->name);
	add_id(out, launch->number);
	add_number(out, dispatch->start_ns);
	add_number(out, dispatch->end_ns);
	add_resources(out, dispatch);
	for (int i = 0; i < 3; i++)
		add_number(out, dispatch->group[i]);
	for (int i = 0; i < 3; i++)
		add_number(out, dispatch->grid[i]);
	fputc('\n', out);
}

void pl_rocprof_put_counter(FILE *out, const struct pl_rocprof_launch *launch, const char *counter,
			    double value)
{
	const struct pl_dispatch_record *dispatch = launch->dispatch;

	fprintf(out, "%" PRIu64, launch->number);
	add_id(out, launch->number);
	add_agent(out, dispatch->device_id);
	add_id(out, dispatch->queue);
	add_id(out, dispatch->thread.pid);
	add_id(out, dispatch->thread.tid);
	add_volume(out, dispatch->grid);
	add_id(out, dispatch->kernel_id);
	add_text(out, launch->name);
	add_volume(out, dispatch->group);
	add_resources(out, dispatch);
	add_text(out, counter);
	add_real(out, value);
	add_number(out, dispatch->start_ns);
	add_number(out, dispatch->end_ns);
	fputc('\n', out);
}

/* Welford's method: a sum of squares would lose a small spread among long times. */
void pl_rocprof_tally_time(struct pl_rocprof_tally *tally, uint64_t ns)
{
	double step = (double)ns - tally->mean;

	tally->min_ns = tally->timed++ ? pl_min(tally->min_ns, ns) : ns;
	tally->max_ns = pl_max(tally->max_ns, ns);
	tally->total_ns += ns;
	tally->mean += step / (double)tally->timed;
	tally->squared_deviations += step * ((double)ns - tally->mean);
}

void pl_rocprof_put_stats(FILE *out, const char *name, const struct pl_rocprof_tally *tally,
			  uint64_t all_ns)
{
	put_quoted(out, name);
	add_number(out, tally->calls);
	if (!tally->timed) {
		fputs(",,,,,,\n", out);
		return;
	}
	add_number(out, tally->total_ns);
	add_real(out, (double)tally->total_ns / (double)tally->timed);
	add_real(out, all_ns ? 100.0 * (double)tally->total_ns / (double)all_ns : NAN);
	add_number(out, tally->min_ns);
	add_number(out, tally->max_ns);
	add_real(out, sqrt(tally->squared_deviations / (double)pl_max(tally->timed - 1, 1)));
	fputc('\n', out);
}

void pl_rocprof_put_marker(FILE *out, const struct pl_span_record *span, uint64_t number)
{
	put_quoted(out, "MARKER_CORE_API");
	add_text(out, span->name);
	add_id(out, span->thread.pid);
	add_id(out, span->thread.tid);
	add_id(out, number);
	add_number(out, span->start_ns);
	add_number(out, span->end_ns);
	fputc('\n', out);
}

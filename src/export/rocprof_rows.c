/* Like rocprofv3, this quotes all text and ends lines with LF alone, since scripts rely on it. */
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

/* Each of the next functions writes a comma, and then its field. */

static void text_field(FILE *out, const char *text)
{
	fputc(',', out);
	put_quoted(out, text);
}

static void number_field(FILE *out, uint64_t number)
{
	fputc(',', out);
	if (number != PERFLOOM_UNKNOWN)
		fprintf(out, "%" PRIu64, number);
}

static void real_field(FILE *out, double number)
{
	fputc(',', out);
	if (isfinite(number))
		fprintf(out, "%f", number);
}

/* Ids count from 1, so 0 is unknown. */
static void id_field(FILE *out, uint64_t id)
{
	number_field(out, id ? id : PERFLOOM_UNKNOWN);
}

static void agent_field(FILE *out, uint64_t id)
{
	fputc(',', out);
	if (id && id != PERFLOOM_UNKNOWN)
		fprintf(out, "\"Agent %" PRIu64 "\"", id);
}

static void volume_field(FILE *out, const uint64_t sizes[3])
{
	uint64_t volume = 1;

	for (int i = 0; i < 3 && volume != PERFLOOM_UNKNOWN; i++)
		if (sizes[i] == PERFLOOM_UNKNOWN ||
		    __builtin_mul_overflow(volume, sizes[i], &volume))
			volume = PERFLOOM_UNKNOWN;
	number_field(out, volume);
}

/* No back end knows the scratch size or the three counts of registers. */
static void resource_fields(FILE *out, const struct pl_dispatch_record *dispatch)
{
	number_field(out, dispatch->local_bytes);
	fputs(",,,,", out);
}

void pl_rocprof_put_trace(FILE *out, const struct pl_rocprof_launch *launch)
{
	const struct pl_dispatch_record *dispatch = launch->dispatch;

	put_quoted(out, "KERNEL_DISPATCH");
	agent_field(out, dispatch->device_id);
	id_field(out, dispatch->queue);
	id_field(out, dispatch->queue); /* Stream_Id: streams and queues are not told apart. */
	id_field(out, dispatch->thread.tid);
	id_field(out, launch->number);
	id_field(out, dispatch->kernel_id);
	text_field(out, launch->name);
	id_field(out, launch->number);
	number_field(out, dispatch->start_ns);
	number_field(out, dispatch->end_ns);
	resource_fields(out, dispatch);
	for (int i = 0; i < 3; i++)
		number_field(out, dispatch->group[i]);
	for (int i = 0; i < 3; i++)
		number_field(out, dispatch->grid[i]);
	fputc('\n', out);
}

void pl_rocprof_put_counter(FILE *out, const struct pl_rocprof_launch *launch, const char *counter,
			    double value)
{
	const struct pl_dispatch_record *dispatch = launch->dispatch;

	fprintf(out, "%" PRIu64, launch->number);
	id_field(out, launch->number);
	agent_field(out, dispatch->device_id);
	id_field(out, dispatch->queue);
	id_field(out, dispatch->thread.pid);
	id_field(out, dispatch->thread.tid);
	volume_field(out, dispatch->grid);
	id_field(out, dispatch->kernel_id);
	text_field(out, launch->name);
	volume_field(out, dispatch->group);
	resource_fields(out, dispatch);
	text_field(out, counter);
	real_field(out, value);
	number_field(out, dispatch->start_ns);
	number_field(out, dispatch->end_ns);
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
	number_field(out, tally->calls);
	if (!tally->timed) {
		fputs(",,,,,,\n", out);
		return;
	}
	number_field(out, tally->total_ns);
	real_field(out, (double)tally->total_ns / (double)tally->timed);
	real_field(out, all_ns ? 100.0 * (double)tally->total_ns / (double)all_ns : NAN);
	number_field(out, tally->min_ns);
	number_field(out, tally->max_ns);
	real_field(out, sqrt(tally->squared_deviations / (double)pl_max(tally->timed - 1, 1)));
	fputc('\n', out);
}

void pl_rocprof_put_marker(FILE *out, const struct pl_span_record *span, uint64_t number)
{
	put_quoted(out, "MARKER_CORE_API");
	text_field(out, span->name);
	id_field(out, span->thread.pid);
	id_field(out, span->thread.tid);
	id_field(out, number);
	number_field(out, span->start_ns);
	number_field(out, span->end_ns);
	fputc('\n', out);
}

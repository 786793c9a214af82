/* Like rocprofv3, this quotes all text and ends lines with LF alone, since scripts rely on it. */
#include "export/rocprof/rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "views/csv.h"

#define HOST_AGENT 0
#define STATS_COLUMNS "Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev"

/* The columns of agent_info between Cpu_Cores_Count and Name, none of which a profile knows. */
#define AGENT_DETAILS                                                                            \
	"Simd_Count Cpu_Core_Id_Base Simd_Id_Base Max_Waves_Per_Simd Lds_Size_In_Kb "            \
	"Gds_Size_In_Kb Num_Gws Wave_Front_Size Num_Xcc Cu_Count Array_Count Num_Shader_Banks "  \
	"Simd_Arrays_Per_Engine Cu_Per_Simd_Array Simd_Per_Cu Max_Slots_Scratch_Cu "             \
	"Gfx_Target_Version Vendor_Id Device_Id Location_Id Domain Drm_Render_Minor "            \
	"Num_Sdma_Engines Num_Sdma_Xgmi_Engines Num_Sdma_Queues_Per_Engine Num_Cp_Queues "       \
	"Max_Engine_Clk_Ccompute Max_Engine_Clk_Fcompute Sdma_Fw_Version Fw_Version Capability " \
	"Cu_Per_Engine Max_Waves_Per_Cu Family_Id Workgroup_Max_Size Grid_Max_Size "             \
	"Local_Mem_Size Hive_Id Gpu_Id Workgroup_Max_Dim_X Workgroup_Max_Dim_Y "                 \
	"Workgroup_Max_Dim_Z Grid_Max_Dim_X Grid_Max_Dim_Y Grid_Max_Dim_Z "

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
	[PL_ROCPROF_COPIES] = { "memory_copy_trace",
		"Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id "
		"Start_Timestamp End_Timestamp" },
	[PL_ROCPROF_MARKERS] = { "marker_api_trace",
		"Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp "
		"End_Timestamp" },
	[PL_ROCPROF_KERNEL_STATS] = { "kernel_stats", STATS_COLUMNS },
	[PL_ROCPROF_COPY_STATS] = { "memory_copy_stats", STATS_COLUMNS },
	[PL_ROCPROF_MARKER_STATS] = { "marker_api_stats", STATS_COLUMNS },
	[PL_ROCPROF_DOMAIN_STATS] = { "domain_stats", STATS_COLUMNS },
	[PL_ROCPROF_AGENTS] = { "agent_info",
		"Node_Id Logical_Node_Id Agent_Type Cpu_Cores_Count " AGENT_DETAILS
		"Name Vendor_Name Product_Name Model_Name" },
	/* clang-format on */
};

const char *pl_rocprof_layout_name(enum pl_rocprof_layout layout)
{
	return layouts[layout].name;
}

void pl_rocprof_put_header(FILE *out, enum pl_rocprof_layout layout)
{
	if (!layouts[layout].columns)
		return;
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

/* A number below 1 gets an exponent, since six decimals could round it to 0. */
static void real_field(FILE *out, double number)
{
	fputc(',', out);
	if (isfinite(number))
		fprintf(out, fabs(number) < 1 && number != 0 ? "%.8e" : "%f", number);
}

/* Ids count from 1, so 0 is unknown. */
static void id_field(FILE *out, uint64_t id)
{
	number_field(out, id ? id : PERFLOOM_UNKNOWN);
}

static void agent_field(FILE *out, uint64_t id, bool by_type)
{
	if (!by_type)
		fprintf(out, ",\"Agent %" PRIu64 "\"", id);
	else if (id == HOST_AGENT)
		fputs(",\"CPU 0\"", out);
	else
		fprintf(out, ",\"GPU %" PRIu64 "\"", id - 1);
}

/*
 * AMD's converter groups the rows of counters by a launch's sizes, and silently drops each row in
 * which one is empty. No runtime reports them all, so there a dash stands for "not reported".
 */
static void size_field(FILE *out, uint64_t size)
{
	number_field(out, size);
	if (size == PERFLOOM_UNKNOWN)
		fputs("\"-\"", out);
}

static uint64_t volume_of(const uint64_t sizes[3])
{
	uint64_t volume = 1;

	for (int i = 0; i < 3; i++)
		if (sizes[i] == PERFLOOM_UNKNOWN ||
		    __builtin_mul_overflow(volume, sizes[i], &volume))
			return PERFLOOM_UNKNOWN;
	return volume;
}

static void resource_fields(FILE *out, const struct pl_dispatch_record *dispatch,
			    void (*field)(FILE *out, uint64_t number))
{
	field(out, dispatch->local_bytes);
	field(out, dispatch->scratch_bytes);
	field(out, dispatch->registers);
	field(out, dispatch->accumulators);
	field(out, dispatch->scalar_registers);
}

void pl_rocprof_put_trace(FILE *out, const struct pl_rocprof_launch *launch)
{
	const struct pl_dispatch_record *dispatch = launch->dispatch;

	put_quoted(out, "KERNEL_DISPATCH");
	agent_field(out, dispatch->device_id, launch->agents_by_type);
	id_field(out, dispatch->queue);
	id_field(out, dispatch->queue); /* Stream_Id: streams and queues are not told apart. */
	id_field(out, dispatch->thread.tid);
	id_field(out, launch->number);
	id_field(out, dispatch->kernel_id);
	text_field(out, launch->name);
	id_field(out, launch->number);
	number_field(out, dispatch->start_ns);
	number_field(out, dispatch->end_ns);
	resource_fields(out, dispatch, number_field);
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
	agent_field(out, dispatch->device_id, launch->agents_by_type);
	id_field(out, dispatch->queue);
	id_field(out, dispatch->thread.pid);
	id_field(out, dispatch->thread.tid);
	size_field(out, volume_of(dispatch->grid));
	id_field(out, dispatch->kernel_id);
	text_field(out, launch->name);
	size_field(out, volume_of(dispatch->group));
	resource_fields(out, dispatch, size_field);
	text_field(out, counter);
	real_field(out, value);
	number_field(out, dispatch->start_ns);
	number_field(out, dispatch->end_ns);
	fputc('\n', out);
}

double pl_rocprof_percentage(const struct pl_rocprof_tally *tally, uint64_t all_ns)
{
	return all_ns ? 100.0 * (double)tally->total_ns / (double)all_ns : NAN;
}

double pl_rocprof_deviation(const struct pl_rocprof_tally *tally)
{
	return sqrt(tally->squared_deviations / (double)pl_max(tally->timed - 1, 1));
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
	real_field(out, pl_rocprof_percentage(tally, all_ns));
	number_field(out, tally->min_ns);
	number_field(out, tally->max_ns);
	real_field(out, pl_rocprof_deviation(tally));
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

static bool goes(const struct pl_copy_record *copy, const char *direction)
{
	return strcmp(copy->direction, direction) == 0;
}

const char *pl_rocprof_direction(const struct pl_copy_record *copy)
{
	return goes(copy, "to-device") ? "MEMORY_COPY_HOST_TO_DEVICE" :
	       goes(copy, "to-host")   ? "MEMORY_COPY_DEVICE_TO_HOST" :
	       goes(copy, "on-device") ? "MEMORY_COPY_DEVICE_TO_DEVICE" :
					 NULL;
}

void pl_rocprof_put_copy(FILE *out, const struct pl_copy_record *copy, uint64_t number,
			 bool agents_by_type)
{
	put_quoted(out, "MEMORY_COPY");
	text_field(out, pl_rocprof_direction(copy));
	id_field(out, copy->queue);
	agent_field(out, goes(copy, "to-device") ? HOST_AGENT : copy->device_id, agents_by_type);
	agent_field(out, goes(copy, "to-host") ? HOST_AGENT : copy->device_id, agents_by_type);
	id_field(out, number);
	number_field(out, copy->start_ns);
	number_field(out, copy->end_ns);
	fputc('\n', out);
}

static void put_agent(FILE *out, uint64_t id, uint64_t nr_cpus, const char *name)
{
	fprintf(out, "%" PRIu64, id);
	number_field(out, id);
	text_field(out, id == HOST_AGENT ? "CPU" : "GPU");
	number_field(out, nr_cpus);
	for (const char *at = AGENT_DETAILS; (at = strchr(at, ' ')); at++)
		fputc(',', out);
	text_field(out, name);
	fputc(',', out);
	text_field(out, name);
	fputs(",\n", out);
}

void pl_rocprof_put_host(FILE *out, uint64_t nr_cpus)
{
	put_agent(out, HOST_AGENT, nr_cpus, "");
}

void pl_rocprof_put_device(FILE *out, const struct pl_device_record *device)
{
	put_agent(out, device->id, PERFLOOM_UNKNOWN, device->name);
}

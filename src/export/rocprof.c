/* Writes each launch and range of a profile to the files of its process. */
#include "export/rocprof.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "export/rocprof_files.h"
#include "profile/regions.h"
#include "views/human.h"

struct rocprof_process {
	uint64_t key; /* The process's id in the profile. */
	uint64_t launches;
	int output_id; /* It is 0 until the process has a row. */
};

/* One kernel in one process. Kernels that are shown with the same name count as one. */
struct rocprof_kernel {
	struct {
		uint64_t process_id, name_id;
	} key;
	uint64_t launches;
	bool selected; /* Its name passes the filter. */
};

struct rocprof_writer {
	const struct pl_rocprof_request *request;
	const struct pl_overview *overview;
	struct pl_outlet messages;
	struct pl_rocprof_files files;
	struct pl_names kernel_names;
	PL_MAP(struct rocprof_process) processes;
	PL_MAP(struct rocprof_kernel) kernels;
	uint64_t launches, left_out, failed, uncounted, unended;
};

static void free_rocprof_writer(struct rocprof_writer *writer)
{
	pl_rocprof_files_free(&writer->files);
	pl_names_free(&writer->kernel_names);
	pl_map_free(&writer->processes);
	pl_map_free(&writer->kernels);
}

/* `*output` lasts until the next call. */
static int find_output(struct rocprof_writer *writer, struct rocprof_process *process, uint64_t pid,
		       struct pl_rocprof_output **output)
{
	pl_autofree char *prefix = NULL;

	if (!process->output_id) {
		PL_TRY(pl_rocprof_prefix(&writer->request->place, pid, &prefix));
		process->output_id = pl_rocprof_output_get(&writer->files, prefix, pid);
		PL_TRY(process->output_id);
	}
	*output = &writer->files.outputs.items[process->output_id - 1];
	return 0;
}

/* Finds the last identifier outside all brackets: "k" of "void ns::k<int>(int*) [clone .kd]". */
static const char *truncate_name(const char *name, size_t *length)
{
	const char *end = name + *length, *start;

	for (int depth = 0; end > name && (depth > 0 || strchr(")>] ", end[-1])); end--)
		depth += !!strchr(")>]", end[-1]) - !!strchr("(<[", end[-1]);
	for (start = end; start > name && !strchr(": ", start[-1]);)
		start--;
	if (start == end)
		return name;
	*length = (size_t)(end - start);
	return start;
}

/* Gives the id of the name that the kernel is shown with, or 0 if there is no memory. */
static uint32_t kernel_name_id(struct rocprof_writer *writer,
			       const struct pl_dispatch_record *dispatch)
{
	const struct pl_rocprof_request *request = writer->request;
	const char *name =
		request->mangled && !request->truncated ? dispatch->symbol : dispatch->kernel;
	size_t length = strlen(name);

	if (request->truncated)
		name = truncate_name(name, &length);
	return pl_names_add(&writer->kernel_names, name, length);
}

static double known_or_nan(uint64_t value)
{
	return value == PERFLOOM_UNKNOWN ? NAN : (double)value;
}

static double counter_value(const struct pl_overview *overview,
			    const struct pl_dispatch_record *dispatch, const char *name)
{
	if (strcmp(name, "work_items") == 0)
		return known_or_nan(dispatch->work_items);
	if (strcmp(name, "work_groups") == 0)
		return known_or_nan(dispatch->work_groups);
	for (size_t i = 0; i < overview->gpu_counters.count; i++)
		if (strcasecmp(name, overview->gpu_counters.items[i].name) == 0)
			return dispatch->counters[i];
	return NAN;
}

static int put_launch(struct rocprof_writer *writer, struct pl_rocprof_output *output,
		      const struct pl_rocprof_launch *launch)
{
	const struct pl_rocprof_request *request = writer->request;
	FILE *out;

	if (request->wanted[PL_ROCPROF_KERNEL_TRACE]) {
		PL_TRY(pl_rocprof_stream(&writer->files, output, PL_ROCPROF_KERNEL_TRACE, &out));
		pl_rocprof_put_trace(out, launch);
	}
	for (size_t i = 0; i < request->nr_counters; i++) {
		double value =
			counter_value(writer->overview, launch->dispatch, request->counters[i]);

		PL_TRY(pl_rocprof_stream(&writer->files, output, PL_ROCPROF_COUNTERS, &out));
		pl_rocprof_put_counter(out, launch, request->counters[i], value);
		writer->uncounted += isnan(value) != 0;
	}
	return 0;
}

static int tally_launch(struct rocprof_writer *writer, struct pl_rocprof_output *output,
			uint32_t name_id, const struct pl_dispatch_record *dispatch)
{
	struct pl_rocprof_tally *tally = pl_map_get(&output->tallies, name_id);

	if (!tally)
		return -ENOMEM;
	tally->arrival = pl_map_id(&output->tallies, tally);

	tally->calls++;
	if (strcmp(dispatch->status, "failed") == 0) {
		writer->failed++;
	} else if (dispatch->start_ns != PERFLOOM_UNKNOWN && dispatch->end_ns != PERFLOOM_UNKNOWN) {
		uint64_t ns = pl_minus(dispatch->end_ns, dispatch->start_ns);

		pl_rocprof_tally_time(tally, ns);
		output->total_ns += ns;
	}
	return 0;
}

static int write_dispatch(const struct pl_dispatch_record *dispatch, void *data)
{
	struct rocprof_writer *writer = data;
	const struct pl_rocprof_filter *filter = &writer->request->filter;
	uint64_t process_id = dispatch->thread.process_id;
	uint32_t name_id = kernel_name_id(writer, dispatch);
	struct rocprof_process *process = pl_map_get(&writer->processes, process_id);
	struct rocprof_kernel *kernel = pl_map_get(&writer->kernels, { process_id, name_id });
	struct pl_rocprof_output *output;

	if (!name_id || !process || !kernel)
		return -ENOMEM;

	const char *name = pl_names_text(&writer->kernel_names, name_id);

	if (!kernel->launches++)
		kernel->selected = pl_rocprof_name_passes(filter, name);
	process->launches++;
	writer->launches++;
	if (!kernel->selected || !pl_rocprof_in_ranges(&filter->iterations, kernel->launches) ||
	    !pl_rocprof_in_ranges(&filter->dispatches, process->launches - 1) ||
	    !pl_rocprof_in_ranges(&filter->devices, dispatch->device_id - 1)) {
		writer->left_out++;
		return 0;
	}
	PL_TRY(find_output(writer, process, dispatch->thread.pid, &output));
	PL_TRY(tally_launch(writer, output, name_id, dispatch));
	return put_launch(writer, output,
			  &(struct pl_rocprof_launch){ dispatch, name, process->launches });
}

static int write_span(const struct pl_span_record *span, void *data)
{
	struct rocprof_writer *writer = data;
	struct rocprof_process *process = pl_map_get(&writer->processes, span->thread.process_id);
	struct pl_rocprof_output *output;
	FILE *out;

	if (!process)
		return -ENOMEM;
	PL_TRY(find_output(writer, process, span->thread.pid, &output));
	PL_TRY(pl_rocprof_stream(&writer->files, output, PL_ROCPROF_MARKERS, &out));
	/* Ranges are numbered after the launches, so that none shares a Correlation_Id with one. */
	pl_rocprof_put_marker(out, span, ++process->launches);
	writer->unended += span->end_ns == PERFLOOM_UNKNOWN;
	return 0;
}

static int compare_busiest_first(const void *left, const void *right)
{
	const struct pl_rocprof_tally *a = left, *b = right;

	return pl_compare(b->total_ns, a->total_ns) ?: pl_compare(a->arrival, b->arrival);
}

/* This sorts the tallies in place, after which their map can no longer be searched. */
static int put_stats(struct rocprof_writer *writer, struct pl_rocprof_output *output)
{
	FILE *out;

	PL_TRY(pl_rocprof_stream(&writer->files, output, PL_ROCPROF_KERNEL_STATS, &out));
	pl_vec_sort(&output->tallies, compare_busiest_first);
	pl_vec_for_each(tally, &output->tallies)
		pl_rocprof_put_stats(out, pl_names_text(&writer->kernel_names, tally->key), tally,
				     output->total_ns);
	return 0;
}

static int write_files(struct rocprof_writer *writer, struct pl_profile *profile)
{
	const bool *wanted = writer->request->wanted;

	if (wanted[PL_ROCPROF_KERNEL_TRACE] || wanted[PL_ROCPROF_COUNTERS] ||
	    wanted[PL_ROCPROF_KERNEL_STATS])
		PL_TRY(pl_profile_each_dispatch(profile, PL_BY_TIME, write_dispatch, writer));
	if (wanted[PL_ROCPROF_MARKERS])
		PL_TRY(pl_profile_each_span(profile, PL_BY_TIME, write_span, writer));
	if (wanted[PL_ROCPROF_KERNEL_STATS])
		pl_vec_for_each(output, &writer->files.outputs)
			PL_TRY(put_stats(writer, output));
	return pl_rocprof_files_flush(&writer->files);
}

/* rocprofv3's files have no CPU figures, so notes about those are not shown. */
static bool is_about_cpu(const struct pl_note_record *note)
{
	static const char *const topics[] = {
		"no-perf-event", "thread-ends",		"threads",
		"sampled-rows",	 "unattributed-cpu-ns", "region-events"
	};

	for (size_t i = 0; i < ARRAY_SIZE(topics); i++)
		if (strcmp(note->topic, topics[i]) == 0)
			return true;
	return false;
}

/* Says what the files lack. Untimed and dropped launches are in the profile's own notes. */
static void tell_gaps(const struct rocprof_writer *writer)
{
	const struct {
		const char *what;
		uint64_t count;
	} gaps[] = {
		{ "launches left out by the filters", writer->left_out },
		{ "failed launches, whose times are empty", writer->failed },
		{ "counter values that are unknown, and empty", writer->uncounted },
		{ "ranges that never ended", writer->unended },
	};
	FILE *out = writer->messages.file;

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		if (gaps[i].count)
			fprintf(out, "perfloom: %s: %" PRIu64 "\n", gaps[i].what, gaps[i].count);
	if (!writer->files.outputs.count)
		fprintf(out, "perfloom: %s, so no file was written\n",
			writer->launches ? "the filters left no launch" :
					   "there was nothing to trace");
	pl_vec_for_each(note, &writer->overview->notes)
		if (!is_about_cpu(note))
			pl_put_note(&writer->messages, note);
}

int pl_rocprof_write(struct pl_profile *profile, const struct pl_rocprof_request *request,
		     FILE *messages)
{
	pl_cleanup(free_rocprof_writer) struct rocprof_writer writer = {
		.request = request,
		.overview = pl_profile_overview(profile),
		.messages.file = messages,
		.files.wanted = request->wanted,
	};

	PL_TRY(write_files(&writer, profile));
	pl_rocprof_files_tell(&writer.files, &writer.messages);
	tell_gaps(&writer);
	return 0;
}

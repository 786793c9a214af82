/* Deals the launches and ranges of a profile out to the files of their processes. */
#include "export/rocprof.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "export/rocprof_files.h"
#include "views/human.h"

struct process {
	struct pl_rocprof_output *output; /* NULL until it has a row */
	uint64_t launches;
	struct pl_paths kernels; /* of struct kernel, by the name that is shown */
};

struct kernel {
	uint64_t launches;
	bool selected;
};

struct writer {
	const struct pl_rocprof_request *request;
	const struct pl_overview *overview;
	struct pl_outlet messages;
	struct pl_rocprof_files files;
	PL_VEC(struct process) processes; /* by id */
	uint64_t launches, left_out, failed, uncounted, unended;
};

/* The pointer lasts until the next call. */
static struct process *find_process(struct writer *writer, const struct pl_thread_label *thread)
{
	while (writer->processes.count <= thread->process_id)
		if (pl_vec_push(&writer->processes,
				(struct process){ .kernels.data_size = sizeof(struct kernel) }))
			return NULL;
	return &writer->processes.items[thread->process_id];
}

static int find_output(struct writer *writer, struct process *process, uint64_t pid)
{
	pl_autofree char *prefix = NULL;

	if (process->output)
		return 0;

	int err = pl_rocprof_prefix(&writer->request->place, pid, &prefix);

	return err ? err : pl_rocprof_output_get(&writer->files, prefix, pid, &process->output);
}

/* The last identifier outside all brackets: "k" of "void ns::k<int>(int*) [clone .kd]". */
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

static struct pl_path *find_kernel(const struct pl_rocprof_request *request,
				   struct process *process,
				   const struct pl_dispatch_record *dispatch)
{
	const char *name =
		request->mangled && !request->truncated ? dispatch->symbol : dispatch->kernel;
	size_t length = strlen(name);

	if (request->truncated)
		name = truncate_name(name, &length);
	return pl_paths_add(&process->kernels, 0, name, length);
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
		if (strcasecmp(name, overview->gpu_counters.items[i]) == 0)
			return dispatch->counters[i];
	return NAN;
}

static int put_launch(struct writer *writer, struct pl_rocprof_output *output,
		      const struct pl_rocprof_launch *launch)
{
	const struct pl_rocprof_request *request = writer->request;
	FILE *out;
	int err;

	if (request->wanted[PL_ROCPROF_KERNEL_TRACE]) {
		err = pl_rocprof_stream(&writer->files, output, PL_ROCPROF_KERNEL_TRACE, &out);
		if (err)
			return err;
		pl_rocprof_put_trace(out, launch);
	}
	for (size_t i = 0; i < request->nr_counters; i++) {
		double value =
			counter_value(writer->overview, launch->dispatch, request->counters[i]);

		err = pl_rocprof_stream(&writer->files, output, PL_ROCPROF_COUNTERS, &out);
		if (err)
			return err;
		pl_rocprof_put_counter(out, launch, request->counters[i], value);
		writer->uncounted += isnan(value) != 0;
	}
	return 0;
}

static int tally_launch(struct writer *writer, struct pl_rocprof_output *output,
			const struct pl_path *kernel, const struct pl_dispatch_record *dispatch)
{
	struct pl_path *entry = pl_paths_add(&output->tallies, 0, kernel->name, kernel->length);

	if (!entry)
		return pl_fail_memory();

	struct pl_rocprof_tally *tally = entry->data;

	tally->calls++;
	if (strcmp(dispatch->status, "failed") == 0) {
		writer->failed++;
	} else if (dispatch->start_ns != PERFLOOM_UNKNOWN && dispatch->end_ns != PERFLOOM_UNKNOWN) {
		uint64_t ns = pl_minus(dispatch->end_ns, dispatch->start_ns);

		pl_rocprof_tally_time(tally, ns);
		entry->weight += ns;
		output->total_ns += ns;
	}
	return 0;
}

static int take_dispatch(const struct pl_dispatch_record *dispatch, void *data)
{
	struct writer *writer = data;
	const struct pl_rocprof_filter *filter = &writer->request->filter;
	struct process *process = find_process(writer, &dispatch->thread);
	struct pl_path *named = process ? find_kernel(writer->request, process, dispatch) : NULL;

	if (!named)
		return pl_fail_memory();

	struct kernel *kernel = named->data;

	if (!kernel->launches++)
		kernel->selected = pl_rocprof_name_passes(filter, named->name);
	process->launches++;
	writer->launches++;
	if (!kernel->selected || !pl_rocprof_in_ranges(&filter->iterations, kernel->launches) ||
	    !pl_rocprof_in_ranges(&filter->dispatches, process->launches - 1) ||
	    !pl_rocprof_in_ranges(&filter->devices, dispatch->device_id - 1)) {
		writer->left_out++;
		return 0;
	}

	int err = find_output(writer, process, dispatch->thread.pid);

	if (!err)
		err = tally_launch(writer, process->output, named, dispatch);
	return err ? err :
		     put_launch(writer, process->output,
				&(struct pl_rocprof_launch){ dispatch, named->name,
							     process->launches });
}

static int take_span(const struct pl_span_record *span, void *data)
{
	struct writer *writer = data;
	struct process *process = find_process(writer, &span->thread);
	int err = process ? find_output(writer, process, span->thread.pid) : pl_fail_memory();
	FILE *out;

	if (!err)
		err = pl_rocprof_stream(&writer->files, process->output, PL_ROCPROF_MARKERS, &out);
	if (err)
		return err;
	/* Ranges go on where the launches' numbers end, so that no join pairs them by chance. */
	pl_rocprof_put_marker(out, span, ++process->launches);
	writer->unended += span->end_ns == PERFLOOM_UNKNOWN;
	return 0;
}

struct stats_file {
	FILE *out;
	uint64_t total_ns;
};

static int put_tally(const struct pl_path *entry, void *data)
{
	const struct stats_file *file = data;

	pl_rocprof_put_stats(file->out, entry->name, entry->data, file->total_ns);
	return 0;
}

static int put_stats(struct writer *writer, struct pl_rocprof_output *output)
{
	struct stats_file file = { .total_ns = output->total_ns };
	int err = pl_rocprof_stream(&writer->files, output, PL_ROCPROF_KERNEL_STATS, &file.out);

	return err ? err : pl_paths_walk(&output->tallies, put_tally, &file);
}

static int write_files(struct writer *writer, struct pl_profile *profile)
{
	const bool *wanted = writer->request->wanted;
	int err = 0;

	if (wanted[PL_ROCPROF_KERNEL_TRACE] || wanted[PL_ROCPROF_COUNTERS] ||
	    wanted[PL_ROCPROF_KERNEL_STATS])
		err = pl_profile_each_dispatch(profile, take_dispatch, writer);
	if (!err && wanted[PL_ROCPROF_MARKERS])
		err = pl_profile_each_span(profile, take_span, writer);
	pl_vec_for_each(output, &writer->files.outputs.nodes)
		if (!err && wanted[PL_ROCPROF_KERNEL_STATS])
			err = put_stats(writer, (*output)->data);
	return err ? err : pl_rocprof_files_flush(&writer->files);
}

/* These files have no CPU figures, so what befell those is no news. */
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

/* The profile's own notes tell of untimed and dropped launches. */
static void tell_gaps(const struct writer *writer)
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
	if (!writer->files.outputs.nodes.count)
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
	struct writer writer = {
		.request = request,
		.overview = pl_profile_overview(profile),
		.messages.file = messages,
		.files = PL_ROCPROF_FILES(request->wanted),
	};
	int err = write_files(&writer, profile);

	if (!err) {
		pl_rocprof_files_tell(&writer.files, &writer.messages);
		tell_gaps(&writer);
	}
	pl_rocprof_files_free(&writer.files);
	pl_vec_for_each(process, &writer.processes)
		pl_paths_free(&process->kernels);
	pl_vec_free(&writer.processes);
	return err;
}

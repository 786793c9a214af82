/* Writes each launch, copy and range of a profile to the files of its process. */
#include "export/rocprof/rocprof.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "base/error.h"
#include "export/rocprof/files.h"
#include "profile/regions.h"
#include "views/human.h"

struct rocprof_process {
	uint64_t key;  /* The process's id in the profile. */
	uint64_t rows; /* Launches, then copies, then ranges. It gives each its Correlation_Id. */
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
	struct pl_names names; /* Of kernels, directions and ranges. */
	PL_MAP(struct rocprof_process) processes;
	PL_MAP(struct rocprof_kernel) kernels;
	uint64_t left_out, failed, uncounted, unended, others_left_out, failed_copies, fills,
		pauses;
};

static void free_rocprof_writer(struct rocprof_writer *writer)
{
	pl_rocprof_files_free(&writer->files);
	pl_names_free(&writer->names);
	pl_map_free(&writer->processes);
	pl_map_free(&writer->kernels);
}

/* `*output` lasts until the next call. */
static int find_output(struct rocprof_writer *writer, struct rocprof_process *process, uint64_t pid,
		       struct pl_rocprof_output **output)
{
	pl_autofree char *prefix = NULL;
	pl_autofree char *summary = NULL;

	if (!process->output_id) {
		PL_TRY(pl_rocprof_prefix(&writer->request->place, pid, &prefix));
		PL_TRY(pl_rocprof_summary_name(&writer->request->place, pid, &summary));
		process->output_id = pl_rocprof_output_get(&writer->files, prefix, summary, pid);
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
	return pl_names_add(&writer->names, name, length);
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

static uint64_t time_between(uint64_t start_ns, uint64_t end_ns)
{
	return start_ns == PERFLOOM_UNKNOWN || end_ns == PERFLOOM_UNKNOWN ?
		       PERFLOOM_UNKNOWN :
		       pl_minus(end_ns, start_ns);
}

static int tally(struct rocprof_writer *writer, struct pl_rocprof_output *output,
		 enum pl_rocprof_domain domain, const char *name, uint64_t ns)
{
	uint32_t name_id = pl_names_add(&writer->names, name, strlen(name));

	return name_id ? pl_rocprof_stats_add(&output->stats, domain, name_id, ns) : -ENOMEM;
}

/* Applies the filters that launches and copies share. */
static bool work_passes(const struct pl_rocprof_request *request, uint64_t device_id,
			uint64_t launch_ns)
{
	return pl_rocprof_in_ranges(&request->common_filter->devices, device_id - 1) &&
	       pl_rocprof_time_passes(&request->filter, launch_ns);
}

static int write_dispatch(const struct pl_dispatch_record *dispatch, void *data)
{
	struct rocprof_writer *writer = data;
	const struct pl_rocprof_request *request = writer->request;
	uint64_t process_id = dispatch->thread.process_id;
	uint32_t name_id = kernel_name_id(writer, dispatch);
	struct rocprof_process *process = pl_map_get(&writer->processes, process_id);
	struct rocprof_kernel *kernel = pl_map_get(&writer->kernels, { process_id, name_id });
	bool failed = strcmp(dispatch->status, "failed") == 0;
	struct pl_rocprof_output *output;

	if (!name_id || !process || !kernel)
		return -ENOMEM;

	const char *name = pl_names_text(&writer->names, name_id);

	if (!kernel->launches++)
		kernel->selected = pl_rocprof_name_passes(&request->filter, name) &&
				   pl_rocprof_name_passes(request->common_filter, name);
	process->rows++;
	if (!kernel->selected ||
	    !pl_rocprof_in_ranges(&request->filter.iterations, kernel->launches) ||
	    !pl_rocprof_in_ranges(&request->common_filter->dispatches, process->rows - 1) ||
	    !work_passes(request, dispatch->device_id, dispatch->launch_ns)) {
		writer->left_out++;
		return 0;
	}
	if (request->renamed && dispatch->region)
		name = dispatch->region;
	writer->failed += failed;
	PL_TRY(find_output(writer, process, dispatch->thread.pid, &output));
	PL_TRY(tally(writer, output, PL_DOMAIN_KERNEL, name,
		     failed ? PERFLOOM_UNKNOWN :
			      time_between(dispatch->start_ns, dispatch->end_ns)));
	return put_launch(writer, output,
			  &(struct pl_rocprof_launch){ dispatch, name, process->rows,
						       request->agents_by_type });
}

static int write_copy(const struct pl_copy_record *copy, void *data)
{
	struct rocprof_writer *writer = data;
	struct rocprof_process *process = pl_map_get(&writer->processes, copy->thread.process_id);
	const char *direction = pl_rocprof_direction(copy);
	struct pl_rocprof_output *output;
	FILE *out;

	if (!process)
		return -ENOMEM;
	if (!direction) {
		writer->fills++;
		return 0;
	}
	if (!work_passes(writer->request, copy->device_id, copy->launch_ns)) {
		writer->others_left_out++;
		return 0;
	}
	writer->failed_copies += strcmp(copy->status, "failed") == 0;
	PL_TRY(find_output(writer, process, copy->thread.pid, &output));
	PL_TRY(pl_rocprof_stream(&writer->files, output, PL_ROCPROF_COPIES, &out));
	pl_rocprof_put_copy(out, copy, ++process->rows, writer->request->agents_by_type);
	return tally(writer, output, PL_DOMAIN_COPY, direction,
		     time_between(copy->start_ns, copy->end_ns));
}

static int write_span(const struct pl_span_record *span, void *data)
{
	struct rocprof_writer *writer = data;
	struct rocprof_process *process = pl_map_get(&writer->processes, span->thread.process_id);
	struct pl_rocprof_output *output;
	FILE *out;

	if (!process)
		return -ENOMEM;
	if (!pl_rocprof_time_passes(&writer->request->filter, span->start_ns)) {
		writer->others_left_out++;
		return 0;
	}
	writer->unended += span->end_ns == PERFLOOM_UNKNOWN;
	PL_TRY(find_output(writer, process, span->thread.pid, &output));
	PL_TRY(pl_rocprof_stream(&writer->files, output, PL_ROCPROF_MARKERS, &out));
	pl_rocprof_put_marker(out, span, ++process->rows);
	return tally(writer, output, PL_DOMAIN_MARKER, span->name,
		     time_between(span->start_ns, span->end_ns));
}

static int put_agents(FILE *out, struct pl_profile *profile)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	const struct pl_device_record *devices;

	PL_TRY(pl_profile_devices(profile, &devices));
	pl_rocprof_put_host(out, (uint64_t)get_nprocs());
	for (size_t i = 0; i < overview->nr_devices; i++)
		pl_rocprof_put_device(out, &devices[i]);
	return 0;
}

/* Writes one of the layouts that come after all rows of the traces. */
static int put_ending(struct rocprof_writer *writer, struct pl_profile *profile,
		      const struct pl_rocprof_stats *stats, enum pl_rocprof_layout layout,
		      FILE *out)
{
	static const enum pl_rocprof_domain domains[] = {
		[PL_ROCPROF_KERNEL_STATS] = PL_DOMAIN_KERNEL,
		[PL_ROCPROF_COPY_STATS] = PL_DOMAIN_COPY,
		[PL_ROCPROF_MARKER_STATS] = PL_DOMAIN_MARKER,
	};

	if (layout == PL_ROCPROF_SUMMARY)
		return pl_rocprof_put_summary(out, stats, &writer->names,
					      &writer->request->summary);
	if (layout == PL_ROCPROF_AGENTS)
		return put_agents(out, profile);
	if (layout == PL_ROCPROF_DOMAIN_STATS)
		pl_rocprof_put_domain_stats(out, stats);
	else
		pl_rocprof_put_name_stats(out, stats, &writer->names, domains[layout]);
	return 0;
}

static int write_files(struct rocprof_writer *writer, struct pl_profile *profile)
{
	const bool *wanted = writer->files.wanted;
	FILE *out;

	if (wanted[PL_ROCPROF_KERNEL_TRACE] || wanted[PL_ROCPROF_COUNTERS] ||
	    wanted[PL_ROCPROF_KERNEL_STATS])
		PL_TRY(pl_profile_each_dispatch(profile, PL_BY_TIME, write_dispatch, writer));
	if (wanted[PL_ROCPROF_COPIES])
		PL_TRY(pl_profile_each_copy(profile, PL_BY_TIME, write_copy, writer));
	if (wanted[PL_ROCPROF_MARKERS])
		PL_TRY(pl_profile_each_span(profile, PL_BY_TIME, write_span, writer));
	pl_vec_for_each(output, &writer->files.outputs) {
		pl_rocprof_stats_sort(&output->stats);
		for (int layout = PL_ROCPROF_KERNEL_STATS; layout < PL_ROCPROF_NR_LAYOUTS;
		     layout++) {
			if (!wanted[layout])
				continue;
			PL_TRY(pl_rocprof_stream(&writer->files, output, layout, &out));
			PL_TRY(put_ending(writer, profile, &output->stats, layout, out));
		}
	}
	return pl_rocprof_files_flush(&writer->files);
}

/* Each set of files has its own summary. If there are several, each follows its set's prefix. */
static int print_summaries(const struct rocprof_writer *writer, FILE *out)
{
	const struct pl_rocprof_summary *summary = &writer->request->summary;
	const struct pl_rocprof_files *files = &writer->files;

	if (files->wanted[PL_ROCPROF_SUMMARY] || (!summary->overall && !summary->groups.count))
		return 0;
	for (uint32_t id = 1; id <= files->outputs.count; id++) {
		if (files->outputs.count > 1) {
			pl_put_printable(&(struct pl_outlet){ .file = out },
					 pl_names_text(&files->prefixes, id), SIZE_MAX);
			fputs(":\n", out);
		}
		PL_TRY(pl_rocprof_put_summary(out, &files->outputs.items[id - 1].stats,
					      &writer->names, summary));
	}
	return 0;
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
		{ "copies and ranges left out by the filters", writer->others_left_out },
		{ "failed copies, whose times are empty", writer->failed_copies },
		{ "fills, which memory_copy_trace has no rows for", writer->fills },
		{ "pauses by the program, whose GPU work is left out", writer->pauses },
		{ "counter values that are unknown, and empty", writer->uncounted },
		{ "ranges that never ended", writer->unended },
	};
	FILE *out = writer->messages.file;

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		if (gaps[i].count)
			fprintf(out, "perfloom: %s: %" PRIu64 "\n", gaps[i].what, gaps[i].count);
	if (!writer->files.outputs.count)
		fprintf(out, "perfloom: %s, so no file was written\n",
			writer->left_out	? "the filters left no launch" :
			writer->others_left_out ? "the filters left no row" :
						  "there was nothing to trace");
	pl_vec_for_each(note, &writer->overview->notes)
		if (!is_about_cpu(note))
			pl_put_note(&writer->messages, note);
}

int pl_rocprof_write(struct pl_profile *profile, const struct pl_rocprof_request *request,
		     FILE *summary, FILE *messages)
{
	pl_cleanup(free_rocprof_writer) struct rocprof_writer writer = {
		.request = request,
		.overview = pl_profile_overview(profile),
		.messages.file = messages,
	};
	bool *wanted = writer.files.wanted;

	memcpy(wanted, request->wanted, sizeof(request->wanted));
	wanted[PL_ROCPROF_AGENTS] = writer.overview->nr_devices > 0;
	wanted[PL_ROCPROF_SUMMARY] = request->place.summary != NULL;
	PL_TRY(write_files(&writer, profile));
	PL_TRY(pl_profile_count_pauses(profile, &writer.pauses));
	PL_TRY(print_summaries(&writer, summary));
	if (request->tells_files)
		pl_rocprof_files_tell(&writer.files, &writer.messages);
	if (request->tells_gaps)
		tell_gaps(&writer);
	return 0;
}

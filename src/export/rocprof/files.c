#include "export/rocprof/files.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "profile/draft.h"
#include "views/human.h"

/* Each stream holds a buffer, and a run can have any number of processes. */
#define MOST_STREAMS 512
#define LONGEST_SUFFIX sizeof("_4194304-1000_counter_collection.csv")

static bool names_fit(const char *prefix)
{
	for (;;) {
		size_t length = strcspn(prefix, "/");

		if (!prefix[length])
			return length + LONGEST_SUFFIX <= NAME_MAX;
		if (length > NAME_MAX)
			return false;
		prefix += length + 1;
	}
}

int pl_rocprof_check_prefix(const char *prefix)
{
	if (!names_fit(prefix))
		return pl_fail(ENAMETOOLONG, "cannot write '%s': the name is too long", prefix);

	/* Network file systems only tell by a trial, made in the deepest folder that exists. */
	for (size_t length = strlen(prefix);; length--) {
		pl_autofree char *trial = NULL;
		struct stat link;

		if (length && prefix[length - 1] != '/')
			continue;
		if (asprintf(&trial, "%.*s.perfloom-XXXXXX", (int)length, prefix) < 0) {
			trial = NULL;
			return pl_fail_memory();
		}
		if (mkdtemp(trial)) {
			rmdir(trial);
			return 0;
		}

		int cause = errno;

		/* Go up only past a missing folder. A dangling link cannot become one later. */
		trial[pl_minus(length, 1)] = '\0';
		if (cause == ENOENT && length && lstat(trial, &link) != 0)
			continue;
		/* Another run may have made the folder since the trial. */
		if (cause == ENOENT && length && S_ISDIR(link.st_mode) && access(trial, W_OK) == 0)
			continue;
		return pl_fail(cause, "cannot write in '%.*s': %s; choose another folder with -d",
			       length ? (int)length : 1, length ? prefix : ".", strerror(cause));
	}
}

static int close_stream(struct pl_rocprof_files *files, struct pl_rocprof_output *output,
			int layout)
{
	FILE *stream = output->streams[layout];

	if (!stream)
		return 0;

	bool failed = ferror(stream);

	output->streams[layout] = NULL;
	files->nr_open--;
	return fclose(stream) != 0 || failed ?
		       pl_fail_errno("cannot write '%s'", output->paths[layout]) :
		       0;
}

int pl_rocprof_files_flush(struct pl_rocprof_files *files)
{
	pl_vec_for_each(output, &files->outputs)
		for (int layout = 0; layout < PL_ROCPROF_NR_LAYOUTS; layout++)
			PL_TRY(close_stream(files, output, layout));
	return 0;
}

static int open_stream(struct pl_rocprof_files *files, const char *path, const char *mode,
		       FILE **stream)
{
	*stream = files->nr_open < MOST_STREAMS ? fopen(path, mode) : NULL;
	if (!*stream && (files->nr_open >= MOST_STREAMS || errno == EMFILE)) {
		PL_TRY(pl_rocprof_files_flush(files));
		*stream = fopen(path, mode);
	}
	if (!*stream)
		return pl_fail_errno("cannot write '%s'", path);
	files->nr_open++;
	return 0;
}

int pl_rocprof_stream(struct pl_rocprof_files *files, struct pl_rocprof_output *output,
		      enum pl_rocprof_layout layout, FILE **stream)
{
	if (!output->streams[layout])
		PL_TRY(open_stream(files, output->paths[layout], "ae", &output->streams[layout]));
	*stream = output->streams[layout];
	return 0;
}

static int create_file(struct pl_rocprof_files *files, struct pl_rocprof_output *output, int layout,
		       const char *prefix, const char *infix, const char *summary)
{
	bool is_summary = layout == PL_ROCPROF_SUMMARY;
	char *path;

	if (asprintf(&path, "%s%s_%s.%s", prefix, infix,
		     is_summary ? summary : pl_rocprof_layout_name(layout),
		     is_summary ? "txt" : "csv") < 0)
		return pl_fail_memory();
	if (is_summary)
		pl_make_folders(path);

	int err = open_stream(files, path, "wxe", &output->streams[layout]);

	if (err) {
		free(path);
		return err;
	}
	output->paths[layout] = path;
	pl_rocprof_put_header(output->streams[layout], layout);
	return 0;
}

static void remove_files(struct pl_rocprof_files *files, struct pl_rocprof_output *output)
{
	for (int layout = 0; layout < PL_ROCPROF_NR_LAYOUTS; layout++) {
		if (!output->paths[layout])
			continue;
		close_stream(files, output, layout);
		unlink(output->paths[layout]);
		free(output->paths[layout]);
		output->paths[layout] = NULL;
	}
}

/* Creates all the files or none, so that the files of one prefix never mix two runs. */
static int create_files(struct pl_rocprof_files *files, struct pl_rocprof_output *output,
			const char *prefix, const char *infix, const char *summary)
{
	for (int layout = 0; layout < PL_ROCPROF_NR_LAYOUTS; layout++) {
		int err = files->wanted[layout] ?
				  create_file(files, output, layout, prefix, infix, summary) :
				  0;

		if (err) {
			remove_files(files, output);
			return err;
		}
	}
	return 0;
}

int pl_rocprof_output_get(struct pl_rocprof_files *files, const char *prefix, const char *summary,
			  uint64_t pid)
{
	uint32_t id = pl_names_add(&files->prefixes, prefix, strlen(prefix));

	if (id <= files->outputs.count)
		return id ? (int)id : -ENOMEM;
	PL_TRY(pl_vec_push(&files->outputs, (struct pl_rocprof_output){ 0 }));
	pl_make_folders(prefix);

	struct pl_rocprof_output *output = &files->outputs.items[id - 1];
	int err = create_files(files, output, prefix, "", summary);

	/* Ranks on other machines, or in containers, can have the same pid too. */
	for (unsigned int attempt = 1; err == -EEXIST; attempt++) {
		char infix[48];

		if (attempt == 1)
			snprintf(infix, sizeof(infix), "_%" PRIu64, pid);
		else
			snprintf(infix, sizeof(infix), "_%" PRIu64 "-%u", pid, attempt);
		output->renamed = true;
		err = create_files(files, output, prefix, infix, summary);
	}
	return err ?: (int)id;
}

void pl_rocprof_files_tell(const struct pl_rocprof_files *files, const struct pl_outlet *outlet)
{
	for (uint32_t id = 1; id <= files->outputs.count; id++) {
		const struct pl_rocprof_output *output = &files->outputs.items[id - 1];

		if (output->renamed) {
			fputs("perfloom: ", outlet->file);
			pl_put_printable(outlet, pl_names_text(&files->prefixes, id), SIZE_MAX);
			fputs("_*.csv has another run's results, which are kept\n", outlet->file);
		}
		for (int layout = 0; layout < PL_ROCPROF_NR_LAYOUTS; layout++) {
			if (!output->paths[layout])
				continue;
			fputs("perfloom: wrote ", outlet->file);
			pl_put_printable(outlet, output->paths[layout], SIZE_MAX);
			fputc('\n', outlet->file);
		}
	}
}

void pl_rocprof_files_free(struct pl_rocprof_files *files)
{
	pl_vec_for_each(output, &files->outputs) {
		for (int layout = 0; layout < PL_ROCPROF_NR_LAYOUTS; layout++) {
			if (output->streams[layout])
				fclose(output->streams[layout]);
			free(output->paths[layout]);
		}
		pl_map_free(&output->stats.entries);
	}
	pl_vec_free(&files->outputs);
	pl_names_free(&files->prefixes);
}

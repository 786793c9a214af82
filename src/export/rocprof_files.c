#include "export/rocprof_files.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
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

	/* Only a trial tells, on a network file system. It goes in the deepest folder that exists.
	 */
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

		/* A folder that is there, or a link to nowhere, will not be made later. */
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

/* A folder that cannot be made shows when its file is. */
static void make_folders(const char *prefix)
{
	pl_autofree char *path = strdup(prefix);

	for (char *slash = path; slash && (slash = strchr(slash, '/')); slash++) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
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
	int err = 0;

	pl_vec_for_each(node, &files->outputs.nodes)
		for (int layout = 0; !err && layout < PL_ROCPROF_NR_LAYOUTS; layout++)
			err = close_stream(files, (*node)->data, layout);
	return err;
}

static int open_stream(struct pl_rocprof_files *files, const char *path, const char *mode,
		       FILE **stream)
{
	*stream = files->nr_open < MOST_STREAMS ? fopen(path, mode) : NULL;
	if (!*stream && (files->nr_open >= MOST_STREAMS || errno == EMFILE)) {
		int err = pl_rocprof_files_flush(files);

		if (err)
			return err;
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
	int err = output->streams[layout] ?
			  0 :
			  open_stream(files, output->paths[layout], "ae", &output->streams[layout]);

	*stream = output->streams[layout];
	return err;
}

static int create_file(struct pl_rocprof_files *files, struct pl_rocprof_output *output, int layout,
		       const char *prefix, const char *infix)
{
	char *path;

	if (asprintf(&path, "%s%s_%s.csv", prefix, infix, pl_rocprof_layout_name(layout)) < 0)
		return pl_fail_memory();

	int err = open_stream(files, path, "wxe", &output->streams[layout]);

	if (err) {
		free(path);
		return err;
	}
	output->paths[layout] = path;
	pl_rocprof_put_header(output->streams[layout], layout);
	return 0;
}

/* All or none, so that the files of one prefix are of one run. */
static int create_files(struct pl_rocprof_files *files, struct pl_rocprof_output *output,
			const char *prefix, const char *infix)
{
	int err = 0;

	for (int layout = 0; !err && layout < PL_ROCPROF_NR_LAYOUTS; layout++)
		if (files->wanted[layout])
			err = create_file(files, output, layout, prefix, infix);
	for (int layout = 0; err && layout < PL_ROCPROF_NR_LAYOUTS; layout++) {
		if (!output->paths[layout])
			continue;
		close_stream(files, output, layout);
		unlink(output->paths[layout]);
		free(output->paths[layout]);
		output->paths[layout] = NULL;
	}
	return err;
}

int pl_rocprof_output_get(struct pl_rocprof_files *files, const char *prefix, uint64_t pid,
			  struct pl_rocprof_output **output)
{
	size_t known = files->outputs.nodes.count;
	struct pl_path *node = pl_paths_add(&files->outputs, 0, prefix, strlen(prefix));

	if (!node)
		return pl_fail_memory();
	*output = node->data;
	if (node->id <= known)
		return 0;
	(*output)->tallies.data_size = sizeof(struct pl_rocprof_tally);
	make_folders(prefix);

	int err = create_files(files, *output, prefix, "");

	/* Ranks on other machines, or in containers, can have the same pid too. */
	for (unsigned int attempt = 1; err == -EEXIST; attempt++) {
		char infix[48];

		if (attempt == 1)
			snprintf(infix, sizeof(infix), "_%" PRIu64, pid);
		else
			snprintf(infix, sizeof(infix), "_%" PRIu64 "-%u", pid, attempt);
		(*output)->renamed = true;
		err = create_files(files, *output, prefix, infix);
	}
	return err;
}

void pl_rocprof_files_tell(const struct pl_rocprof_files *files, const struct pl_outlet *outlet)
{
	pl_vec_for_each(node, &files->outputs.nodes) {
		const struct pl_rocprof_output *output = (*node)->data;

		if (output->renamed) {
			fputs("perfloom: ", outlet->file);
			pl_put_printable(outlet, (*node)->name, SIZE_MAX);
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
	pl_vec_for_each(node, &files->outputs.nodes) {
		struct pl_rocprof_output *output = (*node)->data;

		for (int layout = 0; layout < PL_ROCPROF_NR_LAYOUTS; layout++) {
			if (output->streams[layout])
				fclose(output->streams[layout]);
			free(output->paths[layout]);
		}
		pl_paths_free(&output->tallies);
	}
	pl_paths_free(&files->outputs);
}

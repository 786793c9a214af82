/*
 * All of this goes through /proc, which shows a process's mappings and descriptors to its own user
 * alone. Unlike ptrace, that is not further restricted by Yama.
 */
#include "inspect/open_regions.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/memstream.h"
#include "channel/cursor.h"
#include "channel/file.h"
#include "channel/reader.h"

/* A part of some channel's arena. */
struct mapping {
	uint64_t start, end, offset, inode;
};

typedef PL_VEC(struct mapping) mapping_list;

typedef PL_VEC(pid_t) pid_list;

struct search {
	pid_list *processes;
	pid_t parent;
};

static FILE *open_proc(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return fopen(path, "re");
}

static int list_mappings(pid_t pid, mapping_list *list)
{
	pl_autofclose FILE *maps = open_proc(pid, "maps");
	pl_autofree char *line = NULL;
	size_t size;

	if (!maps && errno == EACCES)
		return pl_fail(EACCES, "cannot read process %d: that takes %s", pid,
			       geteuid() ? "the same user as its owner, or root" :
					   "CAP_SYS_PTRACE");
	while (maps && getline(&line, &size, maps) > 0) {
		struct mapping m;

		if (strstr(line, "/memfd:" PL_CHANNEL_NAME) &&
		    sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %" SCNu64, &m.start,
			   &m.end, &m.offset, &m.inode) == 4 &&
		    m.offset)
			PL_TRY(pl_vec_push(list, m));
	}
	return 0;
}

/* Gives what follows `key` in the first record of a /proc file that starts so. The caller frees. */
static char *find_record(pid_t pid, const char *name, int separator, const char *key)
{
	pl_autofclose FILE *file = open_proc(pid, name);
	pl_autofree char *record = NULL;
	size_t size;

	while (file && getdelim(&record, &size, separator, file) > 0)
		if (strncmp(record, key, strlen(key)) == 0)
			return strdup(record + strlen(key));
	return NULL;
}

/* In a container, a process knows itself by another pid than we do. */
static pid_t innermost_pid(pid_t pid)
{
	pl_autofree char *pids = find_record(pid, "status", '\n', "NSpid:");
	const char *last = pids ? strrchr(pids, '\t') : NULL;

	return last ? (pid_t)strtol(last, NULL, 10) : pid;
}

static int open_own_channel(pid_t pid, uint64_t inode)
{
	char pattern[64];
	glob_t found;
	int fd = -1;

	snprintf(pattern, sizeof(pattern), "/proc/%d/fd/*", pid);
	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; fd < 0 && i < found.gl_pathc; i++) {
		char target[64] = "";
		struct stat status;

		/* The link first, since stat() can hang on a file of a dead server. */
		if (readlink(found.gl_pathv[i], target, sizeof(target) - 1) > 0 &&
		    strstr(target, "/memfd:" PL_CHANNEL_NAME) &&
		    stat(found.gl_pathv[i], &status) == 0 && status.st_ino == inode)
			fd = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
	}
	globfree(&found);
	return fd;
}

static int open_channel(pid_t pid, const struct mapping *mapping)
{
	pl_autofree char *address = find_record(pid, "environ", '\0', PL_CHANNEL_VARIABLE "=");
	int fd = open_own_channel(pid, mapping->inode);
	char path[96];

	if (fd < 0)
		fd = pl_channel_open(address, O_RDONLY);
	/* Only root may open this one. */
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->end);
	return fd >= 0 ? fd : open(path, O_RDONLY | O_CLOEXEC);
}

/* Only an image in memory that the process has mapped is its present one, and not a former one. */
static uint64_t find_image(struct pl_channel_reader *channel, pid_t pid,
			   const struct mapping *mapping)
{
	struct pl_cursor cursor = pl_channel_cursor(channel);
	struct pl_image image;

	if (channel->header->magic != PL_CHANNEL_MAGIC)
		return 0;
	for (uint64_t at = PL_FOLLOW(channel->header->images); pl_cursor_image(&cursor, at, &image);
	     at = image.next)
		if (image.pid == pid && at - mapping->offset < mapping->end - mapping->start)
			return at;
	return 0;
}

/* Gives 1 if it has printed something, 0 if not, or an error. */
static int print_from(struct pl_printer *printer, pid_t pid, pid_t tid,
		      const struct mapping *mapping)
{
	pl_cleanup(pl_channel_close) struct pl_channel_reader channel = { 0 };
	int fd = open_channel(tid, mapping);

	if (fd < 0)
		return pl_fail(
			EACCES,
			"only root can read the regions of process %d: it has closed their descriptor, or outlived its 'perfloom stat'",
			pid);
	PL_TRY(pl_channel_watch(&channel, fd));

	uint64_t image = find_image(&channel, innermost_pid(pid), mapping);

	if (image)
		pl_print_open_regions(printer, pl_channel_cursor(&channel), image, pid);
	return image != 0;
}

/* The first thread shows nothing in /proc once it has exited, although the process goes on. */
static int take_live_thread(pid_t tid, void *pid)
{
	struct pl_task_status status;

	return pl_proc_thread(*(pid_t *)pid, tid, &status) == 0 && !status.ended ? tid : 0;
}

/* A forked child also has its ancestors' mappings, which may be out of reach by now. */
static int print_process(struct pl_printer *printer, pid_t pid)
{
	pl_autovec mapping_list mappings = { 0 };
	pid_t tid = pl_proc_each_thread(pid, take_live_thread, &pid);
	int result = tid > 0 ? list_mappings(tid, &mappings) : 0;

	pl_vec_for_each(mapping, &mappings) {
		int found = result > 0 ? 0 : print_from(printer, pid, tid, mapping);

		result = found ? found : result;
	}
	return result;
}

static int add_child(pid_t child, void *data)
{
	return pl_vec_push(((struct search *)data)->processes, child);
}

static int add_children(pid_t tid, void *data)
{
	return pl_proc_each_child(((struct search *)data)->parent, tid, add_child, data) ==
			       -ENOMEM ?
		       -ENOMEM :
		       0;
}

int pl_print_live_regions(pid_t pid, int fd)
{
	char buffer[4096];
	struct pl_printer printer = PL_PRINTER(buffer, fd);
	pl_autovec pid_list processes = { 0 };
	pid_t owner = pl_proc_owner(pid);
	int count = 0, first_error = 0;

	if (owner <= 0)
		return pl_fail(ESRCH, "there is no process %d", pid);
	PL_TRY(pl_vec_push(&processes, owner));
	pl_ticks_init();
	for (size_t i = 0; i < processes.count; i++) {
		struct search search = { &processes, processes.items[i] };
		int found = print_process(&printer, search.parent);

		count += found > 0;
		if (found < 0 && !first_error)
			first_error = found;
		if (pl_proc_each_thread(search.parent, add_children, &search) == -ENOMEM)
			return -ENOMEM;
	}
	errno = -pl_print_flush(&printer);
	if (errno)
		return pl_fail_errno("cannot write the open regions");
	return first_error ?: count;
}

/*
 * All of this goes through /proc, which shows a process's mappings and descriptors to its own user
 * alone. Unlike ptrace, that is not further restricted by Yama.
 */
#include "inspect/live_channel.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/memstream.h"
#include "channel/file.h"
#include "inspect/process.h"

/* A part of some channel's arena. */
struct mapping {
	uint64_t start, end, offset, inode;
};

typedef PL_VEC(struct mapping) mapping_list;

static int list_mappings(pid_t pid, mapping_list *list)
{
	pl_autofclose FILE *maps = pl_open_proc_file(pid, "maps");
	pl_autofree char *line = NULL;
	size_t size;

	if (!maps)
		return pl_check_process_is_readable(pid);
	while (getline(&line, &size, maps) > 0) {
		struct mapping m;

		if (strstr(line, "/memfd:" PL_CHANNEL_NAME) &&
		    sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %" SCNu64, &m.start,
			   &m.end, &m.offset, &m.inode) == 4 &&
		    m.offset)
			PL_TRY(pl_vec_push(list, m));
	}
	return 0;
}

static int open_held_channel(pid_t pid, uint64_t inode)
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
	pl_autofree char *address =
		pl_find_proc_record(pid, "environ", '\0', PL_CHANNEL_VARIABLE "=");
	int fd = open_held_channel(pid, mapping->inode);
	struct pl_task_status status = { .ppid = pid };
	char path[96];

	if (fd < 0)
		fd = pl_channel_open(address, O_RDONLY);
	/* A process with no environment has got its collector's channel at the door. */
	while (fd < 0 && pl_proc_process(status.ppid, &status) == 0 && status.ppid > 1)
		fd = open_held_channel(status.ppid, mapping->inode);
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

static int watch_mapping(pid_t pid, pid_t tid, const struct mapping *mapping,
			 struct pl_channel_reader *channel, uint64_t *image)
{
	int fd = open_channel(tid, mapping);

	if (fd < 0)
		return pl_fail(
			EACCES,
			"only root can read the regions of process %d: it has closed their descriptor, or outlived its 'perfloom stat'",
			pid);
	pl_channel_close(channel);
	PL_TRY(pl_channel_watch(channel, fd));
	*image = find_image(channel, pl_find_inner_tid(pid), mapping);
	return *image != 0;
}

/* The first thread shows nothing in /proc once it has exited, although the process goes on. */
static int take_live_thread(pid_t tid, void *pid)
{
	struct pl_task_status status;

	return pl_proc_thread(*(pid_t *)pid, tid, &status) == 0 && !status.ended ? tid : 0;
}

/* A forked child also has its ancestors' mappings, which may be out of reach by now. */
int pl_watch_process(pid_t pid, struct pl_channel_reader *channel, uint64_t *image)
{
	pl_autovec mapping_list mappings = { 0 };
	pid_t tid = pl_proc_each_thread(pid, take_live_thread, &pid);
	int result = tid > 0 ? list_mappings(tid, &mappings) : 0;

	pl_vec_for_each(mapping, &mappings) {
		int found = result > 0 ? 0 : watch_mapping(pid, tid, mapping, channel, image);

		result = found ? found : result;
	}
	return result;
}

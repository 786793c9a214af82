#include "channel/reader.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"
#include "channel/file.h"

#define MAX_FIGURE (1ULL << 56)

int pl_channel_create(struct pl_channel_reader *reader)
{
	struct stat status = { 0 };

	*reader = (struct pl_channel_reader){ 0 };
	reader->fd = pl_channel_make(&reader->channel);
	if (reader->fd < 0)
		return pl_fail(-reader->fd,
			       "cannot create shared memory for the program's reports: %s",
			       strerror(-reader->fd));
	fstat(reader->fd, &status);
	snprintf(reader->address, sizeof(reader->address), "%d:%d:%llu", getpid(), reader->fd,
		 (unsigned long long)status.st_ino);
	return 0;
}

uint64_t pl_channel_written(int fd)
{
	struct stat status;

	/* A live program may add a little while we read. */
	return fstat(fd, &status) == 0 && status.st_blocks ?
		       (uint64_t)status.st_blocks * S_BLKSIZE + PL_ARENA_GRAIN :
		       UINT32_MAX;
}

int pl_channel_view(int fd, struct pl_extents *extents)
{
	struct stat status;
	uint64_t used = 0;

	if (fstat(fd, &status) != 0 ||
	    pread(fd, &used, sizeof(used), offsetof(struct pl_channel_header, used)) < 0)
		return pl_fail_errno("cannot read the program's shared memory");
	if ((uint64_t)status.st_size < PL_ARENA_START)
		return pl_fail(EINVAL, "the program's shared memory is not a channel");
	used = pl_min(pl_max(used, PL_ARENA_START), (uint64_t)status.st_size);

	char *memory = pl_channel_map(fd, 0, used, PROT_READ);

	if (!memory)
		return pl_fail_errno("cannot map the program's shared memory");
	*extents = (struct pl_extents){ 1, { { 0, used, memory, true } }, pl_channel_written(fd) };
	return 0;
}

void pl_channel_unview(struct pl_extents *extents)
{
	munmap(extents->items[0].memory, extents->items[0].size);
}

void pl_channel_destroy(struct pl_channel_reader *reader)
{
	if (!reader->channel)
		return;
	munmap(reader->channel, sizeof(*reader->channel));
	close(reader->fd);
	reader->channel = NULL;
}

static bool makes_sense(const struct pl_task_report *report)
{
	for (int i = 0; i < PL_NR_USAGE_FIELDS; i++)
		if (report->usage.values[i] > MAX_FIGURE)
			return false;
	return report->kind >= PL_REPORT_EXEC && report->kind <= PL_REPORT_EXIT &&
	       pl_is_pid(report->pid) && pl_is_pid(report->tid) &&
	       (pl_is_pid(report->ppid) || !report->ppid);
}

int pl_channel_receive(struct pl_channel_reader *reader, pl_report_list *reports)
{
	struct pl_channel *channel = reader->channel;

	for (size_t slot = 0; slot < PL_QUEUE_SLOTS; slot++) {
		uint8_t state = __atomic_load_n(&channel->states[slot], __ATOMIC_ACQUIRE);

		if (state == PL_SLOT_FREE || state == PL_SLOT_WRITING)
			continue;

		/* Check a copy, which nobody can change afterwards. */
		struct pl_task_report report = channel->slots[slot];

		__atomic_store_n(&channel->states[slot], PL_SLOT_FREE, __ATOMIC_RELEASE);
		report.name[PL_COMM_SIZE - 1] = '\0';
		if (state != PL_SLOT_READY || !makes_sense(&report))
			reader->rejected++;
		else if (pl_vec_push(reports, report) != 0)
			return -ENOMEM;
	}
	return 0;
}

uint64_t pl_channel_lost(const struct pl_channel_reader *reader)
{
	return pl_min(READ_ONCE(reader->channel->dropped), MAX_FIGURE) + reader->rejected;
}

bool pl_channel_fetch(const struct pl_channel_reader *reader, uint64_t offset, void *to,
		      size_t size)
{
	return offset >= PL_ARENA_START && offset <= INT64_MAX &&
	       pread(reader->fd, to, size, (off_t)offset) == (ssize_t)size;
}

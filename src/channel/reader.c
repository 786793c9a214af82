#include "channel/reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"

#define MAX_FIGURE (1ULL << 56)

int pl_channel_create(struct pl_channel_reader *reader)
{
	struct stat status;
	void *memory = MAP_FAILED;
	int fd = memfd_create("perfloom-channel", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	/* Sealed, so that nobody can shrink it under our mapping. */
	if (fd >= 0 && fchmod(fd, 0600) == 0 && ftruncate(fd, sizeof(struct pl_channel)) == 0 &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) == 0 && fstat(fd, &status) == 0)
		memory = mmap(NULL, sizeof(struct pl_channel), PROT_READ | PROT_WRITE, MAP_SHARED,
			      fd, 0);
	if (memory == MAP_FAILED) {
		int err = pl_fail_errno("cannot create shared memory for the program's reports");

		pl_close_at_exit(&fd);
		return err;
	}
	*reader = (struct pl_channel_reader){ .fd = fd, .channel = memory };
	reader->channel->magic = PL_CHANNEL_MAGIC;
	snprintf(reader->address, sizeof(reader->address), "%d:%d:%llu", getpid(), fd,
		 (unsigned long long)status.st_ino);
	return 0;
}

void pl_channel_destroy(struct pl_channel_reader *reader)
{
	if (!reader->channel)
		return;
	munmap(reader->channel, sizeof(*reader->channel));
	close(reader->fd);
	reader->channel = NULL;
}

static bool is_pid(int32_t id)
{
	return id > 0 && id <= PL_MAX_PID;
}

static bool makes_sense(const struct pl_task_report *report)
{
	for (int i = 0; i < PL_NR_USAGE_FIELDS; i++)
		if (report->usage.values[i] > MAX_FIGURE)
			return false;
	return report->kind >= PL_REPORT_EXEC && report->kind <= PL_REPORT_EXIT &&
	       is_pid(report->pid) && is_pid(report->tid) &&
	       (is_pid(report->ppid) || !report->ppid);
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

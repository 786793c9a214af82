#include "channel/reader.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"
#include "channel/file.h"

#define MAX_FIGURE (1ULL << 56)

/*
 * Maps the channel anew from its start, up to `end` and as much again, since it is likely to grow.
 * The earlier mappings stay, so that pointers into them do.
 */
static bool map_more(struct pl_extents *extents, uint64_t end)
{
	struct pl_channel_reader *reader = container_of(extents, struct pl_channel_reader, extents);
	uint64_t used = reader->header ? READ_ONCE(reader->header->used) : end;

	if (end > pl_min(used, reader->size) || extents->count == PL_MAX_EXTENTS)
		return false;
	for (uint64_t size = pl_min(2 * end, reader->size);; size = end) {
		char *memory = pl_channel_map(reader->fd, 0, size, reader->protection);

		if (memory) {
			extents->items[extents->count++] =
				(struct pl_extent){ 0, size, memory, true };
			return true;
		}
		if (size == end)
			break;
	}
	reader->out_of_reach = true;
	return false;
}

static int start_reading(struct pl_channel_reader *reader, int fd, int protection)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	*reader = (struct pl_channel_reader){ .fd = fd,
					      .protection = protection,
					      .size = (uint64_t)status.st_size,
					      .extents.map_more = map_more };
	if (!map_more(&reader->extents, sizeof(*reader->header))) {
		close(fd);
		return pl_fail(ENOMEM, "cannot map the program's shared memory");
	}
	reader->header = (struct pl_channel_header *)reader->extents.items[0].memory;
	return 0;
}

int pl_channel_create(struct pl_channel_reader *reader, char address[PL_ADDRESS_SIZE])
{
	struct stat status = { 0 };
	int fd = pl_channel_make();

	if (fd < 0)
		return pl_fail(-fd, "cannot create shared memory for the program's reports: %s",
			       strerror(-fd));
	fstat(fd, &status);
	snprintf(address, PL_ADDRESS_SIZE, "%d:%d:%llu", getpid(), fd,
		 (unsigned long long)status.st_ino);
	return start_reading(reader, fd, PROT_READ | PROT_WRITE);
}

int pl_channel_watch(struct pl_channel_reader *reader, int fd)
{
	return start_reading(reader, fd, PROT_READ);
}

void pl_channel_close(struct pl_channel_reader *reader)
{
	for (unsigned int i = 0; i < reader->extents.count; i++)
		munmap(reader->extents.items[i].memory, reader->extents.items[i].size);
	if (reader->header)
		close(reader->fd);
	*reader = (struct pl_channel_reader){ 0 };
}

/* The pages that hold anything bound the length of every list, and no program can fake those. */
struct pl_cursor pl_channel_cursor(struct pl_channel_reader *reader)
{
	struct stat status;
	uint64_t written = fstat(reader->fd, &status) == 0 && status.st_blocks ?
				   (uint64_t)status.st_blocks * S_BLKSIZE :
				   UINT32_MAX;

	/* A live program may add some while we read. */
	return (struct pl_cursor){ &reader->extents, 2 * written + 16 * PL_ARENA_GRAIN,
				   &reader->damaged };
}

struct pl_queue pl_channel_add_queue(struct pl_channel_reader *reader, struct pl_queue_place *place,
				     uint64_t most_bytes)
{
	uint64_t offset = reader->header->used;

	most_bytes = pl_min(most_bytes, pl_minus(reader->size, offset));
	while (place->nr_slots && pl_queue_size(*place) > most_bytes)
		place->nr_slots = place->nr_slots * 7 / 8;
	if (!place->nr_slots)
		return (struct pl_queue){ 0 };
	reader->header->used += pl_round_up(pl_queue_size(*place), (uint64_t)getpagesize());

	void *head = pl_extents_at(&reader->extents, offset, pl_queue_size(*place));

	place->offset = head ? offset : 0;
	return (struct pl_queue){ head, *place };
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

int pl_receive_reports(const struct pl_queue *queue, pl_report_list *reports, uint64_t *rejected)
{
	for (uint64_t index = 0; queue->head && index < queue->place.nr_slots; index++) {
		index = pl_queue_skip_free(queue, index);
		if (!pl_queue_is_ready(queue, index))
			continue;

		/* Check a copy, which nobody can change afterwards. */
		const struct pl_task_report *slot = pl_queue_slot(queue, index);
		struct pl_task_report report = *slot;

		pl_queue_mark(queue, slot, PL_SLOT_FREE);
		report.name[PL_COMM_SIZE - 1] = '\0';
		if (makes_sense(&report))
			PL_TRY(pl_vec_push(reports, report));
		else
			++*rejected;
	}
	return 0;
}

bool pl_holds_report(const struct pl_queue *queue, enum pl_task_report_kind kind, pid_t pid)
{
	for (uint64_t index = 0; queue->head && index < queue->place.nr_slots; index++) {
		index = pl_queue_skip_free(queue, index);

		const struct pl_task_report *slot = pl_queue_slot(queue, index);

		if (pl_queue_is_ready(queue, index) && slot->kind == kind && slot->pid == pid)
			return true;
	}
	return false;
}

/* Copies the bytes of a chain of slots, and frees those. False if the chain is broken. */
static bool take_chain(const struct pl_queue *queue, uint64_t index, char *bytes, size_t size)
{
	for (size_t at = 0; index < queue->place.nr_slots;) {
		const struct pl_arguments_slot *slot = pl_queue_slot(queue, index);
		size_t count = pl_min(size - at, sizeof(slot->bytes));

		memcpy(bytes + at, slot->bytes, count);
		index = READ_ONCE(slot->next);
		pl_queue_mark(queue, slot, PL_SLOT_FREE);
		at += count;
		if (at == size)
			return true;
	}
	return false;
}

int pl_receive_arguments(const struct pl_queue *queue, pl_arguments_list *messages)
{
	for (uint64_t index = 0; queue->head && index < queue->place.nr_slots; index++) {
		index = pl_queue_skip_free(queue, index);
		if (!pl_queue_is_ready(queue, index))
			continue;

		struct pl_arguments_head head =
			((const struct pl_arguments_slot *)pl_queue_slot(queue, index))->head;
		size_t size = head.size <= PL_MOST_ARGUMENT_BYTES ? head.size : 0;
		pl_autofree char *bytes = malloc(size + 1);

		if (!bytes)
			return pl_fail_memory();
		if (!take_chain(queue, index, bytes, size) || !size || !pl_is_pid(head.pid) ||
		    head.kind < PL_ARGUMENTS_OWN || head.kind > PL_ARGUMENTS_SPAWNED)
			continue;
		PL_TRY(pl_vec_push(messages, (struct pl_arguments_message){ head, bytes }));
		bytes = NULL;
	}
	return 0;
}

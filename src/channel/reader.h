/* Reading a channel from outside. A program with a wild pointer can write anything there. */
#pragma once

#include "base/vec.h"
#include "channel/arguments.h"
#include "channel/cursor.h"
#include "channel/queue.h"
#include "channel/reports.h"

/* All zeros is one with no channel. It must not move, and what it has mapped never does. */
struct pl_channel_reader {
	struct pl_channel_header *header; /* NULL if there is no channel */
	int fd;
	int protection;
	uint64_t size; /* of the file, as the kernel has it */
	struct pl_extents extents;
	bool out_of_reach; /* A part of the channel could not be mapped. */
	bool damaged;	   /* A cursor has met nonsense. */
};

/* Makes the collector's channel. `address` gets the value for PL_CHANNEL_VARIABLE. */
int pl_channel_create(struct pl_channel_reader *reader, char address[PL_ADDRESS_SIZE]);

/* Reads the channel of another process. It takes over the descriptor, also on failure. */
int pl_channel_watch(struct pl_channel_reader *reader, int fd);

void pl_channel_close(struct pl_channel_reader *reader);

/* A cursor that can read each record of the channel twice. It sets `damaged` in the reader. */
struct pl_cursor pl_channel_cursor(struct pl_channel_reader *reader);

/*
 * Before the program starts: sets up a queue with the sizes in `*place`, which is in the header. It
 * has fewer slots if it would take more than `most_bytes`, and no head if there is no room at all.
 */
struct pl_queue pl_channel_add_queue(struct pl_channel_reader *reader, struct pl_queue_place *place,
				     uint64_t most_bytes);

typedef PL_VEC(struct pl_task_report) pl_report_list;

/* Appends the reports that are ready, in no order, and counts those that make no sense. */
int pl_receive_reports(const struct pl_queue *queue, pl_report_list *reports, uint64_t *rejected);

/* Whether such a report waits in the queue, where it stays. */
bool pl_holds_report(const struct pl_queue *queue, enum pl_task_report_kind kind, pid_t pid);

typedef PL_VEC(struct pl_arguments_message {
	struct pl_arguments_head head;
	char *bytes; /* The list's owner frees them. */
}) pl_arguments_list;

/* Appends the command lines that are ready and make sense, in no order. */
int pl_receive_arguments(const struct pl_queue *queue, pl_arguments_list *messages);

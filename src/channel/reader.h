/* The collector's end of the channel. A program with a wild pointer can write anything there. */
#pragma once

#include "base/vec.h"
#include "channel/extents.h"
#include "channel/layout.h"

struct pl_channel_reader {
	int fd;
	struct pl_channel *channel;
	uint64_t rejected;	       /* reports that made no sense */
	char address[PL_ADDRESS_SIZE]; /* the value for PL_CHANNEL_VARIABLE */
};

typedef PL_VEC(struct pl_task_report) pl_report_list;

int pl_channel_create(struct pl_channel_reader *reader);
void pl_channel_destroy(struct pl_channel_reader *reader);

/* Appends the reports that are ready, checked and in no order. */
int pl_channel_receive(struct pl_channel_reader *reader, pl_report_list *reports);

/* How many reports were dropped by writers or rejected here. */
uint64_t pl_channel_lost(const struct pl_channel_reader *reader);

/* A bound on the bytes that hold anything, and so on the length of any list. No program can fake
 * it. */
uint64_t pl_channel_written(int fd);

/* Maps, for reading, all of a channel that is in use by now. The one extent starts with the header.
 */
int pl_channel_view(int fd, struct pl_extents *extents);
void pl_channel_unview(struct pl_extents *extents);

/* Copies bytes out of the arena. False if they are not in it. */
bool pl_channel_fetch(const struct pl_channel_reader *reader, uint64_t offset, void *to,
		      size_t size);

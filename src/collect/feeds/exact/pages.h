/* Walks the pages that the Valgrind tool has put into the channel, the newest first. */
#pragma once

#include "channel/exact.h"
#include "channel/reader.h"

struct pl_exact_walk {
	struct pl_cursor cursor;
	uint64_t offset;	   /* of the current page */
	struct pl_exact_page head; /* a checked copy */
	const void *records;	   /* `head.count` of them, which the program may be changing */
};

struct pl_exact_walk pl_exact_walk_start(struct pl_channel_reader *channel);

/* Moves on to a page. Gives false after the last. */
bool pl_exact_walk_next(struct pl_exact_walk *walk);

/* How many records of that kind a page has by now. `records` is as a walk has given it. */
uint32_t pl_exact_count_records(const void *records, enum pl_exact_kind kind);

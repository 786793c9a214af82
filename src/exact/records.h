/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tool's end of the channel. Without one, or if it is full, records lie in private memory. */
#pragma once

#include "channel/layout.h"
#include "exact/tool.h"

/* Starts the records of an image, as a forked child has to do again. */
void records_start(const char *channel_address);

/* Never NULL. */
extern struct pl_channel_header *channel_header;

/* Copies a record to its page, where it stays. */
void *add_record(enum pl_exact_kind kind, const void *record);

/* The id of the record that was added last. */
uint32_t last_id(enum pl_exact_kind kind);

/* Which thread has asked for a new thread or process, and when. */
struct birth {
	int32_t creator;
	uint64_t ns;
};

/* For the thread that calls. */
struct pl_exact_thread *add_thread_record(struct birth birth);

/* Gives a descriptor if the channel has a page at that offset, or else -1. */
Int open_channel(uint64_t offset);

uint64_t now_ns(void);

/* The measured program's end of the channel. */
#pragma once

#include "channel/layout.h"

/* Maps the channel on the first call. NULL if no collector is there. Keeps errno. */
struct pl_channel *pl_channel_attach(void);

/* Never waits: if the queue is full, the report is counted as dropped. Async-signal-safe. */
void pl_channel_send(struct pl_channel *channel, const struct pl_task_report *report);

/* Once attached: a descriptor of the channel, for the caller to close, or -errno. */
int pl_channel_reopen(void);

/* Once attached: maps a part of the arena that the collector has set aside. NULL on failure. */
void *pl_channel_map_part(uint64_t offset, uint64_t size);

/* The measured program's end of the channel. */
#pragma once

#include "channel/queue.h"

/* Maps the header on the first call. NULL if no collector is there. Keeps errno. */
struct pl_channel_header *pl_channel_attach(void);

/* Once attached: a descriptor of the channel, for the caller to close, or -errno. */
int pl_channel_reopen(void);

/* Once attached: maps a queue that the collector has set up. Its head is NULL if there is none. */
struct pl_queue pl_channel_map_queue(struct pl_queue_place place);

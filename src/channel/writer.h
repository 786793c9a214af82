/* The measured program's end of the channel. */
#pragma once

#include "channel/queue.h"

/* Maps the header on the first call. NULL if no collector is there. Keeps errno. */
struct pl_channel_header *pl_channel_attach(void);

/*
 * Maps more of a channel whose header is mapped; NULL on failure. As a rule it opens nothing, since
 * mremap() can make a second mapping of a shared one, as long as we like.
 */
void *pl_channel_map_part(struct pl_channel_header *channel, uint64_t offset, uint64_t size);

/* Maps a queue that the collector has set up. Its head is NULL if there is none. */
struct pl_queue pl_channel_map_queue(struct pl_channel_header *channel,
				     struct pl_queue_place place);

/*
 * Memory that can be read from outside the process, and outlives it. It is in the collector's
 * channel if there is one. Otherwise the process makes a channel of its own, for `perfloom stacks`
 * to find. Where neither works it is private. Nothing is ever freed.
 */
#pragma once

#include "channel/extents.h"
#include "channel/layout.h"

/* A run of zeroed bytes, from which its owner cuts pieces. */
struct pl_block {
	char *memory;
	uint64_t offset;
	uint64_t size;
};

/* Gives a block on a cache line of its own; one with no memory if there is none. Keeps errno. */
struct pl_block pl_arena_take(uint64_t size);

/* `size` is a multiple of 8, and no more than the block has. */
static inline struct pl_block pl_block_cut(struct pl_block *block, uint64_t size)
{
	struct pl_block piece = { block->memory, block->offset, size };

	*block =
		(struct pl_block){ block->memory + size, block->offset + size, block->size - size };
	return piece;
}

/*
 * Puts the record at `offset`, whose link is `*next`, at the front of one of the header's lists.
 * False if it is in private memory: readers could not get past it to those of other processes.
 */
bool pl_arena_publish(uint64_t *list, uint64_t *next, uint64_t offset);

/* These are valid once this process has taken a block. */
extern struct pl_channel_header *pl_arena_channel;
extern struct pl_extents pl_arena_extents;

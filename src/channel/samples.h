/*
 * The queue of the signal sampler, in the channel's arena. A slot has room for a whole copy of the
 * stack, and only the pages that get written take up memory. Writers take the lowest free slot, so
 * that they seldom fault on a new page.
 */
#pragma once

#include "base/arch.h"
#include "channel/layout.h"

#define PL_MOST_SAMPLE_SLOTS 4096
#define PL_SAMPLE_BYTES (63 << 10)

enum pl_sample_kind {
	PL_SAMPLE_STACK,
	PL_SAMPLE_NEW_MAPS,  /* lines of /proc/self/maps, in place of all that were known */
	PL_SAMPLE_MORE_MAPS, /* and in addition to them */
};

struct pl_sample_slot {
	uint32_t kind;
	int32_t pid, tid;
	uint32_t size;
	uint64_t time_ns;
	uint64_t periods;
	uint64_t region; /* the offset of the innermost open node, or 0 */
	struct pl_registers registers;
	char bytes[PL_SAMPLE_BYTES];
};

struct pl_sample_queue {
	uint64_t dropped;
	uint8_t states[PL_MOST_SAMPLE_SLOTS]; /* enum pl_slot_state */
	struct pl_sample_slot slots[];
};

static inline uint64_t pl_sample_queue_size(uint64_t nr_slots)
{
	return (offsetof(struct pl_sample_queue, slots[nr_slots]) / PL_ARENA_GRAIN + 1) *
	       PL_ARENA_GRAIN;
}

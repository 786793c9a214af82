/*
 * How the stacks that launch GPU work get to the collector. A process sends each stack once, with
 * an id, and its launches carry that id. The collector answers with the places of the stack's
 * return addresses, by which the process then knows it again.
 *
 * The first process that needs it takes the room for all this from the arena: the answers, and
 * after them a queue.
 */
#pragma once

#include "base/arch.h"
#include "channel/queue.h"

#define PL_LAUNCH_SLOTS 1024
#define PL_LAUNCH_SLOT_SIZE (192 << 10)
#define PL_LAUNCH_ANSWERS 4096
#define PL_MOST_LAUNCH_WORDS (16 << 10) /* of a stack, from its `base` up */

struct pl_launch_slot {
	uint32_t id; /* If it is 0, `bytes` holds lines of /proc/self/maps instead of a stack. */
	int32_t pid, tid;
	uint32_t size;	      /* of what `bytes` holds */
	uint64_t python_size; /* `bytes` starts with a struct pl_python_stack, unless this is 0. */
	uint64_t time_ns;
	uint64_t base; /* A place is the index of a word of the stack, from this address up. */
	struct pl_registers registers;
	char bytes[];
};

#define PL_LAUNCH_SLOT_ROOM (PL_LAUNCH_SLOT_SIZE - sizeof(struct pl_launch_slot))

struct pl_launch_answer {
	uint32_t id;	      /* It is 0 while the rest changes. */
	uint16_t count;	      /* 0 if the collector cannot tell */
	uint16_t places[509]; /* rising */
};

struct pl_launch_stacks {
	struct pl_launch_answer answers[PL_LAUNCH_ANSWERS]; /* by id, round and round */
};

#define PL_LAUNCH_QUEUE_PLACE ((struct pl_queue_place){ 0, PL_LAUNCH_SLOTS, PL_LAUNCH_SLOT_SIZE })

static inline uint64_t pl_launch_stacks_size(void)
{
	return pl_round_up(sizeof(struct pl_launch_stacks) + pl_queue_size(PL_LAUNCH_QUEUE_PLACE),
			   PL_ARENA_GRAIN);
}

/* Its tickets are the ids. */
static inline struct pl_queue pl_launch_queue(struct pl_launch_stacks *stacks)
{
	return (struct pl_queue){ (struct pl_queue_head *)(stacks + 1), PL_LAUNCH_QUEUE_PLACE };
}

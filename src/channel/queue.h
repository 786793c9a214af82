/*
 * A queue of equal slots in the channel. It has no order and no tail: a writer takes any free slot,
 * and the reader empties all that are ready. A writer that is killed half way thus costs one slot,
 * and blocks nobody. All of this is async-signal-safe.
 */
#pragma once

#include "base/util.h"
#include "channel/layout.h"

enum pl_slot_state {
	PL_SLOT_FREE,
	PL_SLOT_WRITING,
	PL_SLOT_READY,
};

/* The start of a queue. The slots follow the states. */
struct pl_queue_head {
	uint64_t tickets;
	uint64_t dropped; /* messages for which no slot was free */
	uint8_t states[];
};

/* A process's handle of a queue. It has its own copy of the sizes, which nobody can overwrite. */
struct pl_queue {
	struct pl_queue_head *head; /* NULL if there is no queue */
	struct pl_queue_place place;
};

static inline uint64_t pl_queue_slot_offset(struct pl_queue_place place, uint64_t index)
{
	return pl_round_up(sizeof(struct pl_queue_head) + place.nr_slots, 64) +
	       index * place.slot_size;
}

static inline uint64_t pl_queue_size(struct pl_queue_place place)
{
	return pl_queue_slot_offset(place, place.nr_slots);
}

static inline void *pl_queue_slot(const struct pl_queue *queue, uint64_t index)
{
	return (char *)queue->head + pl_queue_slot_offset(queue->place, index);
}

static inline uint64_t pl_queue_index(const struct pl_queue *queue, const void *slot)
{
	return (uint64_t)((const char *)slot - (const char *)pl_queue_slot(queue, 0)) /
	       queue->place.slot_size;
}

/* Tries `count` slots from `first` on, and gives one to write in, or NULL. It never waits. */
static inline void *pl_queue_claim(const struct pl_queue *queue, uint64_t first, uint64_t count)
{
	for (uint64_t ticket = first; ticket < first + count; ticket++) {
		uint64_t index = ticket % queue->place.nr_slots;
		uint8_t expected = PL_SLOT_FREE;

		if (READ_ONCE(queue->head->states[index]) == expected &&
		    __atomic_compare_exchange_n(&queue->head->states[index], &expected,
						PL_SLOT_WRITING, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED))
			return pl_queue_slot(queue, index);
	}
	return NULL;
}

/* The writer makes a slot ready, and the reader makes it free again. */
static inline void pl_queue_mark(const struct pl_queue *queue, const void *slot,
				 enum pl_slot_state state)
{
	__atomic_store_n(&queue->head->states[pl_queue_index(queue, slot)], state,
			 __ATOMIC_RELEASE);
}

static inline void pl_queue_count_drop(const struct pl_queue *queue)
{
	__atomic_fetch_add(&queue->head->dropped, 1, __ATOMIC_RELAXED);
}

/* For the reader. A state that makes no sense counts as ready, so that its slot gets free again. */
static inline bool pl_queue_is_ready(const struct pl_queue *queue, uint64_t index)
{
	return __atomic_load_n(&queue->head->states[index], __ATOMIC_ACQUIRE) >= PL_SLOT_READY;
}

/* For the reader of a long queue: passes over free slots eight at a time, but never over the last.
 */
static inline uint64_t pl_queue_skip_free(const struct pl_queue *queue, uint64_t index)
{
	typedef uint64_t __attribute__((may_alias)) eight_states;
	const eight_states *states = (const eight_states *)queue->head->states;

	while (index % 8 == 0 && index + 8 < queue->place.nr_slots && !READ_ONCE(states[index / 8]))
		index += 8;
	return index;
}

#include "inspect/look.h"

#define FIRST_COPY (PL_MOST_STACK_BYTES >> MOST_DOUBLINGS)
#define MOST_DOUBLINGS 6
#define MOST_ATTEMPTS 4

/*
 * Larger copies are tried for one cut stack in this many, since most have another cause. A wait
 * that lasts always gets them, since a few looks stand for all of its time.
 */
#define CUT_STACKS_PER_TRY 16

static bool is_still_at(const struct pl_looked_thread *thread, const struct pl_block_point *point)
{
	struct pl_block_point now;

	return pl_read_block_point(thread->pid, thread->tid, &now) == 0 &&
	       now.reason == point->reason && now.registers.pc == point->registers.pc &&
	       now.registers.values[PL_SP_REGISTER] == point->registers.values[PL_SP_REGISTER];
}

static bool is_familiar(const struct pl_looked_thread *thread, uint32_t node)
{
	for (size_t i = 0; i < ARRAY_SIZE(thread->familiar); i++)
		if (thread->familiar[i] == node)
			return true;
	return false;
}

/*
 * A copy counts if the thread is at the point both before and after it. A very short wait is over
 * by then, so one that gives a stack which the thread is known to wait with counts too. If none
 * does, the copy is left empty.
 */
static uint32_t copy_and_unwind(struct pl_looker *looker, struct pl_looked_thread *thread,
				const struct pl_block_point *point, struct pl_stack_copy *copy,
				size_t wanted)
{
	for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
		if (attempt && !is_still_at(thread, point))
			continue;

		ssize_t size =
			pl_read_memory_up_to(thread->tid, copy->start, looker->stack, wanted);

		if (size <= 0)
			break;
		copy->size = (uint64_t)size;

		bool is_sure = is_still_at(thread, point);
		uint32_t node =
			pl_unwind_blocked(looker->unwinder, thread->pid, &point->registers, copy);

		if (!node || is_familiar(thread, node))
			return node;
		if (is_sure &&
		    (!pl_unwinder_has_read_late(looker->unwinder) || is_still_at(thread, point)))
			return thread->familiar[thread->nr_familiar++ %
						ARRAY_SIZE(thread->familiar)] = node;
	}
	copy->size = 0;
	return pl_unwind_blocked(looker->unwinder, thread->pid, &point->registers,
				 &(struct pl_stack_copy){ copy->bytes, copy->start });
}

uint32_t pl_unwind_block_point(struct pl_looker *looker, struct pl_looked_thread *thread,
			       const struct pl_block_point *point)
{
	struct pl_stack_copy copy = { looker->stack, point->registers.values[PL_SP_REGISTER],
				      .sampled_node = thread->sampled_node, .tid = thread->tid };
	bool may_grow = thread->has_stayed || thread->nr_cut % CUT_STACKS_PER_TRY == 0;
	uint32_t node = 0;

	for (uint32_t doublings = thread->nr_doublings; doublings <= MOST_DOUBLINGS; doublings++) {
		size_t wanted = (size_t)FIRST_COPY << doublings;
		uint32_t shorter = node;

		node = copy_and_unwind(looker, thread, point, &copy, wanted);
		if (shorter && !copy.size)
			return shorter;
		if (!node || !copy.size)
			return node;
		if (pl_unwinder_is_whole(looker->unwinder, node)) {
			thread->nr_doublings = doublings;
			return node;
		}
		if (!may_grow || copy.size < wanted)
			break;
	}
	thread->nr_cut++;
	return node;
}

#include "agents/threads/arguments.h"

#include "base/clock.h"

#define SLOTS_TO_TRY 8

struct pl_queue pl_arguments_queue;

static struct pl_arguments_slot *claim_slot(void)
{
	const struct pl_queue *queue = &pl_arguments_queue;

	return pl_queue_claim(queue, __atomic_fetch_add(&queue->head->tickets, 1, __ATOMIC_RELAXED),
			      SLOTS_TO_TRY);
}

/* Gives false if no slot is free. */
static bool append(struct pl_arguments_head *head, struct pl_arguments_slot **last,
		   const char *word)
{
	size_t left = pl_min(strlen(word) + 1, PL_MOST_ARGUMENT_BYTES - head->size);

	while (left) {
		size_t used = head->size % sizeof((*last)->bytes);
		size_t count = pl_min(left, sizeof((*last)->bytes) - used);

		if (head->size && !used) {
			struct pl_arguments_slot *next = claim_slot();

			if (!next)
				return false;
			(*last)->next = pl_queue_index(&pl_arguments_queue, next);
			*last = next;
		}
		memcpy((*last)->bytes + used, word, count);
		word += count;
		left -= count;
		head->size += count;
	}
	return true;
}

void pl_send_arguments(enum pl_arguments_kind kind, pid_t pid, char *const *words)
{
	struct pl_arguments_slot *first = pl_arguments_queue.head && words ? claim_slot() : NULL;
	struct pl_arguments_slot *last = first;

	if (!first)
		return;

	/* The kernel starts a stack with the number of arguments, and their addresses follow. */
	struct pl_arguments_head head = { kind, pid, pl_now_ns(),
					  kind == PL_ARGUMENTS_OWN ? (uintptr_t)(words - 1) : 0 };

	/* A message with no kind only has its slots freed. */
	for (; *words && head.kind && head.size < PL_MOST_ARGUMENT_BYTES; words++)
		if (!append(&head, &last, *words))
			head.kind = 0;
	first->head = head;
	pl_queue_mark(&pl_arguments_queue, first, PL_SLOT_READY);
}

#include "inspect/awaited.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "unwind/memory.h"

#define CONTENDED 2 /* what the word of a plain mutex holds while threads wait for it */

/* The arguments of futex(). */
enum {
	ADDRESS,
	OPERATION,
	VALUE,
	TIMEOUT
};

/* The id that the awaited thread has in its own namespace, or 0. */
static pid_t read_awaited(struct pl_seen_thread *thread)
{
	const uint64_t *arguments = thread->point.arguments;
	int command = (int)arguments[OPERATION] & FUTEX_CMD_MASK;
	uint32_t value = (uint32_t)arguments[VALUE];
	pthread_mutex_t mutex;

	if (thread->point.reason != PL_IN_CALL + SYS_futex)
		return 0;
	/* A join waits on a word that holds the thread's id, and that the kernel clears. */
	thread->awaits_end = command == FUTEX_WAIT_BITSET && value > CONTENDED &&
			     !(value & FUTEX_WAITERS) &&
			     !(arguments[OPERATION] & FUTEX_PRIVATE_FLAG);
	if (thread->awaits_end)
		return (pid_t)value;
	if (!pl_read_memory(thread->tid, arguments[ADDRESS], &mutex, sizeof(mutex)))
		return 0;

	uint32_t word = (uint32_t)mutex.__data.__lock;

	/* A robust mutex, and one that passes on priority, have the owner in the word as well. */
	if (word & FUTEX_WAITERS)
		return (pid_t)(word & FUTEX_TID_MASK) == mutex.__data.__owner ?
			       mutex.__data.__owner :
			       0;
	return word == CONTENDED && value == CONTENDED && mutex.__data.__nusers ?
		       mutex.__data.__owner :
		       0;
}

/* A mutex in shared memory can have its owner in another process. */
typedef PL_MAP(struct known_thread {
	struct {
		pid_t scope, inner_tid; /* The scope is the pid in a container, and 0 outside. */
	} key;
	struct pl_seen_thread *thread;
}) thread_map;

static void free_thread_map(thread_map *threads)
{
	pl_map_free(threads);
}

static pid_t scope_of(const struct pl_seen_thread *thread)
{
	return thread->inner_tid == thread->tid ? 0 : thread->pid;
}

/* The threads were looked at one after the other, so a circle counts only if none has run since. */
static bool is_stuck(const struct pl_seen_thread *thread)
{
	struct pl_schedule now = { 0 };

	pl_read_schedule(thread->pid, thread->tid, &now);
	return thread->awaited && !thread->point.arguments[TIMEOUT] &&
	       now.nr_turns == thread->nr_turns;
}

/*
 * Walks from a thread, and marks those on the way. A walk that meets its own mark is in a circle.
 */
static void look_for_circle(struct pl_census *census, size_t *marks, size_t first)
{
	struct pl_seen_thread *threads = census->threads.items;
	size_t at = first;

	for (; !marks[at]; at = (size_t)(threads[at].awaited - threads)) {
		marks[at] = first + 1;
		if (!threads[at].awaited || !is_stuck(&threads[at]))
			return;
	}
	for (; marks[at] == first + 1 && !threads[at].is_deadlocked;
	     at = (size_t)(threads[at].awaited - threads))
		threads[at].is_deadlocked = true;
}

int pl_find_awaited(struct pl_census *census)
{
	pl_cleanup(free_thread_map) thread_map threads = { 0 };
	pl_autofree size_t *marks = calloc(census->threads.count, sizeof(*marks));

	pl_vec_for_each(thread, &census->threads) {
		struct known_thread *known =
			pl_map_get(&threads, { scope_of(thread), thread->inner_tid });

		if (!known || !marks)
			return pl_fail_memory();
		known->thread = thread;
	}
	pl_vec_for_each(thread, &census->threads) {
		const struct known_thread *known =
			pl_map_find(&threads, { scope_of(thread), read_awaited(thread) });

		/* A private mutex of another process's thread is a copy that a fork has made. */
		if (known && (known->thread->pid == thread->pid ||
			      !(thread->point.arguments[OPERATION] & FUTEX_PRIVATE_FLAG)))
			thread->awaited = known->thread;
	}
	for (size_t i = 0; marks && i < census->threads.count; i++)
		look_for_circle(census, marks, i);
	return 0;
}

bool pl_starts_deadlock(const struct pl_seen_thread *thread)
{
	const struct pl_seen_thread *other = thread->is_deadlocked ? thread->awaited : NULL;

	while (other && other > thread)
		other = other->awaited;
	return other == thread;
}

#include "base/fork.h"

#include <sys/mman.h>

void pl_lock(enum pl_lock_id id)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_mutex_lock(&pl_wiped->locks[id].mutex);
	pl_wiped->locks[id].cancel_state = state;
}

void pl_unlock(enum pl_lock_id id)
{
	int state = pl_wiped->locks[id].cancel_state;

	pthread_mutex_unlock(&pl_wiped->locks[id].mutex);
	pthread_setcancelstate(state, NULL);
}

static void before_fork(void)
{
	for (int id = 0; id < PL_NR_LOCKS; id++)
		pthread_mutex_lock(&pl_wiped->locks[id].mutex);
}

static void after_fork_in_parent(void)
{
	for (int id = PL_NR_LOCKS - 1; id >= 0; id--)
		pthread_mutex_unlock(&pl_wiped->locks[id].mutex);
}

/* Repeats what the kernel did, for sandboxes and emulators that ignore MADV_WIPEONFORK. */
static void after_fork_in_child(void)
{
	after_fork_in_parent();
	*pl_wiped = (struct pl_wiped_page){ 0 };
	pl_generation();
}

__attribute__((constructor(101))) static void watch_forks(void)
{
	PL_KEEP_ERRNO;
	void *page = mmap(NULL, sizeof(*pl_wiped), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page != MAP_FAILED) {
		madvise(page, sizeof(*pl_wiped), MADV_WIPEONFORK);
		pl_wiped = page;
	}
	pl_generation();

	/*
	 * We allocate under our locks, so fork() has to take them before the allocator's. Handlers
	 * that were registered later run earlier, and an allocator registers its own on first use.
	 */
	void *volatile first_use = malloc(1);

	free(first_use);
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

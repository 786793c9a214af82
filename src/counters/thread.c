#include "counters/thread.h"

#include "base/error.h"
#include "counters/set.h"

PL_TLS struct pl_thread *pl_self;

/* Under PL_LOCK_THREADS. */
static struct {
	unsigned int generation;
	struct pl_link *threads;
	struct pl_link *unowned_sets;
} all;

static pthread_key_t exit_key;
static bool have_exit_key;

static void retire_sets(struct pl_link *sets, bool forked)
{
	pl_list_for_each(struct perfloom_set, set, sets)
		pl_set_retire(set, forked);
}

/* This frees nothing: it runs in an atfork handler, perhaps before the allocator's own. */
void pl_threads_settle(void)
{
	if (pl_generation_is(all.generation) && all.generation)
		return;
	all.generation = pl_generation();
	retire_sets(all.unowned_sets, true);
	pl_list_for_each(struct pl_thread, thread, all.threads) {
		retire_sets(thread->sets, true);
		pl_list_remove(&thread->link);
	}
}

struct pl_thread *pl_thread_get(void)
{
	struct pl_thread *thread = pl_self;

	pl_threads_settle();
	if (thread && thread->generation == all.generation)
		return thread;
	if (!thread) {
		thread = calloc(1, sizeof(*thread));
		if (!thread || !have_exit_key || pthread_setspecific(exit_key, thread) != 0) {
			free(thread);
			pl_fail_memory();
			return NULL;
		}
	}
	thread->tid = gettid();
	pl_cputime_init(&thread->cputime);
	pl_list_add(&all.threads, &thread->link);
	barrier();
	thread->generation = all.generation;
	pl_self = thread;
	return thread;
}

struct pl_link **pl_unowned_sets(void)
{
	return &all.unowned_sets;
}

uint64_t pl_own_cpu_ns(void)
{
	struct pl_thread *thread = pl_self;

	if (unlikely(!thread || !pl_generation_is(thread->generation) || !thread->cputime.opened)) {
		PL_KEEP_ERRNO;
		PL_GUARD(PL_LOCK_THREADS);

		thread = pl_thread_get();
		if (!thread)
			return pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
		pl_cputime_open(&thread->cputime);
	}
	return pl_cputime_read(&thread->cputime);
}

bool pl_start_ticks(void)
{
	PL_GUARD(PL_LOCK_THREADS);

	pl_ticks_init();
	return pl_tick_state.from_cpu;
}

static void on_thread_exit(void *data)
{
	struct pl_thread *thread = data;

	if (thread->on_exit)
		thread->on_exit();

	PL_GUARD(PL_LOCK_THREADS);

	pl_threads_settle();
	if (thread->generation == all.generation) {
		/* The gate stays shut, so that no late signal finds a set that is half released. */
		pl_gate_enter(thread, PL_GATE_OWNER);
		retire_sets(thread->sets, false);
		pl_cputime_close(&thread->cputime);
		pl_list_remove(&thread->link);
	}
	pl_self = NULL;
	barrier();
	free(thread);
}

/* Closes the parent's descriptors at once. After _Fork(), the child's next call does it. */
static void after_fork_in_child(void)
{
	PL_KEEP_ERRNO;
	PL_GUARD(PL_LOCK_THREADS);

	pl_threads_settle();
}

__attribute__((constructor(102))) static void watch_threads(void)
{
	have_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
	pthread_atfork(NULL, NULL, after_fork_in_child);
}

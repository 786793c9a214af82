#include "counters/cputime.h"

#include <sys/mman.h>

#include "counters/perf.h"

/* The result of test_lock_word(). It is about the kernel, so it holds in all threads and forks. */
static enum {
	UNTESTED,
	WORKS,
	FAILS
} verdict;

static long voluntary_switches(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* Sleeps until the thread has left its CPU, and sees whether the kernel then changed the word. */
static void test_lock_word(const uint32_t *lock_word)
{
	for (uint64_t nap = NS_PER_US; nap <= NS_PER_MS && verdict == UNTESTED; nap *= 10) {
		struct timespec time = pl_ns_timespec(nap);
		uint32_t before = READ_ONCE(*lock_word);
		long switches = voluntary_switches();

		nanosleep(&time, NULL);
		if (voluntary_switches() != switches)
			verdict = READ_ONCE(*lock_word) != before ? WORKS : FAILS;
	}
}

/* The mapping keeps the event alive, so that the clock holds no descriptor. */
static struct perf_event_mmap_page *map_event(void)
{
	struct pl_counter counter = pl_software_counter(PERF_COUNT_SW_TASK_CLOCK);
	struct perf_event_attr attr = pl_perf_attr(&counter, 0);

	attr.disabled = 0;

	pl_autoclose int fd = pl_perf_syscall(&attr, 0, -1, -1);
	void *page = fd < 0 ? MAP_FAILED : mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	return page == MAP_FAILED ? NULL : page;
}

void pl_cputime_init(struct pl_cputime *clock)
{
	*clock = (struct pl_cputime){ .lock_word = &clock->seen };
}

void pl_cputime_open(struct pl_cputime *clock)
{
	if (clock->opened)
		return;
	clock->opened = true;
	pl_ticks_init();
	if (!pl_tick_state.from_cpu || verdict == FAILS)
		return;

	struct perf_event_mmap_page *page = map_event();

	if (!page)
		return;
	test_lock_word(&page->lock);
	if (verdict != WORKS) {
		munmap(page, getpagesize());
		return;
	}
	clock->lock_word = &page->lock;
	barrier();
	clock->page = page;
}

void pl_cputime_close(struct pl_cputime *clock)
{
	void *page = clock->page;

	clock->page = NULL;
	barrier();
	clock->horizon = 0;
	clock->lock_word = &clock->seen;
	barrier();
	if (page)
		munmap(page, getpagesize());
}

/* Reading a hardware counter in user space, by the protocol in <linux/perf_event.h>. */
#pragma once

#include <linux/perf_event.h>

#include "base/clock.h"
#include "counters/plan.h"

#if defined(__x86_64__)
#define PL_USER_READ_CONFIG1 0

PL_INLINE uint64_t pl_read_pmc(uint32_t counter)
{
	return __builtin_ia32_rdpmc((int)counter);
}
#else
/* An arm64 event has to ask for user access. */
#define PL_USER_READ_CONFIG1 2

#define PL_PMC_CASE(n)                                                        \
	case n:                                                               \
		__asm__ volatile("mrs %0, pmevcntr" #n "_el0" : "=r"(value)); \
		break;
#define PL_PMC_CASES(a, b, c, d, e) \
	PL_PMC_CASE(a) PL_PMC_CASE(b) PL_PMC_CASE(c) PL_PMC_CASE(d) PL_PMC_CASE(e)

PL_INLINE uint64_t pl_read_pmc(uint32_t counter)
{
	uint64_t value;

	switch (counter) {
		PL_PMC_CASES(0, 1, 2, 3, 4)
		PL_PMC_CASES(5, 6, 7, 8, 9)
		PL_PMC_CASES(10, 11, 12, 13, 14)
		PL_PMC_CASES(15, 16, 17, 18, 19)
		PL_PMC_CASES(20, 21, 22, 23, 24)
		PL_PMC_CASES(25, 26, 27, 28, 29)
		PL_PMC_CASE(30)
	case 31:
		__asm__ volatile("mrs %0, pmccntr_el0" : "=r"(value));
		break;
	default: /* PMICNTR_EL0, the fixed instruction counter, which older assemblers cannot name
		  */
		__asm__ volatile("mrs %0, s3_3_c9_c4_0" : "=r"(value));
	}
	return value;
}
#endif

/* The nanoseconds since the kernel wrote the page's times. */
static inline uint64_t pl_userpage_age(const struct perf_event_mmap_page *page, uint64_t cycles)
{
	if (page->cap_user_time_short)
		cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
	return page->time_offset +
	       (uint64_t)((unsigned __int128)cycles * page->time_mult >> page->time_shift);
}

/*
 * False if the event is not on a counter of this CPU now, or the kernel forbids the read. Without
 * `timed`, the times are those of the last context switch: only their difference is up to date.
 * `read_pmc` is pl_read_pmc, outside tests.
 */
PL_INLINE bool pl_userpage_read(const struct perf_event_mmap_page *page,
				uint64_t (*read_pmc)(uint32_t), bool timed,
				struct pl_reading *reading)
{
	uint32_t lock;

	do {
		lock = READ_ONCE(page->lock);
		barrier();

		uint32_t index = READ_ONCE(page->index);

		if (unlikely(!index || !page->cap_user_rdpmc || (timed && !page->cap_user_time)))
			return false;

		/* The kernel starts a counter below zero, so its bits are a signed number. */
		unsigned int unused_bits = (64 - page->pmc_width) % 64;
		int64_t pmc = (int64_t)(read_pmc(index - 1) << unused_bits) >> unused_bits;
		uint64_t age = timed ? pl_userpage_age(page, pl_cpu_counter()) : 0;

		reading->value = (uint64_t)page->offset + (uint64_t)pmc;
		reading->enabled = page->time_enabled + age;
		reading->running = page->time_running + age;
		barrier();
	} while (unlikely(READ_ONCE(page->lock) != lock));
	return true;
}

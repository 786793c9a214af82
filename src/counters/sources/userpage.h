/* Reading a hardware counter in user space, by the protocol in <linux/perf_event.h>. */
#pragma once

#include "base/clock.h"
#include "base/perf_compat.h"
#include "counters/plan.h"

#if defined(__x86_64__)
#include "counters/sources/userpage_x86_64.h"
#else
#include "counters/sources/userpage_aarch64.h"
#endif

/* The nanoseconds since the kernel wrote the page's times. */
static inline uint64_t pl_userpage_age(const struct perf_event_mmap_page *page, uint64_t cycles)
{
	const struct pl_short_clock *clock = pl_short_clock_of(page);

	if (page->capabilities & PL_CAP_USER_TIME_SHORT)
		cycles = clock->time_cycles + ((cycles - clock->time_cycles) & clock->time_mask);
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

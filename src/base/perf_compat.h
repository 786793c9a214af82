/* <linux/perf_event.h>, with what we use of it that is newer than Linux 4.18's. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

#ifndef PERF_PMU_TYPE_SHIFT /* Linux 5.13 */
#define PERF_PMU_TYPE_SHIFT 32
#endif
#define PERF_COUNT_SW_CGROUP_SWITCHES 11 /* Linux 5.13 */

/* The word of flags in an event's attributes. A kernel before 5.13 refuses these two with EINVAL.
 */
struct __attribute__((may_alias)) pl_newer_flags {
	uint64_t older : 35, inherit_thread : 1, remove_on_exec : 1;
};

static inline struct pl_newer_flags *pl_newer_flags(struct perf_event_attr *attr)
{
	return (void *)((char *)attr + offsetof(struct perf_event_attr, read_format) +
			sizeof(attr->read_format));
}

/* Since Linux 5.9 an event's mapped page describes a clock of fewer than 64 bits, as arm64's. */
#define PL_CAP_USER_TIME_SHORT (1 << 5)

struct __attribute__((may_alias)) pl_short_clock {
	uint32_t size, reserved;
	uint64_t time_cycles, time_mask;
};

static inline const struct pl_short_clock *
pl_short_clock_of(const struct perf_event_mmap_page *page)
{
	return (const void *)((const char *)page + offsetof(struct perf_event_mmap_page, size));
}

/* The arm64 part of counters/sources/userpage.h. */
#pragma once

#include "base/util.h"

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
	default: /* This is PMICNTR_EL0, the instruction counter. Older assemblers lack the name. */
		__asm__ volatile("mrs %0, s3_3_c9_c4_0" : "=r"(value));
	}
	return value;
}

/* The arm64 part of base/arch.h. */
#pragma once

#include <stdint.h>

#define PL_NR_REGISTERS 32
#define PL_FP_REGISTER 29
#define PL_LINK_REGISTER 30
#define PL_SP_REGISTER 31
#define PL_ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* The bits above hold a pointer's signature. */

/* The CPU's own time counter, the virtual counter. */
static inline __attribute__((always_inline)) uint64_t pl_cpu_counter(void)
{
	uint64_t value;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(value));
	return value;
}

/* Tells the living threads of a process apart, and is never NULL. */
static inline void *pl_thread_pointer(void)
{
	return __builtin_thread_pointer();
}

/* Our Valgrind tool is for x86-64 alone, so nobody would answer. */
static inline uint64_t pl_valgrind_request(uint64_t request, uint64_t argument)
{
	return 0;
}

/* The x86-64 part of base/arch.h. */
#pragma once

#include <stdint.h>

#define PL_NR_REGISTERS 16
#define PL_FP_REGISTER 6
#define PL_SP_REGISTER 7
#define PL_ADDRESS_MASK UINT64_MAX

/* The CPU's own time counter, the TSC. */
static inline __attribute__((always_inline)) uint64_t pl_cpu_counter(void)
{
	return __builtin_ia32_rdtsc();
}

/* Tells the living threads of a process apart, and is never NULL. */
static inline void *pl_thread_pointer(void)
{
	void *pointer;

	__asm__("mov %%fs:0, %0" : "=r"(pointer));
	return pointer;
}

/* Valgrind takes this sequence of instructions for a request. On a real CPU it has no effect. */
static inline uint64_t pl_valgrind_request(uint64_t request, uint64_t argument)
{
	volatile uint64_t words[6] = { request, argument };
	uint64_t result = 0;

	__asm__ volatile(
		"rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
		: "+d"(result)
		: "a"(words)
		: "cc", "memory");
	return result;
}

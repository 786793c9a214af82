/*
 * What differs between CPUs for every layer: the registers, the time counter and the request to
 * Valgrind. Other folders keep such code in their own arch_x86_64.c and arch_aarch64.c, of which
 * the build takes one. The Valgrind tool includes this too, so it needs nothing of libc.
 */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#include "base/arch_x86_64.h"
#elif defined(__aarch64__)
#include "base/arch_aarch64.h"
#else
#error "perfloom supports x86-64 and arm64"
#endif

/* The program counter follows the general registers. On x86-64 that is DWARF's number for it. */
#define PL_PC_REGISTER PL_NR_REGISTERS

/* The general registers of a thread in user mode. */
struct pl_registers {
	uint64_t pc;
	uint64_t values[PL_NR_REGISTERS]; /* by DWARF's numbers */
};

/* Gives the registers in the ucontext_t that a signal handler gets. Async-signal-safe. */
struct pl_registers pl_context_registers(const void *context);

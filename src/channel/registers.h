/* The general registers of a sample. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#define PL_NR_REGISTERS 16
#define PL_SP_REGISTER 7
#else
#define PL_NR_REGISTERS 32
#define PL_SP_REGISTER 31
#endif

struct pl_registers {
	uint64_t pc;
	uint64_t values[PL_NR_REGISTERS]; /* by DWARF's numbers */
};

/* The x86-64 registers of a signal's context. Async-signal-safe. */
#include <ucontext.h>

#include "base/arch.h"

struct pl_registers pl_context_registers(const void *context)
{
	static const int order[PL_NR_REGISTERS] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
		REG_R8,	 REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	const greg_t *saved = ((const ucontext_t *)context)->uc_mcontext.gregs;
	struct pl_registers registers = { .pc = (uint64_t)saved[REG_RIP] };

	for (int i = 0; i < PL_NR_REGISTERS; i++)
		registers.values[i] = (uint64_t)saved[order[i]];
	return registers;
}

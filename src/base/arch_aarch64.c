/* The arm64 registers of a signal's context. Async-signal-safe. */
#include <string.h>
#include <ucontext.h>

#include "base/arch.h"

struct pl_registers pl_context_registers(const void *context)
{
	const mcontext_t *saved = &((const ucontext_t *)context)->uc_mcontext;
	struct pl_registers registers = { .pc = saved->pc };

	memcpy(registers.values, saved->regs, sizeof(saved->regs));
	registers.values[PL_SP_REGISTER] = saved->sp;
	return registers;
}

#include <linux/audit.h>

#include "agents/threads/arch.h"
#include "base/util.h"

#define SA_RESTORER 0x04000000

const uint32_t pl_audit_arch = AUDIT_ARCH_X86_64;

/*
 * Unwinders know a signal frame by just these instructions, if no rules cover the byte before them.
 */
PL_HIDDEN void pl_return_from_signal(void);
__asm__(".pushsection .text\n"
	"	nop\n"
	"pl_return_from_signal:\n"
	"	movq $15, %rax\n"
	"	syscall\n"
	".popsection");

void pl_arch_add_restorer(struct pl_kernel_action *action)
{
	action->flags |= SA_RESTORER;
	action->restorer = pl_return_from_signal;
}

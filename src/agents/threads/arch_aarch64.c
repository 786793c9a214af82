#include <linux/audit.h>

#include "agents/threads/arch.h"

const uint32_t pl_audit_arch = AUDIT_ARCH_AARCH64;

/* A handler returns into the vDSO. */
void pl_arch_add_restorer(struct pl_kernel_action *action)
{
}

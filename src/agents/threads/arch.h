/* What the threads agent has to know of the CPU, since it goes round libc. */
#pragma once

#include <signal.h>
#include <stdint.h>

/* A struct sigaction as the kernel takes it. */
struct pl_kernel_action {
	void (*handler)(int signal, siginfo_t *info, void *context);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

/* Gives an action the code that its handler returns to, where the kernel has none. */
void pl_arch_add_restorer(struct pl_kernel_action *action);

/* How a seccomp filter knows this CPU's system calls. */
extern const uint32_t pl_audit_arch;

/* Rules for code that has none, derived from its instructions. */
#pragma once

#include "unwind/unwinder.h"

/*
 * Gives the site a rule if its function can be followed to a return. `after_call` says that a stack
 * has it as a return address. A JIT's code is read from the process.
 */
void pl_derive_rule(struct pl_unwinder *unwinder, pid_t pid, uint32_t site, bool after_call);

/* True if that has not been tried yet, or if a JIT has replaced the site's code since. */
bool pl_wants_derived_rule(struct pl_unwinder *unwinder, pid_t pid, uint32_t site);

enum pl_call_fit {
	PL_NO_CALL,
	PL_MISFITS,
	PL_MAY_FIT,
	PL_FITS,
};

/*
 * Whether a call of the function that starts at a place can have led to a site with no given rule.
 */
enum pl_call_fit pl_fit_of_call(struct pl_unwinder *unwinder, struct pl_code_place start,
				uint32_t site);

/* Copies code from a module's file, or for a JIT from the process. */
bool pl_copy_code(const struct pl_module *module, pid_t pid, uint64_t offset, void *to,
		  size_t size);

/* What the unwinder has to know about a CPU's instructions and calling convention. */
#pragma once

#include "unwind/rules.h"

/* Where a call or a jump leads. */
struct pl_branch {
	enum {
		PL_NO_BRANCH,
		PL_DIRECT,
		PL_THROUGH_SLOT, /* The target is a slot that holds the address. */
		PL_INDIRECT,
	} kind;
	uint64_t target;
};

/* Decodes the call that ends with these 8 bytes, and returns to `address`. */
struct pl_branch pl_arch_call_before(const uint8_t code[static 8], uint64_t address);

/* Decodes a jump at `address`. The bytes need not start an instruction, so it may be none. */
struct pl_branch pl_arch_jump_at(const uint8_t *code, size_t size, uint64_t address);

bool pl_arch_ends_in_system_call(const uint8_t code[static 8]);

/* Whether the code of a function has an instruction that enters the kernel. */
bool pl_arch_has_system_call(const uint8_t *code, size_t size);

/* The same for the instructions of sched_yield(). */
bool pl_arch_has_yield(const uint8_t *code, size_t size);

/*
 * Steps out of an interrupted function that has no frame yet. With `has_pushed` it has begun to
 * make one. False if that cannot be so.
 */
bool pl_arch_step_without_frame(struct pl_frame *frame, bool has_pushed);

/* Whether the frame pointer leads to the function's return address, where this rule holds. */
bool pl_arch_has_frame_record(const struct pl_rule_pool *pool, const struct pl_rule *rule);

/* Whether a function that calls none can keep its return address off the stack. */
extern const bool pl_arch_has_link_register;

/* At least how far above the stack pointer a function that has set up its frame returns from. */
uint64_t pl_arch_least_frame_size(const uint8_t *code, size_t size);

/* Sets up the caller's frame from the place on the stack where its return address is saved. */
void pl_arch_return_from(struct pl_frame *frame, uint64_t slot);

/* Before a rule is applied: mends a stack pointer that a step by frame pointer has left unknown. */
bool pl_arch_recover_sp(const struct pl_rule_pool *pool, const struct pl_rule *rule,
			struct pl_frame *frame);

/* Gives 1 if it has made the rule for a signal trampoline that lacks one, 0 if not, or -ENOMEM. */
int pl_arch_compile_sigreturn(struct pl_rule_pool *pool, const struct pl_code *code,
			      uint64_t offset, struct pl_rule *rule);

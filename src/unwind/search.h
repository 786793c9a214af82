/*
 * Searching a stack for frames, where the registers that would lead to them are unknown.
 *
 * A stack is full of stale return addresses. A chain of them counts only if it leads to the
 * thread's outermost frame, and if each call in it can lead to the frame inside it.
 */
#pragma once

#include "unwind/unwinder.h"

struct pl_search {
	struct pl_unwinder *unwinder;
	struct pl_space *space;
	const struct pl_stack_copy *copy;
	bool wants_yield; /* No other system call counts. */
	bool is_running;  /* So nothing says that the frames which are found are still in use. */
};

struct pl_function {
	struct pl_code_place place; /* of its start; with no module if it is unknown */
	uint64_t start, size;
	const uint8_t *code;
};

static inline bool pl_is_same_place(struct pl_code_place a, struct pl_code_place b)
{
	return a.module_id == b.module_id && a.offset == b.offset;
}

static inline bool pl_module_is_named(const struct pl_module *module, const char *start)
{
	return pl_starts_with(basename(module->code.path), start);
}

static inline bool pl_module_is_libc(const struct pl_module *module)
{
	return pl_module_is_named(module, "libc.so") || pl_module_is_named(module, "libc-2");
}

struct pl_function pl_function_at(const struct pl_search *search, uint64_t address);

/* `start` of the result is an offset here, as if the module were mapped at 0. */
struct pl_function pl_function_in(const struct pl_search *search, struct pl_module *module,
				  uint64_t offset);

/* The address of a place in this process, or 0. */
uint64_t pl_address_of(const struct pl_search *search, struct pl_code_place place);

/* A word of the stack; 0 outside the copy. */
uint64_t pl_word_at(const struct pl_search *search, uint64_t address);

/*
 * Whether a function is the goal, or jumps to it instead of returning. With no goal, whether it or
 * what it jumps to has a system call. What cannot be known may reach a goal, but is no system call.
 */
bool pl_leads_to(const struct pl_search *search, struct pl_function from,
		 const struct pl_code_place *goal, int jumps);

/* What is known of the call that returns to an address. NULL if no call does. */
struct pl_call *pl_call_before(const struct pl_search *search, uint64_t address);

/* Whether the frame at a level of the trace can have been called by the next. */
bool pl_can_be_called(const struct pl_search *search, size_t level);

/* Whether the call at one site is known to lead elsewhere than to the function of another. */
bool pl_is_false_caller(const struct pl_search *search, uint32_t outer, uint32_t inner);

enum pl_verdict {
	PL_NO_STACK,
	PL_CUT_STACK, /* by the end of the copy */
	PL_WHOLE_STACK
};

/*
 * Unwinds from the return address in a slot of the stack. The frames replace the unwinder's trace,
 * after one place that is left for the callee.
 */
enum pl_verdict pl_walk_from_slot(const struct pl_search *search, uint64_t slot);

/*
 * Gives the node for the trace, with Python's frames. With `is_still` the thread is blocked. Else a
 * trace that those frames do not fit is left over from earlier, and gives 0.
 */
uint32_t pl_intern_found(const struct pl_search *search, bool is_whole, bool is_still);

/*
 * Unwinding with few registers or none. The kernel shows the PC and the stack pointer of a blocked
 * thread, but not its frame pointer or link register. Where a walk ends for lack of those, the
 * stack is searched for the return address of the frame at which it has ended.
 */
#include "unwind/arch.h"
#include "unwind/memory.h"
#include "unwind/search.h"

#define MOST_INNER_FRAMES 64
#define MOST_CANDIDATES 64

/* The frames that a walk has found, from the innermost out. */
struct inner_frames {
	size_t count;
	uint32_t sites[MOST_INNER_FRAMES + 1];
	uint64_t stack_pointers[MOST_INNER_FRAMES + 1];
};

static struct pl_code_place place_of(const struct pl_search *search, uint32_t site)
{
	return search->unwinder->sites.items[site - 1].key;
}

/* The lowest slot from which a function can return, if its stack pointer is `sp`. */
static uint64_t first_slot(const struct pl_search *search, uint32_t site, uint64_t sp)
{
	const struct pl_rule *rule = &search->unwinder->sites.items[site - 1].rule;
	struct pl_code_place place = place_of(search, site);

	if (rule->kind != PL_RULE_PLAIN || rule->cfa.number != PL_FP_REGISTER)
		return sp;

	struct pl_function function = pl_function_in(
		search, pl_module_at(search->unwinder, place.module_id), place.offset);

	return function.code ? sp + pl_arch_least_frame_size(function.code, function.size) : sp;
}

/*
 * Whether the trace, which starts at a slot, goes on from the inner frames. If the innermost
 * function returns through the link register, the first slot is that of its caller, and only the
 * call before the slot's address tells which function that is.
 */
static bool joins(const struct pl_search *search, struct inner_frames *inner, uint64_t slot,
		  struct pl_code_place callee)
{
	struct pl_unwinder *unwinder = search->unwinder;

	unwinder->trace.sites[0] = inner->sites[inner->count - 1];
	unwinder->trace.stack_pointers[0] = slot + 8;
	if (pl_can_be_called(search, 0))
		return true;
	if (!pl_arch_has_link_register || inner->count > 1)
		return false;
	inner->sites[inner->count++] =
		callee.module_id ? pl_site_of(unwinder, pl_module_at(unwinder, callee.module_id),
					      callee.offset) :
				   PL_SITE_UNKNOWN;
	return !unwinder->out_of_memory;
}

static enum pl_verdict find_callers(const struct pl_search *search, struct inner_frames *inner,
				    uint64_t slot)
{
	uint64_t end = search->copy->start + search->copy->size;

	for (size_t tries = 0; slot + 8 <= end && tries < MOST_CANDIDATES; slot += 8) {
		const struct pl_call *call =
			pl_call_before(search, pl_word_at(search, slot) & PL_ADDRESS_MASK);

		if (!call)
			continue;
		tries++;

		struct pl_code_place callee = call->callee;
		enum pl_verdict verdict = pl_walk_from_slot(search, slot);

		if (verdict && joins(search, inner, slot, callee))
			return verdict;
	}
	return PL_NO_STACK;
}

/* Puts the inner frames in the place that the trace has left for one. */
static uint32_t intern(const struct pl_search *search, const struct inner_frames *inner,
		       enum pl_verdict verdict, bool is_still)
{
	struct pl_trace *trace = &search->unwinder->trace;
	size_t nr_outer = verdict ? pl_min(trace->depth - 1, PL_MAX_DEPTH - inner->count) : 0;
	bool is_whole = verdict == PL_WHOLE_STACK && nr_outer == trace->depth - 1;

	memmove(trace->sites + inner->count, trace->sites + 1, nr_outer * sizeof(*trace->sites));
	memcpy(trace->sites, inner->sites, inner->count * sizeof(*trace->sites));
	memmove(trace->stack_pointers + inner->count, trace->stack_pointers + 1,
		nr_outer * sizeof(uint64_t));
	memcpy(trace->stack_pointers, inner->stack_pointers, inner->count * sizeof(uint64_t));
	trace->depth = inner->count + nr_outer;
	return pl_intern_found(search, is_whole, is_still);
}

/* Whether the frame at which the walk has ended would not fit a larger copy either. */
static bool is_beyond_any_copy(const struct pl_unwinder *unwinder)
{
	const struct pl_trace *trace = &unwinder->trace;
	const struct pl_rule *rule =
		&unwinder->sites.items[trace->sites[trace->depth - 1] - 1].rule;
	uint64_t cfa;

	return trace->last_frame.stack_size == PL_MOST_STACK_BYTES ||
	       (rule->kind != PL_RULE_NONE &&
		pl_rule_cfa(&unwinder->rules, rule, &trace->last_frame, &cfa) &&
		cfa > trace->last_frame.stack_start + PL_MOST_STACK_BYTES);
}

uint32_t pl_unwind_blocked(struct pl_unwinder *unwinder, pid_t pid,
			   const struct pl_registers *registers, const struct pl_stack_copy *copy)
{
	struct pl_search search = { unwinder, pl_space_of(unwinder, pid), copy };
	struct pl_trace *trace = &unwinder->trace;

	if (!search.space)
		return 0;
	trace->depth = 0;
	unwinder->has_read_late = false;

	struct pl_capture capture = { registers, copy->bytes, copy->size, .tid = copy->tid };
	enum pl_walk_state end = pl_walk(unwinder, search.space, &capture);
	bool is_whole =
		end == PL_ENDS_WHOLE || (end == PL_ENDS_WITH_COPY && is_beyond_any_copy(unwinder) &&
					 pl_add_outer_part(unwinder, search.space, &capture));
	struct inner_frames inner = { trace->depth };

	if (is_whole || !inner.count || inner.count > MOST_INNER_FRAMES || copy->size < 16 ||
	    trace->sites[inner.count - 1] <= PL_LAST_STAND_IN)
		return pl_intern_found(&search, is_whole, true);
	memcpy(inner.sites, trace->sites, inner.count * sizeof(*inner.sites));
	memcpy(inner.stack_pointers, trace->stack_pointers, inner.count * sizeof(uint64_t));

	uint64_t slot = first_slot(&search, inner.sites[inner.count - 1],
				   trace->stack_pointers[inner.count - 1]);
	enum pl_verdict verdict = find_callers(&search, &inner, pl_round_up(slot, 8));

	return intern(&search, &inner, verdict, true);
}

uint32_t pl_unwind_outer_frames(struct pl_unwinder *unwinder, pid_t pid,
				const struct pl_stack_copy *copy)
{
	struct pl_search search = { unwinder, pl_map_find(&unwinder->spaces, pid), copy };
	struct inner_frames inner = { 1, { PL_SITE_UNKNOWN } };
	enum pl_verdict verdict = search.space && copy->size >= 16 ?
					  find_callers(&search, &inner, copy->start) :
					  PL_NO_STACK;

	if (!verdict && (!search.space || !unwinder->modules.has_interpreter))
		return 0;

	/* Python's frames can be read all the same. */
	uint32_t node = intern(&search, &inner, verdict, true);

	return verdict || pl_unwinder_python_part(unwinder, node) ? node : 0;
}

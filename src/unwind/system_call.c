/*
 * Finding a thread's system call from its stack alone, with no registers.
 *
 * The return address of a call of read() lies on the stack for as long as the kernel works on it.
 * So we look for a word that returns from a function that enters the kernel, and unwind from there.
 */
#include "unwind/search.h"

static struct pl_found_call take_trace(const struct pl_search *search, uint64_t slot,
				       struct pl_code_place callee, enum pl_verdict verdict,
				       bool is_final)
{
	struct pl_unwinder *unwinder = search->unwinder;

	unwinder->trace.sites[0] =
		callee.module_id ? pl_site_of(unwinder, pl_module_at(unwinder, callee.module_id),
					      callee.offset) :
				   PL_SITE_KERNEL;
	unwinder->trace.stack_pointers[0] = slot;

	struct pl_capture rest = { .tid = search->copy->tid };
	bool is_whole = verdict == PL_WHOLE_STACK ||
			(is_final && pl_add_outer_part(unwinder, search->space, &rest));
	uint32_t node = is_final ? pl_intern_found(search, is_whole, false) :
				   pl_intern_trace(unwinder, is_whole);
	uint32_t caller = node ? pl_unwinder_parent(unwinder, node) : 0;

	return (struct pl_found_call){ caller, callee.module_id ? node : caller, slot };
}

static bool is_below(const struct pl_unwinder *unwinder, uint32_t node, uint32_t ancestor)
{
	while (node > ancestor)
		node = pl_unwinder_parent(unwinder, node);
	return node == ancestor;
}

static bool is_inside(const struct pl_search *search, struct pl_code_place place,
		      struct pl_code_place start)
{
	return place.module_id == start.module_id &&
	       pl_is_same_place(pl_function_in(search,
					       pl_module_at(search->unwinder, place.module_id),
					       place.offset)
					.place,
				start);
}

/*
 * The search goes from the outermost frame in, since all that lies beyond the live frames is stale.
 * A later find replaces an earlier one only if it was called from that. If nothing is found, the
 * innermost indirect call in libc counts.
 */
struct pl_found_call pl_find_system_call(struct pl_unwinder *unwinder, pid_t pid,
					 const struct pl_stack_copy *copy)
{
	struct pl_search search = { unwinder, pl_map_find(&unwinder->spaces, pid), copy,
				    .is_running = true };
	pl_autovec PL_VEC(uint64_t) indirect = { 0 };
	struct pl_found_call best = { 0 };
	struct pl_code_place callee = { 0 };
	enum pl_verdict verdict;

	if (!search.space || !search.space->areas.count || copy->size < 16)
		return (struct pl_found_call){ 0 };

	uint64_t lowest_code = search.space->areas.items[0].start;

	for (uint64_t slot = copy->start + copy->size - 8; slot > copy->start; slot -= 8) {
		uint64_t word = pl_word_at(&search, slot) & PL_ADDRESS_MASK;
		const struct pl_call *known =
			word > lowest_code ? pl_call_before(&search, word) : NULL;

		if (!known)
			continue;

		struct pl_call call = *known;

		if (call.enters_kernel && (verdict = pl_walk_from_slot(&search, slot))) {
			struct pl_found_call found =
				take_trace(&search, slot, call.callee, verdict, false);

			if (is_below(unwinder, found.caller, best.caller)) {
				best = found;
				callee = call.callee;
			}
		}
		/*
		 * The functions that start a thread or main() have system calls, and are no
		 * wrappers.
		 */
		if (best.caller && !call.callee.module_id && is_inside(&search, call.key, callee))
			best = (struct pl_found_call){ 0 };
		/* stdio reads through a table of functions that merely jump to read(). */
		if (!call.callee.module_id &&
		    pl_module_is_libc(pl_module_at(unwinder, call.key.module_id)) &&
		    pl_vec_push(&indirect, slot) != 0)
			break;
	}
	/* Python's frames, and those beyond the copy, are read only for the find that has won. */
	if (best.caller &&
	    (unwinder->modules.has_interpreter || !pl_unwinder_is_whole(unwinder, best.caller)) &&
	    (verdict = pl_walk_from_slot(&search, best.address)))
		best = take_trace(&search, best.address, callee, verdict, true);
	while (!best.caller && indirect.count) {
		uint64_t slot = indirect.items[--indirect.count];

		/* The two outermost calls, into main() or a thread's function, are indirect too. */
		if (!(verdict = pl_walk_from_slot(&search, slot)) || unwinder->trace.depth <= 4)
			continue;
		best = take_trace(&search, slot, (struct pl_code_place){ 0 }, verdict, true);
		/* A function that calls the vDSO has a system call of its own, to fall back on. */
		best.is_in_vdso = pl_leads_to(
			&search,
			pl_function_at(&search, (pl_word_at(&search, slot) & PL_ADDRESS_MASK) - 1),
			NULL, 0);
	}
	return best;
}

uint32_t pl_find_yield(struct pl_unwinder *unwinder, pid_t pid, const struct pl_stack_copy *copy)
{
	struct pl_search search = { unwinder, pl_map_find(&unwinder->spaces, pid), copy };

	if (!search.space || !search.space->areas.count || copy->size < 16)
		return 0;

	uint64_t lowest_code = search.space->areas.items[0].start;

	for (uint64_t slot = copy->start + copy->size - 8; slot > copy->start; slot -= 8) {
		uint64_t word = pl_word_at(&search, slot) & PL_ADDRESS_MASK;
		const struct pl_call *call =
			word > lowest_code ? pl_call_before(&search, word) : NULL;

		if (!call || !call->yields)
			continue;

		struct pl_code_place callee = call->callee;
		enum pl_verdict verdict = pl_walk_from_slot(&search, slot);

		if (verdict)
			return take_trace(&search, slot, callee, verdict, true).node;
	}
	return 0;
}

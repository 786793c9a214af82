/* The step out of code that has no given rule, and the checks of the caller that it finds. */
#include "unwind/arch.h"
#include "unwind/derived.h"
#include "unwind/search.h"
#include "unwind/walk.h"

#define LARGEST_FRAME (1ULL << 32)
#define SEARCHED_BYTES 256 /* of a frame, for a return address that no rule has led to */

static enum pl_call_fit fit_of_call(const struct pl_walk *walk, uint64_t address, uint32_t callee)
{
	const struct pl_call *call =
		pl_call_before(&(struct pl_search){ walk->unwinder, walk->space }, address);

	if (!call)
		return PL_NO_CALL;
	return call->target.module_id && callee > PL_LAST_STAND_IN ?
		       pl_fit_of_call(walk->unwinder, call->target, callee) :
		       PL_MAY_FIT;
}

/*
 * Checks a caller that no given rule vouches for. Runtimes that keep frame pointers also make up
 * return addresses, as Go does to preempt, so `needs_call` is false for those.
 */
static bool can_return_to(struct pl_walk *walk, uint32_t callee, const struct pl_frame *caller,
			  bool needs_call)
{
	uint64_t address = caller->registers[PL_PC_REGISTER] & PL_ADDRESS_MASK;

	if (!pl_walk_finds_code(walk, address - 1))
		return false;

	uint32_t usual = pl_usual_caller(walk, callee, address - 1);
	uint32_t id = usual ?:
			      pl_site_of(walk->unwinder, walk->area.module,
					 address - 1 - walk->area.bias);

	return id && (!needs_call || pl_return_kind_of(walk, id) == PL_AFTER_CALL) &&
	       (usual || pl_walk_site(walk, id)->rule.is_signal ||
		fit_of_call(walk, address, callee) != PL_MISFITS);
}

static bool is_jit(const struct pl_module *module)
{
	return module->code.kind == PL_CODE_ANONYMOUS;
}

/*
 * The JVM's interpreter calls compiled code by a push and a jump. It keeps a frame pointer, which
 * then has to lead to code as well.
 */
static bool returns_to_interpreter(struct pl_walk *walk, uint32_t callee,
				   const struct pl_frame *caller)
{
	uint64_t record = caller->registers[PL_FP_REGISTER], next = 0;

	return is_jit(pl_module_at(walk->unwinder, pl_walk_site(walk, callee)->key.module_id)) &&
	       pl_walk_finds_code(walk, caller->registers[PL_PC_REGISTER]) &&
	       is_jit(walk->area.module) && record >= caller->registers[PL_SP_REGISTER] &&
	       pl_frame_read(caller, record + 8, &next) &&
	       pl_walk_finds_code(walk, next & PL_ADDRESS_MASK) && is_jit(walk->area.module);
}

/* The functions that step to the caller leave the frame alone if they fail. */

static enum pl_walk_state step_by_derived_rule(struct pl_walk *walk, uint32_t id,
					       struct pl_frame *frame)
{
	const struct pl_rule_pool *pool = &walk->unwinder->rules;
	struct pl_rule rule = pl_walk_site(walk, id)->rule;
	struct pl_frame caller = *frame;
	uint64_t cfa;

	if (rule.kind == PL_RULE_NONE || !pl_rule_cfa(pool, &rule, frame, &cfa) ||
	    (!frame->by_frame_pointer && cfa - frame->registers[PL_SP_REGISTER] > LARGEST_FRAME))
		return PL_ENDS_WITHOUT_RULE;
	if (!pl_rule_apply(pool, &rule, &caller))
		return cfa - frame->stack_start > frame->stack_size ? PL_ENDS_WITH_COPY :
								      PL_ENDS_WITHOUT_RULE;
	if (!can_return_to(walk, id, &caller, true) && !returns_to_interpreter(walk, id, &caller))
		return PL_ENDS_WITHOUT_RULE;
	*frame = caller;
	return PL_WALKS_ON;
}

static enum pl_walk_state step_by_frame_pointer(struct pl_walk *walk, uint32_t id,
						struct pl_frame *frame)
{
	struct pl_frame caller = *frame;
	uint64_t record = frame->registers[PL_FP_REGISTER];

	if (record - frame->registers[PL_SP_REGISTER] > LARGEST_FRAME || record % 8)
		return PL_ENDS_WITHOUT_RULE;
	if (!pl_frame_read(frame, record, &caller.registers[PL_FP_REGISTER]) ||
	    !pl_frame_read(frame, record + 8, &caller.registers[PL_PC_REGISTER]))
		return frame->by_frame_pointer ? PL_ENDS_WITH_COPY : PL_ENDS_WITHOUT_RULE;
	if (!can_return_to(walk, id, &caller, false))
		return PL_ENDS_WITHOUT_RULE;
	caller.registers[PL_SP_REGISTER] = record + 16;
	caller.interrupted = false;
	caller.by_frame_pointer = true;
	*frame = caller;
	return PL_WALKS_ON;
}

static bool has_given_rule(struct pl_walk *walk, uint64_t return_address)
{
	uint32_t id = pl_walk_finds_code(walk, return_address - 1) ?
			      pl_site_of(walk->unwinder, walk->area.module,
					 return_address - 1 - walk->area.bias) :
			      0;

	return id && pl_walk_site(walk, id)->rule.kind != PL_RULE_NONE &&
	       !pl_walk_site(walk, id)->lacks_given_rule;
}

/* Gives the lowest slot below `end` that returns from a call with this fit, or 0. */
static uint64_t find_slot(const struct pl_walk *walk, uint32_t id, const struct pl_frame *frame,
			  uint64_t end, enum pl_call_fit fit)
{
	uint64_t word;

	for (uint64_t slot = frame->registers[PL_SP_REGISTER];
	     slot < pl_min(end, frame->registers[PL_SP_REGISTER] + SEARCHED_BYTES) &&
	     pl_frame_read(frame, slot, &word);
	     slot += 8)
		if (fit_of_call(walk, word & PL_ADDRESS_MASK, id) == fit)
			return slot;
	return 0;
}

/*
 * Assembly that compiled code has called may have left the frame pointer alone, and a step by that
 * would skip its caller. The true return address then lies before the frame record. Runtimes whose
 * own code calls it all keep frame pointers.
 */
static enum pl_walk_state step_by_record_or_slot(struct pl_walk *walk, uint32_t id,
						 struct pl_frame *frame)
{
	struct pl_frame caller = *frame;
	enum pl_walk_state state = step_by_frame_pointer(walk, id, &caller);
	uint64_t address = caller.registers[PL_PC_REGISTER] & PL_ADDRESS_MASK;
	uint64_t end = state == PL_WALKS_ON ? frame->registers[PL_FP_REGISTER] : UINT64_MAX;

	if (frame->by_frame_pointer || (state == PL_WALKS_ON && !has_given_rule(walk, address))) {
		*frame = caller;
		return state;
	}

	uint64_t slot = state == PL_WALKS_ON && fit_of_call(walk, address, id) == PL_FITS ?
				0 :
				find_slot(walk, id, frame, end, PL_FITS);

	if (slot) {
		pl_frame_read(frame, slot, &frame->registers[PL_PC_REGISTER]);
		pl_arch_return_from(frame, slot);
		frame->interrupted = false;
		return PL_WALKS_ON;
	}
	if (state == PL_WALKS_ON && fit_of_call(walk, address, id) != PL_FITS &&
	    find_slot(walk, id, frame, end, PL_MAY_FIT))
		return PL_ENDS_WITHOUT_RULE;
	*frame = caller;
	return state;
}

static enum pl_walk_state step_without_frame(struct pl_walk *walk, uint32_t id,
					     struct pl_frame *frame)
{
	struct pl_frame caller = *frame;

	if (!pl_arch_step_without_frame(&caller, walk->guess == PL_ONE_PUSH) ||
	    !can_return_to(walk, id, &caller, true))
		return PL_ENDS_WITHOUT_RULE;
	caller.interrupted = false;
	*frame = caller;
	return PL_WALKS_ON;
}

enum pl_walk_state pl_step_without_given_rule(struct pl_walk *walk, uint32_t id,
					      struct pl_frame *frame)
{
	bool lacked_rule = walk->lacked_rule;

	/* The ABIs end a chain of frame pointers with 0. */
	if (frame->by_frame_pointer && !frame->registers[PL_FP_REGISTER] &&
	    (pl_walk_site(walk, id)->rule.kind == PL_RULE_NONE ||
	     pl_return_kind_of(walk, id) != PL_AFTER_CALL))
		return PL_ENDS_WHOLE;
	if (id > PL_LAST_STAND_IN && pl_wants_derived_rule(walk->unwinder, walk->space->key, id))
		pl_derive_rule(walk->unwinder, walk->space->key, id, !frame->interrupted);
	walk->lacked_rule = true;

	enum pl_walk_state state = step_by_derived_rule(walk, id, frame);

	if (state != PL_ENDS_WITHOUT_RULE) {
		walk->lacked_rule = lacked_rule;
		return state;
	}
	walk->unwinder->trace.last_guess = id;
	walk->guessed |= frame->interrupted;
	return frame->interrupted && walk->guess != PL_FRAME_POINTER ?
		       step_without_frame(walk, id, frame) :
		       step_by_record_or_slot(walk, id, frame);
}

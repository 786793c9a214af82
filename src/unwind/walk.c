/* The walk from a sample's registers to its outermost frame. */
#include "unwind/walk.h"
#include "unwind/arch.h"
#include "unwind/derived.h"
#include "unwind/search.h"

bool pl_walk_enter_area(struct pl_walk *walk, uint64_t address)
{
	bool is_sure = walk->is_sample && !walk->lacked_rule;
	const struct pl_area *area = pl_space_enter(walk->unwinder, walk->space, address);

	if (!area && pl_space_poll(walk->unwinder, walk->space, is_sure))
		area = pl_space_enter(walk->unwinder, walk->space, address);
	if (!area)
		return false;
	walk->area = *area;
	if (!area->module)
		walk->area.module = pl_space_anonymous(walk->unwinder, walk->space);
	return walk->area.module;
}

/* 0 if there is no code. */
static uint32_t site_at(struct pl_walk *walk, uint64_t address, uint32_t callee)
{
	if (!pl_walk_finds_code(walk, address))
		return 0;

	uint32_t id = pl_usual_caller(walk, callee, address);

	if (id)
		return id;
	id = pl_site_of(walk->unwinder, walk->area.module, address - walk->area.bias);
	if (walk->is_sample && id && callee > PL_LAST_STAND_IN)
		pl_walk_site(walk, id)->callee_modules |=
			pl_module_bit(pl_walk_site(walk, callee)->key.module_id);
	if (walk->is_sample)
		pl_walk_site(walk, callee)->last_caller = id;
	return id;
}

/*
 * makecontext() plants the start of a function as the return address of a new stack. Other
 * libraries of coroutines plant a label in assembly code that has no rules.
 */
enum pl_return_kind pl_examine_return(const struct pl_walk *walk, const struct pl_site *site)
{
	struct pl_module *module = pl_module_at(walk->unwinder, site->key.module_id);
	uint64_t offset = site->key.offset + 1;
	uint8_t code[8];

	if (site->rule.is_signal ||
	    !pl_copy_code(module, walk->space->key, offset - sizeof(code), code, sizeof(code)) ||
	    pl_arch_call_before(code, offset).kind != PL_NO_BRANCH)
		return PL_AFTER_CALL;
	if (module->code.kind != PL_CODE_FILE)
		return PL_AFTER_NO_CALL;

	struct pl_function function =
		pl_function_in(&(struct pl_search){ walk->unwinder }, module, offset);
	bool has_rule = site->rule.kind != PL_RULE_NONE && !site->lacks_given_rule;

	return (function.code ? function.start == offset : !has_rule) ? PL_PLANTED :
									PL_AFTER_NO_CALL;
}

static enum pl_walk_state step(struct pl_walk *walk, uint32_t id, struct pl_frame *frame)
{
	const struct pl_site *site = pl_walk_site(walk, id);
	bool interrupted = frame->interrupted;

	if (unlikely(site->rule.kind == PL_RULE_NONE || site->lacks_given_rule))
		return pl_step_without_given_rule(walk, id, frame);
	if (site->rule.kind == PL_RULE_OUTERMOST)
		return PL_ENDS_WHOLE;
	if (!pl_rule_apply(&walk->unwinder->rules, &site->rule, frame))
		return pl_rule_reads_below_stack(&walk->unwinder->rules, &site->rule) ?
			       PL_ENDS_ASTRAY :
			       PL_ENDS_WITH_COPY;
	/* Go and coroutine libraries end a stack with the return address 0. */
	if (!frame->registers[PL_PC_REGISTER] && !site->rule.is_signal)
		return interrupted ? PL_ENDS_ASTRAY : PL_ENDS_WHOLE;
	return PL_WALKS_ON;
}

static enum pl_walk_state follow(struct pl_walk *walk, struct pl_frame *frame)
{
	struct pl_trace *trace = &walk->unwinder->trace;
	uint64_t *registers = frame->registers;
	uint32_t id = PL_SITE_UNKNOWN;

	while (trace->depth < PL_MAX_DEPTH) {
		bool interrupted = frame->interrupted;
		uint64_t sp = registers[PL_SP_REGISTER];

		/* A call may be the last instruction of its function. */
		id = site_at(walk, registers[PL_PC_REGISTER] - !interrupted, id);
		if (!id && (!interrupted || walk->unwinder->out_of_memory))
			return PL_ENDS_ASTRAY;

		bool is_planted = !interrupted && !walk->lacked_rule &&
				  pl_return_kind_of(walk, id) == PL_PLANTED;

		if (unlikely(is_planted))
			id = site_at(walk, registers[PL_PC_REGISTER], PL_SITE_UNKNOWN);
		id = id ? id : PL_SITE_UNKNOWN;
		trace->stack_pointers[trace->depth] = sp;
		trace->pcs[trace->depth] = registers[PL_PC_REGISTER];
		trace->sites[trace->depth++] = id;

		enum pl_walk_state state = is_planted ? PL_ENDS_WHOLE : step(walk, id, frame);

		if (state != PL_WALKS_ON)
			return state;
		registers[PL_PC_REGISTER] &= PL_ADDRESS_MASK;
		if (registers[PL_SP_REGISTER] <= sp && !interrupted && !frame->interrupted)
			return PL_ENDS_ASTRAY;
	}
	return PL_ENDS_TOO_DEEP;
}

enum pl_walk_state pl_walk_on(struct pl_unwinder *unwinder, struct pl_space *space,
			      struct pl_frame *frame)
{
	return follow(&(struct pl_walk){ .unwinder = unwinder, .space = space }, frame);
}

static enum pl_walk_state attempt(struct pl_walk *walk, const struct pl_capture *capture,
				  enum pl_guess guess)
{
	struct pl_trace *trace = &walk->unwinder->trace;
	struct pl_frame *frame = &trace->last_frame;

	*frame = (struct pl_frame){
		.interrupted = true,
		.stack = capture->stack,
		.stack_start = capture->registers->values[PL_SP_REGISTER],
		.stack_size = capture->size,
	};
	memcpy(frame->registers, capture->registers->values, sizeof(capture->registers->values));
	frame->registers[PL_PC_REGISTER] = capture->registers->pc;
	walk->guess = guess;
	walk->lacked_rule = false;
	trace->last_guess = 0;

	enum pl_walk_state state = follow(walk, frame);

	if (state == PL_ENDS_WHOLE)
		pl_walk_site(walk, trace->sites[trace->depth - 1])->was_outermost = true;
	return state;
}

/*
 * Hand-written code can have rules that overlook its pushes, or that need more than a sample has.
 * Gives whether to try again.
 */
static bool distrust_leaf(const struct pl_walk *walk, size_t level)
{
	const struct pl_trace *trace = &walk->unwinder->trace;
	uint32_t id = trace->sites[level];

	if (trace->depth != level + 1 || id <= PL_LAST_STAND_IN ||
	    pl_walk_site(walk, id)->lacks_given_rule ||
	    pl_walk_site(walk, id)->rule.kind < PL_RULE_PLAIN ||
	    pl_walk_site(walk, id)->last_caller)
		return false;
	pl_derive_rule(walk->unwinder, walk->space->key, id, false);
	return true;
}

/*
 * A rule is wrong in a function that has switched stacks, as those of Go's runtime do. It may then
 * find a stale return address, and only the step after that goes astray.
 */
static void drop_false_callers(const struct pl_walk *walk, size_t start)
{
	struct pl_trace *trace = &walk->unwinder->trace;

	while (trace->depth > start + 1 &&
	       pl_is_false_caller(&(struct pl_search){ walk->unwinder, walk->space },
				  trace->sites[trace->depth - 1], trace->sites[trace->depth - 2]))
		trace->depth--;
}

/*
 * A wrong guess soon leads nowhere. So the one that leads to the end wins, or else to the end of
 * the copy with the most frames. If none does, only frame pointers are trusted.
 */
enum pl_walk_state pl_walk(struct pl_unwinder *unwinder, struct pl_space *space,
			   const struct pl_capture *capture)
{
	struct pl_walk walk = { .unwinder = unwinder, .space = space, .is_sample = true };
	struct pl_trace *trace = &unwinder->trace;
	size_t start = trace->depth, best_depth = 0;
	enum pl_guess best = PL_FRAME_POINTER;

	for (enum pl_guess guess = PL_NO_FRAME; guess < PL_NR_GUESSES; guess++) {
		enum pl_walk_state state = attempt(&walk, capture, guess);

		if (state == PL_ENDS_ASTRAY && distrust_leaf(&walk, start)) {
			trace->depth = start;
			state = attempt(&walk, capture, guess);
		}
		if (state == PL_ENDS_ASTRAY && !walk.guessed)
			drop_false_callers(&walk, start);
		if (state == PL_ENDS_WHOLE || !walk.guessed)
			return state;
		if (state == PL_ENDS_WITH_COPY && trace->depth > best_depth) {
			best_depth = trace->depth;
			best = guess;
		}
		trace->depth = start;
	}
	return attempt(&walk, capture, best);
}

/* The walk from a sample's registers to its outermost frame. */
#include "unwind/arch.h"
#include "unwind/derived.h"
#include "unwind/search.h"

#define LARGEST_FRAME (1ULL << 32)

/*
 * What may be true of an interrupted function for which no rule can be had, in the order of trying.
 */
enum guess {
	NO_FRAME,      /* the return address is where the call put it */
	FRAME_POINTER, /* it has set up a frame */
	ONE_PUSH,      /* it is about to */
	NR_GUESSES,
};

struct walk {
	struct pl_unwinder *unwinder;
	struct pl_space *space;
	struct pl_area area; /* of the last frame, since the next is often in it too */
	bool is_sample;	     /* and no mere attempt to make sense of what lies on a stack */
	enum guess guess;
	bool guessed;
	bool lacked_rule; /* From that frame on, an address need not be one of code. */
};

static struct pl_site *site_of(const struct walk *walk, uint32_t id)
{
	return &walk->unwinder->sites.items[id - 1];
}

static bool enter_area(struct walk *walk, uint64_t address)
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

static bool is_code(struct walk *walk, uint64_t address)
{
	return (address >= walk->area.start && address < walk->area.end) ||
	       enter_area(walk, address);
}

/* The site for an address in the walk's area, if the callee has last had that caller; else 0. */
static uint32_t usual_caller(const struct walk *walk, uint32_t callee, uint64_t address)
{
	uint32_t id = site_of(walk, callee)->last_caller;

	return id && site_of(walk, id)->key.offset == address - walk->area.bias &&
			       site_of(walk, id)->key.module_id == walk->area.module->id ?
		       id :
		       0;
}

/* 0 if there is no code. */
static uint32_t site_at(struct walk *walk, uint64_t address, uint32_t callee)
{
	if (!is_code(walk, address))
		return 0;

	uint32_t id = usual_caller(walk, callee, address);

	if (id)
		return id;
	id = pl_site_of(walk->unwinder, walk->area.module, address - walk->area.bias);
	if (walk->is_sample && id && callee > PL_LAST_STAND_IN)
		site_of(walk, id)->callee_modules |=
			pl_module_bit(site_of(walk, callee)->key.module_id);
	if (walk->is_sample)
		site_of(walk, callee)->last_caller = id;
	return id;
}

/*
 * makecontext() plants the start of a function as the return address of a new stack. Other
 * libraries of coroutines plant a label in assembly code that has no rules.
 */
static enum pl_return_kind examine_return(const struct walk *walk, const struct pl_site *site)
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

static enum pl_return_kind return_kind(const struct walk *walk, uint32_t id)
{
	struct pl_site *site = site_of(walk, id);

	if (unlikely(site->return_kind == PL_UNEXAMINED))
		site->return_kind = examine_return(walk, site);
	return site->return_kind;
}

/* Whether the call before a return address is known to lead elsewhere than to the callee. */
static bool calls_another(const struct walk *walk, uint64_t address, uint32_t callee)
{
	const struct pl_call *call =
		pl_call_before(&(struct pl_search){ walk->unwinder, walk->space }, address);

	return call && call->target.module_id && callee > PL_LAST_STAND_IN &&
	       !pl_body_may_have_site(walk->unwinder, call->target, callee);
}

/*
 * Checks a caller that no given rule vouches for. Runtimes that keep frame pointers also make up
 * return addresses, as Go does to preempt, so `needs_call` is false for those.
 */
static bool can_return_to(struct walk *walk, uint32_t callee, const struct pl_frame *caller,
			  bool needs_call)
{
	uint64_t address = caller->registers[PL_PC_REGISTER] & PL_ADDRESS_MASK;

	if (!is_code(walk, address - 1))
		return false;

	uint32_t usual = usual_caller(walk, callee, address - 1);
	uint32_t id = usual ?:
			      pl_site_of(walk->unwinder, walk->area.module,
					 address - 1 - walk->area.bias);

	return id && (!needs_call || return_kind(walk, id) == PL_AFTER_CALL) &&
	       (usual || site_of(walk, id)->rule.is_signal ||
		!calls_another(walk, address, callee));
}

static bool is_jit(const struct pl_module *module)
{
	return module->code.kind == PL_CODE_ANONYMOUS;
}

/*
 * The JVM's interpreter calls compiled code by a push and a jump. It keeps a frame pointer, which
 * then has to lead to code as well.
 */
static bool returns_to_interpreter(struct walk *walk, uint32_t callee,
				   const struct pl_frame *caller)
{
	uint64_t record = caller->registers[PL_FP_REGISTER], next = 0;

	return is_jit(pl_module_at(walk->unwinder, site_of(walk, callee)->key.module_id)) &&
	       is_code(walk, caller->registers[PL_PC_REGISTER]) && is_jit(walk->area.module) &&
	       record >= caller->registers[PL_SP_REGISTER] &&
	       pl_frame_read(caller, record + 8, &next) && is_code(walk, next & PL_ADDRESS_MASK) &&
	       is_jit(walk->area.module);
}

/* The functions that step to the caller leave the frame alone if they fail. */

static enum pl_walk_state step_by_derived_rule(struct walk *walk, uint32_t id,
					       struct pl_frame *frame)
{
	const struct pl_rule_pool *pool = &walk->unwinder->rules;
	struct pl_rule rule = site_of(walk, id)->rule;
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

static enum pl_walk_state step_by_frame_pointer(struct walk *walk, uint32_t id,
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

static enum pl_walk_state step_without_frame(struct walk *walk, uint32_t id, struct pl_frame *frame)
{
	struct pl_frame caller = *frame;

	if (!pl_arch_step_without_frame(&caller, walk->guess == ONE_PUSH) ||
	    !can_return_to(walk, id, &caller, true))
		return PL_ENDS_WITHOUT_RULE;
	caller.interrupted = false;
	*frame = caller;
	return PL_WALKS_ON;
}

static PL_NOINLINE enum pl_walk_state step_without_given_rule(struct walk *walk, uint32_t id,
							      struct pl_frame *frame)
{
	bool lacked_rule = walk->lacked_rule;

	/* The ABIs end a chain of frame pointers with 0. */
	if (frame->by_frame_pointer && !frame->registers[PL_FP_REGISTER] &&
	    (site_of(walk, id)->rule.kind == PL_RULE_NONE ||
	     return_kind(walk, id) != PL_AFTER_CALL))
		return PL_ENDS_WHOLE;
	if (!site_of(walk, id)->lacks_given_rule && id > PL_LAST_STAND_IN)
		pl_derive_rule(walk->unwinder, walk->space->key, id, !frame->interrupted);
	walk->lacked_rule = true;

	enum pl_walk_state state = step_by_derived_rule(walk, id, frame);

	if (state != PL_ENDS_WITHOUT_RULE) {
		walk->lacked_rule = lacked_rule;
		return state;
	}
	walk->unwinder->trace.last_guess = id;
	walk->guessed |= frame->interrupted;
	return frame->interrupted && walk->guess != FRAME_POINTER ?
		       step_without_frame(walk, id, frame) :
		       step_by_frame_pointer(walk, id, frame);
}

static enum pl_walk_state step(struct walk *walk, uint32_t id, struct pl_frame *frame)
{
	const struct pl_site *site = site_of(walk, id);
	bool interrupted = frame->interrupted;

	if (unlikely(site->rule.kind == PL_RULE_NONE || site->lacks_given_rule))
		return step_without_given_rule(walk, id, frame);
	if (site->rule.kind == PL_RULE_OUTERMOST)
		return PL_ENDS_WHOLE;
	if (!pl_rule_apply(&walk->unwinder->rules, &site->rule, frame))
		return PL_ENDS_WITH_COPY;
	/* Go and coroutine libraries end a stack with the return address 0. */
	if (!frame->registers[PL_PC_REGISTER] && !site->rule.is_signal)
		return interrupted ? PL_ENDS_ASTRAY : PL_ENDS_WHOLE;
	return PL_WALKS_ON;
}

static enum pl_walk_state follow(struct walk *walk, struct pl_frame *frame)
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

		bool is_planted =
			!interrupted && !walk->lacked_rule && return_kind(walk, id) == PL_PLANTED;

		if (unlikely(is_planted))
			id = site_at(walk, registers[PL_PC_REGISTER], PL_SITE_UNKNOWN);
		id = id ? id : PL_SITE_UNKNOWN;
		trace->stack_pointers[trace->depth] = sp;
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
	return follow(&(struct walk){ .unwinder = unwinder, .space = space }, frame);
}

static enum pl_walk_state attempt(struct walk *walk, const struct pl_capture *capture,
				  enum guess guess)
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
		site_of(walk, trace->sites[trace->depth - 1])->was_outermost = true;
	return state;
}

/* Hand-written code can have rules that overlook its pushes. Gives whether to try again. */
static bool distrust_leaf(const struct walk *walk, size_t level)
{
	const struct pl_trace *trace = &walk->unwinder->trace;
	uint32_t id = trace->sites[level];

	if (trace->depth != level + 1 || id <= PL_LAST_STAND_IN ||
	    site_of(walk, id)->lacks_given_rule || site_of(walk, id)->rule.kind != PL_RULE_PLAIN ||
	    site_of(walk, id)->last_caller)
		return false;
	pl_derive_rule(walk->unwinder, walk->space->key, id, false);
	return true;
}

/*
 * A wrong guess soon leads nowhere. So the one that leads to the end wins, or else to the end of
 * the copy with the most frames. If none does, only frame pointers are trusted.
 */
enum pl_walk_state pl_walk(struct pl_unwinder *unwinder, struct pl_space *space,
			   const struct pl_capture *capture)
{
	struct walk walk = { .unwinder = unwinder, .space = space, .is_sample = true };
	struct pl_trace *trace = &unwinder->trace;
	size_t start = trace->depth, best_depth = 0;
	enum guess best = FRAME_POINTER;

	for (enum guess guess = NO_FRAME; guess < NR_GUESSES; guess++) {
		enum pl_walk_state state = attempt(&walk, capture, guess);

		if (state == PL_ENDS_ASTRAY && distrust_leaf(&walk, start)) {
			trace->depth = start;
			state = attempt(&walk, capture, guess);
		}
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

/* The walk from a sample's registers to its outermost frame. */
#include "unwind/arch.h"
#include "unwind/unwinder.h"

/* What may be true of a function with no rules that was interrupted, in the order of trying. */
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

static bool enter_area(struct walk *walk, uint64_t address)
{
	const struct pl_area *area = pl_space_find(walk->space, address);

	if (!area &&
	    pl_space_poll(walk->unwinder, walk->space, walk->is_sample && !walk->lacked_rule))
		area = pl_space_find(walk->space, address);
	if (!area)
		return false;
	walk->area = *area;
	if (!area->module)
		walk->area.module = pl_space_anonymous(walk->unwinder, walk->space);
	return walk->area.module;
}

/* 0 if there is no code. */
static uint32_t site_at(struct walk *walk, uint64_t address, uint32_t callee)
{
	if ((address < walk->area.start || address >= walk->area.end) && !enter_area(walk, address))
		return 0;

	struct pl_unwinder *unwinder = walk->unwinder;
	uint64_t offset = address - walk->area.bias;
	uint32_t id = unwinder->sites.items[callee - 1].last_caller;

	if (id && unwinder->sites.items[id - 1].key.offset == offset &&
	    unwinder->sites.items[id - 1].key.module_id == walk->area.module->id)
		return id;
	id = pl_site_of(unwinder, walk->area.module, offset);
	if (walk->is_sample)
		unwinder->sites.items[callee - 1].last_caller = id;
	return id;
}

/* Code that we have no file of gets the benefit of the doubt. */
static bool is_return_address(const struct walk *walk, uint64_t address)
{
	const struct pl_area *area = pl_space_find(walk->space, address - 1);
	const uint8_t *code = area && area->module ? pl_code_bytes(&area->module->code,
								   address - area->bias - 8, 8) :
						     NULL;

	return area && (!code || pl_arch_call_before(code, address).kind != PL_NO_BRANCH);
}

static bool step_by_frame_pointer(struct pl_frame *frame)
{
	uint64_t *registers = frame->registers, record = registers[PL_FP_REGISTER];

	if (record < registers[PL_SP_REGISTER] || record % 8 ||
	    !pl_frame_read(frame, record, &registers[PL_FP_REGISTER]) ||
	    !pl_frame_read(frame, record + 8, &registers[PL_PC_REGISTER]))
		return false;
	registers[PL_SP_REGISTER] = record + 16;
	frame->by_frame_pointer = true;
	return true;
}

static bool step_without_frame(const struct walk *walk, struct pl_frame *frame)
{
	return pl_arch_step_without_frame(frame, walk->guess == ONE_PUSH) &&
	       is_return_address(walk, frame->registers[PL_PC_REGISTER] & PL_ADDRESS_MASK);
}

static bool step_without_rule(struct walk *walk, struct pl_frame *frame)
{
	bool guesses = frame->interrupted;

	walk->guessed |= guesses;
	walk->lacked_rule = true;
	frame->interrupted = false;
	return guesses && walk->guess != FRAME_POINTER ? step_without_frame(walk, frame) :
							 step_by_frame_pointer(frame);
}

static bool follow(struct walk *walk, struct pl_frame *frame)
{
	struct pl_unwinder *unwinder = walk->unwinder;
	struct pl_trace *trace = &unwinder->trace;
	uint64_t *registers = frame->registers;
	uint32_t id = PL_SITE_UNKNOWN;

	while (trace->depth < PL_MAX_DEPTH) {
		bool interrupted = frame->interrupted;
		uint64_t sp = registers[PL_SP_REGISTER];

		/* A call may be the last instruction of its function. */
		id = site_at(walk, registers[PL_PC_REGISTER] - !interrupted, id);
		if (!id && (!interrupted || unwinder->out_of_memory))
			return false;
		id = id ? id : PL_SITE_UNKNOWN;
		trace->stack_pointers[trace->depth] = sp;
		trace->sites[trace->depth++] = id;

		const struct pl_rule *rule = &unwinder->sites.items[id - 1].rule;

		if (rule->kind == PL_RULE_OUTERMOST)
			return true;
		if (rule->kind == PL_RULE_NONE) {
			/* The ABIs end a chain of frame pointers with 0. */
			if (frame->by_frame_pointer && !registers[PL_FP_REGISTER])
				return true;
			if (!step_without_rule(walk, frame))
				return false;
		} else if (!pl_rule_apply(&unwinder->rules, rule, frame)) {
			return false;
		} else if (!registers[PL_PC_REGISTER] && !rule->is_signal) {
			/* Go and coroutine libraries end a stack with the return address 0. */
			return !interrupted;
		}
		registers[PL_PC_REGISTER] &= PL_ADDRESS_MASK;
		if (registers[PL_SP_REGISTER] <= sp && !interrupted && !rule->is_signal)
			return false;
	}
	return false;
}

bool pl_walk_from_call(struct pl_unwinder *unwinder, struct pl_space *space, struct pl_frame *frame)
{
	return follow(&(struct walk){ .unwinder = unwinder, .space = space }, frame);
}

static bool attempt(struct walk *walk, const struct pl_capture *capture, enum guess guess)
{
	struct pl_frame frame = {
		.interrupted = true,
		.stack = capture->stack,
		.stack_start = capture->registers->values[PL_SP_REGISTER],
		.stack_size = capture->size,
	};

	memcpy(frame.registers, capture->registers->values, sizeof(capture->registers->values));
	frame.registers[PL_PC_REGISTER] = capture->registers->pc;
	walk->guess = guess;
	return follow(walk, &frame);
}

/* A wrong guess soon leads nowhere. So the one that leads to the end wins, or else the furthest. */
bool pl_walk(struct pl_unwinder *unwinder, struct pl_space *space, const struct pl_capture *capture)
{
	struct walk walk = { .unwinder = unwinder, .space = space, .is_sample = true };
	struct pl_trace *trace = &unwinder->trace;
	size_t start = trace->depth, best_depth = 0;
	enum guess best = NO_FRAME;

	for (enum guess guess = NO_FRAME; guess < NR_GUESSES; guess++) {
		if (attempt(&walk, capture, guess))
			return true;
		if (!walk.guessed)
			return false;
		if (trace->depth > best_depth) {
			best_depth = trace->depth;
			best = guess;
		}
		trace->depth = start;
	}
	return attempt(&walk, capture, best);
}

#include "unwind/search.h"

#include "symbols/plt.h"
#include "unwind/arch.h"
#include "unwind/derived.h"
#include "unwind/memory.h"

#define MOST_TAIL_CALLS 3
#define LARGEST_WRAPPER 4096	   /* of the functions that have the instruction themselves */
#define LARGEST_FORWARDER 1024	   /* of those that jump to such a function */
#define LARGEST_TRAMPOLINE 256	   /* of those that jump through a pointer to any function */
#define LARGEST_SCANNED (64 << 10) /* of those that are searched for tail calls */
#define MOST_FRAME_POINTERS 64
#define FEWEST_USES 3 /* of what is known of a call, before it is worked out again */
#define MOST_USES 257
#define FEWEST_FRAMES_IF_CUT 4
#define LARGEST_OVERHANG (64 << 20)

static const uint8_t *code_at(const struct pl_search *search, uint64_t address, size_t size)
{
	const struct pl_area *area = pl_space_find(search->space, address);

	return area && area->module ?
		       pl_code_bytes(&area->module->code, address - area->bias, size) :
		       NULL;
}

struct pl_function pl_function_in(const struct pl_search *search, struct pl_module *module,
				  uint64_t offset)
{
	const struct pl_range *range = NULL;
	uint64_t address;

	if (pl_module_load(&search->unwinder->modules, module) == 0 &&
	    pl_elf_address(&module->elf, offset, &address))
		range = pl_elf_function_at(&module->elf, address);
	if (!range)
		return (struct pl_function){ 0 };

	uint64_t start = offset - (address - range->start), size = range->end - range->start;
	const uint8_t *code = pl_code_bytes(&module->code, start, size);

	return (struct pl_function){ { code ? module->id : 0, start }, start, size, code };
}

struct pl_function pl_function_at(const struct pl_search *search, uint64_t address)
{
	const struct pl_area *area = pl_space_find(search->space, address);

	if (!area || !area->module)
		return (struct pl_function){ 0 };

	struct pl_function function = pl_function_in(search, area->module, address - area->bias);

	function.start += area->bias;
	return function;
}

/* Gives the address that a branch leads to, past any PLT entry; 0 if that is unknown. */
static uint64_t follow(const struct pl_search *search, struct pl_branch branch)
{
	uint64_t slot = branch.kind == PL_THROUGH_SLOT ? branch.target : 0, target = 0;

	if (branch.kind == PL_DIRECT) {
		struct pl_plt entry = { code_at(search, branch.target, 16), branch.target, 16 };

		slot = entry.code ? pl_arch_plt_slot(&entry, 0) : 0;
		target = branch.target;
	}
	if (slot)
		pl_read_memory(search->space->key, slot, &target, sizeof(target));
	return target;
}

static bool has_wanted_call(const struct pl_search *search, struct pl_function function)
{
	if (function.size > LARGEST_WRAPPER)
		return false;
	return search->wants_yield ? pl_arch_has_yield(function.code, function.size) :
				     pl_arch_has_system_call(function.code, function.size);
}

bool pl_leads_to(const struct pl_search *search, struct pl_function from,
		 const struct pl_code_place *goal, int jumps)
{
	if (!from.place.module_id)
		return goal;
	if (goal ? pl_is_same_place(from.place, *goal) : has_wanted_call(search, from))
		return true;
	if (!jumps || from.size > (goal ? LARGEST_SCANNED : LARGEST_FORWARDER))
		return false;
	for (size_t at = 0; at < from.size; at++) {
		struct pl_branch jump =
			pl_arch_jump_at(from.code + at, from.size - at, from.start + at);

		/* In a larger function that is a switch, and would vouch for any stale frame. */
		if (jump.kind == PL_INDIRECT && goal && from.size <= LARGEST_TRAMPOLINE)
			return true;
		if (jump.kind == PL_NO_BRANCH || jump.kind == PL_INDIRECT ||
		    jump.target - from.start < from.size)
			continue;

		uint64_t target = follow(search, jump);
		struct pl_function to = pl_function_at(search, target);

		/*
		 * The cold part of a function is entered anywhere, and other functions at their
		 * start.
		 */
		if (to.place.module_id &&
		    (to.start == target ? pl_leads_to(search, to, goal, jumps - 1) :
					  goal && pl_is_same_place(to.place, *goal)))
			return true;
	}
	return false;
}

static bool is_in_loader(const struct pl_unwinder *unwinder, struct pl_code_place place)
{
	return place.module_id &&
	       pl_module_is_named(pl_module_at(unwinder, place.module_id), "ld-");
}

/*
 * The loader binds a function at its first call, in each process by itself. So where a call leads
 * is worked out again from time to time, and what one process has shown is not lost to another.
 * The numbers of uses in between are odd, so that ranks that take turns do not fall in step.
 */
static void work_out(const struct pl_search *search, struct pl_call *call, uint64_t target)
{
	const struct pl_area *area = pl_space_find(search->space, target);
	struct pl_function callee = pl_function_at(search, target);
	struct pl_search any = { search->unwinder, search->space },
			 yield = { search->unwinder, search->space, .wants_yield = true };

	if (!pl_is_same_place(call->callee, callee.place))
		call->enters_kernel = call->yields = false;
	call->target = (struct pl_code_place){ 0 };
	if (area && area->module && area->module->code.file.bytes)
		call->target = (struct pl_code_place){ area->module->id, target - area->bias };
	call->callee = callee.place;
	call->known_to_miss = 0;
	call->enters_kernel =
		call->enters_kernel || pl_leads_to(&any, callee, NULL, MOST_TAIL_CALLS);
	call->yields = call->yields ||
		       (call->enters_kernel && pl_leads_to(&yield, callee, NULL, MOST_TAIL_CALLS));
	call->nr_uses = call->nr_uses ? pl_min(2 * call->nr_uses - 1, MOST_USES) : FEWEST_USES;
	call->nr_uses_left = call->nr_uses;
}

struct pl_call *pl_call_before(const struct pl_search *search, uint64_t address)
{
	const struct pl_area *area = pl_space_find(search->space, address - 1);
	const uint8_t *code = area && area->module ? code_at(search, address - 8, 8) : NULL;
	struct pl_branch branch =
		code ? pl_arch_call_before(code, address) : (struct pl_branch){ 0 };

	if (branch.kind == PL_NO_BRANCH)
		return NULL;

	struct pl_code_place place = { area->module->id, address - 1 - area->bias };
	struct pl_call *call = pl_map_find(&search->unwinder->calls, place);

	if (call && --call->nr_uses_left)
		return call;
	call = pl_map_get(&search->unwinder->calls, place);
	if (call)
		work_out(search, call, follow(search, branch));
	return call;
}

uint64_t pl_address_of(const struct pl_search *search, struct pl_code_place place)
{
	pl_vec_for_each(area, &search->space->areas)
		if (area->module && area->module->id == place.module_id &&
		    place.offset + area->bias - area->start < area->end - area->start)
			return place.offset + area->bias;
	return 0;
}

uint64_t pl_word_at(const struct pl_search *search, uint64_t address)
{
	uint64_t word = 0;

	if (address - search->copy->start <= search->copy->size - sizeof(word))
		memcpy(&word, search->copy->bytes + (address - search->copy->start), sizeof(word));
	return word;
}

/*
 * A call through a pointer may lead anywhere, and so also to a stale frame. That shows if no sample
 * has had the frame, and it holds a return address that samples have had under the same call. A
 * module in which no sample under that call has been is suspect too.
 */
static bool seems_stale(const struct pl_search *search, size_t level)
{
	struct pl_unwinder *unwinder = search->unwinder;
	const struct pl_trace *trace = &unwinder->trace;
	const struct pl_site *own = &unwinder->sites.items[trace->sites[level] - 1];
	uint32_t callees = unwinder->sites.items[trace->sites[level + 1] - 1].callee_modules;

	if (own->last_caller)
		return false;
	if (search->is_running && callees && !(callees & pl_module_bit(own->key.module_id)))
		return true;
	for (uint64_t slot = trace->stack_pointers[level];
	     slot < trace->stack_pointers[level + 1] &&
	     slot < search->copy->start + search->copy->size;
	     slot += 8) {
		const struct pl_call *call =
			pl_call_before(search, pl_word_at(search, slot) & PL_ADDRESS_MASK);
		const struct pl_site *site = call ? pl_map_find(&unwinder->sites, call->key) : NULL;

		if (site && site->last_caller == trace->sites[level + 1])
			return true;
	}
	return false;
}

bool pl_can_be_called(const struct pl_search *search, size_t level)
{
	struct pl_unwinder *unwinder = search->unwinder;
	uint32_t inner = unwinder->trace.sites[level], outer = unwinder->trace.sites[level + 1];
	struct pl_code_place from = unwinder->sites.items[outer - 1].key;
	struct pl_code_place to = unwinder->sites.items[inner - 1].key;
	struct pl_call *call = pl_map_find(&unwinder->calls, from) ?:
				       pl_call_before(search, pl_address_of(search, from) + 1);

	if (unwinder->sites.items[inner - 1].last_caller == outer)
		return true;
	/* The dynamic loader's frames are large, and are left on every stack. */
	if (is_in_loader(unwinder, to) && !is_in_loader(unwinder, from))
		return false;
	if (call && !call->callee.module_id)
		return !seems_stale(search, level);
	if (!call || !to.module_id || call->known_to_reach == inner)
		return true;
	if (call->known_to_miss == inner)
		return false;

	struct pl_function goal =
		pl_function_in(search, pl_module_at(unwinder, to.module_id), to.offset);
	bool reaches =
		!goal.place.module_id ||
		pl_leads_to(search, pl_function_at(search, pl_address_of(search, call->callee)),
			    &goal.place, MOST_TAIL_CALLS);

	*(reaches ? &call->known_to_reach : &call->known_to_miss) = inner;
	return reaches;
}

bool pl_is_false_caller(const struct pl_search *search, uint32_t outer, uint32_t inner)
{
	struct pl_unwinder *unwinder = search->unwinder;
	struct pl_code_place to = unwinder->sites.items[inner - 1].key;
	const struct pl_call *call = pl_call_before(
		search, pl_address_of(search, unwinder->sites.items[outer - 1].key) + 1);

	if (!call || !call->target.module_id || !to.module_id)
		return false;
	if (!call->callee.module_id)
		return pl_fit_of_call(unwinder, call->target, inner) == PL_MISFITS;

	struct pl_function callee = pl_function_at(search, pl_address_of(search, call->callee));
	struct pl_function goal =
		pl_function_in(search, pl_module_at(unwinder, to.module_id), to.offset);

	return goal.place.module_id && !pl_leads_to(search, callee, &goal.place, MOST_TAIL_CALLS);
}

/* A zero ends a walk too, and stale data is full of zeros. Then a sample has to vouch for it. */
static bool is_outermost(const struct pl_search *search, uint32_t site)
{
	const struct pl_unwinder *unwinder = search->unwinder;
	uint32_t root = search->copy->sampled_node;

	while (root && pl_unwinder_parent(unwinder, root))
		root = pl_unwinder_parent(unwinder, root);
	return unwinder->sites.items[site - 1].rule.kind == PL_RULE_OUTERMOST ||
	       (root && unwinder->nodes.items[root - 1].key.site == site);
}

/* Whether the last frame of the trace reaches beyond the end of the copy, as a real one can. */
static bool is_cut_by_copy(const struct pl_search *search, const struct pl_frame *frame)
{
	const struct pl_unwinder *unwinder = search->unwinder;
	const struct pl_trace *trace = &unwinder->trace;
	const struct pl_rule *rule =
		&unwinder->sites.items[trace->sites[trace->depth - 1] - 1].rule;
	uint64_t cfa;

	return rule->kind != PL_RULE_NONE &&
	       frame->registers[PL_SP_REGISTER] == trace->stack_pointers[trace->depth - 1] &&
	       pl_rule_cfa(&unwinder->rules, rule, frame, &cfa) &&
	       cfa - (search->copy->start + search->copy->size) <= LARGEST_OVERHANG;
}

/* A few stale frames are easily found, unless samples have had the outermost two together. */
static bool is_long_enough(const struct pl_unwinder *unwinder)
{
	const struct pl_trace *trace = &unwinder->trace;

	return trace->depth > FEWEST_FRAMES_IF_CUT ||
	       (trace->depth > 2 &&
		unwinder->sites.items[trace->sites[trace->depth - 2] - 1].last_caller ==
			trace->sites[trace->depth - 1]);
}

/* Appends the frames to the unwinder's trace, after one place that is left for the callee. */
static enum pl_verdict walk_with(const struct pl_search *search, uint64_t slot,
				 uint64_t frame_pointer)
{
	const struct pl_stack_copy *copy = search->copy;
	struct pl_trace *trace = &search->unwinder->trace;
	struct pl_frame frame = { .stack = copy->bytes,
				  .stack_start = copy->start,
				  .stack_size = copy->size };

	frame.registers[PL_PC_REGISTER] = pl_word_at(search, slot) & PL_ADDRESS_MASK;
	frame.registers[PL_FP_REGISTER] = frame_pointer;
	pl_arch_return_from(&frame, slot);
	trace->depth = 1;

	bool whole = pl_walk_on(search->unwinder, search->space, &frame) == PL_ENDS_WHOLE;

	trace->last_frame = frame;
	if (whole && !is_outermost(search, trace->sites[trace->depth - 1]))
		return PL_NO_STACK;
	if (!whole && (!is_long_enough(search->unwinder) || !is_cut_by_copy(search, &frame)))
		return PL_NO_STACK;
	for (size_t level = 1; level + 1 < trace->depth; level++)
		if (!pl_can_be_called(search, level))
			return PL_NO_STACK;
	return whole ? PL_WHOLE_STACK : PL_CUT_STACK;
}

/*
 * The callers may need the frame pointer. If the callee has not saved it, it is the address of a
 * frame record further up, and each of those lies right below a return address.
 */
enum pl_verdict pl_walk_from_slot(const struct pl_search *search, uint64_t slot)
{
	uint64_t end = search->copy->start + search->copy->size;
	enum pl_verdict verdict = walk_with(search, slot, pl_word_at(search, slot - 8));

	for (uint64_t record = slot + 8, tries = 0;
	     !verdict && record + 16 <= end && tries < MOST_FRAME_POINTERS; record += 8) {
		if (!pl_call_before(search, pl_word_at(search, record + 8) & PL_ADDRESS_MASK))
			continue;
		verdict = walk_with(search, slot, record);
		tries++;
	}
	return verdict;
}

uint32_t pl_intern_found(const struct pl_search *search, bool is_whole, bool is_still)
{
	const struct pl_stack_copy *copy = search->copy;
	struct pl_capture capture = { NULL, copy->bytes, copy->size, .tid = copy->tid,
				      .is_still = is_still };

	return pl_intern_with_python(search->unwinder, search->space, &capture, copy->start,
				     is_whole);
}

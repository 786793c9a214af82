/*
 * Finding a thread's system call from its stack alone, with no registers.
 *
 * The return address of a call of read() lies on the stack for as long as the kernel works on it.
 * So we look for a word that returns from a function that enters the kernel, and unwind from there.
 * A stack is full of stale return addresses too. A chain of them counts only if it leads to the
 * thread's outermost frame, and if each call in it can lead to the frame inside it.
 */
#include "inspect/memory.h"
#include "symbols/plt.h"
#include "unwind/arch.h"
#include "unwind/unwinder.h"

#define MOST_TAIL_CALLS 3
#define LARGEST_WRAPPER 4096	   /* of the functions that have the instruction themselves */
#define LARGEST_FORWARDER 1024	   /* of those that jump to such a function */
#define LARGEST_TRAMPOLINE 256	   /* of those that jump through a pointer to any function */
#define LARGEST_SCANNED (64 << 10) /* of those that are searched for tail calls */
#define MOST_FRAME_POINTERS 64
#define FEWEST_FRAMES_IF_CUT 4

struct search {
	struct pl_unwinder *unwinder;
	struct pl_space *space;
	const struct pl_stack_copy *copy;
};

struct function {
	struct pl_code_place place; /* of its start; with no module if it is unknown */
	uint64_t start, size;
	const uint8_t *code;
};

static const uint8_t *code_at(const struct search *search, uint64_t address, size_t size)
{
	const struct pl_area *area = pl_space_find(search->space, address);

	return area && area->module ?
		       pl_code_bytes(&area->module->code, address - area->bias, size) :
		       NULL;
}

/* `start` of the result is an offset here, as if the module were mapped at 0. */
static struct function function_in(const struct search *search, struct pl_module *module,
				   uint64_t offset)
{
	const struct pl_range *range = NULL;
	uint64_t address;

	if (pl_module_load(&search->unwinder->modules, module) == 0 &&
	    pl_elf_address(&module->elf, offset, &address))
		range = pl_elf_function_at(&module->elf, address);
	if (!range)
		return (struct function){ 0 };

	uint64_t start = offset - (address - range->start), size = range->end - range->start;
	const uint8_t *code = pl_code_bytes(&module->code, start, size);

	return (struct function){ { code ? module->id : 0, start }, start, size, code };
}

static struct function function_at(const struct search *search, uint64_t address)
{
	const struct pl_area *area = pl_space_find(search->space, address);

	if (!area || !area->module)
		return (struct function){ 0 };

	struct function function = function_in(search, area->module, address - area->bias);

	function.start += area->bias;
	return function;
}

/* Gives the address that a branch leads to, past any PLT entry; 0 if that is unknown. */
static uint64_t follow(const struct search *search, struct pl_branch branch)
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

static bool is_same(struct pl_code_place a, struct pl_code_place b)
{
	return a.module_id == b.module_id && a.offset == b.offset;
}

/*
 * Whether a function is the goal, or jumps to it instead of returning. With no goal, whether it or
 * what it jumps to has a system call. What cannot be known may reach a goal, but is no system call.
 */
static bool leads_to(const struct search *search, struct function from,
		     const struct pl_code_place *goal, int jumps)
{
	if (!from.place.module_id)
		return goal;
	if (goal ? is_same(from.place, *goal) :
		   from.size <= LARGEST_WRAPPER && pl_arch_has_system_call(from.code, from.size))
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
		struct function to = function_at(search, target);

		/*
		 * The cold part of a function is entered anywhere, and other functions at their
		 * start.
		 */
		if (to.place.module_id &&
		    (to.start == target ? leads_to(search, to, goal, jumps - 1) :
					  goal && is_same(to.place, *goal)))
			return true;
	}
	return false;
}

static bool is_named(const struct pl_module *module, const char *start)
{
	return strncmp(basename(module->code.path), start, strlen(start)) == 0;
}

/* stdio reads through a table of functions that merely jump to read(). */
static bool is_libc(const struct pl_module *module)
{
	return is_named(module, "libc.so") || is_named(module, "libc-2");
}

static bool is_in_loader(const struct pl_unwinder *unwinder, struct pl_code_place place)
{
	return place.module_id && is_named(pl_module_at(unwinder, place.module_id), "ld-");
}

/* What is known of the call that returns to an address. NULL if no call does. */
static struct pl_call *call_before(const struct search *search, uint64_t address)
{
	const struct pl_area *area = pl_space_find(search->space, address - 1);
	const uint8_t *code = area && area->module ? code_at(search, address - 8, 8) : NULL;
	struct pl_branch branch =
		code ? pl_arch_call_before(code, address) : (struct pl_branch){ 0 };

	if (branch.kind == PL_NO_BRANCH)
		return NULL;

	struct pl_code_place place = { area->module->id, address - 1 - area->bias };
	struct pl_call *call = pl_map_find(&search->unwinder->calls, place);

	if (call)
		return call;

	struct function callee = function_at(search, follow(search, branch));

	call = pl_map_get(&search->unwinder->calls, place);
	if (call) {
		call->callee = callee.place;
		call->enters_kernel = leads_to(search, callee, NULL, MOST_TAIL_CALLS);
	}
	return call;
}

/* The address of a place in this process, or 0. */
static uint64_t address_of(const struct search *search, struct pl_code_place place)
{
	pl_vec_for_each(area, &search->space->areas)
		if (area->module && area->module->id == place.module_id &&
		    place.offset + area->bias - area->start < area->end - area->start)
			return place.offset + area->bias;
	return 0;
}

static uint64_t word_at(const struct search *search, uint64_t address)
{
	uint64_t word = 0;

	if (address - search->copy->start <= search->copy->size - sizeof(word))
		memcpy(&word, search->copy->bytes + (address - search->copy->start), sizeof(word));
	return word;
}

/*
 * A call through a pointer may lead anywhere, and so also to a stale frame. That shows if no sample
 * has had the frame, and it holds a return address that samples have had under the same call.
 */
static bool seems_stale(const struct search *search, size_t level)
{
	struct pl_unwinder *unwinder = search->unwinder;
	const struct pl_trace *trace = &unwinder->trace;
	const struct pl_site *own = &unwinder->sites.items[trace->sites[level] - 1];

	if (own->last_caller)
		return false;
	for (uint64_t slot = trace->stack_pointers[level];
	     slot < trace->stack_pointers[level + 1] &&
	     slot < search->copy->start + search->copy->size;
	     slot += 8) {
		const struct pl_call *call =
			call_before(search, word_at(search, slot) & PL_ADDRESS_MASK);
		const struct pl_site *site = call ? pl_map_find(&unwinder->sites, call->key) : NULL;

		if (site && site->last_caller == trace->sites[level + 1])
			return true;
	}
	return false;
}

/* Whether the frame at a level of the trace can have been called by the next. */
static bool can_be_called(const struct search *search, size_t level)
{
	struct pl_unwinder *unwinder = search->unwinder;
	uint32_t inner = unwinder->trace.sites[level], outer = unwinder->trace.sites[level + 1];
	struct pl_code_place from = unwinder->sites.items[outer - 1].key;
	struct pl_code_place to = unwinder->sites.items[inner - 1].key;
	struct pl_call *call = pl_map_find(&unwinder->calls, from) ?:
				       call_before(search, address_of(search, from) + 1);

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

	struct function goal = function_in(search, pl_module_at(unwinder, to.module_id), to.offset);
	bool reaches = !goal.place.module_id ||
		       leads_to(search, function_at(search, address_of(search, call->callee)),
				&goal.place, MOST_TAIL_CALLS);

	*(reaches ? &call->known_to_reach : &call->known_to_miss) = inner;
	return reaches;
}

enum verdict {
	NO_STACK,
	CUT_STACK,
	WHOLE_STACK
};

/* A zero ends a walk too, and stale data is full of zeros. Then a sample has to vouch for it. */
static bool is_outermost(const struct search *search, uint32_t site)
{
	const struct pl_unwinder *unwinder = search->unwinder;
	uint32_t root = search->copy->sampled_node;

	while (root && pl_unwinder_parent(unwinder, root))
		root = pl_unwinder_parent(unwinder, root);
	return unwinder->sites.items[site - 1].rule.kind == PL_RULE_OUTERMOST ||
	       (root && unwinder->nodes.items[root - 1].key.site == site);
}

/* Appends the frames to the unwinder's trace, after one place that is left for the callee. */
static enum verdict walk_with(const struct search *search, uint64_t slot, uint64_t frame_pointer)
{
	const struct pl_stack_copy *copy = search->copy;
	struct pl_trace *trace = &search->unwinder->trace;
	struct pl_frame frame = { .stack = copy->bytes,
				  .stack_start = copy->start,
				  .stack_size = copy->size };

	frame.registers[PL_PC_REGISTER] = word_at(search, slot) & PL_ADDRESS_MASK;
	frame.registers[PL_FP_REGISTER] = frame_pointer;
	pl_arch_return_from(&frame, slot);
	trace->depth = 1;

	bool whole = pl_walk_from_call(search->unwinder, search->space, &frame);

	if (whole && !is_outermost(search, trace->sites[trace->depth - 1]))
		return NO_STACK;
	if (!whole && (trace->depth <= FEWEST_FRAMES_IF_CUT ||
		       frame.registers[PL_SP_REGISTER] - (copy->start + copy->size) > (64 << 20)))
		return NO_STACK;
	for (size_t level = 1; level + 1 < trace->depth; level++)
		if (!can_be_called(search, level))
			return NO_STACK;
	return whole ? WHOLE_STACK : CUT_STACK;
}

/*
 * The callers may need the frame pointer. If the callee has not saved it, it is the address of a
 * frame record further up, and each of those lies right below a return address.
 */
static enum verdict walk_from(const struct search *search, uint64_t slot)
{
	uint64_t end = search->copy->start + search->copy->size;
	enum verdict verdict = walk_with(search, slot, word_at(search, slot - 8));

	for (uint64_t record = slot + 8, tries = 0;
	     !verdict && record + 16 <= end && tries < MOST_FRAME_POINTERS; record += 8) {
		if (!call_before(search, word_at(search, record + 8) & PL_ADDRESS_MASK))
			continue;
		verdict = walk_with(search, slot, record);
		tries++;
	}
	return verdict;
}

static struct pl_found_call take_trace(const struct search *search, uint64_t slot,
				       struct pl_code_place callee, enum verdict verdict)
{
	struct pl_unwinder *unwinder = search->unwinder;

	unwinder->trace.sites[0] =
		callee.module_id ? pl_site_of(unwinder, pl_module_at(unwinder, callee.module_id),
					      callee.offset) :
				   PL_SITE_KERNEL;

	uint32_t node = pl_intern_trace(unwinder, verdict == WHOLE_STACK);
	uint32_t caller = node ? pl_unwinder_parent(unwinder, node) : 0;

	return (struct pl_found_call){ caller, callee.module_id ? node : caller, slot };
}

static bool is_below(const struct pl_unwinder *unwinder, uint32_t node, uint32_t ancestor)
{
	while (node > ancestor)
		node = pl_unwinder_parent(unwinder, node);
	return node == ancestor;
}

static bool is_inside(const struct search *search, struct pl_code_place place,
		      struct pl_code_place start)
{
	return place.module_id == start.module_id &&
	       is_same(function_in(search, pl_module_at(search->unwinder, place.module_id),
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
	struct search search = { unwinder, pl_map_find(&unwinder->spaces, pid), copy };
	pl_autovec PL_VEC(uint64_t) indirect = { 0 };
	struct pl_found_call best = { 0 };
	struct pl_code_place callee = { 0 };
	enum verdict verdict;

	if (!search.space || !search.space->areas.count || copy->size < 16)
		return (struct pl_found_call){ 0 };

	uint64_t lowest_code = search.space->areas.items[0].start;

	for (uint64_t slot = copy->start + copy->size - 8; slot > copy->start; slot -= 8) {
		uint64_t word = word_at(&search, slot) & PL_ADDRESS_MASK;
		const struct pl_call *known =
			word > lowest_code ? call_before(&search, word) : NULL;

		if (!known)
			continue;

		struct pl_call call = *known;

		if (call.enters_kernel && (verdict = walk_from(&search, slot))) {
			struct pl_found_call found =
				take_trace(&search, slot, call.callee, verdict);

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
		if (!call.callee.module_id && is_libc(pl_module_at(unwinder, call.key.module_id)) &&
		    pl_vec_push(&indirect, slot) != 0)
			break;
	}
	while (!best.caller && indirect.count) {
		uint64_t slot = indirect.items[--indirect.count];

		/* The two outermost calls, into main() or a thread's function, are indirect too. */
		if (!(verdict = walk_from(&search, slot)) || unwinder->trace.depth <= 4)
			continue;
		best = take_trace(&search, slot, (struct pl_code_place){ 0 }, verdict);
		/* A function that calls the vDSO has a system call of its own, to fall back on. */
		best.is_in_vdso = leads_to(
			&search,
			function_at(&search, (word_at(&search, slot) & PL_ADDRESS_MASK) - 1), NULL,
			0);
	}
	return best;
}

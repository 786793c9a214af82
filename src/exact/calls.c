/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exact/calls.h"

#include <pub_tool_mallocfree.h>

#include "base/map.h"
#include "exact/functions.h"
#include "exact/records.h"

#define FIRST_FRAMES 16

/* A function's stack pointer may lie this far above the return address of a call that it made. */
#define ARGUMENT_ROOM 4096

/* Recursion is folded from this level on. */
static uint32_t folded_level = 256;

static PL_MAP(struct known_call {
	uint64_t key; /* as in a frame */
	uint32_t id;
}) calls;

/* The stacks of the coroutines that are not running. */
static PL_MAP(struct parked_stack {
	Addr key; /* the stack pointer with which it will go on */
	struct call_stack stack;
}) parked;

void start_call_stack(struct call_stack *stack, struct totals *totals)
{
	struct frame *base = VG_(malloc)("perfloom.frames", FIRST_FRAMES * sizeof(*base));

	*base = (struct frame){ .key = 1, .sp = ~(Addr)0 };
	*stack = (struct call_stack){ base, base, base + FIRST_FRAMES, totals };
}

void free_call_stack(struct call_stack *stack)
{
	VG_(free)(stack->base);
	*stack = (struct call_stack){ 0 };
}

static uint32_t level_of_top(const struct call_stack *stack)
{
	return (uint32_t)(stack->top - stack->base);
}

static PL_NOINLINE void grow(struct call_stack *stack)
{
	SizeT count = (SizeT)(stack->end - stack->base);
	struct frame *base =
		VG_(realloc)("perfloom.frames", stack->base, 2 * count * sizeof(*base));

	*stack = (struct call_stack){ base, base + count - 1, base + 2 * count, stack->totals };
}

/* The frame that the site has made further out, or NULL. Other stacks may have spoilt its hint. */
PL_INLINE struct frame *frame_of(const struct call_stack *stack, const struct site *site)
{
	return site->frame <= level_of_top(stack) && stack->base[site->frame].site == site ?
		       &stack->base[site->frame] :
		       NULL;
}

PL_INLINE void push(struct call_stack *stack, struct site *site, Addr sp)
{
	if (unlikely(stack->top + 1 == stack->end))
		grow(stack);

	const struct frame *caller = stack->top, *earlier = frame_of(stack, site);
	struct frame *frame = ++stack->top;
	uint32_t level = level_of_top(stack);

	*frame = (struct frame){ .key = pl_hash_mix(caller->key, (Addr)site),
				 .sp = sp,
				 .site = site,
				 .floor = caller->floor,
				 .caller = level - 1,
				 .newest = earlier ? caller->newest : level,
				 .next_total = caller->total ? level - 1 : caller->next_total,
				 .former_hint = site->frame };
	if (earlier && level >= folded_level && site->frame >= caller->newest) {
		frame->key = earlier->key;
		frame->caller = earlier->caller;
		if (!channel_header->exact_stacks.has_folded)
			channel_header->exact_stacks.has_folded = True;
	}
	site->frame = level;
}

PL_INLINE void pop(struct call_stack *stack)
{
	if (stack->top->total)
		close_total(stack->totals, stack->top->total);
	stack->top->site->frame = stack->top->former_hint;
	stack->top--;
}

PL_INLINE struct site *site_of(struct piece *piece)
{
	if (unlikely(!piece->site))
		piece->site = site_at(piece->last);
	return piece->site;
}

void follow_call(struct call_stack *stack, Addr sp)
{
	struct site *site = site_of(stack->top->last);

	/* Code that calls only to learn its own address never returns from that. */
	while (unlikely(stack->top->sp <= sp) && sp - stack->top->sp < ARGUMENT_ROOM)
		pop(stack);
	push(stack, site, sp);
}

static void close_totals(const struct call_stack *stack)
{
	for (const struct frame *frame = stack->top; frame > stack->base;
	     frame = &stack->base[frame->next_total])
		if (frame->total)
			close_total(stack->totals, frame->total);
}

static void reopen_totals(const struct call_stack *stack)
{
	for (struct frame *frame = stack->top; frame > stack->base;
	     frame = &stack->base[frame->next_total]) {
		if (frame->total) {
			frame->total = total_of(stack->totals, frame->total->function);
			open_total(stack->totals, frame->total);
		}
	}
}

void change_owner(struct call_stack *stack, struct owner owner)
{
	close_totals(stack);
	stack->totals->owner = owner;
	reopen_totals(stack);
}

PL_INLINE void enter_function(struct call_stack *stack, struct piece *piece)
{
	if (unlikely(!piece->total || piece->total->owner.key != stack->totals->owner.key))
		piece->total = total_of(stack->totals, piece->entry);
	if (!piece->total->is_open && !stack->top->total) {
		stack->top->total = piece->total;
		open_total(stack->totals, piece->total);
	}
}

void follow_entry(struct call_stack *stack, struct piece *piece, Addr sp)
{
	struct frame *top = stack->top;

	if (top->sp != sp || (top->last && top->last->function == piece->function))
		return;
	if (top->last && !top->is_in_stub) {
		struct site *site = site_of(top->last);
		const struct frame *earlier = frame_of(stack, site);

		/* Functions that jump to each other in a circle are a loop, and do not nest. */
		while (earlier && earlier->sp == sp && !earlier->is_signal && stack->top >= earlier)
			pop(stack);
		push(stack, site, sp);
	}
	stack->top->is_in_stub = piece->is_stub;
	if (!piece->is_stub)
		enter_function(stack, piece);
}

/* Ends a call with its tail calls. A signal's frame lasts until the kernel is told of the end. */
PL_INLINE void pop_call(struct call_stack *stack, Addr sp)
{
	while (stack->top->sp == sp && !stack->top->is_signal)
		pop(stack);
	if (unlikely(stack->top->sp == sp) && stack->top->total)
		close_total(stack->totals, pl_steal(&stack->top->total));
}

/* Parks a stack, and goes on with another. If that is all zeros, it is a new one. */
static void switch_to(struct call_stack *stack, struct call_stack other)
{
	struct totals *totals = stack->totals;

	close_totals(stack);
	if (stack->top == stack->base) {
		free_call_stack(stack);
	} else {
		struct parked_stack *place = pl_map_get(&parked, stack->top->sp + sizeof(Addr));

		free_call_stack(&place->stack);
		place->stack = *stack;
	}
	*stack = other;
	stack->totals = totals;
	if (!other.base)
		start_call_stack(stack, totals);
	reopen_totals(stack);
}

static Bool has_frame_at(const struct call_stack *stack, Addr sp)
{
	const struct frame *frame = stack->top;

	while (frame->sp < sp)
		frame--;
	return frame->sp == sp;
}

/* Gives whether the stack pointer is that of a function further out on the same stack. */
static Bool leads_outward(const struct call_stack *stack, Addr sp, Bool is_return)
{
	/* A coroutine's stack may lie inside a frame, and swapcontext() gets there by a return. */
	if (is_return)
		return has_frame_at(stack, sp - sizeof(Addr));
	return stack->top == stack->base || sp <= stack->base[1].sp + ARGUMENT_ROOM;
}

/* Follows longjmp(), an exception, or a switch between coroutines. */
static PL_NOINLINE void follow_leap(struct call_stack *stack, Addr sp, Bool is_return)
{
	while (sp < stack->top->floor)
		pop(stack);

	struct parked_stack *place = pl_map_find(&parked, sp);

	if (leads_outward(stack, sp, is_return) &&
	    (!place || has_frame_at(stack, sp - sizeof(Addr)))) {
		while (stack->top->sp < sp)
			pop(stack);
	} else if (place) {
		struct call_stack other = place->stack;

		pl_map_remove(&parked, place);
		switch_to(stack, other);
		pop_call(stack, sp - sizeof(Addr));
	} else {
		switch_to(stack, (struct call_stack){ 0 });
	}
}

void follow_return(struct call_stack *stack, Addr sp)
{
	if (likely(stack->top->sp == sp - sizeof(Addr)))
		pop_call(stack, sp - sizeof(Addr));
	else
		follow_leap(stack, sp, True);
}

void follow_indirect_jump(struct call_stack *stack, Addr sp)
{
	if (unlikely(sp > stack->top->sp || sp < stack->top->floor))
		follow_leap(stack, sp, False);
}

void follow_signal(struct call_stack *stack, Addr interrupted, Addr sp, Addr floor)
{
	/* After a tail call, the callee's first piece has not told of it yet. It does the rest
	 * later. */
	if (function_at(interrupted).start == interrupted)
		follow_entry(stack, &(struct piece){ .function = interrupted, .is_stub = True },
			     sp);
	push(stack, site_at(place_of(interrupted)), 0);
	stack->top->is_signal = True;
	stack->top->floor = floor ?: stack->top->floor;
}

void settle_signal(struct call_stack *stack, Addr sp)
{
	stack->top->sp = stack->top->sp ?: sp;
}

void follow_signal_return(struct call_stack *stack)
{
	const struct frame *frame = stack->top;

	while (frame > stack->base && !frame->is_signal)
		frame--;
	while (frame->is_signal && stack->top >= frame)
		pop(stack);
}

void fold_recursion(void)
{
	folded_level = 0;
}

uint32_t record_call_stack(struct call_stack *stack)
{
	static PL_VEC(struct frame *) unknown;
	struct frame *frame = stack->top;

	/* Out to a stack that has a record, and then back in. */
	for (; frame > stack->base && !frame->call; frame = &stack->base[frame->caller]) {
		const struct known_call *known = pl_map_find(&calls, frame->key);

		if (known) {
			frame->call = known->id;
			break;
		}
		(void)pl_vec_push(&unknown, frame);
	}
	while (unknown.count) {
		struct pl_exact_call record = { .parent = frame->call };

		frame = unknown.items[--unknown.count];
		record.code = record_site(frame->site);
		add_record(PL_EXACT_CALLS, &record);
		pl_map_get(&calls, frame->key)->id = frame->call = last_id(PL_EXACT_CALLS);
	}
	return frame->call;
}

static void forget_ids(const struct call_stack *stack)
{
	for (struct frame *frame = stack->base; frame <= stack->top; frame++)
		frame->call = 0;
}

void forget_call_records(struct call_stack *stack)
{
	forget_ids(stack);
	pl_vec_for_each(place, &parked)
		forget_ids(&place->stack);
	pl_map_free(&calls);
}

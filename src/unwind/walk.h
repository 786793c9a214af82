/* The inside of a walk up one stack. */
#pragma once

#include "unwind/unwinder.h"

/*
 * What may be true of an interrupted function for which no rule can be had, in the order of trying.
 */
enum pl_guess {
	PL_NO_FRAME,	  /* the return address is where the call put it */
	PL_FRAME_POINTER, /* it has set up a frame */
	PL_ONE_PUSH,	  /* it is about to */
	PL_NR_GUESSES,
};

struct pl_walk {
	struct pl_unwinder *unwinder;
	struct pl_space *space;
	struct pl_area area; /* of the last frame, since the next is often in it too */
	bool is_sample;	     /* and no mere attempt to make sense of what lies on a stack */
	enum pl_guess guess;
	bool guessed;
	bool lacked_rule; /* From that frame on, an address need not be one of code. */
};

static inline struct pl_site *pl_walk_site(const struct pl_walk *walk, uint32_t id)
{
	return &walk->unwinder->sites.items[id - 1];
}

bool pl_walk_enter_area(struct pl_walk *walk, uint64_t address);

/* Leaves the walk in the area of the address. */
static inline bool pl_walk_finds_code(struct pl_walk *walk, uint64_t address)
{
	return (address >= walk->area.start && address < walk->area.end) ||
	       pl_walk_enter_area(walk, address);
}

/* The site for an address in the walk's area, if the callee has last had that caller; else 0. */
static inline uint32_t pl_usual_caller(const struct pl_walk *walk, uint32_t callee,
				       uint64_t address)
{
	uint32_t id = pl_walk_site(walk, callee)->last_caller;

	return id && pl_walk_site(walk, id)->key.offset == address - walk->area.bias &&
			       pl_walk_site(walk, id)->key.module_id == walk->area.module->id ?
		       id :
		       0;
}

enum pl_return_kind pl_examine_return(const struct pl_walk *walk, const struct pl_site *site);

static inline enum pl_return_kind pl_return_kind_of(const struct pl_walk *walk, uint32_t id)
{
	struct pl_site *site = pl_walk_site(walk, id);

	if (unlikely(site->return_kind == PL_UNEXAMINED))
		site->return_kind = pl_examine_return(walk, site);
	return site->return_kind;
}

/* Makes the frame that of its caller, or leaves it alone and gives the reason. */
enum pl_walk_state pl_step_without_given_rule(struct pl_walk *walk, uint32_t id,
					      struct pl_frame *frame);

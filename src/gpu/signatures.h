/*
 * Knowing a stack again, with no unwinding.
 *
 * Two stacks that are equally deep and have the same return addresses at the same places are the
 * same. So a stack's signature is each of its words that points into code. Some of those are only
 * left over from earlier calls, which can make one stack look like two, but never two like one.
 * They drop out when the collector has unwound the stack, and has told which words count.
 *
 * Signatures of one depth form a tree. The first word in which a stack differs from one leads to
 * the next, so a search stays short among thousands of callers.
 */
#pragma once

#include "base/map.h"
#include "channel/launch_stacks.h"
#include "gpu/code_ranges.h"

struct pl_stack_view {
	uint64_t base;	       /* the address of its first word */
	const uint64_t *words; /* the stack itself, or a copy */
	size_t count;
	uint64_t python_hash;
};

/* The way to a signature: a stack's base, size and Python frames; or an id, a place and a word. */
struct pl_signature_key {
	uint64_t from, place, word;
};

struct pl_signature_tree {
	PL_MAP(struct pl_signature_link {
		struct pl_signature_key key;
		struct pl_signature *signature;
	})
	links;
	size_t size; /* in bytes */
};

/* All zeros is an empty set. A tree that has grown too large starts again. */
struct pl_signatures {
	struct pl_signature_tree drafts, sure; /* before and after the collector's answer */
	size_t nr_answered;		       /* of the drafts */
	bool has_missed_code; /* An answer has had a return address that the ranges lacked. */
};

/* Gives the id of the stack, or 0. Only one thread at a time may be in here. */
uint32_t pl_signatures_find(struct pl_signatures *set, const struct pl_launch_stacks *shared,
			    const struct pl_stack_view *stack);

/* With no memory it does nothing. */
void pl_signatures_add(struct pl_signatures *set, const struct pl_code_ranges *code,
		       const struct pl_stack_view *stack, uint32_t id);

void pl_signatures_clear(struct pl_signatures *set);

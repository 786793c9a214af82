/*
 * Gives the rows of `dispatch` and `copy` their stack_id. A stack gets its row only when its frames
 * are named, at a checkpoint, so launches that come before that are updated then.
 */
#pragma once

#include "collect/feeds/samples/stack_rows.h"
#include "collect/feeds/samples/store.h"

/* All zeros is an empty one. */
struct pl_launch_rows {
	PL_MAP(struct pl_launch_node {
		uint32_t key; /* the id of a stack in the channel */
		uint32_t node;
	})
	nodes;
	/* For `dispatch` and for `copy`. Each target is still the id of a stack in the channel. */
	PL_VEC(struct pl_reference) waiting[2];
};

void pl_launch_rows_free(struct pl_launch_rows *rows);

int pl_launch_rows_add_stack(struct pl_launch_rows *rows, struct pl_stack_rows *stacks,
			     struct pl_launch_stack stack);

int pl_launch_rows_put(struct pl_launch_rows *rows, const struct pl_stack_rows *stacks,
		       struct pl_profile *profile, struct pl_launch_row launch);

/* Comes after the stacks have been written. */
int pl_launch_rows_update(struct pl_launch_rows *rows, const struct pl_stack_rows *stacks,
			  struct pl_profile *profile);

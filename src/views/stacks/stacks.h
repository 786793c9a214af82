/* What `perfloom stacks` shows: the threads of a census, with equal stacks once. */
#pragma once

#include "inspect/census.h"
#include "views/activities.h"
#include "views/table.h"

/*
 * Threads that do the same. Those that spin inside MPI are at another place each microsecond, so
 * what lies inside a runtime's wait does not count, and neither does the line at which one runs.
 */
struct pl_stack_group {
	PL_VEC(const struct pl_seen_thread *) threads;
	struct pl_doing doing;
	size_t nr_frames;     /* that they have in common, from the outermost in */
	bool differs_inside;  /* Some have other frames inside those. */
	bool differs_in_line; /* of the innermost */
	bool has_main_thread, has_deadlock;
};

/* Deadlocks come first, then main threads, and among those the smallest group. */
typedef PL_VEC(struct pl_stack_group) pl_stack_groups;

/*
 * Unless it `shows_interpreter`, it takes the frames that views/folding.h hides out of the census.
 * Free the groups also after a failure.
 */
int pl_group_stacks(struct pl_census *census, bool shows_interpreter, pl_stack_groups *groups);
void pl_stack_groups_free(pl_stack_groups *groups);

/* A frame of a group, counted from the innermost. */
struct pl_seen_frame pl_group_frame(const struct pl_stack_group *group, size_t index);

/* "running", "waiting" or "stopped" */
const char *pl_state_name(const struct pl_seen_thread *thread);

int pl_put_stacks_as_text(const struct pl_census *census, const pl_stack_groups *groups,
			  const struct pl_outlet *outlet);
int pl_put_stacks_as_json(const struct pl_census *census, const pl_stack_groups *groups,
			  const struct pl_outlet *outlet);

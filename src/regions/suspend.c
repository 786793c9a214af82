#include "regions/suspend.h"

#include "regions/teams.h"
#include "regions/tracer.h"

size_t pl_region_depth(void)
{
	const struct pl_tracer *tracer = pl_tracer;

	return tracer->track ? tracer->current->depth + tracer->unrecorded : 0;
}

void pl_call_suspend(struct pl_call *call)
{
	PL_UNCOUNTED;
	struct pl_tracer *tracer = pl_region_depth() ? pl_tracer_get() : NULL;

	if (!tracer || tracer->unrecorded) {
		*call = (struct pl_call){ .moved = true };
		if (tracer)
			pl_set_unrecorded(tracer, tracer->unrecorded - 1);
		return;
	}

	struct pl_node *node = tracer->current;
	uint64_t shortest = node->shortest, total = node->wall.total;

	if (call->node != node)
		*call = (struct pl_call){ node, tracer->track, .moved = call->node != NULL };
	pl_leave(tracer);
	call->ticks += node->wall.total - total;
	WRITE_ONCE(node->shortest, shortest);
	WRITE_ONCE(node->longest, pl_max(node->longest, call->ticks));
}

void pl_call_resume(const struct pl_call *call)
{
	PL_UNCOUNTED;
	struct pl_tracer *tracer = pl_tracer_get();

	if (!tracer)
		return;

	struct pl_node *node = NULL;

	if (call->node && !tracer->unrecorded)
		node = pl_get_child(tracer, tracer->current, pl_name_of_node(call->node));
	if (!node) {
		pl_set_unrecorded(tracer, tracer->unrecorded + 1);
		return;
	}
	if (node != call->node && !node->calls)
		pl_watch_for_teams();
	pl_enter(tracer, node, PL_RESUMED);
}

/* A node has one writer, so the call is left out if it last ran in another thread or process. */
void pl_call_finish(const struct pl_call *call)
{
	const struct pl_tracer *tracer = pl_tracer;

	if (call->node && !call->moved && call->track == tracer->track &&
	    pl_generation_is(tracer->generation))
		WRITE_ONCE(call->node->shortest, pl_min(call->node->shortest, call->ticks));
}

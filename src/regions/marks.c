/*
 * The marks: a region's begin and end. After a short interval they read the time counter and make
 * no call. A long interval takes one call more, and all that is unusual takes the plain path.
 */
#include "base/error.h"
#include "counters/set.h"
#include "regions/teams.h"
#include "regions/tracer.h"

PL_INLINE bool is_fast(const struct pl_tracer *tracer)
{
	return likely(pl_generation_is(READ_ONCE(tracer->fast_generation)));
}

PL_INLINE bool ends_long_interval(const struct pl_tracer *tracer, uint64_t ticks)
{
	return ticks - tracer->track->marked > tracer->long_ticks;
}

PL_INLINE void push(struct pl_tracer *tracer, struct pl_node *node, uint64_t ticks, bool is_call)
{
	struct pl_track *track = tracer->track;

	WRITE_ONCE(track->marked, ticks);
	WRITE_ONCE(node->wall.base, node->wall.total - ticks);
	WRITE_ONCE(node->calls, node->calls + is_call);
	tracer->current = node;
	PL_LINK(track->top, node->offset);
}

PL_INLINE void pop(struct pl_tracer *tracer, uint64_t ticks)
{
	struct pl_track *track = tracer->track;
	struct pl_node *node = tracer->current;

	WRITE_ONCE(track->marked, ticks);
	pl_add_call(node, node->wall.base + ticks);
	tracer->current = node->up;
	PL_LINK(track->top, node->parent | PL_TOP_LEAVING);
}

static struct pl_meter *meters_of(struct pl_node *node)
{
	return (struct pl_meter *)((char *)node + pl_node_size(node->length, 0));
}

/* Gives how many values there are to store. */
static size_t read_events(struct pl_tracer *tracer, uint64_t *values)
{
	if (!tracer->events)
		return 0;

	size_t count = tracer->events->plan.formulas.count;
	bool failed = perfloom_set_read(tracer->events, values) != 0;

	for (size_t i = 0; i < count; i++) {
		uint8_t quality = failed ? PL_NOT_COUNTED : pl_set_quality(tracer->events, i);

		/* A multiplexed event is unknown until it first gets a counter. */
		if (!failed && values[i] == PERFLOOM_UNKNOWN) {
			values[i] = 0;
			quality = PERFLOOM_SCALED;
		}
		if (quality > tracer->track->qualities[i])
			WRITE_ONCE(tracer->track->qualities[i], quality);
	}
	return failed ? 0 : count;
}

static uint64_t end_interval(struct pl_tracer *tracer)
{
	uint64_t ticks = pl_ticks();

	return ends_long_interval(tracer, ticks) ? pl_end_long_interval(tracer, ticks) : ticks;
}

void pl_enter(struct pl_tracer *tracer, struct pl_node *node, enum pl_entry entry)
{
	struct pl_meter *meters = meters_of(node);
	uint64_t values[PERFLOOM_MAX_EVENTS];

	if (tracer->on_timeline)
		node->span = entry == PL_JOINED ? NULL : pl_add_span(tracer, node, pl_ticks());
	if (entry == PL_JOINED && !node->joined)
		node->joined = true;

	uint64_t ticks = end_interval(tracer);

	push(tracer, node, ticks, entry == PL_CALLED);
	pl_exact_request(PL_EXACT_REGION, node->offset);
	if (node->span)
		WRITE_ONCE(node->span->begin, ticks);
	for (size_t i = 0, count = read_events(tracer, values); i < count; i++)
		WRITE_ONCE(meters[i].base, meters[i].total - values[i]);
}

void pl_leave(struct pl_tracer *tracer)
{
	struct pl_node *node = tracer->current;
	struct pl_meter *meters = meters_of(node);
	uint64_t values[PERFLOOM_MAX_EVENTS];

	for (size_t i = 0, count = read_events(tracer, values); i < count; i++)
		WRITE_ONCE(meters[i].total, meters[i].base + values[i]);

	uint64_t ticks = end_interval(tracer);

	if (node->span)
		WRITE_ONCE(node->span->end, ticks);
	pop(tracer, ticks);
	pl_exact_request(PL_EXACT_REGION, node->parent);
}

static int fail_no_tracer(void)
{
	return pl_fail_literal(ENOMEM, "there is no memory for this thread's regions");
}

/* Past a limit regions are only counted, so that begins and ends still pair up. */
static PL_NOINLINE int begin_plainly(const char *text)
{
	PL_UNCOUNTED;
	struct pl_tracer *tracer = pl_tracer_get();

	if (!tracer)
		return fail_no_tracer();

	uint64_t unrecorded = tracer->unrecorded;
	struct pl_node *node =
		unrecorded ? NULL : pl_get_child(tracer, tracer->current, pl_name_of(text));

	if (node) {
		if (!node->calls)
			pl_watch_for_teams();
		pl_enter(tracer, node, PL_CALLED);
		return 0;
	}
	if (unrecorded)
		pl_count_mishap(tracer, tracer->current->depth == PERFLOOM_MAX_REGION_DEPTH ?
						PL_TOO_DEEP :
						PL_NO_ROOM);
	pl_set_unrecorded(tracer, unrecorded + 1);
	return 0;
}

static PL_NOINLINE int begin_after_long(struct pl_tracer *tracer, struct pl_node *node,
					uint64_t ticks)
{
	push(tracer, node, pl_end_long_interval(tracer, ticks), true);
	return 0;
}

PL_INLINE int begin_fast(struct pl_tracer *tracer, struct pl_node *node)
{
	uint64_t ticks = pl_cpu_counter();

	if (unlikely(ends_long_interval(tracer, ticks)))
		return begin_after_long(tracer, node, ticks);
	push(tracer, node, ticks, true);
	return 0;
}

static PL_NOINLINE int end_after_long(struct pl_tracer *tracer, uint64_t ticks)
{
	pop(tracer, pl_end_long_interval(tracer, ticks));
	return 0;
}

PL_INLINE int end_fast(struct pl_tracer *tracer)
{
	uint64_t ticks = pl_cpu_counter();

	if (unlikely(ends_long_interval(tracer, ticks)))
		return end_after_long(tracer, ticks);
	pop(tracer, ticks);
	return 0;
}

int perfloom_region_begin(const char *name)
{
	struct pl_tracer *tracer = pl_tracer;

	if (unlikely(!name))
		return pl_fail_literal(EINVAL, "a region needs a name");

	const struct pl_child *child =
		is_fast(tracer) ? pl_find_child(tracer, tracer->current, pl_name_of(name).hash) :
				  NULL;

	return likely(child) ? begin_fast(tracer, child->node) : begin_plainly(name);
}

static PL_NOINLINE void begin_site_plainly(struct perfloom_site *site)
{
	PL_UNCOUNTED;

	if (!READ_ONCE(site->key))
		PUBLISH(site->key, pl_name_of(site->name).hash);
	begin_plainly(site->name);
}

void perfloom_scope_begin(struct perfloom_site *site)
{
	struct pl_tracer *tracer = pl_tracer;
	const struct pl_child *child =
		is_fast(tracer) ? pl_find_child(tracer, tracer->current, READ_ONCE(site->key)) :
				  NULL;

	if (likely(child))
		begin_fast(tracer, child->node);
	else
		begin_site_plainly(site);
}

PL_INLINE bool is_named(const struct pl_node *node, const char *name)
{
	return !name || (unlikely(node->cut) ? pl_name_of(name).hash == node->hash :
					       strcmp(node->name, name) == 0);
}

static PL_NOINLINE int end_plainly(const char *name)
{
	PL_UNCOUNTED;
	struct pl_tracer *tracer = pl_tracer_get();

	if (!tracer)
		return fail_no_tracer();
	if (tracer->unrecorded) {
		pl_set_unrecorded(tracer, tracer->unrecorded - 1);
		return 0;
	}
	if (tracer->current->up && is_named(tracer->current, name)) {
		pl_leave(tracer);
		return 0;
	}
	pl_count_mishap(tracer, PL_BAD_END);
	if (!tracer->current->up)
		return pl_fail_literal(EINVAL, "this thread has no open region");
	return pl_fail(EINVAL, "cannot end the region '%.200s': the innermost open one is '%.200s'",
		       name, tracer->current->name);
}

int perfloom_region_end(const char *name)
{
	struct pl_tracer *tracer = pl_tracer;

	if (is_fast(tracer) && likely(tracer->current->up && is_named(tracer->current, name)))
		return end_fast(tracer);
	return end_plainly(name);
}

/* The block may have left regions open inside its own, or have cleared them all. */
static PL_NOINLINE void end_site_plainly(const struct perfloom_site *site)
{
	PL_UNCOUNTED;
	struct pl_tracer *tracer = pl_tracer_get();

	if (!tracer)
		return;
	if (tracer->unrecorded) {
		pl_set_unrecorded(tracer, tracer->unrecorded - 1);
		return;
	}

	struct pl_node *node = tracer->current;

	while (node->up && node->hash != READ_ONCE(site->key))
		node = node->up;
	while (node->up && tracer->current != node->up)
		pl_leave(tracer);
}

void perfloom_scope_end(struct perfloom_site *site)
{
	struct pl_tracer *tracer = pl_tracer;

	if (is_fast(tracer) && likely(tracer->current->hash == READ_ONCE(site->key)))
		end_fast(tracer);
	else
		end_site_plainly(site);
}

void perfloom_region_clear(void)
{
	PL_UNCOUNTED;
	struct pl_tracer *tracer = pl_tracer->track ? pl_tracer_get() : NULL;

	if (!tracer)
		return;
	pl_set_unrecorded(tracer, 0);
	while (tracer->current->up)
		pl_leave(tracer);
}

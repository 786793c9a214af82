/*
 * Reading, resetting and stopping a set from a guest: a thread that is not its owner. The owner
 * takes no lock and may read meanwhile, so a guest asks the kernel, and leaves the sources as they
 * are. Async-signal-safe.
 */
#include "base/error.h"
#include "base/signals.h"
#include "counters/set.h"

/* A guest's hold on a set. It keeps the owner's exit, and other guests, waiting. */
struct visit {
	struct perfloom_set *set;
	struct pl_thread *gate; /* The owner, if the guest is in its gate. */
	sigset_t mask;
	int cancel_state;
};

static bool try_gate(struct visit *visit)
{
	struct perfloom_set *set = visit->set;

	if (READ_ONCE(set->state) == PL_SET_RETIRED || !set->switchable)
		return true;
	if (pl_gate_try(set->target.owner, PL_GATE_GUEST))
		visit->gate = set->target.owner;
	return visit->gate;
}

/* Signals wait too, since a handler that came as a second guest would never get the set. */
static void begin_visit(struct visit *visit, bool needs_gate)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &visit->mask);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit->cancel_state);
	pl_set_hold(visit->set);
	/* An exiting owner has its gate, and waits for the set. */
	while (needs_gate && !try_gate(visit)) {
		pl_set_let_go(visit->set);
		sched_yield();
		pl_set_hold(visit->set);
	}
}

static void end_visit(struct visit *visit)
{
	if (visit->gate)
		pl_gate_leave(visit->gate);
	pl_set_let_go(visit->set);
	pthread_setcancelstate(visit->cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &visit->mask, NULL);
}

static bool is_running(const struct perfloom_set *set)
{
	return __atomic_load_n(&set->state, __ATOMIC_ACQUIRE) == PL_SET_RUNNING;
}

static int read_sources(struct perfloom_set *set, struct pl_reading *readings)
{
	for (unsigned int i = 0; i < set->sources.count; i++) {
		struct pl_source *source = set->sources.items[i];

		if (!source->ops->read_as_guest)
			return pl_fail_literal(EPERM,
					       "only its own thread can read an exact count");
		PL_TRY(source->ops->read_as_guest(source, readings));
	}
	return 0;
}

/* The offsets are read last. If the owner has started anew by then, the totals come out as 0. */
static int read_totals(struct perfloom_set *set, struct pl_reading *totals)
{
	bool was_running = is_running(set);

	if (was_running)
		PL_TRY(read_sources(set, totals));

	bool running = was_running && is_running(set);

	for (size_t i = 0; i < set->plan.counters.count; i++)
		totals[i] =
			running ? pl_tally_add(&set->tallies[i], totals[i]) : set->tallies[i].total;
	return 0;
}

int pl_set_read_as_guest(struct perfloom_set *set, uint64_t *values)
{
	pl_cleanup(end_visit) struct visit visit = { set };
	struct pl_reading totals[PL_MAX_COUNTERS];
	struct pl_figure figures[PL_MAX_COUNTERS];

	begin_visit(&visit, false);
	PL_TRY(read_totals(set, totals));
	pl_set_scale(set, totals, figures);
	for (size_t i = 0; i < set->plan.formulas.count; i++)
		values[i] = pl_formula_apply(&set->plan.formulas.items[i], figures).value;
	return 0;
}

int pl_set_reset_as_guest(struct perfloom_set *set)
{
	pl_cleanup(end_visit) struct visit visit = { set };
	struct pl_reading totals[PL_MAX_COUNTERS];

	begin_visit(&visit, set->watched);
	PL_TRY(read_totals(set, totals));
	if (set->watched)
		pl_set_rewind_watches(set, totals);
	for (size_t i = 0; i < set->plan.counters.count; i++) {
		struct pl_tally *tally = &set->tallies[i];

		tally->total = (struct pl_reading){ 0 };
		pl_tally_set_offset(tally, pl_reading_minus(tally->offset, totals[i]));
	}
	PUBLISH(set->reset_by_guest, true);
	return 0;
}

int pl_set_stop_as_guest(struct perfloom_set *set)
{
	pl_cleanup(end_visit) struct visit visit = { set };
	struct pl_reading totals[PL_MAX_COUNTERS];

	begin_visit(&visit, true);
	if (!is_running(set))
		return 0;
	PL_TRY(read_totals(set, totals));
	for (size_t i = 0; i < set->plan.counters.count; i++)
		set->tallies[i].total = totals[i];
	WRITE_ONCE(set->fast_reader, NULL);
	__atomic_store_n(&set->state, PL_SET_STOPPED, __ATOMIC_RELEASE);
	return set->switchable ? pl_set_arm(set, false) : 0;
}

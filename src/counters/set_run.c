/* Start, stop, reset and read. Async-signal-safe. */
#include "base/error.h"
#include "counters/delivery.h"
#include "counters/set_quick.h"

static int fail_forked(void)
{
	return pl_fail_literal(ESTALE, "the counter set belongs to the parent process");
}

static int fail_foreign(void)
{
	return pl_fail_literal(EPERM, "the counter set belongs to another thread");
}

int pl_set_check_caller(const struct perfloom_set *set)
{
	if (unlikely(!pl_generation_is(set->generation)))
		return fail_forked();
	if (unlikely(READ_ONCE(set->state) == PL_SET_RETIRED))
		return pl_fail_literal(EPERM, "the thread of the counter set has exited");
	return unlikely(set->target.owner && set->target.owner != pl_self) ? fail_foreign() : 0;
}

static int read_sources(struct perfloom_set *set, struct pl_reading *readings)
{
	/* For a lone clock, the indirect calls below would be most of a start's or stop's cost. */
	if (set->clock) {
		readings[0] = (struct pl_reading){ .value = pl_cputime_read(set->clock) };
		return 0;
	}

	unsigned int i = 0;

	do
		PL_TRY(set->sources.items[i]->ops->read(set->sources.items[i], readings));
	while (++i < set->sources.count);
	return 0;
}

int pl_set_totals(struct perfloom_set *set, struct pl_reading *totals)
{
	size_t count = set->plan.counters.count;

	if (set->state != PL_SET_RUNNING) {
		for (size_t i = 0; i < count; i++)
			totals[i] = set->tallies[i].total;
		return 0;
	}
	PL_TRY(read_sources(set, totals));
	for (size_t i = 0; i < count; i++) {
		totals[i] = pl_tally_add(&set->tallies[i], totals[i]);
		if (totals[i].running != totals[i].enabled)
			WRITE_ONCE(set->fast_reader, NULL);
	}
	return 0;
}

uint64_t pl_set_unscaled(const struct perfloom_set *set, size_t index,
			 const struct pl_reading *totals)
{
	struct pl_figure figures[set->plan.counters.count];

	for (size_t i = 0; i < set->plan.counters.count; i++)
		figures[i] = (struct pl_figure){ .value = totals[i].value };
	return pl_formula_apply(&set->plan.formulas.items[index], figures).value;
}

/* Has the set go on from its stopped totals, as of now. */
static int resume(struct perfloom_set *set)
{
	struct pl_reading now[PL_MAX_COUNTERS];
	bool fast = set->can_peek;

	PL_TRY(read_sources(set, now));
	for (size_t i = 0; i < set->plan.counters.count; i++) {
		struct pl_tally *tally = &set->tallies[i];

		pl_tally_set_offset(tally, pl_reading_minus(tally->total, now[i]));
		fast &= tally->total.running == tally->total.enabled;
	}
	__atomic_store_n(&set->state, PL_SET_RUNNING, __ATOMIC_RELEASE);
	WRITE_ONCE(set->fast_reader, fast ? pl_thread_pointer() : NULL);
	return 0;
}

/* The set ends up stopped even if its sources fail. */
static int pause_set(struct perfloom_set *set)
{
	struct pl_reading totals[PL_MAX_COUNTERS];
	int err = pl_set_totals(set, totals);

	/* A reading that was enabled and never ran stands for an unknown value. */
	for (size_t i = 0; i < set->plan.counters.count; i++)
		set->tallies[i].total =
			err ? (struct pl_reading){ .enabled = INT64_MAX } : totals[i];
	WRITE_ONCE(set->fast_reader, NULL);
	__atomic_store_n(&set->state, PL_SET_STOPPED, __ATOMIC_RELEASE);
	return err;
}

int pl_set_arm(struct perfloom_set *set, bool on)
{
	struct pl_sources *sources = &set->sources;
	int err = 0;

	if (set->armed == on)
		return 0;
	set->armed = on;
	for (unsigned int i = 0; i < sources->count + sources->nr_tickers; i++) {
		struct pl_source *source = sources->items[i];
		int result = source->ops->arm ? source->ops->arm(source, on) : 0;

		err = err ? err : result;
	}
	return err;
}

void pl_disarm_stopped_sets(struct pl_thread *thread)
{
	pl_list_for_each(struct perfloom_set, set, thread->sets)
		if (set->state == PL_SET_STOPPED)
			pl_set_arm(set, false);
}

/*
 * A stopped set keeps its hardware counters until another set of the thread needs counters, so that
 * start and stop only read. A set that signals, or that other threads may use, gives them up.
 */
static bool may_stay_armed(const struct perfloom_set *set)
{
	if (set->watched || !pl_target_is_self(&set->target))
		return false;
	/* An event that has lost its counter gets one back sooner if it is enabled anew. */
	for (size_t i = 0; i < set->plan.counters.count; i++)
		if (set->tallies[i].total.running != set->tallies[i].total.enabled)
			return false;
	pl_list_for_each(struct perfloom_set, other, set->target.owner->sets)
		if (other != set && other->armed)
			return false;
	return true;
}

static int start_switchable(struct perfloom_set *set)
{
	if (set->armed)
		return resume(set);
	if (set->target.owner)
		pl_disarm_stopped_sets(set->target.owner);
	/* With overflow the set has to see all that the kernel counts, or they get out of step. */
	if (set->watched) {
		struct pl_reading totals[PL_MAX_COUNTERS];

		pl_set_totals(set, totals);
		for (size_t i = 0; i < set->plan.formulas.count; i++)
			set->outputs[i].watch.at_start = (int64_t)pl_set_unscaled(set, i, totals);
		PL_TRY(resume(set));
		return pl_set_arm(set, true);
	}
	PL_TRY(pl_set_arm(set, true));
	return resume(set);
}

static int stop_switchable(struct perfloom_set *set)
{
	if (set->watched)
		pl_set_arm(set, false);

	int err = pause_set(set);

	if (!may_stay_armed(set))
		pl_set_arm(set, false);
	return err;
}

void pl_set_rewind_watches(struct perfloom_set *set, const struct pl_reading *totals)
{
	for (size_t i = 0; i < set->plan.formulas.count; i++) {
		int64_t value = (int64_t)pl_set_unscaled(set, i, totals);

		set->outputs[i].watch.due -= value;
		set->outputs[i].watch.at_start -= value;
	}
}

static void forget_latest(struct perfloom_set *set)
{
	for (size_t i = 0; i < set->plan.formulas.count; i++)
		set->outputs[i].latest = (struct pl_figure){ 0 };
}

/* It comes before the counters are read, so that no figure from before the reset outlasts it. */
static void notice_guests_reset(struct perfloom_set *set)
{
	if (unlikely(READ_ONCE(set->reset_by_guest)) &&
	    __atomic_exchange_n(&set->reset_by_guest, false, __ATOMIC_ACQUIRE))
		forget_latest(set);
}

static int clear(struct perfloom_set *set)
{
	if (set->watched) {
		struct pl_reading totals[PL_MAX_COUNTERS];

		PL_TRY(pl_set_totals(set, totals));
		pl_set_rewind_watches(set, totals);
	}
	for (size_t i = 0; i < set->plan.counters.count; i++)
		set->tallies[i].total = (struct pl_reading){ 0 };
	forget_latest(set);
	return set->state == PL_SET_RUNNING ? resume(set) : 0;
}

static int in_gate(struct perfloom_set *set, int (*operation)(struct perfloom_set *))
{
	PL_IN_GATE(set->target.owner, PL_GATE_OWNER);

	return operation(set);
}

int perfloom_set_start(struct perfloom_set *set)
{
	PL_TRY(pl_set_check_caller(set));
	if (set->state == PL_SET_RUNNING)
		return pl_fail_literal(EALREADY, "the counter set is running already");
	return set->switchable ? in_gate(set, start_switchable) : resume(set);
}

static bool owes_calls(struct perfloom_set *set)
{
	struct pl_reading totals[PL_MAX_COUNTERS];

	pl_set_totals(set, totals);
	for (size_t i = 0; i < set->plan.formulas.count; i++) {
		const struct pl_watch *watch = &set->outputs[i].watch;
		int64_t in_run = (int64_t)pl_set_unscaled(set, i, totals) - watch->at_start;
		bool settles = watch->settling == PL_SETTLES_AFTER_A_PERIOD ?
				       in_run >= (int64_t)watch->period :
				       watch->settling == PL_ALWAYS_SETTLES;

		if (settles && pl_periods_owed(set, i, totals))
			return true;
	}
	return false;
}

/*
 * An interrupt comes a little after its period ends, and not at all if the stop is sooner.
 * Callbacks expect a running set, so it runs once more for them, with its counters off.
 */
static PL_NOINLINE int stop_watched(struct perfloom_set *set)
{
	PL_TRY(in_gate(set, stop_switchable));
	if (!owes_calls(set))
		return 0;
	PL_TRY(in_gate(set, resume));
	pl_raise_overflow(set->signal);

	PL_IN_GATE(pl_self, PL_GATE_OWNER);

	/* A callback may have stopped the set, or even closed it. */
	return pl_own_set_is_open(set) && set->state == PL_SET_RUNNING ? stop_switchable(set) : 0;
}

int perfloom_set_stop(struct perfloom_set *set)
{
	PL_TRY(pl_set_check_caller(set));
	if (set->state != PL_SET_RUNNING)
		return pl_fail_literal(EALREADY, "the counter set is not running");
	if (!set->switchable)
		return pause_set(set);
	return set->watched ? stop_watched(set) : in_gate(set, stop_switchable);
}

int perfloom_set_reset(struct perfloom_set *set)
{
	PL_TRY(pl_set_check_caller(set));
	return set->watched ? in_gate(set, clear) : clear(set);
}

void pl_set_scale(const struct perfloom_set *set, const struct pl_reading *totals,
		  struct pl_figure *figures)
{
	for (size_t i = 0; i < set->plan.counters.count; i++) {
		figures[i] = pl_reading_scale(totals[i], &set->plan.counters.items[i]);
		if (set->sources.items[set->tallies[i].source]->partial)
			figures[i].quality = PERFLOOM_PARTIAL;
	}
}

static void evaluate(struct perfloom_set *set, const struct pl_figure *figures, uint64_t *values)
{
	for (size_t i = 0; i < set->plan.formulas.count; i++) {
		struct pl_figure figure = pl_formula_apply(&set->plan.formulas.items[i], figures);
		struct pl_figure *latest = &set->outputs[i].latest;

		/* A scaled value, or a difference, can come out below an earlier one. */
		if (latest->value != PERFLOOM_UNKNOWN)
			figure.value = pl_max(figure.value, latest->value);
		*latest = figure;
		values[i] = figure.value;
	}
}

static PL_NOINLINE int read_in_full(struct perfloom_set *set, uint64_t *values)
{
	struct pl_reading totals[PL_MAX_COUNTERS];
	struct pl_figure figures[PL_MAX_COUNTERS];

	if (!pl_generation_is(set->generation))
		return fail_forked();
	if (__atomic_load_n(&set->state, __ATOMIC_ACQUIRE) == PL_SET_RUNNING && set->target.owner &&
	    set->target.owner != pl_self)
		return fail_foreign();
	notice_guests_reset(set);
	PL_TRY(pl_set_totals(set, totals));
	pl_set_scale(set, totals, figures);
	evaluate(set, figures, values);
	return 0;
}

PL_INLINE bool peek_sources(struct perfloom_set *set, uint64_t *values)
{
	struct pl_source **source = set->sources.items, **end = source + set->sources.count;

	do
		if (unlikely(!(*source)->ops->peek(*source, values)))
			return false;
	while (++source < end);
	return true;
}

PL_INLINE uint64_t peeked_total(const struct pl_tally *tally, uint64_t peeked)
{
	int64_t total = pl_tally_total(tally, peeked);

	return total < 0 ? 0 : (uint64_t)total;
}

static PL_NOINLINE int read_direct(struct perfloom_set *set, uint64_t *values)
{
	if (unlikely(!peek_sources(set, values)))
		return read_in_full(set, values);

	const struct pl_tally *tally = set->tallies, *end = tally + set->plan.counters.count;

	do {
		*values = pl_tally_value(tally, peeked_total(tally, *values));
		values++;
	} while (++tally < end);
	return 0;
}

static PL_NOINLINE int read_by_formula(struct perfloom_set *set, uint64_t *values)
{
	struct pl_figure figures[PL_MAX_COUNTERS];
	uint64_t peeked[PL_MAX_COUNTERS];

	notice_guests_reset(set);
	if (!peek_sources(set, peeked))
		return read_in_full(set, values);
	for (size_t i = 0; i < set->plan.counters.count; i++)
		figures[i] = (struct pl_figure){ peeked_total(&set->tallies[i], peeked[i]),
						 PERFLOOM_MEASURED };
	evaluate(set, figures, values);
	return 0;
}

static PL_NOINLINE int read_hardware(struct perfloom_set *set, uint64_t *values)
{
	return pl_set_peek_hardware(set, values) ? 0 : read_in_full(set, values);
}

int perfloom_set_read(struct perfloom_set *set, uint64_t *values)
{
	if (!pl_set_may_peek(set))
		return read_in_full(set, values);
	if (set->clock && pl_set_peek_clock(set, values))
		return 0;
	if (set->hardware)
		return read_hardware(set, values);
	return set->direct ? read_direct(set, values) : read_by_formula(set, values);
}

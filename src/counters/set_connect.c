/* Chooses the cheapest source that can serve each counter of a set. */
#include <string.h>

#include "base/error.h"
#include "counters/delivery.h"
#include "counters/perf.h"
#include "counters/set.h"
#include "counters/sources/perf.h"
#include "events/exact.h"

/* A signal costs up to 50 microseconds in a virtual machine. Shorter periods are merged. */
#define SHORTEST_TICK_NS (100 * NS_PER_US)
#define POLL_NS NS_PER_MS
/* Beside a period as long as this, a perf event's signal is early or late by very little. */
#define LONG_TICK_NS (10 * NS_PER_MS)

/* The kinds of source. */
enum route {
	CLOCK,
	USAGE,
	PROC,
	CPU_BUSY,
	EXACT,
	SOFTWARE,
	HARDWARE,
	NR_ROUTES
};

_Static_assert(NR_ROUTES == PL_MAX_SOURCES, "a set has room for a source of each kind");

static pl_source_opener *const openers[NR_ROUTES] = {
	[CLOCK] = pl_clock_source_open,	  [USAGE] = pl_usage_source_open,
	[PROC] = pl_proc_source_open,	  [SOFTWARE] = pl_perf_source_open,
	[HARDWARE] = pl_perf_source_open, [CPU_BUSY] = pl_cpu_busy_source_open,
	[EXACT] = pl_exact_source_open,
};

/* The choices for a set, which are all made before any source is opened. */
struct wiring {
	enum route routes[PL_MAX_COUNTERS];
	uint64_t periods[PL_MAX_COUNTERS];   /* Not 0 for a counter that signals by itself. */
	uint64_t tick_ns;		     /* The period of the ticker by time, or 0 for none. */
	const struct pl_counter *each_fault; /* The page faults that have a period of 1, or NULL. */
	bool use_proc; /* Read another task's usage from /proc, even if perf_event works. */
};

static uint64_t time_for(const struct pl_formula *formula, uint64_t value)
{
	return formula->rate ? pl_mul_div(value, 1ULL << 32, formula->rate) : value;
}

/*
 * A signal for an event inside the scheduler would interrupt the sleep that caused it. PMUs beside
 * the core's cannot signal.
 */
static bool signals_by_itself(const struct pl_formula *formula, struct pl_counter *counter)
{
	return !formula->exact && formula->nr_terms == 1 && formula->terms[0].factor == 1 &&
	       !pl_counter_is_time(counter) && !pl_counter_needs_kernel(counter) &&
	       !counter->beside_core && pl_perf_probe(counter) == 0;
}

/* A thread that lets only the set's own signal through gets its callbacks from the timer. */
static bool needs_timer(const struct perfloom_set *set)
{
	sigset_t blocked;

	return set->signal != PL_EVENT_SIGNAL && pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 &&
	       sigismember(&blocked, PL_EVENT_SIGNAL);
}

/* Gives the period of the ticker for a watch on CPU time. */
static uint64_t wire_time_watch(const struct pl_formula *formula, struct pl_watch *watch)
{
	struct pl_counter clock = pl_software_counter(PERF_COUNT_SW_TASK_CLOCK);
	uint64_t tick_ns = pl_max(time_for(formula, watch->period), SHORTEST_TICK_NS);

	/*
	 * The ticker drifts against the clock, so the nearest signal brings a callback. But one of
	 * a few long periods must not be missing or extra, so those wait until they are due.
	 */
	if (tick_ns >= LONG_TICK_NS && pl_perf_probe(&clock) == 0)
		watch->settling = PL_SETTLES_AFTER_A_PERIOD;
	else
		watch->lead = watch->period / 2;
	return tick_ns;
}

static void wire_watches(struct perfloom_set *set, struct wiring *wiring)
{
	for (size_t i = 0; i < set->plan.formulas.count; i++) {
		const struct pl_formula *formula = &set->plan.formulas.items[i];
		struct pl_watch *watch = &set->outputs[i].watch;
		unsigned int slot = formula->terms[0].slot;
		struct pl_counter *counter = &set->plan.counters.items[slot];
		uint64_t tick_ns = POLL_NS;

		watch->lead = 0;
		/*
		 * The stop's callbacks report the stop's address. For a polled event in short runs,
		 * most samples would land there. So of the polled events, only exact ones settle.
		 */
		watch->settling = formula->exact ? PL_ALWAYS_SETTLES : PL_NEVER_SETTLES;
		if (!watch->period)
			continue;
		if (!watch->polled && !wiring->periods[slot] &&
		    signals_by_itself(formula, counter)) {
			if (watch->period == 1 && pl_counter_is_faults(counter))
				wiring->each_fault = counter;
			else
				wiring->periods[slot] = watch->period;
			watch->settling = PL_ALWAYS_SETTLES;
			if (!needs_timer(set))
				continue;
		}
		if (pl_counter_is_time(counter))
			tick_ns = wire_time_watch(formula, watch);
		wiring->tick_ns = wiring->tick_ns ? pl_min(wiring->tick_ns, tick_ns) : tick_ns;
	}
}

static const char *name_of(const struct pl_plan *plan, unsigned int slot)
{
	pl_vec_for_each(formula, &plan->formulas)
		for (unsigned int i = 0; i < formula->nr_terms; i++)
			if (formula->terms[i].slot == slot)
				return formula->name;
	return "";
}

static bool is_in_proc(const struct pl_target *target)
{
	return !target->inherit &&
	       (target->kind == PERFLOOM_TARGET_THREAD || target->kind == PERFLOOM_TARGET_PROCESS);
}

static int wire_counter(struct perfloom_set *set, unsigned int slot, struct wiring *wiring)
{
	struct pl_counter *counter = &set->plan.counters.items[slot];
	enum pl_usage_field field = pl_counter_usage_field(counter);
	enum route *route = &wiring->routes[slot];

	*route = counter->busy_only		 ? CPU_BUSY :
		 pl_counter_is_exact(counter)	 ? EXACT :
		 pl_counter_is_hardware(counter) ? HARDWARE :
						   SOFTWARE;
	if (counter->busy_only || field == PL_USAGE_NONE || wiring->periods[slot])
		return 0;
	if (pl_target_is_self(&set->target)) {
		*route = field == PL_USAGE_CPU_NS ? CLOCK : USAGE;
		return 0;
	}

	int err = wiring->use_proc ? -EMFILE : pl_perf_probe(counter);

	if (err && !is_in_proc(&set->target))
		return pl_perf_explain_probe(name_of(&set->plan, slot), counter, err);
	if (err)
		*route = PROC;
	return 0;
}

static int open_route(struct perfloom_set *set, const struct wiring *wiring, enum route route,
		      struct pl_sources *sources, unsigned int *source_of)
{
	struct pl_request request = { .signal = PL_EVENT_SIGNAL };

	for (unsigned int slot = 0; slot < set->plan.counters.count; slot++) {
		if (wiring->routes[slot] != route)
			continue;
		request.wanted[request.count++] =
			(struct pl_wanted){ &set->plan.counters.items[slot], slot,
					    wiring->periods[slot] };
		source_of[slot] = sources->count;
	}
	if (!request.count)
		return 0;
	if (route == HARDWARE && set->target.owner)
		pl_disarm_stopped_sets(set->target.owner);
	PL_TRY(openers[route](&set->target, &request, &sources->items[sources->count]));
	sources->count++;
	return 0;
}

/*
 * The kernel counts a page fault as it begins, and may give it up for a pending signal, so a signal
 * for each would repeat one for ever. Minor and major faults are counted as they end.
 */
static int open_perf_ticker(struct perfloom_set *set, const struct wiring *wiring,
			    struct pl_source **ticker)
{
	struct pl_counter clock = pl_software_counter(PERF_COUNT_SW_TASK_CLOCK);
	struct pl_counter minor = pl_software_counter(PERF_COUNT_SW_PAGE_FAULTS_MIN);
	struct pl_counter major = pl_software_counter(PERF_COUNT_SW_PAGE_FAULTS_MAJ);
	struct pl_request request = { .signal = PL_EVENT_SIGNAL };

	if (wiring->tick_ns)
		request.wanted[request.count++] = (struct pl_wanted){ &clock, 0, wiring->tick_ns };
	if (wiring->each_fault) {
		minor.mode = major.mode = wiring->each_fault->mode;
		request.wanted[request.count++] = (struct pl_wanted){ &minor, 0, 1 };
		request.wanted[request.count++] = (struct pl_wanted){ &major, 0, 1 };
	}
	return pl_perf_source_open(&set->target, &request, ticker);
}

/*
 * The perf event is punctual, but signals in user mode alone, so as to interrupt no system call.
 * The timer waits for the kernel's tick, and signals on the way out of a long call. Either will do.
 */
static int open_tickers(struct perfloom_set *set, const struct wiring *wiring,
			struct pl_sources *sources)
{
	struct pl_request request = { 1, set->signal, { { .period = wiring->tick_ns } } };
	struct pl_source **tickers = &sources->items[sources->count];
	int err = open_perf_ticker(set, wiring, tickers);

	sources->nr_tickers = !err;
	if (!wiring->tick_ns)
		return err;
	err = pl_timer_source_open(&set->target, &request, &tickers[sources->nr_tickers]);
	sources->nr_tickers += !err;
	return sources->nr_tickers ? 0 : err;
}

static void release_sources(struct pl_sources *sources, bool forked)
{
	for (unsigned int i = 0; i < sources->count + sources->nr_tickers; i++)
		if (sources->items[i]->ops->release)
			sources->items[i]->ops->release(sources->items[i], forked);
}

void pl_sources_free(struct pl_sources *sources)
{
	for (unsigned int i = 0; i < sources->count + sources->nr_tickers; i++)
		free(sources->items[i]);
	sources->count = sources->nr_tickers = 0;
}

/* Sets the fields that counters/set_quick.h goes by. */
static void choose_quick_ways(struct perfloom_set *set, const struct wiring *wiring)
{
	struct pl_source *first = set->sources.items[0];
	bool is_clock = set->direct && set->plan.counters.count == 1 && wiring->routes[0] == CLOCK;
	bool is_hardware =
		set->direct && set->sources.count == 1 && first->ops->peek == pl_perf_source_peek;

	set->clock = is_clock ? &set->target.owner->cputime : NULL;
	set->clock_owner = is_clock && !set->switchable ? pl_thread_pointer() : NULL;
	set->hardware = is_hardware ? container_of(first, struct pl_perf_source, source) : NULL;
}

static void adopt(struct perfloom_set *set, const struct pl_sources *sources,
		  const struct wiring *wiring, const unsigned int *source_of)
{
	pl_set_arm(set, false);
	release_sources(&set->sources, false);
	pl_sources_free(&set->sources);

	set->sources = *sources;
	set->can_peek = pl_target_is_self(&set->target);
	set->switchable = set->watched = sources->nr_tickers != 0;
	for (unsigned int i = 0; i < sources->count; i++) {
		set->can_peek &= sources->items[i]->ops->peek != NULL;
		set->switchable |= sources->items[i]->ops->arm != NULL;
	}
	for (size_t slot = 0; slot < set->plan.counters.count; slot++) {
		set->tallies[slot].source = source_of[slot];
		set->watched |= wiring->periods[slot] != 0;
	}
	choose_quick_ways(set, wiring);
}

static int open_sources(struct perfloom_set *set, struct wiring *wiring, struct pl_sources *sources,
			unsigned int *source_of)
{
	wire_watches(set, wiring);
	for (unsigned int slot = 0; slot < set->plan.counters.count; slot++)
		PL_TRY(wire_counter(set, slot, wiring));
	for (enum route route = 0; route < NR_ROUTES; route++)
		PL_TRY(open_route(set, wiring, route, sources, source_of));
	return wiring->tick_ns || wiring->each_fault ? open_tickers(set, wiring, sources) : 0;
}

static int try_to_connect(struct perfloom_set *set, bool use_proc)
{
	unsigned int source_of[PL_MAX_COUNTERS] = { 0 };
	struct pl_sources sources = { 0 };
	struct wiring wiring = { .use_proc = use_proc };
	int err = open_sources(set, &wiring, &sources, source_of);

	if (err) {
		release_sources(&sources, false);
		pl_sources_free(&sources);
		return err;
	}
	adopt(set, &sources, &wiring, source_of);
	return 0;
}

int pl_set_connect(struct perfloom_set *set)
{
	struct pl_counter *counters = set->plan.counters.items;
	enum pl_mode modes[PL_MAX_COUNTERS];
	size_t count = set->plan.counters.count;

	for (size_t slot = 0; slot < count; slot++)
		modes[slot] = counters[slot].mode;

	int err = try_to_connect(set, false);

	/* Probing may have narrowed a counter to user mode, for the sake of perf_event alone. */
	for (size_t slot = 0; err && slot < count; slot++)
		counters[slot].mode = modes[slot];
	/* /proc needs neither lasting descriptors nor a recent kernel, so it may still serve. */
	if ((err == -EMFILE || err == -EOPNOTSUPP) && is_in_proc(&set->target))
		return try_to_connect(set, true);
	return err;
}

void pl_set_retire(struct perfloom_set *set, bool forked)
{
	if (!forked) {
		pl_set_hold(set);
		if (set->state == PL_SET_RUNNING && set->target.owner == pl_self)
			perfloom_set_stop(set);
		/* Closing is not enough: a child of _Fork() may hold the same events. */
		pl_set_arm(set, false);
	}
	WRITE_ONCE(set->fast_reader, NULL);
	WRITE_ONCE(set->clock_owner, NULL);
	__atomic_store_n(&set->state, PL_SET_RETIRED, __ATOMIC_RELEASE);
	if (!forked)
		pl_set_let_go(set);
	release_sources(&set->sources, forked);
	pl_list_remove(&set->link);
}

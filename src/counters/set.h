/* A counter set: a plan, the sources that serve it, and a stopwatch over their totals. */
#pragma once

#include "counters/sources/source.h"
#include "counters/thread.h"

#define PL_MAX_SOURCES 7
#define PL_MAX_TICKERS 2

enum pl_set_state {
	PL_SET_STOPPED,
	PL_SET_RUNNING,
	PL_SET_RETIRED, /* Its thread has exited, and the totals are final. */
};

/* What a set keeps for each of its counters. */
struct pl_tally {
	struct pl_reading offset; /* While the set runs, its total is the source's plus this. */
	struct pl_reading total;  /* While the set is stopped, this is its total. */
	uint64_t rate;		  /* In a direct set, a copy of the formula's rate. */
	unsigned int source;	  /* The index of the source that counts it. */
};

/*
 * A request for a callback each time that an event has advanced by a period. If its counter cannot
 * signal that, a ticker does: a source that counts nothing, and signals so that the set is read.
 */
struct pl_watch {
	uint64_t period; /* 0 turns the callbacks off. */
	perfloom_overflow_fn *callback;
	void *data;
	bool polled; /* Use a ticker even if the counter could signal by itself. */
	/* Whether a stop makes the callbacks that are due and have had no signal yet. */
	enum {
		PL_NEVER_SETTLES,
		PL_SETTLES_AFTER_A_PERIOD,
		PL_ALWAYS_SETTLES
	} settling;
	int64_t at_start; /* The value of the event when the set was last started. */
	int64_t due;	  /* The value of the event at which the next callback is due. */
	uint64_t lead;	  /* A ticker's signal may bring a callback this much before it is due. */
};

/* What a set keeps for each of its events. */
struct pl_output {
	struct pl_figure latest;
	struct pl_watch watch;
};

struct pl_sources {
	unsigned int count;
	unsigned int nr_tickers; /* In `items`, the tickers follow the sources that count. */
	struct pl_source *items[PL_MAX_SOURCES + PL_MAX_TICKERS];
};

struct perfloom_set {
	/* The thread that may read by the fast path: the owner, while the set runs and can peek. */
	void *fast_reader;
	/* The owner, if `clock` is set and has no overflow. Both are from pl_thread_pointer(). */
	void *clock_owner;
	const unsigned int *present_generation; /* It differs from the next in a forked child. */
	unsigned int generation;
	bool direct;		  /* Each event is just the counter with the same index. */
	struct pl_cputime *clock; /* The owner's clock, if that is the only event; or NULL. */
	struct pl_perf_source *hardware; /* The only source of a direct set, if it has pages. */
	struct pl_tally *tallies;
	struct pl_sources sources;
	struct pl_plan plan;
	struct pl_output *outputs;

	enum pl_set_state state;
	bool can_peek;	 /* It counts its owner alone, and every source has a peek(). */
	bool switchable; /* Some source has to be armed before it counts. */
	bool armed;
	bool watched; /* Some event has overflow callbacks. */
	/* Guests, and the set's retirement, take turns in order, so that a poller starves none. */
	unsigned int next_turn;
	unsigned int turn;
	bool reset_by_guest; /* The `latest` figures are from before that, and so are no floor. */
	int signal;
	bool awaits_signal; /* Its signal is blocked, and one of it is pending. */
	struct pl_target target;
	struct pl_link link;
};

/* perfloom_set_open() for events that are parsed already. */
int pl_set_open(struct perfloom_set **set, const struct pl_event *events, size_t count,
		const struct perfloom_set_options *options);

/* perfloom_set_on_overflow() with a choice of signal, and of polling by time. */
int pl_set_watch(struct perfloom_set *set, size_t index, const struct pl_watch *watch, int signal);

/* For callers that hold PL_LOCK_THREADS, and the owner's gate if there is an owner. */

/* Opens sources for the plan and the watches, in place of any that the set has. */
int pl_set_connect(struct perfloom_set *set);

/* Gives back what the sources hold in the kernel, and unlinks the set. It frees no memory. */
void pl_set_retire(struct perfloom_set *set, bool forked);

void pl_sources_free(struct pl_sources *sources);

/* The rest is async-signal-safe. */

/* 0 if the calling thread may start, stop or change the set. */
int pl_set_check_caller(const struct perfloom_set *set);

/*
 * For a caller whom the public functions have refused with -EPERM, as the set is another thread's.
 * That thread may be reading the set, or exiting. A stop that its exit has forestalled gives 0.
 */
int pl_set_read_as_guest(struct perfloom_set *set, uint64_t *values);
int pl_set_reset_as_guest(struct perfloom_set *set);
int pl_set_stop_as_guest(struct perfloom_set *set);

static inline void pl_set_hold(struct perfloom_set *set)
{
	unsigned int mine = __atomic_fetch_add(&set->next_turn, 1, __ATOMIC_RELAXED);

	while (__atomic_load_n(&set->turn, __ATOMIC_ACQUIRE) != mine)
		sched_yield();
}

static inline void pl_set_let_go(struct perfloom_set *set)
{
	__atomic_fetch_add(&set->turn, 1, __ATOMIC_RELEASE);
}

static inline struct pl_reading pl_reading_minus(struct pl_reading a, struct pl_reading b)
{
	return (struct pl_reading){ a.value - b.value, a.enabled - b.enabled,
				    a.running - b.running };
}

static inline void pl_tally_set_offset(struct pl_tally *tally, struct pl_reading offset)
{
	WRITE_ONCE(tally->offset.value, offset.value);
	WRITE_ONCE(tally->offset.enabled, offset.enabled);
	WRITE_ONCE(tally->offset.running, offset.running);
}

/* Gives a running counter's total from its source's, or 0 if another thread has since reset it. */
static inline struct pl_reading pl_tally_add(const struct pl_tally *tally, struct pl_reading now)
{
	now.value += READ_ONCE(tally->offset.value);
	now.enabled += READ_ONCE(tally->offset.enabled);
	now.running += READ_ONCE(tally->offset.running);
	return (int64_t)now.value < 0 ? (struct pl_reading){ 0 } : now;
}

/* Gives a figure for each of the set's counters. */
void pl_set_scale(const struct perfloom_set *set, const struct pl_reading *totals,
		  struct pl_figure *figures);

/* Keeps the callbacks in step with a reset of these totals. Call it in the gate. */
void pl_set_rewind_watches(struct perfloom_set *set, const struct pl_reading *totals);

/* Gives the readings of the set's counters since the last reset. */
int pl_set_totals(struct perfloom_set *set, struct pl_reading *totals);

/* Gives the quality of the event's value at the last read. */
static inline enum perfloom_quality pl_set_quality(const struct perfloom_set *set, size_t index)
{
	return pl_worse(set->outputs[index].latest.quality,
			set->plan.formulas.items[index].quality);
}

/* Gives an event's value as it was counted, without scaling. */
uint64_t pl_set_unscaled(const struct perfloom_set *set, size_t index,
			 const struct pl_reading *totals);

int pl_set_arm(struct perfloom_set *set, bool on);

/* Frees the hardware counters that the thread's stopped sets still hold. Call it in the gate. */
void pl_disarm_stopped_sets(struct pl_thread *thread);

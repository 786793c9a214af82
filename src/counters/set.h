/* A counter set: a plan, the sources that serve it, and a stopwatch over their totals. */
#pragma once

#include "counters/sources/source.h"
#include "counters/thread.h"

#define PL_MAX_SOURCES 7
#define PL_MAX_TICKERS 2

/* The `fast_reader` of a set that has none. NULL would equal the pl_self of a new thread. */
#define PL_NO_READER ((struct pl_thread *)1)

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
	struct pl_thread *fast_reader;
	unsigned int generation;
	bool direct;		  /* Each event is just the counter with the same index. */
	struct pl_cputime *clock; /* The owner's clock, if that is the only event; or NULL. */
	struct pl_tally *tallies;
	struct pl_sources sources;
	struct pl_plan plan;
	struct pl_output *outputs;

	enum pl_set_state state;
	bool can_peek;	 /* It counts its owner alone, and every source has a peek(). */
	bool switchable; /* Some source has to be armed before it counts. */
	bool armed;
	bool watched; /* Some event has overflow callbacks. */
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

/* Gives the readings of the set's counters since the last reset. */
int pl_set_totals(struct perfloom_set *set, struct pl_reading *totals);

/* Gives the quality of the event's value at the last read. */
static inline enum perfloom_quality pl_set_quality(const struct perfloom_set *set, size_t index)
{
	const struct pl_formula *formula = &set->plan.formulas.items[index];

	return pl_worse(set->outputs[index].latest.quality, formula->rate  ? PERFLOOM_ESTIMATED :
							    formula->exact ? PERFLOOM_EXACT :
									     PERFLOOM_MEASURED);
}

/* Gives an event's value as it was counted, without scaling. */
uint64_t pl_set_unscaled(const struct perfloom_set *set, size_t index,
			 const struct pl_reading *totals);

int pl_set_arm(struct perfloom_set *set, bool on);

/* Frees the hardware counters that the thread's stopped sets still hold. Call it in the gate. */
void pl_disarm_stopped_sets(struct pl_thread *thread);

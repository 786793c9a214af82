/* A counter set: a plan, the sources that serve it, and a stopwatch over their totals. */
#pragma once

#include "counters/sources/source.h"
#include "counters/thread.h"

#define PL_MAX_SOURCES 7
#define PL_MAX_TICKERS 2

/* In `fast_reader`: equal to no thread's pl_self, which can be NULL. */
#define PL_NO_READER ((struct pl_thread *)1)

enum pl_set_state {
	PL_SET_STOPPED,
	PL_SET_RUNNING,
	PL_SET_RETIRED, /* its thread has exited, and the totals are final */
};

/* For each counter. */
struct pl_tally {
	struct pl_reading offset; /* while running: the set's total less the source's */
	struct pl_reading total;  /* while stopped */
	uint64_t rate;		  /* in a direct set, that of the counter's formula */
	unsigned int source;
};

struct pl_watch {
	uint64_t period; /* 0: no overflow */
	perfloom_overflow_fn *callback;
	void *data;
	bool polled;   /* by the ticker, even if the counter could signal by itself */
	bool settles;  /* at a stop, it gets the calls that no signal has brought yet */
	int64_t due;   /* the value at which the next call is */
	uint64_t lead; /* how much too early the ticker's signal may be for it */
};

/* For each event. */
struct pl_output {
	struct pl_figure latest;
	struct pl_watch watch;
};

struct pl_sources {
	unsigned int count;
	/* They follow the `count` sources, and signal for the watches that no counter does. */
	unsigned int nr_tickers;
	struct pl_source *items[PL_MAX_SOURCES + PL_MAX_TICKERS];
};

struct perfloom_set {
	/* The owner, as long as the set runs and every source can peek. */
	struct pl_thread *fast_reader;
	unsigned int generation;
	bool direct;		  /* event i is counter i, alone */
	struct pl_cputime *clock; /* if the set is direct and has no other counter */
	struct pl_tally *tallies;
	struct pl_sources sources;
	struct pl_plan plan;
	struct pl_output *outputs;

	enum pl_set_state state;
	bool can_peek;
	bool switchable; /* some source has to be armed */
	bool armed;
	bool watched;
	int signal;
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

/* The readings of the set's counters since the last reset. */
int pl_set_totals(struct perfloom_set *set, struct pl_reading *totals);

/* Of the value that was read last. */
static inline enum perfloom_quality pl_set_quality(const struct perfloom_set *set, size_t index)
{
	const struct pl_formula *formula = &set->plan.formulas.items[index];

	return pl_worse(set->outputs[index].latest.quality, formula->rate  ? PERFLOOM_ESTIMATED :
							    formula->exact ? PERFLOOM_EXACT :
									     PERFLOOM_MEASURED);
}

/* An event's value as it was counted, without scaling. */
uint64_t pl_set_unscaled(const struct perfloom_set *set, size_t index,
			 const struct pl_reading *totals);

int pl_set_arm(struct perfloom_set *set, bool on);

/* Frees the hardware counters that the thread's stopped sets still hold. Needs its gate. */
void pl_disarm_stopped_sets(struct pl_thread *thread);

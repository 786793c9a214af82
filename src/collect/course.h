/*
 * The course of a run once it is set up: the rounds of the follower and the feeds, and checkpoints.
 */
#pragma once

#include "collect/cpus.h"
#include "collect/feeds/feed.h"
#include "collect/follow/follower.h"

#define PL_NR_FEEDS 9

struct pl_course {
	struct pl_run run;
	struct pl_follower *follower;	      /* NULL in a run of whole CPUs */
	struct pl_cpu_counters *cpu_counters; /* or NULL */
	struct pl_feed *feeds[PL_NR_FEEDS];
	uint64_t checkpoint_share; /* how much of the allowed time the next one waits, in 1000ths */
	uint64_t doomed_ns;	   /* when a signal first asked the job to end, or 0 */
	struct pl_totals totals;   /* at the latest look, if the listener has intervals */
};

/*
 * Sets up the run and prepares its feeds. The follower is for the caller to add. Free it in any
 * case.
 */
int pl_course_init(struct pl_course *course, const struct pl_collect_options *options,
		   const char *perf_denial, int epoll_fd);
void pl_course_free(struct pl_course *course);

/* Takes in what has happened, serves the listener and makes a checkpoint if those are due, and sets
 * `run.wait_ns`. */
int pl_course_round(struct pl_course *course);

/* Saves a profile of a run in which nothing has happened yet, and waits for that. */
int pl_course_save_start(struct pl_course *course);

/* Takes in the rest, once the command has ended. It still has to be in /proc. */
int pl_course_stop(struct pl_course *course);

/* Gives the finished profile, once `run.wait_status` is known. It is not saved yet. */
int pl_course_finish(struct pl_course *course, struct pl_profile **profile);

/* Gives the totals of that profile, for the listener. */
void pl_course_totals(const struct pl_course *course, const struct pl_profile *profile,
		      struct pl_totals *totals);

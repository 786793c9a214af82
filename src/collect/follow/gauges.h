/*
 * A gauge counts, for one thread, the events that its usage does not tell: those of the hardware,
 * above all. The kernel's own way to split an inherited count by thread takes an event for each
 * CPU, and is broken in most releases from 5.13 to 6.18.
 *
 * A thread of ours serves the turnstile (channel/turnstile.h), so that a new thread of the program
 * has its gauge before it starts its work, however busy the collector is.
 */
#pragma once

#include "collect/follow/counters.h"
#include "collect/run.h"

struct pl_gauges;

/* `slots` may be empty. Call it before any inherited event is open. NULL if there is no memory. */
struct pl_gauges *pl_gauges_create(struct pl_run *run, pl_slot_set slots, bool serves_turnstile);
void pl_gauges_destroy(struct pl_gauges *gauges);

/* A process that outlives the run must not wait for us. */
void pl_gauges_stop_serving(struct pl_gauges *gauges);

enum pl_gauge_start {
	PL_GAUGE_LATE,	  /* The thread has been at work already. */
	PL_GAUGE_IN_TIME, /* It has not, or that is no part of the run. */
	PL_GAUGE_AT_EXEC,
};

/* A thread that has a gauge keeps it. One that cannot get one has no counts. */
void pl_gauge_open(struct pl_gauges *gauges, pid_t tid, enum pl_gauge_start start);

/* Sets the task's figures. Its CPU time tells whether a late gauge has missed much. */
void pl_gauge_read(struct pl_gauges *gauges, struct pl_task *task);

/* The same, for the last time. */
void pl_gauge_close(struct pl_gauges *gauges, struct pl_task *task);

/* The sum of all gauges, closed or open, for one slot. */
struct pl_reading pl_gauges_sum(struct pl_gauges *gauges, size_t slot);

/* How many threads got none for lack of descriptors. */
uint64_t pl_gauges_refused(struct pl_gauges *gauges);

/* Notes the threads that wait with PL_REQUEST_LEAVING now, and gives whether there are any. */
bool pl_gauges_find_leavers(struct pl_gauges *gauges);

/* Lets those go on. */
void pl_gauges_release_leavers(struct pl_gauges *gauges);

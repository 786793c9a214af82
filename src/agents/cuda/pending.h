/*
 * The calls whose work waits for its activity records, by CUPTI's correlation id. A call's return
 * and its record come in either order, in different threads; the later one completes the row.
 */
#pragma once

#include "gpu/launches.h"

struct pl_pending_call {
	struct pl_launch_site site;
	struct pl_dispatch *record; /* The row that its first activity record completes, or NULL. */
	bool runs_many;		    /* It may have any number of records, as a graph does. */
	uint64_t wait; /* Its name, if only the record will tell whether it has waited. */
};

/* What an activity record says. */
struct pl_pending_work {
	struct pl_dispatch row;
	bool has_blocked; /* The call could not return before this work had ended. */
};

/* While kernels are replayed for their counters, the profiler's own work is left out. */
void pl_pending_expect_replays(void);

/* False with no memory, or if the id is taken. */
bool pl_pending_add(uint32_t id, const struct pl_pending_call *call);

/* A call that was not `accepted` has its row withdrawn. */
void pl_pending_returned(uint32_t id, bool accepted);

void pl_pending_ran(uint32_t id, const struct pl_pending_work *work);

/* Withdraws the row of a copy whose record says that it went from host to host. */
void pl_pending_stayed_on_host(uint32_t id);

/* Says that a call has been let pass. Work of an unknown call is left out from then on. */
void pl_pending_skip(void);

/* Counts the rows that wait for a record. */
size_t pl_pending_count(void);

/* Whether a kernel launched before a time lacks its record, and so does every later call. */
bool pl_pending_has_kernel(uint64_t before_ns);

/*
 * Takes no more calls. The rows that wait are withdrawn, or end as untimed if a later call has got
 * its record. Gives the time of the earliest that is withdrawn, or `since_ns` if that is earlier.
 */
uint64_t pl_pending_abandon(uint64_t since_ns);

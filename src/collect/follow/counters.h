/* Some of a plan's counters, opened on a thread wherever it runs. */
#pragma once

#include "counters/plan.h"

/* A bit for each slot of a plan. */
typedef uint64_t pl_slot_set;

#define PL_SLOT(slot) ((pl_slot_set)1 << (slot))

enum pl_counting {
	PL_COUNT_DESCENDANTS = 1, /* Else it is a gauge, which leaves descriptors to spare. */
	PL_COUNT_FROM_EXEC = 2,
};

typedef PL_VEC(struct pl_open_counter {
	int fd;
	struct pl_plan_part of;
}) pl_open_counters;

/* Appends to the list, or gives -errno with no message and leaves the list as it was. */
int pl_counters_open(pl_open_counters *list, const struct pl_plan *plan, pl_slot_set slots,
		     pid_t tid, unsigned int counting);

/* Closes all but the first `count`. Closing all frees the list. */
void pl_counters_close(pl_open_counters *list, size_t count);

void pl_counters_stop(const pl_open_counters *list);

/* Sums a slot's counters over all threads that they were opened on. False if there is no result. */
bool pl_counters_read(const pl_open_counters *list, size_t slot, struct pl_reading *sum);

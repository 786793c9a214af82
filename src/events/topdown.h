/*
 * Intel's top-down events, from Ice Lake on. The CPU keeps them as fractions of the counter
 * "slots", so the kernel opens one only in a group which that counter leads.
 */
#pragma once

#include "events/event.h"

/* If the counter is "slots" or needs it, sets `led_by_slots` and puts it in a group with its kin.
 */
void pl_topdown_mark(struct pl_counter *counter);

/* Gives the leader for a counter with `led_by_slots`. It has one part. */
struct pl_counter pl_topdown_leader(const struct pl_counter *member);

/* Whether that part of a counter opens only with pl_topdown_leader(). */
bool pl_topdown_needs_leader(const struct pl_counter *counter, unsigned int part);

/* Fails, with the reason, if a name that no PMU has is that of a top-down event. */
int pl_topdown_explain(const char *name);

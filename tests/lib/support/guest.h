/* Calls on a set from a thread that does not own it. */
#pragma once

#include "counters/set.h"
#include "support/sets.h"

/*
 * The work that the guest does before its call, which the set must not count. It is well above
 * the faults that the owner takes to start a thread, which are hundreds under ThreadSanitizer.
 */
#define GUEST_PAGES 4000
#define GUEST_ROUNDS 1000000

typedef int guest_call(struct perfloom_set *set, uint64_t *values);

struct guest {
	guest_call *call;
	struct perfloom_set *set;
	uint64_t *values;
	int result;
};

static inline int guest_resets(struct perfloom_set *set, uint64_t *values)
{
	return pl_set_reset_as_guest(set);
}

static inline int guest_stops(struct perfloom_set *set, uint64_t *values)
{
	return pl_set_stop_as_guest(set);
}

static inline void *be_guest(void *data)
{
	struct guest *guest = data;

	touch_pages(GUEST_PAGES);
	count_down(GUEST_ROUNDS);
	guest->result = guest->call(guest->set, guest->values);
	return NULL;
}

/* Makes the call on a new thread, and waits for its result. */
static inline int as_guest(guest_call *call, struct perfloom_set *set, uint64_t *values)
{
	struct guest guest = { call, set, values };

	join_thread(start_thread(be_guest, &guest));
	return guest.result;
}

/* Async-signal-safe. */
#include "agents/threads/turnstile.h"

#include "agents/threads/sandbox.h"
#include "base/clock.h"

#define LONGEST_WAIT_NS NS_PER_S

struct pl_turnstile *pl_turnstile;

static uint32_t *post(uint32_t request)
{
	for (size_t i = 0; i < PL_TURNSTILE_SLOTS; i++) {
		uint32_t *slot = &pl_turnstile->slots[i], expected = 0;

		if (!READ_ONCE(*slot) &&
		    __atomic_compare_exchange_n(slot, &expected, request, false, __ATOMIC_SEQ_CST,
						__ATOMIC_RELAXED))
			return slot;
	}
	return NULL;
}

static void await(uint32_t *slot, uint32_t request)
{
	uint64_t deadline_ns = pl_now_ns() + LONGEST_WAIT_NS;

	while (__atomic_load_n(slot, __ATOMIC_ACQUIRE) == request) {
		uint64_t left_ns = pl_minus(deadline_ns, pl_now_ns());
		struct timespec timeout = pl_ns_timespec(left_ns);

		if (left_ns && !READ_ONCE(pl_turnstile->is_stuck))
			syscall(SYS_futex, slot, FUTEX_WAIT, request, &timeout);
		else if (__atomic_compare_exchange_n(slot, &(uint32_t){ request },
						     request | PL_REQUEST_IS_LATE, false,
						     __ATOMIC_SEQ_CST, __ATOMIC_RELAXED) &&
			 !left_ns)
			WRITE_ONCE(pl_turnstile->is_stuck, true);
	}
}

void pl_pass_turnstile(enum pl_request kind, pid_t tid)
{
	if (!tid || !pl_turnstile_serves(kind))
		return;

	PL_KEEP_ERRNO;
	PL_WITH_LEAVE_FOR(PL_NEEDS_FUTEXES);
	uint32_t request = kind | (uint32_t)tid;
	uint32_t *slot = has_leave ? post(request) : NULL;

	if (!slot)
		return;
	pl_turnstile_ring(pl_turnstile);
	await(slot, request);
}

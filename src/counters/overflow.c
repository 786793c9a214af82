/* Setting up overflow callbacks. */
#include "base/error.h"
#include "base/signals.h"
#include "counters/delivery.h"
#include "counters/set.h"

/* A callback runs with the signal of its set blocked, whichever has brought it. */
static void block_both_signals(struct sigaction *action)
{
	sigaddset(&action->sa_mask, PL_EVENT_SIGNAL);
	if (pl_other_overflow_signal)
		sigaddset(&action->sa_mask, pl_other_overflow_signal);
}

/* The handler stays for good, since a signal can be pending after its source is gone. */
static int install_handler(int signal)
{
	static bool installed[NSIG];
	struct sigaction now;

	if (sigaction(signal, NULL, &now) != 0)
		return pl_fail_errno("cannot handle signal %d", signal);
	if (now.sa_sigaction == pl_deliver_overflow) {
		block_both_signals(&now);
		return sigaction(signal, &now, NULL);
	}
	/* The program's new handler may pass signals on to ours, which would pass them back. */
	if (installed[signal] && pl_has_handler(&now))
		return pl_fail(EBUSY, "the program has replaced the overflow handler of signal %d",
			       signal);

	struct sigaction ours = {
		.sa_sigaction = pl_deliver_overflow,
		.sa_mask = now.sa_mask,
		.sa_flags = SA_SIGINFO | SA_RESTART | (now.sa_flags & SA_ONSTACK),
	};

	block_both_signals(&ours);
	pl_earlier_actions[signal] = now;
	if (sigaction(signal, &ours, NULL) != 0)
		return pl_fail_errno("cannot handle signal %d", signal);
	installed[signal] = true;
	return 0;
}

static int check(const struct perfloom_set *set, size_t index, const struct pl_watch *watch)
{
	PL_TRY(pl_set_check_caller(set));
	if (!pl_target_is_self(&set->target))
		return pl_fail(EINVAL, "overflow needs a set that counts the calling thread alone");
	if (set->state == PL_SET_RUNNING)
		return pl_fail(EBUSY, "stop the counter set before you change its overflow");
	if (index >= set->plan.formulas.count)
		return pl_fail(EINVAL, "the set has no event %zu", index);
	if (watch->period && !watch->callback)
		return pl_fail(EINVAL, "overflow needs a callback");
	if (watch->period > 1ULL << 56)
		return pl_fail(EINVAL, "the period of overflow is above 2^56");
	return 0;
}

static int change_watch(struct perfloom_set *set, size_t index, const struct pl_watch *watch)
{
	struct pl_watch earlier = set->outputs[index].watch;
	struct pl_reading totals[PL_MAX_COUNTERS];

	set->outputs[index].watch = *watch;

	int err = pl_set_connect(set);

	if (err) {
		set->outputs[index].watch = earlier;
		return err;
	}
	/* The events are new, so the kernel begins a whole period for each. */
	pl_set_totals(set, totals);
	for (size_t i = 0; i < set->plan.formulas.count; i++) {
		struct pl_watch *each = &set->outputs[i].watch;

		each->due = (int64_t)(pl_set_unscaled(set, i, totals) + each->period);
	}
	return 0;
}

int pl_set_watch(struct perfloom_set *set, size_t index, const struct pl_watch *watch, int signal)
{
	PL_KEEP_ERRNO;

	PL_TRY(check(set, index, watch));

	PL_GUARD(PL_LOCK_THREADS);

	if (watch->period && signal != PL_EVENT_SIGNAL) {
		PUBLISH(pl_other_overflow_signal, signal);
		PL_TRY(install_handler(signal));
	}
	if (watch->period)
		PL_TRY(install_handler(PL_EVENT_SIGNAL));

	PL_IN_GATE(set->target.owner, PL_GATE_OWNER);

	set->signal = signal;
	return change_watch(set, index, watch);
}

int perfloom_set_on_overflow(struct perfloom_set *set, size_t index, uint64_t period,
			     perfloom_overflow_fn *callback, void *data)
{
	struct pl_watch watch = { .period = period, .callback = callback, .data = data };

	return pl_set_watch(set, index, &watch, PL_EVENT_SIGNAL);
}

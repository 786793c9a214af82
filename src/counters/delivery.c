/* Delivers overflows from the signal handler to their callbacks. Async-signal-safe. */
#include "counters/delivery.h"

#include "base/exact.h"
#include "base/signals.h"

struct sigaction pl_earlier_actions[NSIG];
int pl_other_overflow_signal;

uint64_t pl_periods_owed(const struct perfloom_set *set, size_t index,
			 const struct pl_reading *totals)
{
	const struct pl_watch *watch = &set->outputs[index].watch;
	int64_t past = (int64_t)(pl_set_unscaled(set, index, totals) + watch->lead) - watch->due;

	return watch->period && past >= 0 ? (uint64_t)past / watch->period + 1 : 0;
}

bool pl_own_set_is_open(const struct perfloom_set *set)
{
	pl_list_for_each(struct perfloom_set, each, pl_self->sets)
		if (each == set)
			return true;
	return false;
}

/* Calls back for each event that is due. False if a callback has closed the set, as PAPI allows. */
static bool call_back(struct perfloom_set *set, void *context)
{
	struct pl_reading totals[set->plan.counters.count];
	uint64_t periods[set->plan.formulas.count];
	size_t count = set->plan.formulas.count;
	void *pc = (void *)pl_context_registers(context).pc;

	if (pl_set_totals(set, totals) != 0)
		return true;
	/* All the bookkeeping comes first, since a callback may reset the set. */
	for (size_t i = 0; i < count; i++) {
		struct pl_watch *watch = &set->outputs[i].watch;

		periods[i] = pl_periods_owed(set, i, totals);
		watch->due += (int64_t)(periods[i] * watch->period);
	}
	for (size_t i = 0; i < count; i++) {
		const struct pl_watch *watch = &set->outputs[i].watch;
		struct perfloom_overflow overflow = { set, i, periods[i], pc, context };

		if (!periods[i] || !watch->period)
			continue;
		watch->callback(&overflow, watch->data);
		/* The callback may have closed the set, and a new one may lie at its address. */
		if (!pl_own_set_is_open(set) || set->plan.formulas.count != count)
			return false;
	}
	return true;
}

static bool is_ours(const siginfo_t *info)
{
	return info->si_code == POLL_IN ||
	       (info->si_code == SI_TIMER && info->si_value.sival_int == PL_TIMER_COOKIE);
}

void pl_raise_overflow(int signal)
{
	PL_KEEP_ERRNO;
	siginfo_t info = { .si_signo = signal, .si_code = SI_TIMER };

	info.si_value.sival_int = PL_TIMER_COOKIE;
	pl_signal_self(signal, &info);
	/* Valgrind looks for signals after a call about the mask, and not after one that queues. */
	if (pl_exact_request(PL_EXACT_HELLO, 0))
		pthread_sigmask(SIG_BLOCK, NULL, &(sigset_t){ 0 });
}

static void drop_pending(int signal)
{
	siginfo_t info;

	while (pl_take_pending(signal, &info)) {
		if (!is_ours(&info)) {
			pl_signal_self(signal, &info);
			return;
		}
	}
}

/* While a set's own signal is blocked, one of it is kept pending, to bring the calls afterwards. */
static bool is_held_back(struct perfloom_set *set, int signal, const ucontext_t *context)
{
	bool is_blocked = set->signal != signal && sigismember(&context->uc_sigmask, set->signal);

	if (is_blocked && !set->awaits_signal)
		pl_raise_overflow(set->signal);
	return set->awaits_signal = is_blocked;
}

/* If the gate is taken, the sets are being changed, and the calls wait for the next signal. */
static void call_back_all(int signal, void *context)
{
	struct pl_thread *thread = pl_self;

	if (!thread || !pl_generation_is(thread->generation) || !pl_gate_try(thread, PL_GATE_OWNER))
		return;
	/* pl_list_for_each() would hold on to the next set, which a callback may close. */
	for (struct pl_link *link = thread->sets; link; link = link->next) {
		struct perfloom_set *set = container_of(link, struct perfloom_set, link);

		if (set->watched && set->state == PL_SET_RUNNING &&
		    !is_held_back(set, signal, context) && !call_back(set, context))
			break;
	}
	pl_gate_leave(thread);
}

void pl_deliver_overflow(int signal, siginfo_t *info, void *context)
{
	PL_KEEP_ERRNO;

	if (!is_ours(info)) {
		if (pl_has_handler(&pl_earlier_actions[signal]))
			pl_call_handler(&pl_earlier_actions[signal], signal, info, context);
		return;
	}
	call_back_all(signal, context);
	/* Otherwise a callback that outlasts its period would never let the program run. */
	drop_pending(PL_EVENT_SIGNAL);
	if (pl_other_overflow_signal &&
	    (signal == pl_other_overflow_signal ||
	     !sigismember(&((ucontext_t *)context)->uc_sigmask, pl_other_overflow_signal)))
		drop_pending(pl_other_overflow_signal);
}

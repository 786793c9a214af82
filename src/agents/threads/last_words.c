#include "agents/threads/last_words.h"

#include "agents/next.h"
#include "agents/threads/sampler.h"
#include "agents/threads/sandbox.h"
#include "python/own.h"

PL_DECLARE_NEXT(sigaction);
PL_DECLARE_NEXT(signal);

static const int crash_signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
static bool is_watching;

static struct sigaction our_action(void)
{
	struct sigaction action = { .sa_sigaction = pl_handle_crash_signal,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK | (int)SA_RESETHAND };

	sigfillset(&action.sa_mask);
	return action;
}

static bool is_watched(int number)
{
	for (size_t i = 0; is_watching && i < ARRAY_SIZE(crash_signals); i++)
		if (crash_signals[i] == number)
			return !(READ_ONCE(pl_sandbox.forbidden) & PL_NEEDS_LAST_WORDS);
	return false;
}

/* A program's own handler mostly ends by restoring the default action, and so leads to ours. */
int sigaction(int number, const struct sigaction *wanted, struct sigaction *earlier)
{
	struct sigaction ours;

	if (wanted && wanted->sa_handler == SIG_DFL && is_watched(number)) {
		ours = our_action();
		wanted = &ours;
	}

	int result = PL_NEXT(sigaction)(number, wanted, earlier);

	if (result == 0 && earlier && earlier->sa_sigaction == pl_handle_crash_signal)
		*earlier = (struct sigaction){ .sa_handler = SIG_DFL };
	return result;
}

sighandler_t signal(int number, sighandler_t handler)
{
	struct sigaction action;

	if (handler == SIG_DFL && is_watched(number))
		return sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &action) ==
				       0 ?
			       action.sa_handler :
			       SIG_ERR;

	sighandler_t earlier = PL_NEXT(signal)(number, handler);

	return (uintptr_t)earlier == (uintptr_t)pl_handle_crash_signal ? SIG_DFL : earlier;
}

void pl_watch_for_crashes(void)
{
	struct sigaction action;

	is_watching = pl_has_python() && pl_sampler.queue.head;
	for (size_t i = 0; i < ARRAY_SIZE(crash_signals); i++)
		if (is_watched(crash_signals[i]) &&
		    sigaction(crash_signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
			sigaction(crash_signals[i], &action, NULL);
}

void pl_stop_watching_for_crashes(void)
{
	struct sigaction action;

	for (size_t i = 0; is_watching && i < ARRAY_SIZE(crash_signals); i++)
		if (PL_NEXT(sigaction)(crash_signals[i], NULL, &action) == 0 &&
		    action.sa_sigaction == pl_handle_crash_signal)
			PL_NEXT(sigaction)
	(crash_signals[i], &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	is_watching = false;
}

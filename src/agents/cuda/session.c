#include "agents/cuda/session.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>

#include "agents/cuda/activity.h"
#include "agents/cuda/calls.h"
#include "agents/cuda/counters.h"
#include "agents/cuda/pending.h"
#include "agents/cuda/rivals.h"
#include "agents/cuda/waits.h"
#include "base/cancel.h"
#include "base/fork.h"
#include "gpu/agent.h"

#define FLUSH_PERIOD_US 100000
#define POLL_US 1000

/* This is far more than a driver lets be in flight, together with a buffer of records. */
#define MOST_PENDING (1 << 16)

#define CAME_FIRST "CUPTI serves one tool, and another one had it first"
#define TOO_MANY_DROPPED "CUPTI has dropped too many records"
#define NO_RECORDS                                                                            \
	"CUPTI has stopped bringing perfloom its records, as it does when the program's own " \
	"profiler takes them"

static pid_t owner; /* A forked child has CUPTI's locks but not its thread, and must keep out. */
static bool counting;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool active; /* under `lock` */

/* This polls, since a synchronize could hang. Replayed kernels have ended with their calls. */
static void await_records(uint64_t deadline)
{
	while (pl_activity_flush(false) && !counting && pl_pending_count() &&
	       pl_now_ns() < deadline)
		usleep(POLL_US);
}

/* Under `lock`. If a rival has the records already, their kinds have to stay on for it. */
static void leave(const char *reason, bool has_records)
{
	uint64_t since_ns = pl_now_ns(), deadline = since_ns + PL_GPU_PATIENCE_NS;

	active = false;
	pl_pending_skip();
	pl_calls_ignore_new();
	/* A call that has a turn at the counters has to end it, however long that takes. */
	while (pl_calls_are_open())
		usleep(POLL_US);
	if (has_records) {
		await_records(deadline);
		pl_activity_stop();
	}
	pl_calls_unsubscribe();
	pl_waits_stop();
	pl_launches_cease(PL_CUDA, pl_pending_abandon(since_ns), reason);
}

static void leave_to_rival(const char *reason)
{
	PL_UNCANCELLED;

	if (getpid() != owner)
		return;
	pthread_mutex_lock(&lock);
	if (active)
		leave(reason, true);
	pthread_mutex_unlock(&lock);
}

/* Under `lock`. A client can escape the watch, by a copy of its own or by a pointer that it had. */
static void flush_and_check(const char *second_cupti)
{
	static uint64_t seen;
	char reason[PATH_MAX + 128];

	if (second_cupti) {
		snprintf(reason, sizeof(reason),
			 "the program loaded another CUPTI, so perfloom left the GPU to that; "
			 "set PERFLOOM_CUPTI=%s",
			 second_cupti);
		leave(reason, true);
	} else if (pl_activity_flush(false) && pl_activity_deliveries() == seen &&
		   pl_pending_count() >= MOST_PENDING) {
		bool has_dropped = pl_activity_has_dropped();

		leave(has_dropped ? TOO_MANY_DROPPED : NO_RECORDS, has_dropped);
	}
	seen = pl_activity_deliveries();
}

/* A fork waits for this lock. Its child would otherwise find the loader's own lock taken. */
static bool find_second_cupti(char *path)
{
	PL_GUARD(PL_LOCK_IMPORTS);

	return pl_cupti_has_second(path);
}

/* cuptiActivityFlushPeriod() delivers only full buffers, so a kill would lose the times of most. */
static void *flush_periodically(void *unused)
{
	char path[PATH_MAX];

	pthread_setname_np(pthread_self(), "perfloom-cuda");
	for (bool goes_on = true; goes_on;) {
		usleep(FLUSH_PERIOD_US);

		bool has_second = find_second_cupti(path);

		pthread_mutex_lock(&lock);
		if (active)
			flush_and_check(has_second ? path : NULL);
		goes_on = active;
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static void start_flusher(void)
{
	sigset_t all, before;
	pthread_t thread;

	/* The program's signals are for its own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, flush_periodically, NULL) == 0)
		pthread_detach(thread);
	else
		pl_launches_note(
			"No thread could be started to flush CUDA's records, so a kill loses the times of kernels.");
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A signal handler may call exit() in the middle of a launch. A flush could then hang. */
static void flush_at_exit(void)
{
	if (getpid() != owner || pl_calls_may_hold_lock())
		return;
	pthread_mutex_lock(&lock);
	if (active) {
		uint64_t now = pl_now_ns();

		await_records(now + PL_GPU_PATIENCE_NS);
		/* A forced flush brings even the records of kernels that have not ended. */
		if (pl_activity_flush(true) && !pl_activity_has_dropped() && !counting &&
		    pl_pending_has_kernel(now))
			pl_launches_cease(PL_CUDA, pl_pending_abandon(now), NO_RECORDS);
	}
	active = false;
	pthread_mutex_unlock(&lock);
}

static bool start(void)
{
	CUptiResult refusal;

	if (!pl_driver_load() || !pl_cupti_load())
		return false;
	if (pl_rival_has_buffers()) {
		pl_launches_cease(PL_CUDA, pl_now_ns(), CAME_FIRST);
		return true;
	}
	counting = pl_counters_init();
	if (!pl_rivals_watch(leave_to_rival))
		return false;
	/* Subscribing comes first: if another tool is there, its buffers must not be taken over. */
	refusal = pl_calls_subscribe(counting);
	if (refusal == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
		pl_launches_cease(PL_CUDA, pl_now_ns(), CAME_FIRST);
		return true;
	}
	if (!pl_cupti_check("Subscribe", refusal))
		return false;
	if (!pl_activity_start(counting) ||
	    !(pl_gpu_watch_exit(flush_at_exit) || pl_cuda_fail("out of memory"))) {
		pl_calls_unsubscribe();
		return false;
	}
	active = true;
	start_flusher();
	return true;
}

void pl_session_start(void)
{
	owner = getpid();
	pthread_mutex_lock(&lock);
	if (!start())
		pl_launches_notef("CUDA kernels were not recorded: %s.", pl_cuda_trouble());
	pthread_mutex_unlock(&lock);
}

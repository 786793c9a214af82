/*
 * The agent that the command preloads for the rows of threads, and for the signal sampler.
 * Each thread reports its start, and at its end what the kernel has accounted to it.
 */
#include <pthread.h>
#include <string.h>

#include "agents/next.h"
#include "agents/threads/arguments.h"
#include "agents/threads/last_words.h"
#include "agents/threads/report.h"
#include "agents/threads/sampler.h"
#include "agents/threads/sandbox.h"
#include "agents/threads/turnstile.h"
#include "base/cancel.h"
#include "channel/writer.h"
#include "gpu/sightings.h"
#include "preload/exec.h"

PL_DECLARE_NEXT(pthread_create);
PL_DECLARE_NEXT(thrd_create);

struct pl_watched *pl_all_watched;
PL_TLS struct pl_watched *pl_watched;
bool pl_threads_agent_is_optional;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pl_watched *first_free;
static pthread_key_t exit_key;
static bool have_exit_key;

static struct pl_watched *take_record(struct pl_thread_start start)
{
	pthread_mutex_lock(&lock);

	struct pl_watched *thread = first_free;

	if (thread) {
		first_free = thread->next_free;
	} else if ((thread = calloc(1, sizeof(*thread)))) {
		thread->next = pl_all_watched;
		PUBLISH(pl_all_watched, thread);
	}
	pthread_mutex_unlock(&lock);
	if (thread)
		thread->start = start;
	return thread;
}

static void give_back(struct pl_watched *thread)
{
	pthread_mutex_lock(&lock);
	WRITE_ONCE(thread->own_tid, 0);
	thread->next_free = first_free;
	first_free = thread;
	pthread_mutex_unlock(&lock);
}

/* A key's destructor also runs for pthread_exit() and cancellation. */
static void on_thread_exit(void *round)
{
	PL_UNCANCELLED;
	struct pl_watched *thread = pl_watched;

	/* Go last, so that the work of the program's own destructors counts. */
	if ((uintptr_t)round == 1 && pthread_setspecific(exit_key, (void *)2) == 0)
		return;

	bool is_unused = pl_sampler_stop_thread();

	pl_report_self(PL_REPORT_END);
	pl_watched = NULL;
	if (is_unused)
		give_back(thread);
}

static void watch_this_thread(struct pl_watched *thread, enum pl_task_report_kind kind)
{
	PL_KEEP_ERRNO;
	PL_UNCANCELLED;

	pl_watched = thread;
	if (have_exit_key)
		pthread_setspecific(exit_key, (void *)1);
	pl_identify_self();
	pl_report_self(kind);
	pl_sampler_start_thread(kind);
	pl_pass_turnstile(kind == PL_REPORT_EXEC ? PL_REQUEST_RUNNING : PL_REQUEST_NEWBORN,
			  thread->ids.tid);
}

/* The other threads are gone, and so are all timers and events. */
static void after_fork_in_child(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	first_free = NULL;
	pl_sandbox_after_fork();
	pl_for_each_watched(thread)
	{
		thread->timer = 0;
		memset(thread->events, 0, sizeof(thread->events));
		if (thread != pl_watched)
			give_back(thread);
	}

	struct pl_watched *self = pl_watched ?: take_record((struct pl_thread_start){ 0 });

	if (self)
		watch_this_thread(self, PL_REPORT_FORK);
}

static bool is_wanted(void)
{
	return have_exit_key && (pl_report_queue.head || pl_sampler.queue.head);
}

static void attach(void)
{
	struct pl_channel_header *channel = pl_channel_attach();

	pl_next_exit = dlsym(RTLD_NEXT, "_exit");
	pl_sandbox_attach(channel);
	PL_WITH_LEAVE_FOR(PL_NEEDS_USAGE);

	if (!channel || !has_leave)
		return;
	pl_report_queue = pl_channel_map_queue(channel, channel->reports);
	pl_arguments_queue = pl_channel_map_queue(channel, channel->arguments);
	pl_turnstile = &channel->turnstile;
	pl_sampler_attach(channel);
	pl_threads_agent_is_optional =
		pl_turnstile_serves(PL_REQUEST_LEAVING) && !pl_sampler.queue.head;
	have_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;

	struct pl_watched *self = is_wanted() ? take_record((struct pl_thread_start){ 0 }) : NULL;

	if (!self)
		return;
	pthread_atfork(NULL, NULL, after_fork_in_child);
	at_quick_exit(pl_report_exit);
	watch_this_thread(self, PL_REPORT_EXEC);
	pl_watch_for_crashes();
}

/* The constructor of another library may start threads before ours has run. */
static void attach_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	PL_KEEP_ERRNO;

	pthread_once(&once, attach);
}

/* glibc gives a constructor the arguments of main(). */
__attribute__((constructor)) static void on_load(int count, char **arguments)
{
	attach_once();
	pl_report_arguments(PL_ARGUMENTS_OWN, arguments);
}

static void report_exit(int status, void *unused)
{
	pl_report_exit();
}

static void tell_of_gpu_runtimes(void)
{
	PL_UNCANCELLED;
	PL_WITH_LEAVE_FOR(PL_NEEDS_USAGE | PL_NEEDS_FILES);

	if (has_leave && is_wanted())
		pl_gpu_tell_of_runtimes();
}

/* The program's libraries have their destructors after ours, but before a handler that we add now.
 */
__attribute__((destructor)) static void on_exit_of_process(void)
{
	tell_of_gpu_runtimes();
	if (on_exit(report_exit, NULL) != 0)
		pl_report_exit();
}

static void *run_posix_thread(void *data)
{
	struct pl_watched *thread = data;

	watch_this_thread(thread, PL_REPORT_START);
	return thread->start.posix_routine(thread->start.argument);
}

static int run_c11_thread(void *data)
{
	struct pl_watched *thread = data;

	watch_this_thread(thread, PL_REPORT_START);
	return thread->start.c11_routine(thread->start.argument);
}

/* NULL if the thread has to start unwatched. */
static struct pl_watched *prepare(struct pl_thread_start start, const pthread_attr_t *attr)
{
	PL_KEEP_ERRNO;
	pthread_attr_t defaults;

	attach_once();
	if (!is_wanted())
		return NULL;
	pthread_attr_init(&defaults);
	pthread_attr_getstacksize(attr ?: &defaults, &start.stack_size);
	pthread_attr_destroy(&defaults);
	return take_record(start);
}

static void after_creation(struct pl_watched *thread, bool has_started)
{
	if (thread && !has_started)
		give_back(thread);
	pl_sampler_claim_signal();
}

int pthread_create(pthread_t *id, const pthread_attr_t *attr, void *(*routine)(void *),
		   void *argument)
{
	struct pl_watched *thread =
		prepare((struct pl_thread_start){ routine, NULL, argument }, attr);
	int err = PL_NEXT(pthread_create)(id, attr, thread ? run_posix_thread : routine,
					  thread ? thread : argument);

	after_creation(thread, !err);
	return err;
}

int thrd_create(thrd_t *id, thrd_start_t routine, void *argument)
{
	struct pl_watched *thread =
		prepare((struct pl_thread_start){ NULL, routine, argument }, NULL);
	int result = PL_NEXT(thrd_create)(id, thread ? run_c11_thread : routine,
					  thread ? thread : argument);

	after_creation(thread, result == thrd_success);
	return result;
}

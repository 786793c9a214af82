/*
 * The agent that the command preloads where perf_event is denied, or for the signal sampler.
 * Each thread reports its start,
 * and at its end what the kernel has accounted to it.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>

#include "agents/next.h"
#include "agents/sampler.h"
#include "agents/threads_report.h"

struct launch {
	void *(*posix_routine)(void *);
	thrd_start_t c11_routine;
	void *argument;
};

static pthread_key_t exit_key;
static bool have_exit_key;

/* A key's destructor also runs for pthread_exit() and cancellation. */
static void on_thread_exit(void *round)
{
	/* Go last, so that the work of the program's own destructors counts. */
	if ((uintptr_t)round == 1 && pthread_setspecific(exit_key, (void *)2) == 0)
		return;
	pl_sampler_stop_thread();
	pl_report_self(PL_REPORT_END);
}

static void watch_this_thread(enum pl_task_report_kind kind)
{
	if (have_exit_key)
		pthread_setspecific(exit_key, (void *)1);
	pl_report_self(kind);
	pl_sampler_start_thread(kind == PL_REPORT_FORK);
}

static void after_fork_in_child(void)
{
	watch_this_thread(PL_REPORT_FORK);
}

static void attach(void)
{
	struct pl_channel *channel = pl_channel_attach();

	pl_report_channel = channel && channel->header.wants_reports ? channel : NULL;
	pl_sampler_attach(channel);
	pl_next_exit = dlsym(RTLD_NEXT, "_exit");
	have_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
	pthread_atfork(NULL, NULL, after_fork_in_child);
	at_quick_exit(pl_report_exit);
	watch_this_thread(PL_REPORT_EXEC);
}

/* The constructor of another library may start threads before ours has run. */
__attribute__((constructor)) static void attach_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	PL_KEEP_ERRNO;

	pthread_once(&once, attach);
}

__attribute__((destructor)) static void on_exit_of_process(void)
{
	pl_report_exit();
}

static struct launch begin_thread(void *data)
{
	struct launch launch = *(struct launch *)data;

	free(data);
	watch_this_thread(PL_REPORT_START);
	return launch;
}

static void *run_posix_thread(void *data)
{
	struct launch launch = begin_thread(data);

	return launch.posix_routine(launch.argument);
}

static int run_c11_thread(void *data)
{
	struct launch launch = begin_thread(data);

	return launch.c11_routine(launch.argument);
}

/* NULL if the thread has to start unwatched. */
static struct launch *prepare(struct launch launch)
{
	PL_KEEP_ERRNO;

	attach_once();

	struct launch *copy = pl_report_channel || pl_sampler.queue ? malloc(sizeof(*copy)) : NULL;

	if (copy)
		*copy = launch;
	return copy;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*routine)(void *),
		   void *argument)
{
	struct launch *launch = prepare((struct launch){ routine, NULL, argument });
	int err = PL_NEXT(pthread_create)(thread, attr, launch ? run_posix_thread : routine,
					  launch ? launch : argument);

	if (err)
		free(launch);
	return err;
}

int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
	struct launch *launch = prepare((struct launch){ NULL, routine, argument });
	int result = PL_NEXT(thrd_create)(thread, launch ? run_c11_thread : routine,
					  launch ? launch : argument);

	if (result != thrd_success)
		free(launch);
	return result;
}

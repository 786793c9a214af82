/*
 * The agent that the command preloads where perf_event is denied, or for the signal sampler.
 * Each thread reports its start, and at its end what the kernel has accounted to it.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>

#include "agents/next.h"
#include "agents/threads/report.h"
#include "agents/threads/sampler.h"
#include "channel/writer.h"

struct thread_start {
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
	struct pl_channel_header *channel = pl_channel_attach();

	if (channel)
		pl_report_queue = pl_channel_map_queue(channel->reports);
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

static struct thread_start begin_thread(void *data)
{
	struct thread_start start = *(struct thread_start *)data;

	free(data);
	watch_this_thread(PL_REPORT_START);
	return start;
}

static void *run_posix_thread(void *data)
{
	struct thread_start start = begin_thread(data);

	return start.posix_routine(start.argument);
}

static int run_c11_thread(void *data)
{
	struct thread_start start = begin_thread(data);

	return start.c11_routine(start.argument);
}

/* NULL if the thread has to start unwatched. */
static struct thread_start *prepare(struct thread_start start)
{
	PL_KEEP_ERRNO;

	attach_once();

	struct thread_start *copy =
		pl_report_queue.head || pl_sampler.queue.head ? malloc(sizeof(*copy)) : NULL;

	if (copy)
		*copy = start;
	return copy;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*routine)(void *),
		   void *argument)
{
	struct thread_start *start = prepare((struct thread_start){ routine, NULL, argument });
	int err = PL_NEXT(pthread_create)(thread, attr, start ? run_posix_thread : routine,
					  start ? start : argument);

	if (err)
		free(start);
	return err;
}

int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
	struct thread_start *start = prepare((struct thread_start){ NULL, routine, argument });
	int result = PL_NEXT(thrd_create)(thread, start ? run_c11_thread : routine,
					  start ? start : argument);

	if (result != thrd_success)
		free(start);
	return result;
}

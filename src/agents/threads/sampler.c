#include "agents/threads/sampler.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "agents/next.h"
#include "channel/writer.h"
#include "counters/set.h"

static struct pl_event event;
static uint64_t period;
static PL_TLS struct perfloom_set *own_set;

void pl_sampler_attach(struct pl_channel_header *channel)
{
	char name[sizeof(channel->sample_event)];

	if (!channel || !channel->samples.offset)
		return;
	snprintf(name, sizeof(name), "%.*s", (int)sizeof(name) - 1, channel->sample_event);
	period = channel->sample_period;
	if (pl_event_parse(name, &event) == 0)
		pl_sampler.queue = pl_channel_map_queue(channel->samples);
}

static void find_stack(void)
{
	pthread_attr_t attr;
	size_t size = 0;
	void *low = NULL;

	if (pthread_getattr_np(pthread_self(), &attr) != 0)
		return;
	pthread_attr_getstack(&attr, &low, &size);
	pthread_attr_destroy(&attr);
	pl_sampled_thread.stack_low = (uintptr_t)low;
	pl_sampled_thread.stack_high = (uintptr_t)low + size;
}

/* Worker threads commonly start with all signals blocked. Unless handled, this one does nothing. */
static void unblock_signal(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGURG);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

void pl_sampler_start_thread(bool after_fork)
{
	PL_KEEP_ERRNO;

	if (!pl_sampler.queue.head)
		return;
	if (after_fork || !pl_sampler.pid) {
		pl_sampler.pid = pl_proc_own_id("/proc/self", getpid());
		pl_sampler.maps_sent = false;
	} else {
		unblock_signal();
	}
	if (!after_fork)
		find_stack();
	pl_sampler_stop_thread();
	pl_sampled_thread.times = pl_own_tick_times();
	if (pl_set_open(&own_set, &event, 1, NULL) == 0 &&
	    perfloom_set_on_overflow(own_set, 0, period, pl_take_sample, NULL) == 0)
		perfloom_set_start(own_set);
}

void pl_sampler_stop_thread(void)
{
	perfloom_set_close(own_set);
	own_set = NULL;
}

/* dlopen() has no wrapper, which would change where it searches. The collector polls instead. */
int dlclose(void *library)
{
	pl_send_last_maps();

	int result = PL_NEXT(dlclose)(library);

	WRITE_ONCE(pl_sampler.maps_sent, false);
	return result;
}

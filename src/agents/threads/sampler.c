#include "agents/threads/sampler.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "agents/next.h"
#include "channel/writer.h"
#include "counters/set.h"
#include "gpu/launches.h"

static struct pl_event event;
static uint64_t period;
static PL_TLS struct perfloom_set *own_set;

void pl_sampler_attach(struct pl_channel *channel)
{
	char name[sizeof(channel->header.sampling.event)];

	if (!channel || !channel->header.sampling.queue)
		return;
	snprintf(name, sizeof(name), "%.*s", (int)sizeof(name) - 1, channel->header.sampling.event);
	period = channel->header.sampling.period;
	pl_sampler.nr_slots = pl_min(channel->header.sampling.nr_slots, PL_MOST_SAMPLE_SLOTS);
	if (pl_sampler.nr_slots && pl_event_parse(name, &event) == 0)
		pl_sampler.queue = pl_channel_map_part(channel->header.sampling.queue,
						       pl_sample_queue_size(pl_sampler.nr_slots));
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
	pl_sampled_stack = (struct pl_sampled_stack){ (uintptr_t)low, (uintptr_t)low + size };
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

	if (!pl_sampler.queue)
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
	if (pl_set_open(&own_set, &event, 1, NULL) == 0 &&
	    perfloom_set_on_overflow(own_set, 0, period, pl_take_sample, NULL) == 0)
		perfloom_set_start(own_set);
}

void pl_sampler_stop_thread(void)
{
	perfloom_set_close(own_set);
	own_set = NULL;
}

/* Wrapping dlopen() would change where it searches, so the collector finds new libraries by itself.
 */
int dlclose(void *library)
{
	pl_send_last_maps();

	int result = PL_NEXT(dlclose)(library);

	WRITE_ONCE(pl_sampler.maps_sent, false);
	return result;
}

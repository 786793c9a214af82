#include "collect/feeds/samples/standby.h"

#include <sys/ioctl.h>

/* The timers run from when threads with no agent have had this much of a CPU, for this long. */
#define LEAST_RUN_NS (5 * NS_PER_MS)
#define LINGER_NS (200 * NS_PER_MS)

static void add_run(struct pl_standby *standby, struct pl_running_alone *running, uint64_t now_ns)
{
	/* A program runs for a moment before its agent does. */
	if (!pl_is_sampled_by_agent(standby->sampling, running->key))
		standby->unreached_ns += pl_minus(now_ns, running->since_ns);
	running->since_ns = now_ns;
}

int pl_standby_switched(struct pl_standby *standby, const struct pl_task *task, bool is_on_cpu,
			uint64_t time_ns)
{
	struct pl_running_alone *running = pl_map_find(&standby->running, (uint32_t)task->id);

	if (running) {
		add_run(standby, running, time_ns);
		pl_map_remove(&standby->running, running);
	}
	if (!is_on_cpu || task->end_ns ||
	    pl_is_sampled_by_agent(standby->sampling, (uint32_t)task->id))
		return 0;
	running = pl_map_get(&standby->running, (uint32_t)task->id);
	if (!running)
		return -ENOMEM;
	running->since_ns = time_ns;
	return 0;
}

static void turn(struct pl_standby *standby, bool on)
{
	pl_vec_for_each(fd, &standby->events->fds)
		ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	standby->is_on = on;
	standby->has_wasted = false;
	standby->sampling->paused_until_ns = on ? pl_now_ns() : UINT64_MAX;
}

/* The kernel turns a new process's timers on at its exec, so they may have to go off many times. */
void pl_standby_review(struct pl_standby *standby, uint64_t now_ns)
{
	pl_vec_for_each(running, &standby->running)
		add_run(standby, running, now_ns);
	if (standby->unreached_ns >= LEAST_RUN_NS)
		standby->needed_until_ns = now_ns + LINGER_NS;
	if (standby->unreached_ns >= LEAST_RUN_NS || now_ns > standby->checked_ns + LINGER_NS) {
		standby->unreached_ns = 0;
		standby->checked_ns = now_ns;
	}

	bool is_needed = now_ns < standby->needed_until_ns;

	if (is_needed ? !standby->is_on && standby->sampling->paused_until_ns :
			standby->is_on || standby->has_wasted)
		turn(standby, is_needed);
}

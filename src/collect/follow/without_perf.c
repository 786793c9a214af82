/* The follower for a run that has no perf_event: it goes by usage alone. */
#include "base/error.h"
#include "collect/follow/usage.h"
#include "inspect/process.h"

struct usage_follower {
	struct pl_follower follower;
	struct pl_usage_watch watch;
};

static struct pl_usage_watch *watch_of(struct pl_follower *follower)
{
	return &container_of(follower, struct usage_follower, follower)->watch;
}

static int drain(struct pl_follower *follower, uint64_t until_ns)
{
	PL_TRY(pl_take_reports(follower->run, watch_of(follower), UINT64_MAX));
	return follower->run->finished ?
		       0 :
		       pl_poll_if_due(follower->run, watch_of(follower), until_ns);
}

static int stop(struct pl_follower *follower)
{
	PL_TRY(pl_take_reports(follower->run, watch_of(follower), UINT64_MAX));
	return pl_poll_proc(follower->run, watch_of(follower), follower->run->attached);
}

static int settle(struct pl_follower *follower)
{
	struct pl_run *run = follower->run;

	pl_settle_usage(run, watch_of(follower));
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		if (run->fields[slot] == PL_USAGE_NONE)
			continue;
		run->totals[slot] = pl_measured(0);
		pl_vec_for_each(process, &run->tree.processes)
			run->totals[slot] =
				pl_figure_add(run->totals[slot], (*process)->figures[slot]);
		pl_take_waited(run, slot);
	}
	return 0;
}

static void destroy(struct pl_follower *follower)
{
	pl_usage_watch_free(watch_of(follower));
	free(container_of(follower, struct usage_follower, follower));
}

struct target {
	struct pl_run *run;
	pid_t pid;
};

static int add_running_thread(pid_t tid, void *data)
{
	const struct target *target = data;
	struct pl_task *task;
	int err = pl_tree_add_running(&target->run->tree, target->pid, tid, target->run->start_ns,
				      &task);

	return err == -ESRCH ? 0 : err;
}

static int attach(struct pl_run *run)
{
	pl_autovec pl_tid_list pids = { 0 };

	PL_TRY(pl_list_with_descendants(&run->options->pids, &pids));
	pl_vec_for_each(pid, &pids) {
		int err = pl_tree_process(&run->tree, *pid) ?
				  0 :
				  pl_proc_each_thread(*pid, add_running_thread,
						      &(struct target){ run, *pid });

		if (err == -ENOMEM)
			return err;
		if (err && pid < pids.items + run->options->pids.count)
			return pl_fail(ESRCH, "there is no process %d", *pid);
	}
	return 0;
}

int pl_follow_by_usage(struct pl_run *run, struct pl_follower **follower)
{
	static const struct pl_follower_ops ops = { drain, stop, settle, destroy };
	struct usage_follower *self = calloc(1, sizeof(*self));

	if (!self)
		return pl_fail_memory();
	self->follower = (struct pl_follower){ &ops, run };
	*follower = &self->follower;
	run->method = "procfs";
	run->tree.extra_size = sizeof(struct pl_sightings);
	if (run->attached)
		return attach(run);
	PL_TRY(pl_ask_for_reports(run, &self->watch));
	if (self->watch.queue.head)
		run->method = "agent";
	return 0;
}

#include "collect/follow/usage.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "collect/agents.h"

#define DRAIN_MS 20
#define LONGEST_POLL_NS (50 * NS_PER_MS)
#define POLL_DUTY 100 /* polling takes no more than one part in this many of a CPU */

struct accounting_follower {
	struct pl_follower follower;
	pl_report_list reports;
	uint64_t next_poll_ns;
};

void pl_account(const struct pl_run *run, struct pl_figure *figures, const struct pl_usage *usage,
		const struct pl_usage *baseline, bool final)
{
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		enum pl_usage_field field = run->fields[slot];
		struct pl_figure *figure = &figures[slot];

		if (field == PL_USAGE_NONE)
			continue;

		uint64_t value = pl_minus(usage->values[field], baseline->values[field]);

		figure->value = pl_known(*figure) ? pl_max(figure->value, value) : value;
		if (final)
			figure->quality = PERFLOOM_MEASURED;
	}
}

void pl_process_end(struct pl_process *process, uint64_t time_ns)
{
	for (struct pl_task *task = process->threads; task; task = task->next)
		pl_task_end(task, time_ns);
}

static int drain(struct pl_follower *follower)
{
	struct accounting_follower *self =
		container_of(follower, struct accounting_follower, follower);
	int err = pl_take_reports(follower->run, &self->reports);
	uint64_t now = pl_now_ns();

	if (!err && now >= self->next_poll_ns) {
		uint64_t before = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		err = pl_poll_proc(follower->run, false);

		uint64_t cost = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;
		uint64_t age = now - follower->run->start_ns;

		/* Often at first, so that a short run is seen at all. */
		self->next_poll_ns =
			now + pl_max(pl_min(age / 4, LONGEST_POLL_NS), cost * POLL_DUTY);
	}
	return err ? err : (int)pl_min((self->next_poll_ns - now) / NS_PER_MS + 1, DRAIN_MS);
}

/* Whether a process has used CPU time in threads that have no row. */
static bool has_unseen_threads(const struct pl_run *run, const struct pl_process *process)
{
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		struct pl_figure whole = process->figures[slot],
				 sum = pl_process_sum(process, slot);

		if (run->fields[slot] == PL_USAGE_CPU_NS && whole.quality == PERFLOOM_MEASURED)
			return pl_known(sum) &&
			       whole.value > sum.value + sum.value / 50 + 4 * NS_PER_MS;
	}
	return false;
}

static void settle_process(struct pl_run *run, struct pl_process *process, bool unseen_threads)
{
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		struct pl_figure *whole = &process->figures[slot],
				 sum = pl_process_sum(process, slot);

		if (unseen_threads)
			sum.quality = PERFLOOM_PARTIAL;
		if (!pl_known(*whole) || (whole->quality == PERFLOOM_PARTIAL && pl_known(sum) &&
					  sum.value >= whole->value))
			*whole = sum;
		run->totals[slot] = pl_figure_add(run->totals[slot], *whole);
	}
}

static void settle(struct pl_run *run)
{
	size_t nr_partial = 0, nr_incomplete = 0, accounted = 0;

	while (run->fields[accounted] == PL_USAGE_NONE)
		accounted++;

	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		run->totals[slot] = pl_measured(0);
	pl_vec_for_each(process, &run->tree.processes) {
		bool unseen_threads = has_unseen_threads(run, *process);

		nr_incomplete += unseen_threads;
		settle_process(run, *process, unseen_threads);
	}
	/* What the command and the children that it waited for have used is known exactly. */
	for (size_t slot = 0; !run->attached && slot < run->plan.counters.count; slot++)
		if (run->fields[slot] != PL_USAGE_NONE &&
		    run->waited.values[run->fields[slot]] >= run->totals[slot].value)
			run->totals[slot] = pl_measured(run->waited.values[run->fields[slot]]);

	pl_vec_for_each(task, &run->tree.tasks)
		nr_partial +=
			(*task)->end_ns && (*task)->figures[accounted].quality == PERFLOOM_PARTIAL;
	if (nr_partial)
		pl_run_loss(
			run, "thread-ends", nr_partial,
			"%zu thread%s ended unseen (killed, or out of the agent's reach), and %s what /proc showed last.",
			nr_partial, nr_partial == 1 ? "" : "s", nr_partial == 1 ? "has" : "have");
	if (nr_incomplete)
		pl_run_loss(
			run, "threads", PERFLOOM_UNKNOWN,
			"%zu process%s used more than the threads that were seen: short threads may have no row.",
			nr_incomplete, nr_incomplete == 1 ? "" : "es");
}

static int finish(struct pl_follower *follower)
{
	struct accounting_follower *self =
		container_of(follower, struct accounting_follower, follower);
	struct pl_run *run = follower->run;
	int err = pl_take_reports(run, &self->reports);

	if (!err)
		err = pl_poll_proc(run, run->attached);
	if (!err)
		err = pl_take_reports(run, &self->reports);
	if (err)
		return err;
	settle(run);

	uint64_t lost = run->channel.channel ? pl_channel_lost(&run->channel) : 0;

	if (lost)
		pl_run_loss(
			run, "agent-reports", lost,
			"%llu reports of threads were dropped or damaged, so rows may be missing or partial.",
			(unsigned long long)lost);
	return 0;
}

static void destroy(struct pl_follower *follower)
{
	struct accounting_follower *self =
		container_of(follower, struct accounting_follower, follower);

	pl_vec_free(&self->reports);
	free(self);
}

static int prepare_agent(struct pl_follower *follower)
{
	int loaded = pl_preload_agent(follower->run, "threads");

	if (loaded > 0) {
		follower->method = "agent";
		follower->run->channel.channel->header.wants_reports = true;
	}
	return loaded < 0 ? loaded : 0;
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
	pl_vec_for_each(pid, &run->options->pids) {
		int err = pl_proc_each_thread(*pid, add_running_thread,
					      &(struct target){ run, *pid });

		if (err)
			return err == -ENOMEM ? err :
						pl_fail(ESRCH, "there is no process %d", *pid);
	}
	return 0;
}

int pl_follow_by_accounting(struct pl_run *run, struct pl_follower **follower)
{
	static const struct pl_follower_ops ops = { drain, finish, destroy };
	struct accounting_follower *self = calloc(1, sizeof(*self));

	if (!self)
		return pl_fail_memory();
	self->follower = (struct pl_follower){ &ops, "procfs", run };
	run->tree.extra_size = sizeof(uint64_t);

	int err = run->attached ? attach(run) : prepare_agent(&self->follower);

	if (err)
		destroy(&self->follower);
	else
		*follower = &self->follower;
	return err;
}

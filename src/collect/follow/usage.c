#include "collect/follow/usage.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "collect/agents.h"
#include "inspect/process.h"

#define DRAIN_NS (20 * NS_PER_MS)
#define LONGEST_TICK_NS (10 * NS_PER_MS)
#define REPORT_SLOTS 32768
#define LONGEST_POLL_NS (50 * NS_PER_MS)
#define POLL_DUTY 100 /* polling takes no more than one part in this many of a CPU */

struct usage_follower {
	struct pl_follower follower;
	struct pl_agent_reports reports;
	uint64_t next_poll_ns;
};

void pl_raise_figures(const struct pl_run *run, struct pl_figure *figures,
		      const struct pl_usage *usage, const struct pl_usage *baseline, bool final)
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

static uint64_t last_cpu_ns(const struct pl_run *run, const struct pl_task *task)
{
	struct pl_figure figure = task->figures[run->clock_slot];

	return (pl_known(figure) ? figure.value : 0) + task->baseline.values[PL_USAGE_CPU_NS];
}

/*
 * A poll may find the threads of the new program first, and the births that it reads are too early.
 */
static bool was_there_at(const struct pl_task *task, uint64_t time_ns)
{
	return !task->end_ns && task->start_ns <= time_ns &&
	       (task->tid == task->process->pid || pl_sightings_of(task)->first_ns <= time_ns);
}

struct pl_task *pl_find_execer(struct pl_run *run, struct pl_process *process, uint64_t cpu_ns,
			       uint64_t time_ns)
{
	struct pl_task *first = pl_tree_task(&run->tree, process->pid), *execer = NULL;

	for (struct pl_task *task = process->threads; task; task = task->next)
		if (was_there_at(task, time_ns) && last_cpu_ns(run, task) <= cpu_ns &&
		    (!execer || last_cpu_ns(run, task) >= last_cpu_ns(run, execer)))
			execer = task;
	execer = execer ?: first;
	if (execer != first)
		pl_task_take_over_pid(&run->tree, execer);
	for (struct pl_task *task = process->threads; task; task = task->next)
		if (task != execer && was_there_at(task, time_ns))
			pl_task_end(&run->tree, task, time_ns);
	return execer;
}

bool pl_hides_exec(const struct pl_run *run, const struct pl_process *process, uint64_t whole_ns,
		   uint64_t first_ns)
{
	uint64_t sum = first_ns;

	for (const struct pl_task *task = process->threads; task; task = task->next) {
		if (task->present_tid != process->pid)
			sum += last_cpu_ns(run, task);
		else if (!task->end_ns && last_cpu_ns(run, task) > first_ns + LONGEST_TICK_NS)
			return true;
	}
	return sum > whole_ns + LONGEST_TICK_NS;
}

static struct usage_follower *self_of(struct pl_follower *follower)
{
	return container_of(follower, struct usage_follower, follower);
}

static int poll_if_due(struct usage_follower *self, uint64_t now)
{
	struct pl_run *run = self->follower.run;

	if (now < self->next_poll_ns)
		return 0;

	uint64_t before = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	PL_TRY(pl_poll_proc(run, false));

	uint64_t cost = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;

	/* Often at first, so that a short run is seen at all. */
	self->next_poll_ns =
		now + pl_max(pl_min(pl_run_time(run, now) / 4, LONGEST_POLL_NS), cost * POLL_DUTY);
	return 0;
}

static int drain(struct pl_follower *follower, uint64_t until_ns)
{
	struct usage_follower *self = self_of(follower);

	PL_TRY(pl_take_reports(follower->run, &self->reports));
	if (follower->run->finished)
		return 0;
	PL_TRY(poll_if_due(self, until_ns));
	pl_run_wake_within(follower->run, pl_min(self->next_poll_ns - until_ns + 1, DRAIN_NS));
	return 0;
}

static int stop(struct pl_follower *follower)
{
	PL_TRY(pl_take_reports(follower->run, &self_of(follower)->reports));
	return pl_poll_proc(follower->run, follower->run->attached);
}

/* Whether a process has used CPU time in threads that have no row. */
static bool has_unseen_threads(const struct pl_run *run, const struct pl_process *process)
{
	struct pl_figure whole = process->figures[run->clock_slot];
	struct pl_figure sum = pl_process_sum(process, run->clock_slot);

	return whole.quality == PERFLOOM_MEASURED && pl_known(sum) &&
	       whole.value > sum.value + sum.value / 50 + 4 * NS_PER_MS;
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

static void note_lost_reports(struct pl_run *run, const struct pl_agent_reports *reports)
{
	uint64_t lost = reports->queue.head ? (uint32_t)READ_ONCE(reports->queue.head->dropped) : 0;

	if (lost + reports->rejected)
		pl_run_loss(
			run, "agent-reports", lost + reports->rejected,
			"%llu reports of threads were dropped or damaged, so rows may be missing or partial.",
			(unsigned long long)lost + reports->rejected);
}

static int settle(struct pl_follower *follower)
{
	struct pl_run *run = follower->run;
	size_t nr_partial = 0, nr_incomplete = 0;

	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		run->totals[slot] = pl_measured(0);
	pl_vec_for_each(process, &run->tree.processes) {
		bool unseen_threads = has_unseen_threads(run, *process);

		nr_incomplete += unseen_threads;
		settle_process(run, *process, unseen_threads);
	}
	/* What the command and the children that it waited for have used is known exactly. */
	for (size_t slot = 0; run->finished && !run->attached && slot < run->plan.counters.count;
	     slot++)
		if (run->fields[slot] != PL_USAGE_NONE &&
		    run->waited.values[run->fields[slot]] >= run->totals[slot].value)
			run->totals[slot] = pl_measured(run->waited.values[run->fields[slot]]);

	pl_vec_for_each(task, &run->tree.tasks)
		nr_partial += (*task)->end_ns &&
			      (*task)->figures[run->clock_slot].quality == PERFLOOM_PARTIAL;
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
	note_lost_reports(run, &self_of(follower)->reports);
	return 0;
}

static void destroy(struct pl_follower *follower)
{
	pl_vec_free(&self_of(follower)->reports.buffer);
	free(self_of(follower));
}

static int prepare_agent(struct usage_follower *self)
{
	struct pl_run *run = self->follower.run;
	int loaded = pl_preload_agent(run, "threads");

	if (loaded <= 0)
		return loaded;
	run->channel.header->reports =
		(struct pl_queue_place){ 0, REPORT_SLOTS, sizeof(struct pl_task_report) };
	self->reports.queue = pl_channel_add_queue(&run->channel, &run->channel.header->reports,
						   run->channel.size / 8);
	if (self->reports.queue.head)
		run->method = "agent";
	return 0;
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
	return run->attached ? attach(run) : prepare_agent(self);
}

/* Finds the threads and children of live processes in /proc. */
#include "base/clock.h"
#include "collect/follow/usage.h"

#define LONGEST_POLL_NS (50 * NS_PER_MS)
#define POLL_DUTY 100  /* Polling takes no more than one part in this many of a CPU. */
#define DEMAND_DUTY 10 /* The same for polls that someone waits for. */
#define FRESH_NS (5 * NS_PER_MS)
#define CALM_FACTOR 10

struct poll {
	struct pl_run *run;
	const struct pl_usage_watch *watch;
	struct pl_process *process;
	bool final;
	uint64_t now_ns;
	uint64_t suspended_ns; /* CLOCK_BOOTTIME less CLOCK_MONOTONIC */
};

/* On CLOCK_MONOTONIC. It is rounded down, and so never later than the true time. */
static uint64_t birth_of(const struct poll *poll, const struct pl_task_status *status)
{
	return pl_minus(status->birth_ns, poll->suspended_ns);
}

static bool predates_run(const struct poll *poll, const struct pl_task_status *status)
{
	return birth_of(poll, status) + NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK) + NS_PER_MS <
	       poll->run->start_ns;
}

static int visit_child(pid_t pid, void *data)
{
	struct poll *poll = data;
	struct pl_process *known = pl_tree_process(&poll->run->tree, pid);
	struct pl_task_status status;

	if ((known && !known->end_ns) || pl_proc_process(pid, &status) != 0 ||
	    predates_run(poll, &status) || (known && birth_of(poll, &status) <= known->end_ns))
		return 0;

	/* Rounded down, it may not even be later than its parent's. */
	uint64_t birth_ns = pl_max(birth_of(poll, &status), poll->process->start_ns + 1);
	const struct pl_task *first =
		pl_tree_add_process(&poll->run->tree, pid, status.ppid, status.name, birth_ns);

	if (!first)
		return -ENOMEM;
	pl_tree_tell(&poll->run->tree, started, first->process, false);
	return 0;
}

/* Where the process has the agent, the thread's own report is on its way. */
static struct pl_task *add_thread(const struct poll *poll, pid_t tid,
				  const struct pl_task_status *status)
{
	struct pl_tree *tree = &poll->run->tree;
	bool has_agent = pl_sightings_of(pl_tree_task(tree, poll->process->pid))->has_agent;
	struct pl_task *task =
		pl_tree_add_task(tree, poll->process, tid, status->name,
				 pl_max(birth_of(poll, status), poll->process->start_ns));

	if (task)
		pl_sightings_of(task)->has_agent = has_agent;
	return task;
}

static int visit_thread(pid_t tid, void *data)
{
	struct poll *poll = data;
	struct pl_process *process = poll->process;
	struct pl_task *task = pl_tree_task(&poll->run->tree, tid);
	struct pl_task_status status;

	if (pl_proc_thread(process->pid, tid, &status) != 0)
		return 0;
	if (!task || task->process != process ||
	    (task->end_ns && birth_of(poll, &status) > task->end_ns))
		task = add_thread(poll, tid, &status);
	if (!task)
		return -ENOMEM;
	if (task->end_ns || pl_may_have_lost_id(poll->watch, task))
		return 0;

	pl_sightings_of(task)->first_ns = pl_sightings_of(task)->first_ns ?: pl_now_ns();
	pl_sightings_of(task)->last_ns = poll->now_ns;
	PL_TRY(pl_task_rename(&poll->run->tree, task, status.name));
	pl_raise_figures(poll->run, task->figures, &status.usage, &task->baseline,
			 status.ended || poll->final);
	if (status.ended)
		pl_task_end(&poll->run->tree, task, pl_now_ns());
	return pl_proc_each_child(process->pid, tid, visit_child, poll) == -ENOMEM ? -ENOMEM : 0;
}

static void update_process(struct poll *poll, const struct pl_task_status *status)
{
	struct pl_run *run = poll->run;
	struct pl_process *process = poll->process;

	pl_raise_figures(run, process->figures, &status->usage, &process->baseline,
			 status->ended || poll->final);
	/* /proc has no switches for a whole process. */
	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (run->fields[slot] == PL_USAGE_SWITCHES)
			process->figures[slot] = PL_NO_FIGURE;
}

/* The new program may have no agent, or its agent may not have reported yet. */
static void look_for_exec(struct poll *poll)
{
	struct pl_process *process = poll->process;
	uint64_t first_ns = pl_proc_cpu_ns(process->pid, process->pid);
	uint64_t whole_ns = pl_process_cpu_ns(process->pid);
	const struct pl_task *announced = pl_announced_execer(process);
	struct pl_task_status status;

	if (announced ?
		    pl_proc_thread(process->pid, announced->present_tid, &status) != 0 :
		    first_ns && whole_ns && pl_hides_exec(poll->run, process, whole_ns, first_ns))
		pl_find_execer(poll->run, process, first_ns, poll->now_ns);
}

static int visit_later_thread(pid_t tid, void *poll)
{
	return tid == ((struct poll *)poll)->process->pid ? 0 : visit_thread(tid, poll);
}

static int poll_process(struct poll *poll)
{
	struct pl_process *process = poll->process;
	struct pl_task_status status;

	/* The pid of a report may be from another pid namespace, and here be a stranger's. */
	if (pl_proc_process(process->pid, &status) != 0 ||
	    (predates_run(poll, &status) && !process->was_running &&
	     process->pid != poll->run->child)) {
		if (!pl_has_pending_exec(poll->watch, process))
			pl_process_end(&poll->run->tree, process, pl_now_ns());
		return 0;
	}
	update_process(poll, &status);
	PL_TRY(pl_look_up_arguments(&poll->run->tree, process, &status));
	/*
	 * The first thread comes last, since only the others' times show whether it is still the
	 * same.
	 */
	if (pl_proc_each_thread(process->pid, visit_later_thread, poll) == -ENOMEM)
		return -ENOMEM;
	if (process->nr_live_threads > 1)
		look_for_exec(poll);
	PL_TRY(visit_thread(process->pid, poll));
	/* Only the name shows that a static program has been loaded. */
	if (status.nr_threads == 1 && process->threads->tid == process->pid)
		pl_copy_name(process->command, process->threads->name);

	/* The listing can skip a live thread while others exit, so ask for each that it lacks. */
	for (struct pl_task *task = process->threads; task; task = task->next)
		if (!task->end_ns && pl_sightings_of(task)->last_ns != poll->now_ns &&
		    !pl_sightings_of(task)->is_execing &&
		    pl_proc_thread(process->pid, task->present_tid, &status) != 0 &&
		    !pl_has_pending_exec(poll->watch, process))
			pl_task_end(&poll->run->tree, task, pl_now_ns());
	return 0;
}

/*
 * If we lose the CPU between the two clocks, births seem early, and the command seems to be older
 * than the run. That does not happen three times in a row.
 */
static uint64_t read_suspended_ns(void)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < 3; i++) {
		uint64_t now = pl_now_ns();

		least = pl_min(least, pl_clock_ns(CLOCK_BOOTTIME) - now);
	}
	return least;
}

static bool needs_poll(const struct pl_process *process)
{
	for (const struct pl_task *task = process->threads; task; task = task->next)
		if (!task->end_ns && !pl_sightings_of(task)->is_covered)
			return true;
	return false;
}

static struct poll begin_poll(struct pl_run *run, const struct pl_usage_watch *watch,
			      struct pl_process *process, bool final)
{
	return (struct poll){ run, watch, process, final, pl_now_ns(), read_suspended_ns() };
}

int pl_poll_process(struct pl_run *run, const struct pl_usage_watch *watch,
		    struct pl_process *process)
{
	struct poll poll = begin_poll(run, watch, process, false);

	return poll_process(&poll);
}

int pl_poll_proc(struct pl_run *run, const struct pl_usage_watch *watch, bool final)
{
	struct poll poll = begin_poll(run, watch, NULL, final);

	/* By index, since the list grows by the children that are found. */
	for (size_t i = 0; i < run->tree.processes.count; i++) {
		poll.process = run->tree.processes.items[i];
		if (!poll.process->end_ns && needs_poll(poll.process))
			PL_TRY(poll_process(&poll));
	}
	return 0;
}

static int poll_and_time(struct pl_run *run, struct pl_usage_watch *watch, uint64_t now_ns)
{
	uint64_t before = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	PL_TRY(pl_poll_proc(run, watch, false));
	watch->poll_ns = now_ns;
	watch->poll_cost_ns = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;
	return 0;
}

/* Often at first, so that a short run is seen at all. */
static uint64_t next_poll_ns(const struct pl_run *run, const struct pl_usage_watch *watch,
			     uint64_t now_ns)
{
	uint64_t pause_ns = pl_max(pl_min(pl_run_time(run, watch->poll_ns) / 4, LONGEST_POLL_NS),
				   watch->poll_cost_ns * POLL_DUTY);

	return watch->poll_ns + pause_ns * (pl_is_calm(run, watch, now_ns) ? CALM_FACTOR : 1);
}

int pl_poll_if_due(struct pl_run *run, struct pl_usage_watch *watch, uint64_t now_ns)
{
	if (now_ns >= next_poll_ns(run, watch, now_ns))
		PL_TRY(poll_and_time(run, watch, now_ns));
	if (!pl_is_calm(run, watch, now_ns))
		pl_run_wake_within(run, next_poll_ns(run, watch, now_ns) - now_ns + 1);
	return 0;
}

int pl_poll_if_cheap(struct pl_run *run, struct pl_usage_watch *watch)
{
	uint64_t now = pl_now_ns();

	if (now < watch->poll_ns + watch->poll_cost_ns * DEMAND_DUTY)
		return now < watch->poll_ns + FRESH_NS;
	return poll_and_time(run, watch, now) ?: 1;
}

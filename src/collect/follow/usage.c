/* The figures that come from usage. */
#include "collect/follow/usage.h"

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

/*
 * As the thread's own clock has shown it. perf_event also counts time that a hypervisor has taken,
 * and with that the threads could seem to have used more than their process.
 */
static uint64_t last_cpu_ns(const struct pl_run *run, const struct pl_task *task)
{
	struct pl_figure figure = task->figures[run->clock_slot];

	return pl_minus(pl_known(figure) ? figure.value : 0, pl_sightings_of(task)->counted_ns) +
	       task->baseline.values[PL_USAGE_CPU_NS];
}

/*
 * A poll may find the threads of the new program first, and the births that it reads are too early.
 */
static bool was_there_at(const struct pl_task *task, uint64_t time_ns)
{
	return !task->end_ns && task->start_ns <= time_ns &&
	       (task->tid == task->process->pid || pl_sightings_of(task)->first_ns <= time_ns);
}

struct pl_task *pl_announced_execer(const struct pl_process *process)
{
	struct pl_task *task = process->threads;

	while (task && (task->end_ns || !pl_sightings_of(task)->is_execing))
		task = task->next;
	return task;
}

struct pl_task *pl_find_execer(struct pl_run *run, struct pl_process *process, uint64_t cpu_ns,
			       uint64_t time_ns)
{
	struct pl_task *first = pl_tree_task(&run->tree, process->pid), *execer = NULL;

	for (struct pl_task *task = process->threads; task; task = task->next)
		if (was_there_at(task, time_ns) && last_cpu_ns(run, task) <= cpu_ns &&
		    (!execer || last_cpu_ns(run, task) >= last_cpu_ns(run, execer)))
			execer = task;
	execer = pl_announced_execer(process) ?: execer ?: first;
	pl_sightings_of(execer)->is_execing = false;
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

/* Whether a process has used CPU time in threads that have no row. */
static bool has_unseen_threads(const struct pl_run *run, const struct pl_process *process)
{
	struct pl_figure whole = process->figures[run->clock_slot];
	struct pl_figure sum = pl_process_sum(process, run->clock_slot);
	size_t nr_threads = 0;

	for (const struct pl_task *task = process->threads; task; task = task->next) {
		if (pl_sightings_of(task)->has_records)
			return false;
		nr_threads++;
	}
	return whole.quality == PERFLOOM_MEASURED && pl_known(sum) &&
	       whole.value >
		       sum.value + sum.value / 50 + 4 * NS_PER_MS + pl_usage_slack_ns(nr_threads);
}

static void settle_process(struct pl_run *run, struct pl_process *process, bool unseen_threads)
{
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		struct pl_figure *whole = &process->figures[slot];

		if (run->fields[slot] == PL_USAGE_NONE ||
		    (pl_known(*whole) && whole->quality == PERFLOOM_MEASURED))
			continue;

		struct pl_figure sum = pl_process_sum(process, slot);

		if (unseen_threads)
			sum.quality = PERFLOOM_PARTIAL;
		/* What the kernel has told of all threads is whole, though /proc may show a bit
		 * more. */
		if (!pl_known(*whole) || (pl_known(sum) && sum.value >= whole->value))
			*whole = sum;
		else if (sum.quality == PERFLOOM_MEASURED &&
			 pl_sightings_of(process->threads)->has_records)
			whole->quality = PERFLOOM_MEASURED;
	}
}

static void note_lost_reports(struct pl_run *run, const struct pl_usage_watch *watch)
{
	uint64_t lost = watch->nr_rejected;

	if (watch->queue.head)
		lost += (uint32_t)READ_ONCE(watch->queue.head->dropped);
	if (lost)
		pl_run_loss(
			run, "agent-reports", lost,
			"%llu reports of threads were dropped or damaged, so rows may be missing or partial.",
			(unsigned long long)lost);
}

void pl_settle_usage(struct pl_run *run, const struct pl_usage_watch *watch)
{
	size_t nr_partial = 0, nr_incomplete = 0;

	pl_vec_for_each(process, &run->tree.processes) {
		bool unseen_threads = has_unseen_threads(run, *process);

		nr_incomplete += unseen_threads;
		settle_process(run, *process, unseen_threads);
	}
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
	note_lost_reports(run, watch);
}

void pl_take_waited(struct pl_run *run, size_t slot)
{
	enum pl_usage_field field = run->fields[slot];

	if (!run->finished || run->attached)
		return;

	uint64_t waited = pl_waited(run, field);

	if (waited >= run->totals[slot].value)
		run->totals[slot] = pl_measured(waited);
}

/*
 * Checks the figures of perf_event against the kernel's own accounting. perf_event stops counting a
 * thread some way into its exit, and at the exec of a program that is set-user-ID or unreadable. It
 * also misses the page faults that the kernel takes on a thread's behalf: some for root, and all
 * for other users.
 */
#include "base/clock.h"
#include "collect/follow/perf.h"

/* A smaller difference is left alone, so that the rows of an ordinary run add up to its totals. */
static bool exceeds(uint64_t accounted, struct pl_figure counted, enum pl_usage_field field)
{
	uint64_t noise = field == PL_USAGE_CPU_NS ? 2 * NS_PER_MS : 16;

	return pl_known(counted) && accounted > counted.value + counted.value / 50 + noise;
}

/* Each start and end of a process leaves a little in no row, which makes no row wrong. */
static bool is_large(const struct pl_run *run, uint64_t missing, uint64_t whole,
		     enum pl_usage_field field)
{
	uint64_t of_each = field == PL_USAGE_CPU_NS ? NS_PER_MS : 20;

	return missing > whole / 10 + (20 + run->tree.processes.count) * of_each;
}

static void make_partial(struct pl_figure *figure)
{
	if (pl_known(*figure))
		figure->quality = PERFLOOM_PARTIAL;
}

/* The usage that the agent has reported is the kernel's accounting, and lacks nothing. */
static bool is_accounted(const struct pl_run *run, const struct pl_task *task, size_t slot)
{
	return run->fields[slot] != PL_USAGE_NONE && pl_sightings_of(task)->is_accounted;
}

static void make_threads_partial(const struct pl_run *run, struct pl_process *process, size_t slot)
{
	for (struct pl_task *task = process->threads; task; task = task->next)
		if (!is_accounted(run, task, slot))
			make_partial(&task->figures[slot]);
}

/* Those of all processes but the one with this id, which may be 0. */
static void make_rows_partial(struct pl_run *run, size_t slot, uint64_t spared_id)
{
	pl_vec_for_each(process, &run->tree.processes) {
		if ((*process)->id != spared_id && !is_accounted(run, (*process)->threads, slot)) {
			make_partial(&(*process)->figures[slot]);
			make_threads_partial(run, *process, slot);
		}
	}
}

/* For a process that is still in /proc. That has no switches of whole processes. */
static void check_process(struct pl_run *run, struct pl_process *process, struct pl_usage usage,
			  struct pl_usage baseline)
{
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		enum pl_usage_field field = run->fields[slot];
		struct pl_figure *figure = &process->figures[slot];

		if (field == PL_USAGE_NONE || field == PL_USAGE_SWITCHES)
			continue;

		uint64_t accounted = pl_minus(usage.values[field], baseline.values[field]);

		if (!exceeds(accounted, *figure, field))
			continue;

		uint64_t missing = accounted - figure->value;

		figure->value = accounted;
		if (!process->threads->next)
			process->threads->figures[slot] = *figure;
		else if (field != PL_USAGE_CPU_NS && is_large(run, missing, accounted, field))
			make_threads_partial(run, process, slot);
	}
}

/* What a row has lacked may have been in the total or not, but the total is no less than the rows.
 */
static void raise_totals(struct pl_run *run)
{
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		uint64_t sum = 0;

		pl_vec_for_each(process, &run->tree.processes)
			if (pl_known((*process)->figures[slot]))
				sum += (*process)->figures[slot].value;
		if (run->fields[slot] != PL_USAGE_NONE)
			run->totals[slot].value = pl_max(run->totals[slot].value, sum);
	}
}

/* A thread may have left the job's CPUs and come back between two checks. Then only the total
 * tells. */
static void check_trace(const struct pl_perf_follower *self)
{
	struct pl_run *run = self->follower.run;
	uint64_t seen_ns = pl_usage_slack_ns(run->tree.tasks.count);

	if (!self->may_escape || !pl_cpu_taps_have(self, PL_RING_SWITCHES))
		return;
	pl_vec_for_each(task, &run->tree.tasks)
		if (pl_known((*task)->figures[run->clock_slot]))
			seen_ns += (*task)->figures[run->clock_slot].value;
	if (seen_ns >= self->counted_ns - self->counted_ns / 50)
		return;
	pl_vec_for_each(item, &run->tree.tasks) {
		struct pl_task *task = *item;

		for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
			if (pl_perf_task(task)->traced_slots & PL_SLOT(slot)) {
				make_partial(&task->figures[slot]);
				if (!is_accounted(run, task->process->threads, slot))
					make_partial(&task->process->figures[slot]);
			}
		}
	}
}

static bool lacks_kernel_faults(const struct pl_run *run, size_t slot)
{
	return run->fields[slot] != PL_USAGE_NONE && run->fields[slot] != PL_USAGE_CPU_NS &&
	       run->plan.counters.items[slot].mode == PL_MODE_USER;
}

static void check_attached(struct pl_run *run)
{
	struct pl_task_status status;

	pl_vec_for_each(item, &run->tree.processes) {
		struct pl_process *process = *item;

		if (!process->end_ns && pl_proc_process(process->pid, &status) == 0) {
			check_process(run, process, status.usage, process->baseline);
			continue;
		}
		for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
			if (lacks_kernel_faults(run, slot)) {
				make_partial(&run->totals[slot]);
				make_partial(&process->figures[slot]);
				make_threads_partial(run, process, slot);
			}
		}
	}
	raise_totals(run);
}

/* wait() gives the usage of the command, with all that it has waited for in its turn. */
static void check_total(struct pl_run *run, size_t slot, const struct pl_process *command)
{
	enum pl_usage_field field = run->fields[slot];
	struct pl_figure *total = &run->totals[slot];
	uint64_t waited = pl_waited(run, field);

	if (exceeds(waited, *total, field)) {
		if (is_large(run, waited - total->value, waited, field))
			make_rows_partial(run, slot, command->id);
		total->value = waited;
	} else if (lacks_kernel_faults(run, slot) &&
		   exceeds(total->value, pl_measured(waited), field)) {
		make_partial(total);
		make_rows_partial(run, slot, command->id);
	}
}

/*
 * perf_event counts the time that a hypervisor has stolen from a running thread, and the accounting
 * does not. So where that has every row, the total is no more than it knows of. Intervals have been
 * printed from perf_event's clock, which alone is fine enough for them, and must add up to the
 * total.
 */
static void drop_stolen_time(struct pl_run *run)
{
	struct pl_figure *total = &run->totals[run->clock_slot];

	if (pl_has_intervals(run->options))
		return;
	pl_vec_for_each(task, &run->tree.tasks)
		if (!is_accounted(run, *task, run->clock_slot))
			return;
	total->value = pl_min(total->value, pl_waited(run, PL_USAGE_CPU_NS));
}

static void check_command(const struct pl_perf_follower *self)
{
	struct pl_run *run = self->follower.run;
	struct pl_process *command = run->tree.processes.items[0];
	const struct pl_figure *cpu = &run->totals[run->clock_slot];
	struct pl_task_status status;

	if (pl_proc_process(run->child, &status) == 0)
		check_process(run, command, status.usage, run->before_exec);
	drop_stolen_time(run);
	raise_totals(run);
	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (run->fields[slot] != PL_USAGE_NONE)
			check_total(run, slot, command);
	if (!is_large(run, pl_minus(cpu->value, self->counted_ns), cpu->value, PL_USAGE_CPU_NS))
		return;
	run->hidden_ns = cpu->value - self->counted_ns;
	/* The other events have no accounting, and lack what happened in that time. */
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		if (self->gauge_slots & PL_SLOT(slot)) {
			make_partial(&run->totals[slot]);
			make_rows_partial(run, slot, 0);
		}
	}
}

void pl_perf_check(struct pl_perf_follower *self)
{
	struct pl_run *run = self->follower.run;

	if (!run->finished)
		return;
	check_trace(self);
	if (run->attached)
		check_attached(run);
	else if (run->child)
		check_command(self);
}

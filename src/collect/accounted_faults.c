#include "collect/accounted_faults.h"

#include "base/clock.h"
#include "base/error.h"

#define LOOK_DUTY 50 /* Looking takes no more than one part in this many of a CPU. */

static bool is_faults(enum pl_usage_field field)
{
	return field == PL_USAGE_FAULTS || field == PL_USAGE_MINOR_FAULTS ||
	       field == PL_USAGE_MAJOR_FAULTS;
}

static bool counts_faults(const struct pl_run *run)
{
	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (is_faults(run->fields[slot]))
			return true;
	return false;
}

static int look_at_processes(struct pl_accounted_faults *self, const struct pl_run *run)
{
	struct pl_task_status status;

	pl_vec_for_each(item, &run->tree.processes) {
		const struct pl_process *process = *item;
		bool is_command = !run->attached && process->id == 1;

		if (self->of_process.count < process->id &&
		    pl_vec_push(&self->of_process,
				is_command ? run->before_exec : process->baseline) != 0)
			return pl_fail_memory();
		if (!pl_process_lives(process) || pl_proc_process(process->pid, &status) != 0)
			continue;

		struct pl_usage *seen = &self->of_process.items[process->id - 1];

		for (int field = 0; field < PL_NR_USAGE_FIELDS; field++) {
			uint64_t more = pl_minus(status.usage.values[field], seen->values[field]);

			seen->values[field] += more;
			self->sum.values[field] += more;
		}
	}
	return 0;
}

void pl_keep_accounted_faults(const struct pl_accounted_faults *self, struct pl_run *run)
{
	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (is_faults(run->fields[slot]))
			run->totals[slot].value = pl_max(run->totals[slot].value,
							 self->floor.values[run->fields[slot]]);
}

int pl_account_faults(struct pl_accounted_faults *self, struct pl_run *run)
{
	if (run->perf_denial || !counts_faults(run))
		return 0;
	if (pl_now_ns() >= self->next_look_ns) {
		uint64_t before = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		PL_TRY(look_at_processes(self, run));
		self->next_look_ns =
			pl_now_ns() + LOOK_DUTY * (pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before);
	}
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		enum pl_usage_field field = run->fields[slot];
		uint64_t counted = run->totals[slot].value;

		/* A small difference is left alone, so that the rows add up to the totals. */
		if (is_faults(field) && pl_known(run->totals[slot]) &&
		    self->sum.values[field] > counted + counted / 50 + 16)
			self->floor.values[field] = self->sum.values[field];
	}
	pl_keep_accounted_faults(self, run);
	return 0;
}

/* Working out the figures of a run with perf_event. */
#include "base/error.h"
#include "collect/follow/perf.h"

/* Gauges that have seen all but one part in this many of the CPU time make a whole total. */
#define NEGLIGIBLE_PART 100

static bool is_whole(const struct pl_perf_follower *self, size_t kind)
{
	bool any = self->closed_losses[kind].any;

	pl_vec_for_each(tap, &self->cpu_taps)
		any |= (*tap)->rings[kind].ring && READ_ONCE((*tap)->rings[kind].ring->was_full);
	return !any;
}

void pl_perf_read_trace(const struct pl_perf_follower *self, struct pl_task *task,
			pl_slot_set slots)
{
	const struct pl_run *run = self->follower.run;
	struct pl_perf_task *state = pl_perf_task(task);

	if (!state->sightings.is_covered)
		return;
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		bool is_time = run->fields[slot] == PL_USAGE_CPU_NS;
		bool is_switches = run->fields[slot] == PL_USAGE_SWITCHES;
		size_t kind = is_time || is_switches ? PL_RING_SWITCHES : PL_RING_COUNTS + slot;
		struct pl_figure traced = pl_measured(is_time	  ? state->on_cpu_ns :
						      is_switches ? state->switches :
								    state->counts[slot]);

		if (!(slots & PL_SLOT(slot)) || !pl_cpu_taps_have(self, kind))
			continue;
		/* With the end of a turn lost, a thread's time may be too long as well as too
		 * short. */
		if (!is_whole(self, kind))
			traced.quality = is_time ? PERFLOOM_ESTIMATED : PERFLOOM_PARTIAL;
		/* A gauge has followed the thread to any CPU. */
		if (task->figures[slot].quality == PERFLOOM_MEASURED)
			continue;
		task->figures[slot] = traced;
		state->traced_slots |= PL_SLOT(slot);
	}
}

/* A thread that has not run since the last time costs one file of /proc instead of three. */
static void look_at_covered(const struct pl_run *run, struct pl_task *task)
{
	struct pl_figure cpu = task->figures[run->clock_slot];
	pid_t pid = task->process->pid;
	struct pl_task_status status;

	if (!run->finished && pl_known(cpu) &&
	    pl_proc_cpu_ns(pid, task->present_tid) ==
		    cpu.value + task->baseline.values[PL_USAGE_CPU_NS])
		return;
	if (pl_proc_thread(pid, task->present_tid, &status) == 0)
		pl_raise_figures(run, task->figures, &status.usage, &task->baseline,
				 run->finished && run->attached);
}

/* The figures of a live thread are partial, unless we only attached to watch it for a time. */
static void settle_live_threads(struct pl_perf_follower *self)
{
	const struct pl_run *run = self->follower.run;

	pl_vec_for_each(item, &self->live) {
		struct pl_task *task = *item;

		if (pl_sightings_of(task)->is_covered)
			look_at_covered(run, task);
		if (run->wants_totals_only)
			continue;
		pl_gauge_read(self->gauges, task);
		for (size_t slot = 0; !run->attached && slot < run->plan.counters.count; slot++)
			if (self->gauge_slots & PL_SLOT(slot))
				task->figures[slot].quality = PERFLOOM_PARTIAL;
	}
}

static struct pl_reading read_total(struct pl_perf_follower *self, size_t slot)
{
	struct pl_run *run = self->follower.run;
	bool is_summed = !(self->total_slots & PL_SLOT(slot));
	struct pl_reading reading;

	if (is_summed)
		reading = pl_gauges_sum(self->gauges, slot);
	else if (!pl_counters_read(&self->totals, slot, &reading))
		reading =
			(struct pl_reading){ .enabled = 1 }; /* It has never run, and is unknown. */
	run->totals[slot] = pl_reading_scale(reading, &run->plan.counters.items[slot]);
	if (self->missed_threads ||
	    (is_summed && reading.enabled + pl_usage_slack_ns(run->tree.tasks.count) <
				  self->counted_ns - self->counted_ns / NEGLIGIBLE_PART))
		run->totals[slot].quality = PERFLOOM_PARTIAL;
	return reading;
}

/* The clock is read first, so that the gauges have never run for less. */
static void read_totals(struct pl_perf_follower *self)
{
	struct pl_run *run = self->follower.run;

	self->counted_ns = read_total(self, run->clock_slot).value;
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		if (self->gauge_slots & PL_SLOT(slot))
			run->readings[slot] = read_total(self, slot);
		else if (slot != run->clock_slot && (self->usage_slots & PL_SLOT(slot)))
			read_total(self, slot);
	}
}

static bool lacks_an_end(const struct pl_run *run, size_t slot)
{
	pl_vec_for_each(task, &run->tree.tasks)
		if ((*task)->end_ns && (*task)->figures[slot].quality != PERFLOOM_MEASURED)
			return true;
	return false;
}

/* The usage has what perf_event misses: the end of each exit, and the kernel's own page faults. */
static void add_up_rows(struct pl_perf_follower *self, size_t slot, bool is_current)
{
	struct pl_run *run = self->follower.run;
	struct pl_figure sum = pl_measured(0), *total = &run->totals[slot];

	pl_vec_for_each(process, &run->tree.processes)
		sum = pl_figure_add(sum, (*process)->figures[slot]);
	if (self->usage_slots & PL_SLOT(slot)) {
		total->value = pl_max(total->value, sum.value);
		return;
	}
	*total = sum;
	if (is_current && !lacks_an_end(run, slot) && pl_known(sum))
		total->quality = PERFLOOM_MEASURED;
	if (self->missed_threads || pl_tap_losses(self, PL_RING_TASKS).any)
		total->quality = PERFLOOM_PARTIAL;
	pl_take_waited(run, slot);
}

/* A process that is alone in the run has the total, even if some of its threads lack their part. */
static void settle_gauged(struct pl_run *run, size_t slot)
{
	pl_vec_for_each(item, &run->tree.processes) {
		struct pl_figure *figure = &(*item)->figures[slot];

		*figure = pl_process_sum(*item, slot);
		if (figure->quality == PERFLOOM_PARTIAL && run->tree.processes.count == 1 &&
		    run->finished && !run->attached && (*item)->end_ns)
			*figure = run->totals[slot];
	}
}

static void note_full_ring(struct pl_perf_follower *self, size_t kind, const char *topic,
			   const char *effect)
{
	struct pl_ring_losses losses = pl_tap_losses(self, kind);

	if (losses.any)
		pl_run_loss(
			self->follower.run, topic, losses.count ?: PERFLOOM_UNKNOWN,
			"A buffer of the kernel ran full, so %s. More locked memory ('ulimit -l') or an idle CPU helps.",
			effect);
}

static void note_losses(struct pl_perf_follower *self)
{
	struct pl_run *run = self->follower.run;
	uint64_t nr_refused = pl_gauges_refused(self->gauges);

	note_full_ring(self, PL_RING_TASKS, "task-records", "rows may be missing or empty");
	note_full_ring(self, PL_RING_SWITCHES, "switch-records",
		       "some context switches were not seen");
	if (nr_refused)
		pl_run_loss(
			run, "gauges", PERFLOOM_UNKNOWN,
			"Some threads lack their own counts of events, since perfloom ran out of descriptors. A higher 'ulimit -Hn' helps.");
	if (self->nr_untapped)
		pl_run_loss(
			run, "taps", self->nr_untapped,
			"For lack of descriptors or locked memory ('ulimit -Hn', 'ulimit -l'), some threads %s.",
			run->perf_sampler ?
				"were not sampled" :
				"were only polled, so that their short children have no row");
	if (self->missed_threads)
		pl_run_loss(
			run, "threads", PERFLOOM_UNKNOWN,
			"Some threads or children may be missing: they started faster than perfloom could attach, or belong to another user.");
}

int pl_perf_settle(struct pl_follower *follower)
{
	struct pl_perf_follower *self = pl_perf_follower(follower);
	struct pl_run *run = follower->run;
	int has_polled = run->finished ? 0 : pl_poll_if_cheap(run, &self->watch);

	PL_TRY(has_polled);
	read_totals(self);
	settle_live_threads(self);
	pl_settle_usage(run, &self->watch);
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		if (run->fields[slot] != PL_USAGE_NONE)
			add_up_rows(self, slot, has_polled && run->wants_totals_only);
		else if (self->gauge_slots & PL_SLOT(slot))
			settle_gauged(run, slot);
	}
	pl_perf_check(self);
	note_losses(self);
	return 0;
}

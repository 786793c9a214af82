/*
 * Working out the figures of a run with perf_event. A thread that has exited has reported its
 * counts. For the others, anchors among them, the kernel gives only a sum for each anchor.
 */
#include "base/error.h"
#include "collect/follow/perf.h"

/* What an anchor has counted beyond what its threads have reported. */
struct rest {
	struct pl_reading reading;
	uint64_t sampled;
	size_t nr_silent; /* threads that have not reported */
	struct pl_task *silent;
	bool one_process; /* All of those threads are in the same process. */
};

static bool add_losses(const struct pl_ring *ring, uint64_t *count)
{
	if (!ring)
		return false;
	*count += ring->lost;
	return ring->lost || READ_ONCE(ring->was_full);
}

static bool lost_any(const struct pl_perf_follower *self, size_t kind, uint64_t *count)
{
	bool any = false;

	for (size_t cpu = 0; cpu < self->nr_cpus; cpu++)
		any |= add_losses(self->cpu_rings[cpu * self->nr_kinds + kind].ring, count);
	for (size_t i = 0; kind == PL_RING_TASKS && i < self->taps.count; i++)
		any |= add_losses(self->taps.items[i].ring, count);
	return any;
}

/* The figure of a live thread is partial, unless we only attached to watch it for a time. */
static struct pl_figure so_far(const struct pl_run *run, bool ended, struct pl_figure figure)
{
	if (!ended && !run->attached)
		figure.quality = PERFLOOM_PARTIAL;
	return figure;
}

/* One counter being worked out. */
struct tally {
	struct pl_perf_follower *self;
	unsigned int slot;
	struct rest *rests; /* for each anchor */
	bool multiplexed;
	const struct tally *clock;
};

/* The kernel mixes up enabled times when it swaps two threads' events, so the clock stands in. */
static struct pl_figure scale(const struct tally *tally, struct pl_reading reading,
			      struct pl_reading clock)
{
	const struct pl_counter *counter =
		&tally->self->follower.run->plan.counters.items[tally->slot];

	reading.enabled = tally->multiplexed ? clock.running : 0;
	return pl_reading_scale(reading, counter);
}

static bool has_reported(const struct tally *tally, const struct pl_task *task)
{
	const struct pl_perf_task *state = task->extra;

	return state->counts[tally->slot].parts >= pl_max(tally->self->nr_parts[tally->slot], 1);
}

static size_t anchor_of(const struct pl_run *run, const struct pl_task *task)
{
	return run->attached ? ((const struct pl_perf_task *)task->extra)->anchor : 1;
}

static void read_anchors(struct tally *tally)
{
	struct pl_run *run = tally->self->follower.run;
	const struct pl_counter *counter = &run->plan.counters.items[tally->slot];
	bool whole = !tally->self->missed_threads;
	struct pl_reading total = { 0 };

	pl_vec_for_each(tap, &tally->self->taps) {
		struct pl_reading reading;

		if (tap->slot != tally->slot)
			continue;
		if (read(tap->fd, &reading, sizeof(reading)) != sizeof(reading)) {
			whole = false;
			continue;
		}
		pl_add_part(&tally->rests[tap->anchor].reading, reading);
		pl_add_part(&total, reading);
		/* The enabled time is that of the last tap, which was enabled for the shortest. */
		tally->rests[tap->anchor].reading.enabled = reading.enabled;
	}
	for (size_t i = 1; pl_counter_is_hardware(counter) && i <= tally->self->nr_anchors; i++)
		total.enabled += tally->rests[i].reading.enabled;
	tally->multiplexed = total.running + total.running / 10000 < total.enabled;
	run->totals[tally->slot] =
		tally->multiplexed ? pl_reading_scale(total, counter) : pl_measured(total.value);
	if (!whole)
		run->totals[tally->slot].quality = PERFLOOM_PARTIAL;
}

static void take_reports(struct tally *tally)
{
	struct pl_run *run = tally->self->follower.run;

	pl_vec_for_each(item, &run->tree.tasks) {
		struct pl_task *task = *item;
		const struct pl_perf_task *state = task->extra;
		struct rest *rest = &tally->rests[anchor_of(run, task)];
		struct pl_reading sum = state->counts[tally->slot].sum;

		if (!has_reported(tally, task)) {
			rest->one_process =
				!rest->silent ||
				(rest->one_process && rest->silent->process == task->process);
			rest->silent = task;
			rest->nr_silent++;
			rest->sampled += state->counts[tally->slot].sampled;
			continue;
		}
		task->figures[tally->slot] =
			scale(tally, sum, state->counts[tally->clock->slot].sum);
		rest->reading.value = pl_minus(rest->reading.value, sum.value);
		rest->reading.running = pl_minus(rest->reading.running, sum.running);
	}
}

/* A thread that has not run since the last time costs one file of /proc instead of three. */
static void look_at_live_threads(struct pl_run *run)
{
	pl_vec_for_each(item, &run->tree.tasks) {
		const struct pl_task *task = *item;
		struct pl_perf_task *state = task->extra;
		struct pl_task_status status;

		if (task->end_ns || (state->has_usage && !run->finished &&
				     pl_proc_cpu_ns(task->process->pid, task->present_tid) ==
					     state->usage.values[PL_USAGE_CPU_NS]))
			continue;
		state->has_usage =
			pl_proc_thread(task->process->pid, task->present_tid, &status) == 0;
		if (state->has_usage)
			state->usage = status.usage;
	}
}

static struct pl_figure from_proc(const struct pl_run *run, const struct pl_task *task,
				  unsigned int slot)
{
	const struct pl_perf_task *state = task->extra;
	enum pl_usage_field field = run->fields[slot];

	if (task->end_ns || field == PL_USAGE_NONE || !state->has_usage)
		return PL_NO_FIGURE;
	return so_far(
		run, false,
		pl_measured(pl_minus(state->usage.values[field], task->baseline.values[field])));
}

/* The figure of a thread that has not reported, and shares `all` with others. */
static struct pl_figure from_trace(const struct tally *tally, const struct pl_task *task,
				   struct pl_figure all)
{
	const struct pl_perf_follower *self = tally->self;
	const struct pl_run *run = self->follower.run;
	const struct pl_counter *counter = &run->plan.counters.items[tally->slot];
	const struct pl_perf_task *state = task->extra;
	const struct rest *rest = &tally->rests[anchor_of(run, task)];
	uint64_t sampled = state->counts[tally->slot].sampled, lost = 0;

	if (!self->traced || (!task->end_ns && pl_counter_is_time(counter)))
		return from_proc(run, task, tally->slot);
	if (pl_counter_is_time(counter))
		return (struct pl_figure){ state->on_cpu_ns,
					   lost_any(self, PL_RING_SWITCHES, &lost) ?
						   PERFLOOM_ESTIMATED :
						   PERFLOOM_MEASURED };
	if (!pl_counter_is_hardware(counter) &&
	    !lost_any(self, PL_RING_SAMPLES + tally->slot, &lost))
		return so_far(run, task->end_ns, pl_measured(sampled));
	if (!sampled || !rest->sampled || !pl_known(all))
		return PL_NO_FIGURE;
	return (struct pl_figure){ pl_mul_div(all.value, sampled, rest->sampled),
				   pl_worse(all.quality, PERFLOOM_ESTIMATED) };
}

static void add_to(struct pl_figure *sum, struct pl_figure figure)
{
	/*
	 * No figure from perf_event is exact, so that quality can stand for a sum with no term yet.
	 */
	*sum = sum->quality == PERFLOOM_EXACT ? figure : pl_figure_add(*sum, figure);
}

static void share_out(const struct tally *tally, bool all_seen)
{
	struct pl_run *run = tally->self->follower.run;
	unsigned int slot = tally->slot;

	pl_vec_for_each(process, &run->tree.processes)
		(*process)->figures[slot] = (struct pl_figure){ PERFLOOM_UNKNOWN, PERFLOOM_EXACT };
	pl_vec_for_each(item, &run->tree.tasks) {
		struct pl_task *task = *item;
		size_t anchor = anchor_of(run, task);
		const struct rest *rest = &tally->rests[anchor];
		struct pl_figure *of_process = &task->process->figures[slot];

		if (has_reported(tally, task)) {
			add_to(of_process, task->figures[slot]);
			continue;
		}

		bool rest_is_theirs = all_seen && anchor && rest->one_process;
		struct pl_figure all =
			so_far(run, task->end_ns,
			       scale(tally, rest->reading, tally->clock->rests[anchor].reading));

		task->figures[slot] =
			rest_is_theirs && rest->nr_silent == 1 ? all : from_trace(tally, task, all);
		if (!rest_is_theirs)
			add_to(of_process, task->figures[slot]);
		else if (task == rest->silent)
			add_to(of_process, all);
	}
}

static int work_out(struct tally *tally, bool all_seen)
{
	tally->rests = calloc(tally->self->nr_anchors + 1, sizeof(*tally->rests));
	if (!tally->rests)
		return pl_fail_memory();
	read_anchors(tally);
	take_reports(tally);
	share_out(tally, all_seen);
	return 0;
}

static void free_tally(struct tally *tally)
{
	free(tally->rests);
}

static int work_out_all(struct pl_perf_follower *self, bool all_seen)
{
	const struct pl_run *run = self->follower.run;
	pl_cleanup(free_tally) struct tally clock = { self, (unsigned int)run->clock_slot,
						      .clock = &clock };

	PL_TRY(work_out(&clock, all_seen));
	for (unsigned int slot = 0; slot < run->plan.counters.count; slot++) {
		pl_cleanup(free_tally) struct tally tally = { self, slot, .clock = &clock };

		if (slot != clock.slot && (int)slot != self->switch_slot)
			PL_TRY(work_out(&tally, all_seen));
	}
	return 0;
}

static void count_switches(struct pl_run *run, size_t slot, bool all_seen)
{
	struct pl_figure total = { 0, all_seen ? PERFLOOM_MEASURED : PERFLOOM_PARTIAL };

	pl_vec_for_each(task, &run->tree.tasks) {
		uint64_t switches = ((struct pl_perf_task *)(*task)->extra)->switches;

		(*task)->figures[slot] =
			so_far(run, (*task)->end_ns, (struct pl_figure){ switches, total.quality });
		total.value += switches;
	}
	pl_vec_for_each(process, &run->tree.processes)
		(*process)->figures[slot] = pl_process_sum(*process, slot);
	run->totals[slot] = total;
}

static bool check_losses(struct pl_perf_follower *self, size_t kind, const char *topic,
			 const char *effect)
{
	uint64_t count = 0;

	if (!lost_any(self, kind, &count))
		return true;
	pl_run_loss(
		self->follower.run, topic, count ? count : PERFLOOM_UNKNOWN,
		"A buffer of the kernel ran full, so %s. More locked memory ('ulimit -l') or an idle CPU helps.",
		effect);
	return false;
}

static bool has_estimated_rows(const struct pl_run *run)
{
	pl_vec_for_each(task, &run->tree.tasks)
		for (size_t slot = 0; slot < run->plan.counters.count; slot++)
			if ((*task)->figures[slot].quality == PERFLOOM_ESTIMATED)
				return true;
	return false;
}

int pl_perf_settle(struct pl_follower *follower)
{
	struct pl_perf_follower *self = pl_perf_follower(follower);
	struct pl_run *run = follower->run;
	bool all_tasks =
		check_losses(self, PL_RING_TASKS, "task-records", "rows may be missing or empty");
	bool all_switches = check_losses(self, PL_RING_SWITCHES, "switch-records",
					 "some context switches were not seen");

	look_at_live_threads(run);
	PL_TRY(work_out_all(self, all_tasks));
	if (self->switch_slot >= 0)
		count_switches(run, (size_t)self->switch_slot,
			       all_switches && !self->missed_threads);
	pl_perf_check(self);
	if (self->traced && has_estimated_rows(run))
		pl_run_note(
			run, "sampled-rows",
			"The kernel gave no count for each thread, so the estimates share out the measured totals by samples.");
	if (self->missed_threads)
		pl_run_loss(
			run, "threads", PERFLOOM_UNKNOWN,
			"Some threads or children may be missing: they started faster than perfloom could attach, or belong to another user.");
	return 0;
}

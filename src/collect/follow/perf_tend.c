/* Gives each thread the tap and the gauges that it needs, for as long as it lives. */
#include "base/clock.h"
#include "collect/follow/perf.h"

/* A thread that has the agent gets a usage gauge at this age, in case it is killed. */
#define GAUGE_AGE_NS (10 * NS_PER_MS)

/* So many of those in a round, so that a new pool of threads does not hold up the feeds. */
#define SPARE_GAUGES_PER_ROUND 8

/*
 * Threads with the same events switch quickly, since the kernel just swaps those. A gauge ends
 * that, at about a microsecond for each switch. So one that switches more often than this gets no
 * spare.
 */
#define SHORTEST_TURN_NS (200 * NS_PER_US)

/* How soon a thread without the agent is met, if the tap of a CPU tells of its birth. */
#define ALERT_NS (2 * NS_PER_MS)

#define AFFINITY_PAUSE_NS (10 * NS_PER_MS)
#define AFFINITY_DUTY 500 /* The checks take no more than one part in this many of a CPU. */

static bool has_room_for_usage_gauge(const struct pl_perf_follower *self)
{
	struct rlimit limit;

	/* Taps and the other gauges need the descriptors more. */
	return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	       self->nr_usage_gauges * (size_t)__builtin_popcountll(self->usage_slots) <
		       limit.rlim_cur / (self->gauge_slots ? 4 : 2);
}

static bool switches_often(const struct pl_task *task)
{
	struct pl_task_status status;

	return pl_proc_thread(task->process->pid, task->present_tid, &status) == 0 &&
	       status.usage.values[PL_USAGE_SWITCHES] * SHORTEST_TURN_NS >
		       pl_now_ns() - task->start_ns + GAUGE_AGE_NS;
}

static bool wants_usage_gauge(const struct pl_perf_follower *self, const struct pl_task *task)
{
	const struct pl_perf_task *state = pl_perf_task(task);

	if (state->usage_gauge.counters.count || (self->is_traced && state->sightings.is_covered))
		return false;
	return has_room_for_usage_gauge(self) &&
	       !(state->sightings.has_agent && switches_often(task));
}

static void open_gauges(struct pl_perf_follower *self, struct pl_task *task)
{
	struct pl_perf_task *state = pl_perf_task(task);

	state->has_gauges = true;
	if (task->present_tid == task->tid)
		pl_gauge_open(self->gauges, task->tid, PL_GAUGE_LATE);
	if (!wants_usage_gauge(self, task) ||
	    !pl_usage_gauge_open(&state->usage_gauge, self->follower.run, self->usage_slots, task))
		return;
	if (pl_may_have_lost_id(&self->watch, task))
		pl_usage_gauge_close(&state->usage_gauge);
	else
		self->nr_usage_gauges++;
}

static bool needs_tap(const struct pl_perf_follower *self, const struct pl_perf_task *state)
{
	const struct pl_perf_sampler *sampler = self->follower.run->perf_sampler;

	return !state->sightings.is_covered && !state->tapped_ns &&
	       (!state->sightings.has_agent || (sampler && !sampler->stands_by));
}

/*
 * Before its tap was there, the thread may have changed its name, its program and its mappings. A
 * new process may also have started threads, which could be gone by the next poll.
 */
static int catch_up_with(struct pl_perf_follower *self, struct pl_task *task, uint64_t time_ns)
{
	struct pl_run *run = self->follower.run;
	struct pl_task_status status;

	if (pl_proc_thread(task->process->pid, task->present_tid, &status) != 0)
		return 0;
	PL_TRY(pl_task_rename(&run->tree, task, status.name));
	if (!task->process->threads->next && !task->process->execs.count)
		pl_copy_name(task->process->command, task->name);
	pl_tree_tell(&run->tree, tapped, task, status.runnable, time_ns);
	if (task->tid != task->process->pid)
		return 0;
	if (!pl_sightings_of(task)->has_agent &&
	    status.nr_threads > task->process->nr_live_threads) {
		PL_TRY(pl_poll_process(run, &self->watch, task->process));
		pl_run_wake_within(run, 0);
	}
	return pl_tree_add_unread(&run->tree, task->process);
}

static int open_tap(struct pl_perf_follower *self, struct pl_task *task, bool from_exec)
{
	struct pl_perf_task *state = pl_perf_task(task);
	uint64_t now = pl_now_ns();
	int err = pl_open_thread_tap(self, task, from_exec);

	/* A thread that gets no tap keeps what those of the CPUs tell, and is not tried again. */
	state->tapped_ns = err ? UINT64_MAX : now;
	state->sightings.has_records = !err;
	self->nr_untapped += err == PL_OVER_LOCK_LIMIT || err == -EMFILE;
	if (err == -ESRCH && !state->gone_ns)
		state->gone_ns = now;
	return err || from_exec ? 0 : catch_up_with(self, task, pl_now_ns());
}

static void check_affinity(struct pl_perf_follower *self, struct pl_task *task)
{
	struct pl_perf_task *state = pl_perf_task(task);
	int is_within = pl_cpu_list_confines(&self->cpus, task->present_tid);

	if (is_within == -ESRCH && !state->gone_ns)
		state->gone_ns = pl_now_ns();
	if (is_within == 0)
		state->sightings.is_covered = state->sightings.has_records = state->has_gauges =
			false;
}

static void check_affinities(struct pl_perf_follower *self)
{
	uint64_t now = pl_now_ns();

	if (!self->may_escape || !self->cpu_taps.count)
		return;
	if (now >= self->next_affinity_check_ns || self->follower.run->finished) {
		uint64_t before = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		pl_vec_for_each(task, &self->live)
			if (!(*task)->end_ns && pl_sightings_of(*task)->is_covered)
				check_affinity(self, *task);
		self->next_affinity_check_ns =
			now +
			pl_max(AFFINITY_PAUSE_NS,
			       AFFINITY_DUTY * (pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before));
	}
	pl_run_wake_within(self->follower.run, self->next_affinity_check_ns - now);
}

static int tend_live(struct pl_perf_follower *self, struct pl_task *task, uint64_t until_ns,
		     size_t *nr_spare_gauges)
{
	struct pl_perf_task *state = pl_perf_task(task);
	struct pl_run *run = self->follower.run;
	bool has_agent = state->sightings.has_agent;

	/* A thread that has lost the agent needs the gauge that it may have been spared. */
	state->has_gauges &= has_agent || !state->had_agent;
	state->had_agent = has_agent;
	if (!state->has_gauges && until_ns &&
	    (!has_agent || (until_ns > task->start_ns + GAUGE_AGE_NS &&
			    ++*nr_spare_gauges <= SPARE_GAUGES_PER_ROUND)))
		open_gauges(self, task);
	if (needs_tap(self, state))
		PL_TRY(open_tap(self, task, !until_ns));
	if (!has_agent && state->sightings.is_covered && !self->is_traced)
		pl_run_wake_within(run, ALERT_NS);
	return 0;
}

static void retire(struct pl_perf_follower *self, struct pl_task *task)
{
	struct pl_perf_task *state = pl_perf_task(task);
	const struct pl_figure *cpu = &task->figures[self->follower.run->clock_slot];
	uint64_t polled_ns = pl_known(*cpu) ? cpu->value : 0;

	pl_close_thread_tap(self, task);
	pl_usage_gauge_read(&state->usage_gauge, self->follower.run, task);
	self->nr_usage_gauges -= state->usage_gauge.counters.count != 0;
	pl_usage_gauge_close(&state->usage_gauge);
	if (!state->sightings.is_accounted)
		pl_perf_read_trace(self, task, ~self->gauge_slots);
	state->sightings.counted_ns = pl_known(*cpu) ? pl_minus(cpu->value, polled_ns) : 0;
	pl_gauge_close(self->gauges, task);
	pl_perf_read_trace(self, task, self->gauge_slots);
}

int pl_perf_tend(struct pl_perf_follower *self, uint64_t until_ns)
{
	struct pl_run *run = self->follower.run;
	size_t nr_spare_gauges = 0;

	for (; self->nr_met < run->tree.tasks.count; self->nr_met++)
		PL_TRY(pl_vec_push(&self->live, run->tree.tasks.items[self->nr_met]));
	if (until_ns)
		check_affinities(self);
	/* The newest come first, since they may be gone in a moment. */
	for (size_t i = self->live.count; i--;) {
		struct pl_task *task = self->live.items[i];
		uint64_t gone_ns = pl_perf_task(task)->gone_ns;

		/* By now, any record of its end would have come. */
		if (gone_ns && gone_ns <= until_ns && !task->end_ns) {
			pl_sightings_of(task)->is_covered = false;
			pl_task_end(&run->tree, task, gone_ns);
		}
		if (task->end_ns && task->end_ns <= until_ns) {
			retire(self, task);
			pl_vec_drop(&self->live, i);
		} else if (!task->end_ns && !run->finished) {
			PL_TRY(tend_live(self, task, until_ns, &nr_spare_gauges));
		}
	}
	return 0;
}

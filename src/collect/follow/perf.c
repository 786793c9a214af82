/* Chooses how the perf follower goes about a run, within the limits, and runs it. */
#include "collect/follow/perf.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "base/file.h"
#include "collect/guess.h"
#include "collect/libraries.h"
#include "counters/perf.h"
#include "events/exact.h"
#include "inspect/process.h"
#include "preload/exec.h"

#define SPARE_DESCRIPTORS 6
#define MOST_ATTACHED_TAPS 1024 /* threads times CPUs */
#define MOST_SHRINKAGE 7

/* Below this, the copy of a stack is so short that the signal sampler does better. */
#define GOOD_STACK_RING (128 << 10)

/* The rings of all CPUs together. A rank of a job has many others beside it on the node. */
#define MOST_RING_BYTES (160 << 20)
#define MOST_RING_BYTES_OF_RANK (24 << 20)

/* How often the rings are read, and for how long, after an exec of a job that has no agent. */
#define EXEC_WATCH_STEP_NS (500 * NS_PER_US)
#define EXEC_WATCH_NS NS_PER_S

int pl_perf_open_inherited(struct pl_perf_follower *self, pid_t tid)
{
	PL_TRY(pl_counters_open(&self->totals, &self->follower.run->plan, self->total_slots, tid,
				PL_COUNT_DESCENDANTS | (tid ? 0 : PL_COUNT_FROM_EXEC)));
	return pl_open_cpu_taps(self, tid);
}

/*
 * Where the totals and the gauges would have to share the hardware's counters, the sum of the
 * gauges serves as the total. The kernel's watchdog takes a counter too, and so may a sampler and
 * regions.
 */
static bool has_room_for_totals(const struct pl_run *run, pl_slot_set hardware)
{
	static const char *const counting[] = { "libperfloom.so", NULL };
	const struct pl_collect_options *options = run->options;
	unsigned int copies = 2, others = 1;

	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (run->plan.counters.items[slot].led_by_slots)
			return false;
	others += options->frequency && (hardware & PL_SLOT(0));
	copies += options->events.count && !run->attached &&
		  pl_command_links(options->command, counting);
	return copies * (unsigned int)__builtin_popcountll(hardware) + others <=
	       pl_count_hardware_counters();
}

/* Without the right to count in the kernel, switches come from the rows alone. */
static int choose_slots(struct pl_perf_follower *self)
{
	struct pl_run *run = self->follower.run;
	pl_slot_set hardware = 0;

	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		struct pl_counter *counter = &run->plan.counters.items[slot];
		int err = run->fields[slot] == PL_USAGE_NONE ? 0 : pl_perf_probe(counter);

		if (err && run->fields[slot] != PL_USAGE_SWITCHES)
			return pl_perf_explain_access(err);
		if (err || pl_counter_is_exact(counter) || !pl_counter_is_of_task(counter))
			continue;
		*(run->fields[slot] == PL_USAGE_NONE ? &self->gauge_slots : &self->usage_slots) |=
			PL_SLOT(slot);
		hardware |= pl_counter_is_hardware(counter) ? PL_SLOT(slot) : 0;
	}
	self->total_slots = self->usage_slots | self->gauge_slots;
	if (hardware && !has_room_for_totals(run, hardware))
		self->total_slots &= ~hardware;
	return 0;
}

/* Under Valgrind, the agent's own work would be counted. */
static bool wants_agent(const struct pl_run *run)
{
	const struct pl_collect_options *options = run->options;
	pl_autofree char *agent = pl_agent_path("threads");

	if (run->has_threads_agent)
		return true;
	return !run->attached && !options->exact && options->sampler != PL_SAMPLER_KERNEL &&
	       !pl_env_flag("PERFLOOM_NO_AGENT") && run->channel.header && agent &&
	       !strchr(agent, ':') && pl_can_load_agent(options->command[0], agent);
}

struct survey {
	pl_cpu_list *cpus;
	size_t nr_threads;
};

static int survey_thread(pid_t tid, void *data)
{
	struct survey *survey = data;

	survey->nr_threads++;
	return pl_cpu_list_add_allowed(tid, survey->cpus) == -ENOMEM ? -ENOMEM : 0;
}

/* Finds the CPUs that the job may use, and gives how many threads are there to start from. */
static int survey_job(struct pl_perf_follower *self)
{
	const struct pl_run *run = self->follower.run;
	pl_autovec pl_tid_list pids = { 0 };
	struct survey survey = { &self->cpus };

	if (run->attached)
		PL_TRY(pl_list_with_descendants(&run->options->pids, &pids));
	else
		PL_TRY(survey_thread(0, &survey));
	pl_vec_for_each(pid, &pids)
		if (pl_proc_each_thread(*pid, survey_thread, &survey) == -ENOMEM)
			return -ENOMEM;
	self->may_escape = (long)self->cpus.count < sysconf(_SC_NPROCESSORS_CONF);
	return (int)survey.nr_threads;
}

static bool wants_cpu_taps(struct pl_perf_follower *self, size_t nr_threads)
{
	const struct pl_run *run = self->follower.run;
	const struct pl_perf_sampler *sampler = run->perf_sampler;
	bool are_few = self->cpus.count <= PL_FEW_CPUS;

	if (!self->cpus.count || run->options->spares_rings ||
	    (run->attached && nr_threads * self->cpus.count > MOST_ATTACHED_TAPS))
		return false;
	self->is_traced = are_few && (!self->has_agent || pl_may_run_static(run->options->command));
	return self->is_traced || (sampler && (are_few || !sampler->stands_by));
}

/*
 * The kernel lets a user lock some memory for each CPU, and each process its own limit on top. A
 * job that takes only the part of its own CPUs leaves enough for the others on the node.
 */
static size_t ring_budget(const struct pl_perf_follower *self)
{
	size_t most = self->follower.run->job.rank < 0 ? MOST_RING_BYTES : MOST_RING_BYTES_OF_RANK;
	struct rlimit limit;
	long for_each_kb;

	if (geteuid() == 0 || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
	    !pl_read_number("/proc/sys/kernel/perf_event_mlock_kb", &for_each_kb))
		return most;
	return pl_min(most,
		      pl_min(limit.rlim_cur, most) + (size_t)for_each_kb * 1024 * self->cpus.count);
}

/* Starting the command, reading /proc and saving the profile take descriptors too. */
static int check_spare_descriptors(int any_fd)
{
	int spares[SPARE_DESCRIPTORS], count = 0;

	while (count < SPARE_DESCRIPTORS &&
	       (spares[count] = fcntl(any_fd, F_DUPFD_CLOEXEC, 0)) >= 0)
		count++;
	for (int i = 0; i < count; i++)
		close(spares[i]);
	return count < SPARE_DESCRIPTORS ? -EMFILE : 0;
}

static int open_all(struct pl_perf_follower *self, pid_t *culprit)
{
	const struct pl_run *run = self->follower.run;

	pl_counters_close(&self->totals, 0);
	pl_close_cpu_taps(self, 0);
	PL_TRY(run->attached ? pl_perf_attach(self, culprit) : pl_perf_open_inherited(self, 0));
	return check_spare_descriptors(run->rings.epoll_fd);
}

static int open_with_cpu_taps(struct pl_perf_follower *self, size_t least_stack_ring,
			      pid_t *culprit)
{
	size_t budget = ring_budget(self);
	int err = PL_OVER_LOCK_LIMIT;

	PL_TRY(pl_create_cpu_taps(self));
	for (;
	     self->shrinkage <= MOST_SHRINKAGE && pl_cpu_stack_ring_size(self) >= least_stack_ring;
	     self->shrinkage++)
		if (pl_cpu_taps_bytes(self) <= budget &&
		    (err = open_all(self, culprit)) != PL_OVER_LOCK_LIMIT)
			break;
	return err;
}

/* Where the limits have no room for the taps of CPUs, threads get their own, or the signal. */
static int open_within_limits(struct pl_perf_follower *self, bool with_cpu_taps)
{
	const struct pl_perf_sampler *sampler = self->follower.run->perf_sampler;
	bool has_substitute = sampler && sampler->has_substitute && self->has_agent;
	char target[32] = "the command";
	pid_t culprit = 0;
	int err = with_cpu_taps ?
			  open_with_cpu_taps(self, has_substitute ? GOOD_STACK_RING : 0, &culprit) :
			  PL_OVER_LOCK_LIMIT;

	if (err == PL_OVER_LOCK_LIMIT || err == -EMFILE) {
		if (has_substitute)
			return PL_LACKS_RINGS;
		pl_destroy_cpu_taps(self);
		self->is_traced = false;
		err = open_all(self, &culprit);
	}
	if (culprit)
		snprintf(target, sizeof(target), "process %d", culprit);
	return err ? pl_perf_explain_open(target, false, err) : 0;
}

static int launch(struct pl_follower *follower, struct pl_task *task)
{
	struct pl_perf_follower *self = pl_perf_follower(follower);
	struct pl_sightings *sightings = pl_sightings_of(task);

	sightings->has_agent = self->has_agent;
	sightings->is_covered = sightings->has_records = self->cpu_taps.count;
	pl_gauge_open(self->gauges, task->tid, PL_GAUGE_AT_EXEC);
	return pl_perf_tend(self, 0);
}

static void count_lost_samples(struct pl_perf_follower *self, struct pl_perf_sampler *sampler)
{
	struct pl_ring_losses losses = pl_tap_losses(self, PL_RING_STACKS);

	sampler->nr_lost = losses.count;
	sampler->has_lost = losses.any;
}

/*
 * With no agent, arguments have to be read while their process lives, and one exec tends to be
 * followed by more. A wake-up for each record would slow every start of a thread.
 */
static void watch_for_execs(struct pl_perf_follower *self)
{
	struct pl_run *run = self->follower.run;
	uint64_t now = pl_now_ns();

	if (self->has_agent || !self->cpu_taps.count)
		return;
	pl_vec_for_each(unread, &run->tree.unread)
		if (unread->process->pid != run->child)
			self->last_exec_ns = now;
	if (now < self->last_exec_ns + EXEC_WATCH_NS)
		pl_run_wake_within(run, EXEC_WATCH_STEP_NS);
}

static int take_news(struct pl_perf_follower *self, uint64_t until_ns)
{
	struct pl_run *run = self->follower.run;

	PL_TRY(pl_rings_replay(&run->rings, until_ns));
	watch_for_execs(self);
	PL_TRY(pl_take_reports(run, &self->watch, until_ns));
	if (run->finished)
		PL_TRY(pl_poll_proc(run, &self->watch, run->attached));
	else
		PL_TRY(pl_poll_if_due(run, &self->watch, until_ns));
	return pl_perf_tend(self, until_ns);
}

static int drain(struct pl_follower *follower, uint64_t until_ns)
{
	struct pl_perf_follower *self = pl_perf_follower(follower);

	/* A thread that waits to leave the agent may have reported that after `until_ns`. */
	if (pl_gauges_find_leavers(self->gauges))
		until_ns = pl_max(until_ns, pl_now_ns());

	int err = take_news(self, until_ns);

	pl_gauges_release_leavers(self->gauges);
	if (follower->run->perf_sampler)
		count_lost_samples(self, follower->run->perf_sampler);
	return err;
}

/* Freezes the threads that go on, so that the totals and the rows agree. */
static int stop(struct pl_follower *follower)
{
	struct pl_perf_follower *self = pl_perf_follower(follower);

	pl_gauges_stop_serving(self->gauges);
	pl_counters_stop(&self->totals);
	pl_vec_for_each(fd, &self->cpu_fds)
		ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
	return 0;
}

static void destroy(struct pl_follower *follower)
{
	struct pl_perf_follower *self = pl_perf_follower(follower);

	pl_gauges_destroy(self->gauges);
	pl_vec_for_each(task, &self->live) {
		pl_close_thread_tap(self, *task);
		pl_usage_gauge_close(&pl_perf_task(*task)->usage_gauge);
	}
	pl_destroy_cpu_taps(self);
	pl_counters_close(&self->totals, 0);
	pl_vec_free(&self->live);
	pl_vec_free(&self->cpus);
	pl_usage_watch_free(&self->watch);
	free(self);
}

int pl_follow_by_perf(struct pl_run *run, struct pl_follower **follower)
{
	static const struct pl_follower_ops ops = { drain, stop, pl_perf_settle, destroy, launch };
	struct pl_perf_follower *self = calloc(1, sizeof(*self));

	if (!self)
		return pl_fail_memory();
	self->follower = (struct pl_follower){ &ops, run };
	*follower = &self->follower;
	run->method = "perf_event";
	run->tree.extra_size = offsetof(struct pl_perf_task, counts[run->plan.counters.count]);
	PL_TRY(choose_slots(self));
	if (wants_agent(run))
		PL_TRY(pl_ask_for_reports(run, &self->watch));
	self->has_agent = self->watch.queue.head;
	self->gauges = pl_gauges_create(run, self->gauge_slots, self->has_agent);

	int nr_threads = self->gauges ? survey_job(self) : -ENOMEM;

	if (nr_threads < 0)
		return pl_fail_memory();
	return open_within_limits(self, wants_cpu_taps(self, (size_t)nr_threads));
}

/* Opens the events and rings of the perf follower. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "collect/follow/perf.h"
#include "counters/perf.h"
#include "events/exact.h"
#include "inspect/process.h"

#define RING_SIZE (256 << 10)
#define RING_BUDGET (8 << 20) /* for each kind of ring, over all CPUs or anchors */
#define SMALL_RING (32 << 10) /* holds the reports of 500 threads that exit at once */
#define STACK_RING_SIZE (4 << 20)
#define MOST_TAPS 1024 /* with a ring each, when attaching */
#define MOST_TRIES 8
#define SAMPLES_PER_S 1000
#define SPARE_DESCRIPTORS 6

/* The one error that is worth another try, with smaller rings. */
#define OVER_LOCK_LIMIT (-EDQUOT)

struct attempt {
	struct pl_perf_follower *self;
	pid_t pid;
	size_t nr_fds, nr_taps, nr_rings, nr_anchors; /* how many there were before it */
};

static size_t ring_size(const struct pl_perf_follower *self, size_t sharers, size_t most)
{
	size_t size = most;

	while (size * sharers > RING_BUDGET && size > SMALL_RING)
		size /= 2;
	return pl_max(size * self->ring_size / RING_SIZE, (size_t)getpagesize());
}

static size_t cpu_ring_size(const struct pl_perf_follower *self, size_t kind)
{
	size_t for_stacks =
		pl_max(STACK_RING_SIZE >> (self->nr_cpus > 16) >> (self->nr_cpus > 64), RING_SIZE);
	size_t least = pl_max((size_t)getpagesize(), SMALL_RING);

	if (kind == PL_RING_STACKS)
		return pl_max(for_stacks * self->ring_size / RING_SIZE, least);
	return ring_size(self, self->nr_cpus, kind == PL_RING_TASKS ? RING_SIZE : 4 * RING_SIZE);
}

static struct perf_event_attr record_attr(const struct pl_perf_follower *self,
					  const struct pl_counter *counter, unsigned int part,
					  bool inherit)
{
	struct perf_event_attr attr = pl_perf_attr(counter, part);
	bool attached = self->follower.run->attached;

	attr.inherit = inherit;
	attr.disabled = !(inherit && attached);
	attr.enable_on_exec = inherit && !attached;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.sample_id_all = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.watermark = 1;
	return attr;
}

static struct perf_event_attr dummy_attr(const struct pl_perf_follower *self, bool inherit,
					 size_t size)
{
	struct pl_counter dummy = pl_software_counter(PERF_COUNT_SW_DUMMY);

	dummy.mode = PL_MODE_USER;

	struct perf_event_attr attr = record_attr(self, &dummy, 0, inherit);

	attr.wakeup_watermark = (uint32_t)(size / 8);
	return attr;
}

static int open_event(struct pl_perf_follower *self, const struct perf_event_attr *attr, pid_t tid,
		      int cpu)
{
	int fd = pl_perf_syscall(attr, tid, cpu, -1);

	if (fd >= 0 && pl_vec_push(&self->fds, fd) != 0) {
		close(fd);
		return -ENOMEM;
	}
	return fd;
}

static int map_ring(struct pl_perf_follower *self, int fd, struct pl_ring settings,
		    struct pl_ring_source source, struct pl_ring **ring)
{
	pl_autofree struct pl_ring_source *kept = malloc(sizeof(*kept));

	if (!kept)
		return pl_fail_memory();
	*kept = source;
	PL_TRY(pl_vec_push(&self->sources, kept));
	settings.data = settings.data ?: kept;
	kept = NULL;

	int err = pl_rings_add(&self->follower.run->rings, fd, settings, ring);

	return err == -EPERM || err == -ENOMEM ? OVER_LOCK_LIMIT : err;
}

/* What happens on a CPU is written on that CPU, so all anchors can share its rings. */
static int use_cpu_ring(struct pl_perf_follower *self, int fd, size_t cpu, size_t kind,
			size_t stack_size)
{
	struct pl_run *run = self->follower.run;
	struct pl_cpu_ring *shared = &self->cpu_rings[cpu * self->nr_kinds + kind];
	struct pl_ring settings = { pl_perf_apply, NULL, cpu_ring_size(self, kind), stack_size };
	struct pl_ring_source source = { self, 0, (unsigned int)pl_minus(kind, PL_RING_SAMPLES) };

	if (kind == PL_RING_STACKS) {
		settings.visit = run->perf_sampler->visit;
		settings.data = run->perf_sampler;
	}
	if (!shared->ring) {
		PL_TRY(map_ring(self, fd, settings, source, &shared->ring));
		shared->fd = fd;
	} else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, shared->fd) != 0) {
		return -errno;
	}
	return pl_rings_watch(&run->rings, shared->ring, fd);
}

/* Whether an event has not opened because the CPU is offline, or of another core type. */
static bool is_absent(const struct pl_counter *counter, int fd)
{
	return fd == -ENODEV || (fd == -ENOENT && (counter->nr_parts > 1 || counter->misses_cores));
}

static int open_tap(struct pl_perf_follower *self, pid_t tid, size_t cpu, unsigned int slot,
		    unsigned int part, size_t size)
{
	const struct pl_counter *counter = &self->follower.run->plan.counters.items[slot];
	struct perf_event_attr attr = record_attr(self, counter, part, true);
	struct pl_tap tap = { .anchor = self->nr_anchors, .slot = slot };
	bool sampled = self->traced && !pl_counter_is_time(counter);

	attr.inherit_stat = !self->traced;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.wakeup_watermark =
		(uint32_t)((sampled ? cpu_ring_size(self, PL_RING_SAMPLES) : size) / 8);
	if (sampled) {
		attr.sample_type |= PERF_SAMPLE_PERIOD;
		attr.freq = pl_counter_is_hardware(counter);
		attr.sample_period = attr.freq ? SAMPLES_PER_S : 1;
	}
	tap.fd = open_event(self, &attr, tid, (int)cpu);
	/* Some PMUs count and cannot interrupt. */
	if (attr.freq && (tap.fd == -EOPNOTSUPP || tap.fd == -EINVAL)) {
		attr.sample_period = attr.freq = sampled = false;
		tap.fd = open_event(self, &attr, tid, (int)cpu);
	}
	if (is_absent(counter, tap.fd))
		return 0;
	PL_TRY(tap.fd);
	if (sampled)
		PL_TRY(use_cpu_ring(self, tap.fd, cpu, PL_RING_SAMPLES + slot, 0));
	else if (!self->traced)
		PL_TRY(map_ring(self, tap.fd, (struct pl_ring){ pl_perf_apply, NULL, size },
				(struct pl_ring_source){ self, tap.anchor, slot }, &tap.ring));
	return pl_vec_push(&self->taps, tap);
}

/* The clock comes last and is stopped first, so that it never runs for longer than the others. */
static int open_taps(struct pl_perf_follower *self, pid_t tid, size_t cpu, size_t size)
{
	const struct pl_plan *plan = &self->follower.run->plan;

	for (size_t i = 1; i <= plan->counters.count; i++) {
		unsigned int slot =
			(unsigned int)((self->follower.run->clock_slot + i) % plan->counters.count);

		if ((int)slot == self->switch_slot ||
		    pl_counter_is_exact(&plan->counters.items[slot]))
			continue;
		for (unsigned int part = 0; part < plan->counters.items[slot].nr_parts; part++)
			PL_TRY(open_tap(self, tid, cpu, slot, part, size));
	}
	return 0;
}

static int open_cpu_event(struct pl_perf_follower *self, pid_t tid, size_t cpu, size_t kind)
{
	struct perf_event_attr attr = dummy_attr(self, true, cpu_ring_size(self, kind));

	attr.task = attr.comm = attr.comm_exec = kind == PL_RING_TASKS;
	attr.mmap = attr.mmap2 = kind == PL_RING_TASKS && self->follower.run->perf_sampler;
	attr.context_switch = kind == PL_RING_SWITCHES;

	int fd = open_event(self, &attr, tid, (int)cpu);

	if (fd < 0)
		return fd == -ENODEV ? 0 : fd; /* a CPU that is offline */
	return use_cpu_ring(self, fd, cpu, kind, 0);
}

static int open_sampler(struct pl_perf_follower *self, pid_t tid, size_t cpu, size_t index)
{
	struct pl_perf_sampler *sampler = self->follower.run->perf_sampler;
	const struct pl_counter *counter = &sampler->counters[index];

	for (unsigned int part = 0; part < counter->nr_parts; part++) {
		struct perf_event_attr attr = record_attr(self, counter, part, true);

		sampler->configure(sampler, index, cpu_ring_size(self, PL_RING_STACKS), &attr);

		int fd = open_event(self, &attr, tid, (int)cpu);

		if (is_absent(counter, fd))
			continue;
		PL_TRY(fd);
		PL_TRY(use_cpu_ring(self, fd, cpu, PL_RING_STACKS, attr.sample_stack_user));
		if (!tid)
			PL_TRY(pl_vec_push(&sampler->fds, fd));
	}
	return 0;
}

static int open_anchor(struct pl_perf_follower *self, pid_t tid, size_t nr_anchors)
{
	struct pl_run *run = self->follower.run;
	size_t first_tap = self->taps.count;
	size_t size =
		ring_size(self, nr_anchors * self->nr_cpus * run->plan.counters.count, RING_SIZE);
	/*
	 * An event that is not inherited keeps the kernel from swapping the anchor's events with a
	 * child's, after which the child would report nothing.
	 */
	struct perf_event_attr marker = dummy_attr(self, false, size);
	const struct pl_perf_sampler *sampler = run->perf_sampler;

	self->nr_anchors++;
	PL_TRY(open_event(self, &marker, tid, -1));
	for (size_t cpu = 0; cpu < self->nr_cpus; cpu++) {
		PL_TRY(open_cpu_event(self, tid, cpu, PL_RING_TASKS));
		if (self->switch_slot >= 0 || self->traced || (sampler && sampler->needs_switches))
			PL_TRY(open_cpu_event(self, tid, cpu, PL_RING_SWITCHES));
		for (size_t index = 0; sampler && index < sampler->nr_counters; index++)
			PL_TRY(open_sampler(self, tid, cpu, index));
		PL_TRY(open_taps(self, tid, cpu, size));
	}

	/* The taps of an anchor fill at the same rate, so the first may wake us for all. */
	if (!self->traced && self->taps.count > first_tap)
		PL_TRY(pl_rings_watch(&run->rings, self->taps.items[first_tap].ring,
				      self->taps.items[first_tap].fd));
	memset(self->nr_parts, 0, sizeof(self->nr_parts));
	for (size_t i = first_tap; i < self->taps.count; i++)
		self->nr_parts[self->taps.items[i].slot]++;
	return 0;
}

/* Closes what was opened since the attempt began. */
static void undo(void *data)
{
	const struct attempt *attempt = data;
	struct pl_perf_follower *self = attempt->self;

	pl_rings_truncate(&self->follower.run->rings, attempt->nr_rings);
	self->taps.count = attempt->nr_taps;
	if (self->follower.run->perf_sampler)
		self->follower.run->perf_sampler->fds.count = 0;
	while (self->fds.count > attempt->nr_fds)
		close(self->fds.items[--self->fds.count]);
	for (size_t i = 0; !attempt->nr_fds && i < self->nr_cpus * self->nr_kinds; i++)
		self->cpu_rings[i].ring = NULL;
	self->nr_anchors = attempt->nr_anchors;
}

static int open_on_threads(const pl_tid_list *tids, void *data)
{
	const struct attempt *attempt = data;
	struct pl_perf_follower *self = attempt->self;
	struct pl_run *run = self->follower.run;

	pl_vec_for_each(tid, tids) {
		struct pl_task *task = NULL;
		int err = pl_tree_add_running(&run->tree, attempt->pid, *tid, run->start_ns, &task);

		if (task && !err) {
			((struct pl_perf_task *)task->extra)->anchor = self->nr_anchors + 1;
			err = open_anchor(self, *tid,
					  pl_max(tids->count, self->nr_running_threads));
		}
		if (err != -ESRCH)
			PL_TRY(err);
	}
	return 0;
}

static int count_running_threads(struct pl_perf_follower *self)
{
	pl_autovec pl_tid_list pids = { 0 };
	struct pl_task_status status;

	PL_TRY(pl_list_with_descendants(&self->follower.run->options->pids, &pids));
	pl_vec_for_each(pid, &pids)
		if (pl_proc_process(*pid, &status) == 0)
			self->nr_running_threads += status.nr_threads;
	return 0;
}

static bool is_subset(const pl_tid_list *part, const pl_tid_list *whole)
{
	pl_vec_for_each(pid, part)
		if (!pl_is_listed(whole, *pid))
			return false;
	return true;
}

/*
 * Attaches to a process, and lists the children that have not inherited its events. Of a child that
 * is born meanwhile there is no telling, so that takes another try.
 */
static int open_on_process(struct attempt *attempt, pl_tid_list *children)
{
	struct pl_attacher attacher = { open_on_threads, undo, attempt };
	pl_autovec pl_tid_list afterwards = { 0 };
	bool partial = false, is_sure = false;

	for (int i = 0; !is_sure && i < MOST_TRIES; i++) {
		if (i)
			undo(attempt);
		children->count = afterwards.count = 0;
		PL_TRY(pl_list_children(attempt->pid, children));
		PL_TRY(pl_attach_to_process(attempt->pid, &attacher, &partial));
		PL_TRY(pl_list_children(attempt->pid, &afterwards));
		is_sure = is_subset(&afterwards, children);
	}
	attempt->self->missed_threads |= partial || !is_sure;
	return 0;
}

/* A descendant that has ended, or is another user's, is no reason to fail. */
static int open_on_target(struct pl_perf_follower *self, pid_t pid, bool was_named,
			  pl_tid_list *pids)
{
	struct pl_run *run = self->follower.run;
	struct attempt attempt = {
		self, pid, self->fds.count, self->taps.count, run->rings.all.count, self->nr_anchors
	};
	pl_autovec pl_tid_list children = { 0 };
	int err = open_on_process(&attempt, &children);
	struct pl_process *process = pl_tree_process(&run->tree, pid);

	if (err && (was_named || (err != -ESRCH && err != -EACCES && err != -EPERM)))
		return err;
	if (err) {
		undo(&attempt);
		self->missed_threads |= err != -ESRCH;
		for (struct pl_task *task = process ? process->threads : NULL; task;
		     task = task->next)
			((struct pl_perf_task *)task->extra)->anchor = 0;
	} else if (process) {
		pl_tree_tell(&run->tree, started, process, true);
	}
	return children.count ? pl_vec_append(pids, children.items, children.count) : 0;
}

static int open_all(struct pl_perf_follower *self, pid_t *culprit)
{
	struct pl_run *run = self->follower.run;
	const pl_tid_list *named = &run->options->pids;
	pl_autovec pl_tid_list pids = { 0 };

	if (!run->attached)
		return open_anchor(self, 0, 1);
	pl_tree_clear(&run->tree);
	PL_TRY(pl_vec_append(&pids, named->items, named->count));
	for (size_t i = 0; i < pids.count; i++) {
		*culprit = pids.items[i];
		if (!pl_tree_process(&run->tree, *culprit))
			PL_TRY(open_on_target(self, *culprit, i < named->count, &pids));
	}
	return 0;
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

static int open_within_limits(struct pl_perf_follower *self)
{
	struct rlimit limit = { 0 };
	char target[32] = "the command";
	pid_t culprit = 0;
	int err = OVER_LOCK_LIMIT;

	for (self->ring_size = RING_SIZE; err == OVER_LOCK_LIMIT && self->ring_size >= 1024;
	     self->ring_size /= 2) {
		undo(&(struct attempt){ .self = self });
		err = open_all(self, &culprit);
	}
	err = err ?: check_spare_descriptors(self->follower.run->rings.epoll_fd);
	if (!err)
		return 0;
	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (err == OVER_LOCK_LIMIT)
		return pl_fail(
			ENOMEM,
			"perf_event's buffers do not fit the limit on locked memory, %llu KB; raise it with 'ulimit -l'",
			(unsigned long long)limit.rlim_cur >> 10);
	if (culprit)
		snprintf(target, sizeof(target), "process %d", culprit);
	return pl_perf_explain_open(target, false, err);
}

/* Without the right to count in the kernel, switches are counted from their records. */
static int probe_counters(struct pl_perf_follower *self)
{
	struct pl_run *run = self->follower.run;

	self->switch_slot = -1;
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		int err = run->fields[slot] == PL_USAGE_NONE ?
				  0 :
				  pl_perf_probe(&run->plan.counters.items[slot]);

		if (err && run->fields[slot] != PL_USAGE_SWITCHES)
			return pl_perf_explain_access(err);
		if (run->fields[slot] == PL_USAGE_SWITCHES && (err || self->traced))
			self->switch_slot = (int)slot;
	}
	return 0;
}

static int drain(struct pl_follower *follower, uint64_t until_ns)
{
	return pl_rings_replay(&follower->run->rings, until_ns);
}

/* Freezes the threads that go on, so that the sums and the reports agree. */
static int stop(struct pl_follower *follower)
{
	struct pl_perf_follower *self = pl_perf_follower(follower);

	for (size_t i = self->fds.count; i--;)
		ioctl(self->fds.items[i], PERF_EVENT_IOC_DISABLE, 0);
	return 0;
}

static void destroy(struct pl_follower *follower)
{
	struct pl_perf_follower *self = pl_perf_follower(follower);

	undo(&(struct attempt){ .self = self });
	pl_vec_for_each(source, &self->sources)
		free(*source);
	pl_vec_free(&self->sources);
	pl_vec_free(&self->fds);
	pl_vec_free(&self->taps);
	free(self->cpu_rings);
	free(self);
}

int pl_follow_by_perf(struct pl_run *run, struct pl_follower **follower)
{
	static const struct pl_follower_ops ops = { drain, stop, pl_perf_settle, destroy };
	struct pl_perf_follower *self = calloc(1, sizeof(*self));
	size_t nr_cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF);

	if (!self)
		return pl_fail_memory();
	self->follower = (struct pl_follower){ &ops, run };
	*follower = &self->follower;
	run->method = "perf_event";
	self->nr_kinds = PL_RING_SAMPLES + run->plan.counters.count;
	self->cpu_rings = calloc(nr_cpus * self->nr_kinds, sizeof(*self->cpu_rings));
	self->nr_cpus = self->cpu_rings ? nr_cpus : 0;
	if (run->attached)
		PL_TRY(count_running_threads(self));
	self->traced = self->nr_running_threads * nr_cpus * run->plan.counters.count > MOST_TAPS ||
		       !pl_kernel_reports_exits();
	run->tree.extra_size = offsetof(struct pl_perf_task, counts[run->plan.counters.count]);
	PL_TRY(self->cpu_rings ? probe_counters(self) : pl_fail_memory());
	return open_within_limits(self);
}

/* Opens the events and rings of taps. */
#include <sys/ioctl.h>

#include "collect/follow/perf.h"
#include "counters/perf.h"

#define SMALL_RING (32 << 10)
#define MOST_THREAD_SHRINKAGE 3

static size_t nr_kinds(const struct pl_perf_follower *self)
{
	return PL_RING_COUNTS + self->follower.run->plan.counters.count;
}

/* Switch records give the time and the switches. Hardware events are far too many. */
static bool is_traced_by_samples(const struct pl_run *run, size_t slot)
{
	uint32_t type = run->plan.counters.items[slot].parts[0].type;

	return (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT) &&
	       run->fields[slot] != PL_USAGE_CPU_NS && run->fields[slot] != PL_USAGE_SWITCHES;
}

static bool needs_ring(const struct pl_perf_follower *self, bool is_of_cpu, size_t kind)
{
	const struct pl_run *run = self->follower.run;
	const struct pl_perf_sampler *sampler = run->perf_sampler;
	size_t slot = kind - PL_RING_COUNTS;

	switch (kind) {
	case PL_RING_TASKS:
		return true;
	case PL_RING_SWITCHES:
		return (sampler && sampler->needs_switches) ||
		       (is_of_cpu && (self->is_traced || !self->has_agent));
	case PL_RING_STACKS:
		return sampler;
	default:
		return is_of_cpu && self->is_traced && is_traced_by_samples(run, slot);
	}
}

bool pl_cpu_taps_have(const struct pl_perf_follower *self, size_t kind)
{
	return self->cpu_taps.count && needs_ring(self, true, kind);
}

static size_t cpu_ring_size(const struct pl_perf_follower *self, size_t kind)
{
	size_t most = kind == PL_RING_STACKS ? 4 << 20 :
		      kind == PL_RING_TASKS  ? 256 << 10 :
					       1 << 20;

	return pl_max(pl_max(most >> self->shrinkage, SMALL_RING), (size_t)getpagesize());
}

size_t pl_cpu_stack_ring_size(const struct pl_perf_follower *self)
{
	return cpu_ring_size(self, PL_RING_STACKS);
}

size_t pl_cpu_taps_bytes(const struct pl_perf_follower *self)
{
	size_t bytes = 0;

	for (size_t kind = 0; kind < nr_kinds(self); kind++)
		if (needs_ring(self, true, kind))
			bytes += cpu_ring_size(self, kind) + (size_t)getpagesize();
	return bytes * self->cpus.count;
}

/* One ring's events on one thread. */
struct opening {
	struct pl_tap *tap;
	pid_t tid;
	bool from_exec;
	size_t kind;
	size_t ring_size;
};

static struct perf_event_attr record_attr(const struct opening *opening,
					  const struct pl_counter *counter, unsigned int part)
{
	struct perf_event_attr attr = pl_perf_attr(counter, part);

	attr.inherit = opening->tap->cpu >= 0;
	attr.disabled = attr.enable_on_exec = opening->from_exec;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.sample_id_all = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)(opening->ring_size / 8);
	return attr;
}

/* What happens on a CPU is written on that CPU, so the events of all threads can share its rings.
 */
static int use_ring(const struct opening *opening, int fd, size_t stack_size)
{
	struct pl_rings *rings = &opening->tap->self->follower.run->rings;
	struct pl_tap_ring *shared = &opening->tap->rings[opening->kind];
	struct pl_ring settings = { pl_perf_apply, shared, opening->ring_size, stack_size };

	if (shared->ring && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, shared->fd) != 0)
		return -errno;
	if (!shared->ring) {
		int err = pl_rings_add(rings, fd, settings, &shared->ring);

		PL_TRY(err == -EPERM || err == -ENOMEM ? PL_OVER_LOCK_LIMIT : err);
		shared->fd = fd;
	}
	return pl_rings_watch(rings, shared->ring, fd);
}

/* Gives the descriptor. A thread's tap comes in mid-run, and has to leave some for the profile. */
static int open_event(const struct opening *opening, const struct perf_event_attr *attr)
{
	struct pl_tap *tap = opening->tap;
	struct pl_perf_fd event;

	if (tap->cpu >= 0)
		PL_TRY(event.fd = pl_perf_syscall(attr, opening->tid, tap->cpu, -1));
	else
		PL_TRY(pl_perf_open(attr, opening->tid, -1, -1, &event));
	if (pl_vec_push(tap->cpu >= 0 ? &tap->self->cpu_fds : &tap->fds, event.fd) != 0) {
		close(event.fd);
		return -ENOMEM;
	}
	return use_ring(opening, event.fd, attr->sample_stack_user) ?: event.fd;
}

static int open_samplers(const struct opening *opening, size_t index)
{
	struct pl_perf_sampler *sampler = opening->tap->self->follower.run->perf_sampler;
	const struct pl_counter *counter = &sampler->counters[index];

	for (unsigned int part = 0; part < counter->nr_parts; part++) {
		struct perf_event_attr attr = record_attr(opening, counter, part);

		sampler->configure(sampler, index, opening->ring_size, &attr);

		int fd = open_event(opening, &attr);

		/* The CPU is of another core type. */
		if (fd == -ENOENT && (counter->nr_parts > 1 || counter->misses_cores))
			continue;
		PL_TRY(fd);
		if (!opening->tid)
			PL_TRY(pl_vec_push(&sampler->fds, fd));
	}
	return 0;
}

static int open_ring(const struct opening *opening)
{
	const struct pl_perf_follower *self = opening->tap->self;
	const struct pl_run *run = self->follower.run;
	struct pl_counter counter = pl_software_counter(PERF_COUNT_SW_DUMMY);

	if (opening->kind == PL_RING_STACKS) {
		for (size_t index = 0; index < run->perf_sampler->nr_counters; index++)
			PL_TRY(open_samplers(opening, index));
		return 0;
	}
	counter.mode = PL_MODE_USER;
	if (opening->kind >= PL_RING_COUNTS)
		counter = run->plan.counters.items[opening->kind - PL_RING_COUNTS];

	struct perf_event_attr attr = record_attr(opening, &counter, 0);

	attr.task = attr.comm = attr.comm_exec = opening->kind == PL_RING_TASKS;
	attr.mmap = attr.mmap2 = attr.task && run->perf_sampler;
	attr.context_switch = opening->kind == PL_RING_SWITCHES;
	attr.sample_period = opening->kind >= PL_RING_COUNTS;
	/* Where a child needs a tap or a gauge from us, we have to hear of it at once. */
	if (attr.task && (!attr.inherit || (self->gauge_slots && !self->has_agent)))
		attr.wakeup_watermark = 1;

	int fd = open_event(opening, &attr);

	return fd < 0 ? fd : 0;
}

static struct pl_tap *create_tap(struct pl_perf_follower *self, int cpu)
{
	struct pl_tap *tap = calloc(1, sizeof(*tap) + nr_kinds(self) * sizeof(tap->rings[0]));

	if (!tap)
		return NULL;
	tap->self = self;
	tap->cpu = cpu;
	for (size_t kind = 0; kind < nr_kinds(self); kind++)
		tap->rings[kind].tap = tap;
	return tap;
}

static void add_losses(struct pl_ring_losses *losses, const struct pl_tap *tap, size_t kind)
{
	const struct pl_ring *ring = tap ? tap->rings[kind].ring : NULL;

	if (ring) {
		losses->count += ring->lost;
		losses->any |= ring->lost || READ_ONCE(ring->was_full);
	}
}

struct pl_ring_losses pl_tap_losses(const struct pl_perf_follower *self, size_t kind)
{
	struct pl_ring_losses losses = self->closed_losses[kind];

	pl_vec_for_each(tap, &self->cpu_taps)
		add_losses(&losses, *tap, kind);
	pl_vec_for_each(task, &self->live)
		add_losses(&losses, pl_perf_task(*task)->tap, kind);
	return losses;
}

static void close_events(pl_fd_list *fds, size_t count)
{
	while (fds->count > count)
		close(fds->items[--fds->count]);
}

/* Unmaps the rings whose first event is among those from `first` on. */
static void drop_rings(struct pl_tap *tap, const pl_fd_list *fds, size_t first)
{
	for (size_t kind = 0; kind < nr_kinds(tap->self); kind++)
		for (size_t i = first; tap->rings[kind].ring && i < fds->count; i++)
			if (fds->items[i] == tap->rings[kind].fd)
				pl_rings_remove(&tap->self->follower.run->rings,
						pl_steal(&tap->rings[kind].ring));
}

int pl_create_cpu_taps(struct pl_perf_follower *self)
{
	pl_vec_for_each(cpu, &self->cpus) {
		struct pl_tap *tap = create_tap(self, *cpu);

		if (!tap || pl_vec_push(&self->cpu_taps, tap) != 0) {
			free(tap);
			return -ENOMEM;
		}
	}
	return 0;
}

int pl_open_cpu_taps(struct pl_perf_follower *self, pid_t tid)
{
	pl_vec_for_each(tap, &self->cpu_taps)
		for (size_t kind = 0; kind < nr_kinds(self); kind++)
			if (needs_ring(self, true, kind))
				PL_TRY(open_ring(&(struct opening){ *tap, tid, !tid, kind,
								    cpu_ring_size(self, kind) }));
	return 0;
}

void pl_close_cpu_taps(struct pl_perf_follower *self, size_t count)
{
	pl_vec_for_each(tap, &self->cpu_taps)
		drop_rings(*tap, &self->cpu_fds, count);
	close_events(&self->cpu_fds, count);
	if (self->follower.run->perf_sampler)
		self->follower.run->perf_sampler->fds.count = 0;
}

void pl_destroy_cpu_taps(struct pl_perf_follower *self)
{
	pl_close_cpu_taps(self, 0);
	pl_vec_for_each(tap, &self->cpu_taps)
		free(*tap);
	pl_vec_free(&self->cpu_taps);
	pl_vec_free(&self->cpu_fds);
}

/* At the smallest, the three rings and their first pages fit a limit of 64 KB. */
static size_t thread_ring_size(size_t kind, unsigned int shrinkage)
{
	static const size_t sizes[][MOST_THREAD_SHRINKAGE + 1] = {
		[PL_RING_TASKS] = { 16 << 10, 16 << 10, 8 << 10, 4 << 10 },
		[PL_RING_SWITCHES] = { 32 << 10, 16 << 10, 8 << 10, 4 << 10 },
		[PL_RING_STACKS] = { 256 << 10, 64 << 10, SMALL_RING, SMALL_RING },
	};

	return pl_max(sizes[kind][shrinkage], (size_t)getpagesize());
}

static int try_thread_tap(struct pl_perf_follower *self, struct pl_task *task, bool from_exec,
			  unsigned int shrinkage)
{
	struct pl_tap *tap = pl_perf_task(task)->tap = create_tap(self, -1);

	if (!tap)
		return -ENOMEM;
	for (size_t kind = 0; kind <= PL_RING_STACKS; kind++)
		if (needs_ring(self, false, kind))
			PL_TRY(open_ring(&(struct opening){ tap, task->present_tid, from_exec, kind,
							    thread_ring_size(kind, shrinkage) }));
	return 0;
}

int pl_open_thread_tap(struct pl_perf_follower *self, struct pl_task *task, bool from_exec)
{
	for (unsigned int shrinkage = 0;; shrinkage++) {
		int err = try_thread_tap(self, task, from_exec, shrinkage);

		if (err)
			pl_close_thread_tap(self, task);
		if (err != PL_OVER_LOCK_LIMIT || shrinkage == MOST_THREAD_SHRINKAGE)
			return err;
	}
}

void pl_close_thread_tap(struct pl_perf_follower *self, struct pl_task *task)
{
	pl_autofree struct pl_tap *tap = pl_steal(&pl_perf_task(task)->tap);

	if (!tap)
		return;
	for (size_t kind = 0; kind <= PL_RING_STACKS; kind++)
		add_losses(&self->closed_losses[kind], tap, kind);
	drop_rings(tap, &tap->fds, 0);
	close_events(&tap->fds, 0);
	pl_vec_free(&tap->fds);
}

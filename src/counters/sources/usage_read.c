/* Reads a task's usage from its clock, from getrusage() or from /proc. Async-signal-safe. */
#include "base/error.h"
#include "counters/sources/usage.h"

static struct pl_usage_source *usage_source(struct pl_source *source)
{
	return container_of(source, struct pl_usage_source, source);
}

static bool peek_clock(struct pl_source *source, uint64_t *values)
{
	struct pl_usage_source *self = usage_source(source);
	uint64_t ns = pl_cputime_read(self->clock);

	for (unsigned int i = 0; i < self->count; i++)
		values[self->counters[i].slot] = ns;
	return true;
}

static bool spread(const struct pl_usage_source *self, const struct pl_usage *usage,
		   uint64_t *values)
{
	for (unsigned int i = 0; i < self->count; i++)
		values[self->counters[i].slot] = usage->values[self->counters[i].field];
	return true;
}

static bool peek_usage(struct pl_source *source, uint64_t *values)
{
	struct rusage rusage = { 0 };

	getrusage(RUSAGE_THREAD, &rusage);

	struct pl_usage usage = pl_usage_from_rusage(&rusage);

	return spread(usage_source(source), &usage, values);
}

struct switch_sum {
	pid_t pid;
	uint64_t switches;
};

static int add_switches(pid_t tid, void *data)
{
	struct switch_sum *sum = data;
	struct pl_task_status status;

	if (pl_proc_thread(sum->pid, tid, &status) == 0)
		sum->switches += status.usage.values[PL_USAGE_SWITCHES];
	return 0;
}

static int look_at_target(struct pl_usage_source *self, struct pl_task_status *status)
{
	if (self->tid)
		return pl_proc_thread(self->pid, self->tid, status);
	if (self->pid == getpid()) {
		*status = (struct pl_task_status){ .birth_ns = self->birth_ns,
						   .usage = pl_usage_own(RUSAGE_SELF) };
		return 0;
	}

	struct switch_sum sum = { .pid = self->pid };

	PL_TRY(pl_proc_process(self->pid, status));
	for (unsigned int i = 0; i < self->count; i++) {
		if (self->counters[i].field == PL_USAGE_SWITCHES) {
			/* /proc forgets the switches of a thread that has exited. */
			self->source.partial = true;
			PL_TRY(pl_proc_each_thread(self->pid, add_switches, &sum));
			status->usage.values[PL_USAGE_SWITCHES] = sum.switches;
		}
	}
	return 0;
}

static bool peek_proc(struct pl_source *source, uint64_t *values)
{
	PL_KEEP_ERRNO;
	struct pl_usage_source *self = usage_source(source);
	struct pl_task_status status;

	/* A target that is gone has taken its last figures with it. */
	if (look_at_target(self, &status) != 0 || status.birth_ns != self->birth_ns)
		source->partial = true;
	else
		for (int i = 0; i < PL_NR_USAGE_FIELDS; i++)
			self->latest.values[i] =
				pl_max(self->latest.values[i], status.usage.values[i]);
	return spread(self, &self->latest, values);
}

/* None of these is ever multiplexed, so a reading is a value and no more. */
static int read_by_peek(struct pl_source *source, struct pl_reading *readings)
{
	struct pl_usage_source *self = usage_source(source);
	uint64_t values[PL_MAX_COUNTERS];

	source->ops->peek(source, values);
	for (unsigned int i = 0; i < self->count; i++) {
		unsigned int slot = self->counters[i].slot;

		readings[slot] = (struct pl_reading){ .value = values[slot] };
	}
	return 0;
}

static int give_readings(const struct pl_usage_source *self, const struct pl_usage *usage,
			 struct pl_reading *readings)
{
	for (unsigned int i = 0; i < self->count; i++)
		readings[self->counters[i].slot] =
			(struct pl_reading){ .value = usage->values[self->counters[i].field] };
	return 0;
}

/* The owner's own reads may be a little ahead of the kernel's clock. */
static int read_clock_as_guest(struct pl_source *source, struct pl_reading *readings)
{
	struct pl_usage_source *self = usage_source(source);
	struct pl_usage usage = { 0 };
	uint64_t ns = pl_sibling_cpu_ns(self->tid);

	usage.values[PL_USAGE_CPU_NS] = pl_max(ns, READ_ONCE(self->clock->latest));
	return give_readings(self, &usage, readings);
}

/* A /proc of another pid namespace has other threads under these ids. */
static int read_usage_as_guest(struct pl_source *source, struct pl_reading *readings)
{
	PL_KEEP_ERRNO;
	struct pl_usage_source *self = usage_source(source);
	struct pl_task_status status;
	pid_t pid = getpid();

	if (pl_proc_own_pid() != pid || pl_proc_thread(pid, self->tid, &status) != 0)
		return pl_fail_literal(ESRCH, "/proc does not show the thread of the counter set");
	return give_readings(self, &status.usage, readings);
}

const struct pl_source_ops pl_clock_ops = { read_by_peek, read_clock_as_guest, peek_clock };
const struct pl_source_ops pl_usage_ops = { read_by_peek, read_usage_as_guest, peek_usage };
const struct pl_source_ops pl_proc_ops = { .read = read_by_peek, .peek = peek_proc };

/* Asks the kernel whether it would open a counter, alone or in its group. */
#include "counters/perf.h"
#include "counters/plan.h"
#include "events/pmu.h"
#include "events/topdown.h"

#define TRIAL_PERIOD 1000003

/* Opens on the calling thread, or at the first place of a counter of whole CPUs. */
static int open_here(const struct pl_counter *counter, struct perf_event_attr attr, int group_fd)
{
	pl_autovec pl_place_list places = { 0 };

	if (!counter->of_cpus)
		return pl_perf_syscall(&attr, 0, -1, group_fd);
	PL_TRY(pl_counter_places(counter, &places));
	attr.type = places.items[0].type;
	return pl_perf_syscall(&attr, -1, places.items[0].cpu, group_fd);
}

static int try_part(const struct pl_counter *counter, unsigned int part,
		    struct perf_event_attr attr)
{
	pl_autoclose int leader_fd = -1;

	if (pl_topdown_needs_leader(counter, part)) {
		struct pl_counter leader = pl_topdown_leader(counter);

		leader_fd = open_here(&leader, pl_perf_attr(&leader, 0), -1);
		PL_TRY(leader_fd);
	}

	pl_autoclose int fd = open_here(counter, attr, leader_fd);

	return fd < 0 ? fd : 0;
}

/* Drops the parts that some core type lacks, as long as another has the event. */
static int probe_parts(struct pl_counter *counter)
{
	struct pl_counter found = *counter;
	int err = 0;

	found.nr_parts = 0;
	for (unsigned int part = 0; part < counter->nr_parts; part++) {
		int result = try_part(counter, part, pl_perf_attr(counter, part));

		if (!result)
			found.parts[found.nr_parts++] = counter->parts[part];
		err = result ?: err;
	}
	if (!found.nr_parts)
		return err;
	found.misses_cores |= found.nr_parts < counter->nr_parts;
	*counter = found;
	return 0;
}

static int probe_modes(struct pl_counter *counter)
{
	int err = probe_parts(counter);

	if ((err != -EACCES && err != -EPERM) || counter->mode != PL_MODE_DEFAULT ||
	    pl_counter_needs_kernel(counter) || counter->of_cpus)
		return err;

	struct pl_counter user_only = *counter;

	user_only.mode = PL_MODE_USER;

	int again = probe_parts(&user_only);

	if (!again)
		*counter = user_only;
	/* A PMU such as "msr" knows no modes, and so the denial is what stands in the way. */
	return again == -EINVAL && counter->beside_core ? err : again;
}

int pl_perf_probe_samples(const struct pl_counter *counter, unsigned int precise)
{
	for (unsigned int part = 0; part < counter->nr_parts; part++) {
		struct perf_event_attr attr = pl_perf_attr(counter, part);

		attr.sample_period = TRIAL_PERIOD;
		attr.sample_type = PERF_SAMPLE_IP;
		attr.precise_ip = precise & 3;
		PL_TRY(try_part(counter, part, attr));
	}
	return 0;
}

int pl_perf_probe(struct pl_counter *counter)
{
	PL_TRY(probe_modes(counter));
	if (counter->precise == PL_MOST_PRECISE)
		while (--counter->precise && pl_perf_probe_samples(counter, counter->precise) != 0)
			continue;
	return 0;
}

struct trial {
	size_t count;
	int fds[PL_MAX_COUNTERS]; /* The first is the leader. */
};

static void end_trial(struct trial *trial)
{
	while (trial->count)
		close(trial->fds[--trial->count]);
}

/* The kernel accepts a group that fits an idle PMU, even if it can never have all those counters.
 */
static int check_that_it_runs(int leader_fd)
{
	struct pl_reading reading;

	if (ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0) != 0 ||
	    read(leader_fd, &reading, sizeof(reading)) != sizeof(reading))
		return -EIO;
	return reading.running ? 0 : -ENOSPC;
}

static int probe_group_of_part(const struct pl_counter *counters, size_t last, unsigned int part)
{
	pl_cleanup(end_trial) struct trial trial = { 0 };
	const struct pl_counter *member = &counters[last];

	for (const struct pl_counter *counter = counters; counter <= member; counter++) {
		int its_part = pl_counter_leading_part(counter, member, part);

		if (its_part < 0)
			continue;

		struct perf_event_attr attr = pl_perf_attr(counter, (unsigned int)its_part);

		attr.disabled = !trial.count;
		attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

		int fd = open_here(counter, attr, trial.count ? trial.fds[0] : -1);

		PL_TRY(fd);
		trial.fds[trial.count++] = fd;
	}
	/* On a hybrid CPU, this thread may be on a core of another type. */
	if (trial.count < 2 || member->nr_parts > 1 || member->misses_cores)
		return 0;
	return check_that_it_runs(trial.fds[0]);
}

int pl_perf_probe_group(const struct pl_counter *counters, size_t last)
{
	for (unsigned int part = 0; part < counters[last].nr_parts; part++)
		PL_TRY(probe_group_of_part(counters, last, part));
	return 0;
}

int pl_perf_access(void)
{
	struct pl_counter clock = pl_software_counter(PERF_COUNT_SW_TASK_CLOCK);

	return probe_parts(&clock);
}

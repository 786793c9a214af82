/* The kernel answers with one errno for many causes. Find the cause, and name its remedy. */
#include <string.h>

#include "base/error.h"
#include "counters/perf.h"
#include "events/exact.h"

static bool is_denial(int err)
{
	return err == -EACCES || err == -EPERM;
}

static int fail_descriptors(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return pl_fail(
		EMFILE,
		"too few descriptors are left under the limit of %llu; raise it with 'ulimit -n'",
		(unsigned long long)limit.rlim_cur);
}

int pl_perf_explain_access(int err)
{
	long level;

	if (err == -EMFILE)
		return fail_descriptors();
	if (!pl_perf_paranoid(&level))
		return pl_fail(
			EACCES,
			"this kernel or sandbox has no perf_event (%s); only another one can offer it",
			strerror(-err));
	if (is_denial(err) && level > 2)
		return pl_fail(
			EACCES,
			"perf_event is denied: kernel.perf_event_paranoid is %ld; 'sysctl kernel.perf_event_paranoid=2' allows it",
			level);
	return pl_fail(
		EACCES,
		"perf_event is denied (%s), most likely by a seccomp filter; in a container, allow perf_event_open or add CAP_PERFMON",
		strerror(-err));
}

/* Whether it is the choice of a mode that the PMU has refused. */
static bool ignores_modes(const struct pl_counter *counter)
{
	struct pl_counter both = *counter;

	both.mode = PL_MODE_BOTH;
	return counter->beside_core && counter->mode != PL_MODE_DEFAULT &&
	       pl_perf_probe(&both) != -EINVAL;
}

int pl_perf_explain_probe(const char *event, const struct pl_counter *counter, int err)
{
	int access = pl_perf_access();
	long level = 2;

	if (pl_exact_mode() && pl_counter_is_hardware(counter) && err != -EMFILE &&
	    (access || !is_denial(err)))
		return pl_exact_fail_lacking(event);
	if (access) {
		err = pl_perf_explain_access(access);
		return pl_fail(-err, "cannot count '%s': %s", event, perfloom_last_error());
	}
	if (pl_counter_is_hardware(counter) && !pl_have_pmu())
		return pl_fail(
			ENOENT,
			"cannot count '%s': this machine has no hardware counters (PMU); a virtual machine has them only if its host passes them through",
			event);
	pl_perf_paranoid(&level);
	if (is_denial(err) && counter->of_cpus)
		return pl_fail(
			EACCES,
			"cannot count '%s', which is of whole CPUs or sockets: kernel.perf_event_paranoid is %ld; it takes 0 or less, or CAP_PERFMON",
			event, level);
	if (is_denial(err) && counter->beside_core && counter->mode == PL_MODE_DEFAULT)
		return pl_fail(
			EACCES,
			"cannot count '%s', whose PMU cannot leave the kernel out: kernel.perf_event_paranoid is %ld; it takes 1 or less, or CAP_PERFMON",
			event, level);
	if (err == -EINVAL && ignores_modes(counter))
		return pl_fail(
			ENOENT,
			"cannot count '%s': its PMU does not tell user mode from kernel mode; leave out the modifier",
			event);
	if (is_denial(err)) {
		return pl_fail(
			EACCES,
			"cannot count '%s' in kernel mode: kernel.perf_event_paranoid is %ld; it takes 1 or less, or CAP_PERFMON",
			event, level);
	}
	if (err == -ENOENT || err == -EOPNOTSUPP || err == -EINVAL || err == -ENODEV)
		return pl_fail(
			ENOENT,
			"cannot count '%s': this %s does not have it; 'perfloom list' shows what it has",
			event,
			pl_counter_is_hardware(counter) ? "CPU" :
			counter->beside_core		? "PMU" :
							  "kernel");
	return pl_fail(-err, "cannot count '%s': %s", event, strerror(-err));
}

int pl_perf_explain_group(const char *event, int err)
{
	if (err == -EMFILE)
		return fail_descriptors();
	if (err == -EINVAL || err == -ENOSPC)
		return pl_fail(
			ENOSPC,
			"cannot count '%s' at once with the events before it in its group: the PMU has too few counters free (the NMI watchdog may hold one); make the group smaller, or leave out the braces",
			event);
	return pl_fail(-err, "cannot count '%s' in its group: %s", event, strerror(-err));
}

int pl_perf_check_sampling(const char *event, const struct pl_counter *counter)
{
	static const char *const lower[] = { "no 'p'", "':p'", "':pp'" };
	unsigned int precise = counter->precise;
	int err = counter->of_cpus ? -EOPNOTSUPP : pl_perf_probe_samples(counter, precise);

	while (precise && (err == -EINVAL || err == -EOPNOTSUPP) && !counter->of_cpus)
		if (pl_perf_probe_samples(counter, --precise) == 0)
			return pl_fail(
				EOPNOTSUPP,
				"this CPU cannot sample on '%s' that precisely; it can with %s, and ':P' takes the best that there is",
				event, lower[precise]);
	if (err == -EINVAL || err == -EOPNOTSUPP)
		return pl_fail(
			EOPNOTSUPP,
			"cannot sample on '%s', which can only be counted; put another event first, such as task-clock",
			event);
	return err ? pl_perf_explain_probe(event, counter, err) : 0;
}

int pl_perf_explain_open(const char *target, bool is_cpu, int err)
{
	long level = 2;

	if (err == -EMFILE)
		return fail_descriptors();
	if (err == -ESRCH || (is_cpu && (err == -EINVAL || err == -ENODEV)))
		return pl_fail(ESRCH, "there is no %s", target);
	if (is_cpu && err == -ENOENT)
		return pl_fail(ENOENT, "cannot count %s: its type of core lacks one of the events",
			       target);
	if (!is_denial(err))
		return pl_fail(-err, "cannot count %s: %s", target, strerror(-err));
	if (!is_cpu)
		return pl_fail(
			EACCES,
			"cannot count %s: that takes the same user as its owner, or CAP_PERFMON",
			target);
	pl_perf_paranoid(&level);
	return pl_fail(
		EACCES,
		"cannot count %s: kernel.perf_event_paranoid is %ld; it takes 0 or less, or CAP_PERFMON",
		target, level);
}

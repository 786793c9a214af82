/* Chooses what to sample on, how often, and with which sampler. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/file.h"
#include "collect/agents.h"
#include "collect/feeds/samples/sampling.h"
#include "collect/guess.h"
#include "counters/perf.h"

/*
 * A sampler with a round period sees a loop with a round period at the same few points each time.
 * Of the periods a little over 1 ms, this one spreads its samples most evenly over such loops. One
 * under 1 ms will not do: time that the thread spends preempted stretches it to a round one.
 */
#define DEFAULT_PERIOD_NS 1021949

/* The signal sampler cannot adjust its period. These are prime, for the same reason. */
#define HARDWARE_PERIOD 100003
#define SOFTWARE_PERIOD 101

/* The kernel stretches a shorter period, and does not say so. */
#define SHORTEST_PERIOD_NS (10 * NS_PER_US)

/* The signal sampler's queue needs this much of the channel to hold stacks of the full size. */
#define ROOMY_CHANNEL (64 << 20)

static uint64_t choose_period(const struct pl_sampling_settings *sampling,
			      const struct pl_formula *formula,
			      const struct pl_collect_options *options)
{
	uint64_t period_ns =
		options->frequency_given ? NS_PER_S / options->frequency : DEFAULT_PERIOD_NS;

	if (options->period)
		return formula->rate ?
			       pl_max(pl_mul_div(options->period, 1ULL << 32, formula->rate), 1) :
			       options->period;
	if (pl_counter_is_time(&sampling->counter))
		return period_ns;
	if (sampling->sampler != PL_BY_SIGNAL)
		return 0;
	if (pl_counter_is_cycles(&sampling->counter) ||
	    pl_starts_with(formula->name, "instructions"))
		return pl_mul_div(pl_nominal_hz(), period_ns, NS_PER_S);
	return pl_counter_is_hardware(&sampling->counter) ? HARDWARE_PERIOD : SOFTWARE_PERIOD;
}

/* The kernel refuses a higher one, and lowers the limit by itself when interrupts take long. */
static uint64_t choose_frequency(uint64_t wanted)
{
	long limit;

	return pl_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &limit) && limit > 0 ?
		       pl_min(wanted, (uint64_t)limit) :
		       wanted;
}

static bool is_kernel_at_least(unsigned int on_x86_64, unsigned int on_arm64)
{
	struct utsname system;
	unsigned int major, minor;

	return uname(&system) == 0 && sscanf(system.release, "%u.%u", &major, &minor) == 2 &&
	       major * 1000 + minor >=
		       (strcmp(system.machine, "x86_64") == 0 ? on_x86_64 : on_arm64);
}

/* On an older kernel, the signal of a CPU-time timer may interrupt a system call. */
static bool are_timers_harmless(void)
{
	return is_kernel_at_least(5009, 5016);
}

/* On an older kernel, the signal of a perf event may outlive an exec. */
static bool are_events_harmless(void)
{
	return is_kernel_at_least(5013, 5013);
}

static int check(const struct pl_run *run, struct pl_sampling_settings *sampling,
		 const struct pl_formula *formula)
{
	bool is_time = pl_counter_is_time(&sampling->counter);
	bool by_signal = sampling->sampler == PL_BY_SIGNAL;
	const char *denial = run->perf_denial;

	if (denial && run->options->sampler == PL_SAMPLER_KERNEL)
		return pl_fail(EACCES, "the kernel's sampler is not to be had: %s", denial);
	if (by_signal && is_time && !run->options->sampler &&
	    (run->attached ? sampling->has_waits : !are_timers_harmless()))
		sampling->sampler = PL_BY_NOTHING;
	else if (by_signal && run->attached)
		return pl_fail(EACCES, "sampling a running process takes the kernel's sampler%s%s",
			       denial ? ": " : "", denial ?: "");
	sampling->signals_by_events = by_signal && !denial && are_events_harmless();
	if (formula->nr_terms != 1 || formula->terms[0].factor != 1)
		return pl_fail(
			EINVAL,
			"cannot sample on '%s', which is worked out from several counters; put another event first",
			formula->name);
	if (is_time && sampling->period < SHORTEST_PERIOD_NS)
		return pl_fail(
			EINVAL,
			"-c %" PRIu64
			" is less than 10 microseconds of CPU time, the shortest period that a timer keeps",
			run->options->period);
	if (is_time)
		return 0;
	if (by_signal &&
	    (!sampling->signals_by_events || pl_counter_needs_kernel(&sampling->counter) ||
	     sampling->counter.mode == PL_MODE_KERNEL))
		return pl_fail(
			EINVAL,
			"the signal sampler cannot sample on '%s' here; put task-clock first",
			formula->name);

	int err = pl_perf_probe(&sampling->counter);

	if (!err)
		return pl_perf_check_sampling(formula->name, &sampling->counter);
	err = pl_perf_explain_probe(formula->name, &sampling->counter, err);
	return pl_fail(-err, "samples need the event from perf_event: %s", perfloom_last_error());
}

bool pl_may_sample_by_signal(const struct pl_run *run, const struct pl_sampling_settings *settings)
{
	if (run->options->sampler || run->attached || !run->options->command ||
	    !pl_counter_is_time(&settings->counter) || settings->counter.mode == PL_MODE_USER ||
	    settings->counter.mode == PL_MODE_KERNEL || settings->period < PL_RELIABLE_PERIOD_NS ||
	    !run->channel.header || run->channel.size < ROOMY_CHANNEL || !are_timers_harmless() ||
	    !are_events_harmless())
		return false;

	pl_autofree char *agent = pl_agent_path("threads");

	return agent && !strchr(agent, ':');
}

/*
 * Only the signal sampler takes Python's frames at the instant of the native ones, and it needs no
 * ring for each CPU.
 */
static bool prefers_signal(const struct pl_run *run, const struct pl_sampling_settings *settings)
{
	return pl_may_sample_by_signal(run, settings) &&
	       (run->options->spares_rings || pl_may_run_python(run->options->command));
}

int pl_choose_sampling(const struct pl_run *run, struct pl_sampling_settings *settings)
{
	const struct pl_formula *formula = &run->plan.formulas.items[0];
	const struct pl_collect_options *options = run->options;

	*settings = (struct pl_sampling_settings){
		.sampler = run->perf_denial || options->sampler == PL_SAMPLER_SIGNAL ?
				   PL_BY_SIGNAL :
				   PL_BY_KERNEL,
		.counter = run->plan.counters.items[formula->terms[0].slot],
		.slot = formula->terms[0].slot,
		.event = formula->rate ? "task-clock" : formula->name,
		.has_waits = !options->no_waits,
	};
	settings->period = choose_period(settings, formula, options);
	if (!settings->period)
		settings->frequency = choose_frequency(options->frequency);
	settings->has_standby = settings->sampler == PL_BY_KERNEL && prefers_signal(run, settings);
	if (settings->has_standby)
		settings->sampler = PL_BY_SIGNAL;
	return check(run, settings, formula);
}

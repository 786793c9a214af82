#include "collect/sampling.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "channel/samples.h"
#include "counters/perf.h"
#include "profile/samples.h"

/* The signal sampler cannot adjust its period. These are prime, so as not to fall in step with a
 * loop. */
#define HARDWARE_PERIOD 100003
#define SOFTWARE_PERIOD 101
#define SHORTEST_TIME \
	(10 * NS_PER_US) /* the kernel stretches a shorter period, and does not say so */
#define RELIABLE_TIME (100 * NS_PER_US) /* below this, timers skip periods */

struct pl_sample_tally {
	uint32_t thread_id; /* 0: a free place */
	uint32_t stack;
	uint32_t region_id;
	uint64_t count, weight;
};

static uint64_t choose_period(const struct pl_sampling *sampling, const struct pl_formula *formula,
			      const struct pl_collect_options *options)
{
	if (options->period)
		return formula->rate ?
			       pl_max(pl_mul_div(options->period, 1ULL << 32, formula->rate), 1) :
			       options->period;
	if (pl_counter_is_time(&sampling->counter))
		return NS_PER_S / options->frequency;
	if (!sampling->by_signal)
		return 0;
	if (pl_counter_is_cycles(&sampling->counter) ||
	    strncmp(formula->name, "instructions", strlen("instructions")) == 0)
		return pl_nominal_hz() / options->frequency;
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

static int check(const struct pl_run *run, struct pl_sampling *sampling,
		 const struct pl_formula *formula, bool have_perf_event)
{
	bool is_time = pl_counter_is_time(&sampling->counter);

	if (!have_perf_event && run->options->sampler == PL_SAMPLER_KERNEL)
		return pl_fail(EACCES, "the kernel's sampler is not to be had: %s",
			       perfloom_last_error());
	if (sampling->by_signal && run->attached)
		return pl_fail(EACCES, "sampling a running process takes the kernel's sampler%s%s",
			       have_perf_event ? "" : ": ",
			       have_perf_event ? "" : perfloom_last_error());
	if (formula->nr_terms != 1 || formula->terms[0].factor != 1)
		return pl_fail(
			EINVAL,
			"cannot sample on '%s', which is worked out from several counters; put another event first",
			formula->name);
	if (is_time && sampling->period < SHORTEST_TIME)
		return pl_fail(
			EINVAL,
			"-c %" PRIu64
			" is less than 10 microseconds of CPU time, the shortest period that a timer keeps",
			run->options->period);
	if (is_time)
		return 0;
	if (sampling->by_signal &&
	    (!have_perf_event || pl_counter_needs_kernel(&sampling->counter)))
		return pl_fail(
			EINVAL,
			"the signal sampler cannot sample on '%s' here; put task-clock first",
			formula->name);

	int err = pl_perf_probe(&sampling->counter);

	if (!err)
		return 0;
	err = pl_perf_explain_probe(formula->name, &sampling->counter, err);
	return pl_fail(-err, "samples need the event from perf_event: %s", perfloom_last_error());
}

int pl_sampling_start(struct pl_run *run, bool have_perf_event)
{
	const struct pl_formula *formula = &run->plan.formulas.items[0];

	pl_sampling_free(run);
	if (!run->options->frequency)
		return 0;

	struct pl_sampling *sampling = run->sampling = calloc(1, sizeof(*sampling));

	if (!sampling)
		return pl_fail_memory();
	sampling->counter = run->plan.counters.items[formula->terms[0].slot];
	sampling->event = formula->rate ? "task-clock" : formula->name;
	if (run->options->exact) {
		sampling->exact = true;
		sampling->event = "instructions";
		sampling->counter = (struct pl_counter){ .mode = PL_MODE_USER };
		return pl_unwinder_create(&sampling->unwinder, false);
	}
	sampling->by_signal = !have_perf_event || run->options->sampler == PL_SAMPLER_SIGNAL;
	sampling->period = choose_period(sampling, formula, run->options);
	if (!sampling->period)
		sampling->frequency = choose_frequency(run->options->frequency);

	int err = check(run, sampling, formula, have_perf_event);

	return err ? err : pl_unwinder_create(&sampling->unwinder, sampling->by_signal);
}

void pl_sampling_free(struct pl_run *run)
{
	struct pl_sampling *sampling = run->sampling;

	if (!sampling)
		return;
	if (sampling->unwinder)
		pl_unwinder_destroy(sampling->unwinder);
	if (sampling->queue)
		munmap(sampling->queue, pl_sample_queue_size(sampling->nr_slots));
	free(sampling->tallies);
	free(sampling);
	run->sampling = NULL;
}

static struct pl_sample_tally *place_for(const struct pl_sampling *sampling,
					 const struct pl_sample_tally *key)
{
	uint64_t hash = (((uint64_t)key->thread_id << 32 | key->stack) +
			 key->region_id * 0xd6e8feb86659fd93) *
			0x9e3779b97f4a7c15;

	for (size_t at = hash >> 32;; at++) {
		struct pl_sample_tally *tally = &sampling->tallies[at & (sampling->capacity - 1)];

		if (!tally->thread_id ||
		    (tally->thread_id == key->thread_id && tally->stack == key->stack &&
		     tally->region_id == key->region_id))
			return tally;
	}
}

static int grow(struct pl_sampling *sampling)
{
	struct pl_sample_tally *old = sampling->tallies;
	size_t old_capacity = sampling->capacity, capacity = pl_max(2 * old_capacity, 1024);
	struct pl_sample_tally *tallies = calloc(capacity, sizeof(*tallies));

	if (!tallies)
		return pl_fail_memory();
	sampling->tallies = tallies;
	sampling->capacity = capacity;
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].thread_id)
			*place_for(sampling, &old[i]) = old[i];
	free(old);
	return 0;
}

int pl_sampling_add(struct pl_sampling *sampling, const struct pl_task *task,
		    const struct pl_capture *capture, uint64_t region_id, uint64_t weight)
{
	bool whole = false;
	struct pl_sample_tally key = {
		(uint32_t)task->id,
		pl_unwind(sampling->unwinder, task->process->pid, capture, &whole),
		region_id == PERFLOOM_UNKNOWN ? 0 : (uint32_t)region_id,
	};

	if (!key.stack || (2 * sampling->nr_tallies >= sampling->capacity && grow(sampling) != 0))
		return pl_fail_memory();

	struct pl_sample_tally *tally = place_for(sampling, &key);

	if (!tally->thread_id) {
		*tally = key;
		sampling->nr_tallies++;
	}

	/* A signal that comes late stands for all the periods that have passed. */
	uint64_t count = sampling->exact  ? weight :
			 sampling->period ? weight / sampling->period :
					    1;

	tally->count += count;
	tally->weight += weight;
	sampling->count += count;
	sampling->weight += weight;
	sampling->cut += whole ? 0 : count;
	return 0;
}

/* The counted CPU time is an independent witness of what the samples should add up to. */
static void check_against_cpu_time(struct pl_run *run, const struct pl_sampling *sampling)
{
	struct pl_figure total = run->totals[run->plan.formulas.items[0].terms[0].slot];

	if (!pl_counter_is_time(&sampling->counter) || !pl_known(total) ||
	    total.value < 100 * sampling->period || sampling->weight > total.value / 10 * 9)
		return;
	pl_run_note(
		run, "unsampled", "The samples stand for %d%% of the CPU time. They miss %s.",
		(int)pl_mul_div(sampling->weight, 100, total.value),
		sampling->by_signal ?
			"very short threads, static programs, and threads that block SIGURG or handle it themselves" :
		sampling->period < RELIABLE_TIME ?
			"the periods that the timer skipped at this rate; a lower rate helps" :
		sampling->counter.mode == PL_MODE_USER ?
			"very short threads, and time in the kernel, which takes privilege to sample" :
			"very short threads");
}

static void store_losses(struct pl_run *run, const struct pl_sampling *sampling)
{
	if (sampling->lost || sampling->lost_more)
		pl_run_loss(
			run, "samples", sampling->lost ? sampling->lost : PERFLOOM_UNKNOWN,
			"A buffer ran full, and %s%" PRIu64
			" samples were lost. A lower -F, or more locked memory ('ulimit -l'), helps.",
			sampling->lost_more ? "at least " : "", sampling->lost);
	if (sampling->frequency && sampling->frequency < run->options->frequency)
		pl_run_note(
			run, "frequency",
			"There are %" PRIu64
			" samples a second, the most that kernel.perf_event_max_sample_rate allows.",
			sampling->frequency);
	if (sampling->throttled)
		pl_run_loss(
			run, "throttled", PERFLOOM_UNKNOWN,
			"The kernel paused the sampling at times, since it came too fast (kernel.perf_event_max_sample_rate).");
	if (sampling->cut)
		pl_run_loss(
			run, "outer-frames", sampling->cut,
			"%" PRIu64 " of %" PRIu64
			" stacks lack their outer frames, and stand under " PL_CUT_FUNCTION
			": they were deeper than the copy, or ran through code with no unwind rules.",
			sampling->cut, sampling->count);
	check_against_cpu_time(run, sampling);
}

int pl_sampling_store(struct pl_run *run)
{
	const struct pl_sampling *sampling = run->sampling;

	if (!sampling)
		return 0;

	int err = sampling->by_signal ? pl_signal_sampler_drain(run, UINT64_MAX) : 0;

	if (!err)
		err = pl_unwinder_store(sampling->unwinder, run->profile);
	if (err)
		return err;
	for (size_t i = 0; i < sampling->capacity; i++) {
		const struct pl_sample_tally *tally = &sampling->tallies[i];

		if (tally->thread_id)
			pl_profile_add_sample(
				run->profile,
				&(struct pl_sample_record){
					tally->thread_id,
					(uint32_t)pl_unwinder_stack_id(sampling->unwinder,
								       tally->stack),
					tally->region_id, tally->count, tally->weight });
	}
	pl_profile_add_sampling(run->profile,
				&(struct pl_sampling_record){
					.event = sampling->event,
					.unit = pl_counter_is_time(&sampling->counter) ? "ns" : "",
					.sampler = sampling->exact     ? "exact" :
						   sampling->by_signal ? "signal" :
									 "kernel",
					.period = sampling->exact ? 0 : sampling->period,
					.user_only = sampling->counter.mode == PL_MODE_USER,
					.count = sampling->count,
					.cut = sampling->cut });
	store_losses(run, sampling);
	return 0;
}

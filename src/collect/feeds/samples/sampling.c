#include "collect/feeds/samples/sampling.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/memstream.h"
#include "base/thread.h"
#include "collect/feeds/samples/kernel_time.h"
#include "collect/feeds/samples/launch_stacks.h"
#include "collect/feeds/samples/python_notes.h"
#include "profile/samples.h"

#define BATCH_SAMPLES 8192

/* How long ago a question about a region may be about. */
#define REGION_LAG_NS (20 * NS_PER_MS)

/* The kernel lets a sleep run over by 50 microseconds, so the collector asks for a shorter one. */
#define WAKE_EARLY_NS (30 * NS_PER_US)
#define SHORTEST_SLEEP_NS (100 * NS_PER_US)

/* How long it keeps that pace after a late read. Many programs have a deep stack now and then. */
#define PYTHON_PATIENCE_NS (2 * NS_PER_S)
#define DEPTH_PATIENCE_NS (30 * NS_PER_MS)

static struct pl_sampling *self_of(struct pl_feed *feed)
{
	return container_of(feed, struct pl_sampling, feed);
}

static int prepare(struct pl_feed *feed)
{
	struct pl_sampling *self = self_of(feed);

	if (!feed->run->options->frequency || feed->run->options->exact)
		return 0;
	PL_TRY(pl_choose_sampling(feed->run, &self->settings));

	enum pl_sampler_kind sampler = self->settings.sampler;

	PL_TRY(pl_unwinder_create(&self->unwinder,
				  sampler == PL_BY_SIGNAL || sampler == PL_BY_NOTHING));
	self->store = pl_sample_store_create();
	if (!self->store)
		return pl_fail_memory();
	feed->run->sampling = self;
	PL_TRY(pl_start_launch_stacks(self));
	if (sampler == PL_BY_NOTHING)
		return 0;
	if (sampler == PL_BY_SIGNAL)
		PL_TRY(pl_start_signal_sampler(self));
	return sampler == PL_BY_KERNEL || self->settings.has_standby ?
		       pl_start_kernel_sampler(self) :
		       0;
}

static int hand_over(struct pl_sampling *self)
{
	pl_cleanup(pl_trie_free) struct pl_trie news = { 0 };

	PL_TRY(pl_unwinder_take_news(self->unwinder, &news));
	pl_sample_store_add(self->store, self->feed.run->writer, &news, self->batch.items,
			    self->batch.count);
	pl_sample_store_add_launch_stacks(self->store, self->feed.run->writer,
					  self->new_launch_stacks.items,
					  self->new_launch_stacks.count);
	self->batch.count = self->new_launch_stacks.count = 0;
	return 0;
}

/* What is dropped comes back as time that was not sampled, in far fewer rows. Waits are few. */
static int drop_running(struct pl_sampling *self)
{
	size_t kept = 0;

	pl_vec_for_each(sample, &self->batch) {
		if (sample->reason != PL_RUNNING) {
			self->batch.items[kept++] = *sample;
			continue;
		}
		self->tasks.items[sample->task_id - 1].weight -= sample->weight;
		self->dropped += sample->count;
	}
	self->batch.count = kept;
	return kept < BATCH_SAMPLES / 2 ? 0 : hand_over(self);
}

struct pl_sampled_task *pl_sampled_task_of(struct pl_sampling *self, uint32_t task_id)
{
	while (self->tasks.count < task_id)
		if (pl_vec_push(&self->tasks, (struct pl_sampled_task){ 0 }) != 0)
			return NULL;
	return &self->tasks.items[task_id - 1];
}

int pl_sampling_saw_python(struct pl_sampling *self, uint32_t task_id, uint32_t node,
			   uint64_t time_ns)
{
	struct pl_sampled_task *task = pl_sampled_task_of(self, task_id);

	if (!task)
		return -ENOMEM;
	node = pl_unwinder_python_part(self->unwinder, node);
	if (node && time_ns >= task->python_ns && !task->crash_signal) {
		task->python_node = node;
		task->python_ns = time_ns;
	}
	return 0;
}

int pl_sampling_saw(struct pl_sampling *self, const struct pl_sample *sample, uint64_t sp)
{
	if (pl_unwinder_has_read_late(self->unwinder)) {
		if (!self->late_ns)
			pl_ask_for_short_turns();
		self->late_ns = sample->time_ns;
		self->patience_ns = pl_unwinder_python_part(self->unwinder, sample->node) ?
					    PYTHON_PATIENCE_NS :
					    DEPTH_PATIENCE_NS;
	}
	PL_TRY(pl_sampling_saw_python(self, sample->task_id, sample->node, sample->time_ns));
	self->tasks.items[sample->task_id - 1].last =
		(struct pl_last_sample){ pl_unwinder_user_part(self->unwinder, sample->node),
					 sample->region_id, sp, sample->time_ns, sample->node };
	return 0;
}

int pl_sampling_add(struct pl_sampling *self, struct pl_sample sample)
{
	struct pl_run *run = self->feed.run;

	if (!sample.node || !pl_sampled_task_of(self, sample.task_id))
		return pl_fail_memory();
	if (sample.reason == PL_RUNNING)
		self->tasks.items[sample.task_id - 1].weight += sample.weight;
	sample.time_ns = pl_run_time(run, sample.time_ns);
	PL_TRY(pl_vec_push(&self->batch, sample));
	if (self->batch.count < BATCH_SAMPLES)
		return 0;
	if (run->finished || pl_writer_backlog(run->writer) < PL_MOST_BACKLOG)
		return hand_over(self);
	return drop_running(self);
}

/*
 * What a sample lacks is read from the process as it is unwound, and that has to be soon. The
 * sampler could wake us for each, but the program would pay for it. So we wake when the next is
 * due.
 */
static void wake_for_late_reads(const struct pl_sampling *self)
{
	struct pl_run *run = self->feed.run;
	uint64_t passed = pl_now_ns() + WAKE_EARLY_NS - self->late_ns;

	if (!self->late_ns || passed > self->patience_ns)
		return;

	uint64_t period = pl_counter_is_time(&self->settings.counter) ?
				  self->settings.period :
				  NS_PER_S / run->options->frequency;

	pl_run_wake_within(run, period < SHORTEST_SLEEP_NS ? SHORTEST_SLEEP_NS :
							     period - passed % period);
}

static int drain(struct pl_feed *feed, uint64_t until_ns)
{
	struct pl_sampling *self = self_of(feed);

	if (self->source)
		PL_TRY(self->source->drain(self->source, until_ns));
	if (self->standby)
		PL_TRY(self->standby->drain(self->standby, until_ns));
	PL_TRY(pl_launch_stacks_drain(self->launch_stacks, until_ns));
	wake_for_late_reads(self);
	if (self->source && !feed->run->finished)
		pl_region_index_release(&feed->run->regions, &feed->run->tree,
					pl_minus(until_ns, REGION_LAG_NS));
	return self->kernel_time ? pl_kernel_time_settle_old(self->kernel_time, until_ns) : 0;
}

static const char *what_samples_miss(const struct pl_run *run, const struct pl_sampling *self)
{
	const struct pl_sampling_settings *settings = &self->settings;

	if (settings->sampler == PL_BY_SIGNAL && !settings->has_standby)
		return "very short threads, static programs, and other threads that the preloaded agent does not see start";
	if (run->hidden_ns > self->unsampled_weight / 2)
		return "what the kernel hides from perf_event: programs that are set-user-ID or that this user may not read, and the freeing of memory at an exit";
	if (settings->period < PL_RELIABLE_PERIOD_NS)
		return "the periods that the timer skips at this rate; a lower rate helps";
	return "very short threads, very short turns on a CPU, and time that a hypervisor takes";
}

static void note_unsampled(struct pl_run *run, const struct pl_sampling *self)
{
	const struct pl_sampling_settings *settings = &self->settings;
	struct pl_figure total = run->totals[settings->slot];

	if (settings->sampler == PL_BY_NOTHING) {
		pl_run_loss(
			run, "unsampled", PERFLOOM_UNKNOWN,
			"Only waits have stacks, and all CPU time is the row " PL_UNSAMPLED_FUNCTION
			": %s.",
			run->attached ?
				"sampling a process that runs already takes perf_event" :
				"perf_event is denied, and on a kernel this old a sampler's signal can interrupt the program's system calls. '--sampler signal' takes that risk");
		return;
	}
	if (!pl_counter_is_time(&settings->counter) || !pl_known(total) ||
	    total.value < 100 * settings->period || self->unsampled_weight < total.value / 10)
		return;
	pl_run_note(
		run, "unsampled",
		"No sample stands for %d%% of the CPU time, which is the row " PL_UNSAMPLED_FUNCTION
		". Samples miss %s.",
		(int)pl_mul_div(self->unsampled_weight, 100, total.value),
		what_samples_miss(run, self));
}

static void note_losses(struct pl_run *run, const struct pl_sampling *self)
{
	const struct pl_sample_source *sources[] = { self->source, self->standby };
	uint64_t lost = 0;
	bool lost_more = false;

	for (size_t i = 0; i < ARRAY_SIZE(sources) && sources[i]; i++) {
		lost += sources[i]->lost;
		lost_more |= sources[i]->lost_more;
	}
	if (self->dropped)
		pl_run_loss(run, "slow-disk", self->dropped,
			    "%" PRIu64
			    " samples were dropped while a checkpoint waited for the disk.",
			    self->dropped);
	if (lost || lost_more)
		pl_run_loss(
			run, "samples", lost ?: PERFLOOM_UNKNOWN,
			"A buffer ran full, and %s%" PRIu64
			" samples were lost. A lower -F, or more locked memory ('ulimit -l'), helps.",
			lost_more ? "at least " : "", lost);
	if (self->nr_thinned)
		pl_run_note(
			run, "thinned-samples",
			"Samples came faster than perfloom could read them, so it lowered their rate: %" PRIu64
			" gave their weight to a neighbour of the same thread. Shares stay right, but are less precise.",
			self->nr_thinned);
	if (self->settings.frequency && self->settings.frequency < run->options->frequency)
		pl_run_note(
			run, "frequency",
			"There are %" PRIu64
			" samples a second, the most that kernel.perf_event_max_sample_rate allows.",
			self->settings.frequency);
	if (self->throttled_ns)
		pl_run_loss(
			run, "throttled", PERFLOOM_UNKNOWN,
			"The kernel paused the sampling at times, since it came too fast (kernel.perf_event_max_sample_rate).");
	if (run->regions.nr_misses)
		pl_run_loss(
			run, "sample-regions", run->regions.nr_misses,
			"%" PRIu64
			" samples do not know their region: they were read too long after they were taken.",
			run->regions.nr_misses);
}

static int hand_over_causes(const struct pl_sampling *self)
{
	pl_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return pl_fail_memory();
	pl_explain_cuts(self->unwinder, out);
	PL_TRY(pl_close_memstream(out, &text));
	pl_sample_store_explain_cuts(self->store, self->feed.run->writer, text);
	return 0;
}

static int checkpoint(struct pl_feed *feed)
{
	static const char *const names[] = {
		[PL_BY_KERNEL] = "kernel",
		[PL_BY_SIGNAL] = "signal",
		[PL_BY_NOTHING] = "none",
	};
	struct pl_sampling *self = self_of(feed);
	const struct pl_sampling_settings *settings = &self->settings;
	struct pl_run *run = feed->run;

	if (!run->sampling)
		return 0;
	if (self->kernel_time)
		PL_TRY(pl_kernel_time_settle_all(self->kernel_time));
	PL_TRY(pl_add_unsampled(self));
	PL_TRY(hand_over(self));
	PL_TRY(hand_over_causes(self));
	pl_sample_store_write(self->store, run->writer,
			      (struct pl_sampling_record){
				      .event = settings->event,
				      .unit = pl_counter_is_time(&settings->counter) ? "ns" : "",
				      .sampler = names[settings->sampler],
				      .period = settings->period,
				      .user_only = settings->counter.mode == PL_MODE_USER,
				      .has_regions = run->channel.header,
				      .has_waits = settings->has_waits,
				      .has_callers = true },
			      run->finished,
			      run->options->viewer ? pl_minus(pl_run_time(run, run->end_ns),
							      run->options->viewer->span_ns) :
						     0);
	note_losses(run, self);
	note_unsampled(run, self);
	if (self->kernel_time)
		pl_kernel_time_note(self->kernel_time);
	return pl_add_python_notes(self);
}

static void destroy(struct pl_feed *feed)
{
	struct pl_sampling *self = self_of(feed);

	if (self->source)
		self->source->destroy(self->source);
	if (self->standby)
		self->standby->destroy(self->standby);
	pl_launch_stacks_destroy(self->launch_stacks);
	pl_kernel_time_destroy(self->kernel_time);
	pl_sample_store_destroy(self->store);
	pl_unwinder_destroy(self->unwinder);
	pl_vec_free(&self->batch);
	pl_vec_free(&self->new_launch_stacks);
	pl_vec_free(&self->tasks);
}

const struct pl_feed_kind pl_samples_feed = { sizeof(struct pl_sampling), prepare, drain,
					      checkpoint, .destroy = destroy };

/* The collector's end of the signal sampler. */
#include "base/error.h"
#include "channel/samples.h"
#include "collect/agents.h"
#include "collect/feeds/samples/kernel_time.h"
#include "collect/feeds/samples/launch_stacks.h"
#include "counters/perf.h"
#include "python/stack.h"

#define FEWEST_SLOTS 512
#define SLOTS_PER_CPU 64
#define MOST_SLOTS 4096
#define LARGEST_SLOT (64 << 10)
#define SMALLEST_SLOT (8 << 10)
#define DRAIN_NS (10 * NS_PER_MS)
#define LONGEST_TICK_NS (10 * NS_PER_MS)
#define MOST_WITNESSED_NS (1000 * NS_PER_S)
#define MOST_TICKS_AT_ONCE 1000000

/* No stack stands for more samples that found the queue full. The rest of a long stall is lost. */
#define MOST_SKIPPED_PERIODS 128

_Static_assert(PL_MAX_CORE_TYPES <= PL_MOST_SAMPLE_EVENTS &&
		       sizeof(struct perf_event_attr) <=
			       sizeof(((struct pl_channel_header *)0)->sample_events[0]),
	       "the channel has room for the events of any counter");

struct signal_sampler {
	struct pl_sample_source source;
	struct pl_sampling *sampling;
	struct pl_queue queue;
	PL_MAP(struct balance {
		uint32_t key;	    /* the id of a task */
		uint64_t kernel_ns; /* accounted by ticks, and less than a period */
		int64_t periods;    /* that have passed, and are left for the next sample */
	})
	balances;

	/* The slots that were ready at some point of this round, in order of time. */
	struct ready {
		uint64_t time_ns;
		const struct pl_sample_slot *slot;
	} ready[MOST_SLOTS];
	size_t nr_ready, nr_taken;
	bool has_listed;
	uint64_t taken_ns; /* the time of the slot that is being taken, or was last */

	union {
		struct pl_python_stack stack;
		char bytes[PL_MOST_PYTHON_BYTES];
	} python;
};

/*
 * A signal that the kernel's tick sends from inside the kernel arrives as the thread comes back,
 * and so with the stack that went in. If ticks of both modes have passed, that place has to tell.
 */
static bool was_in_kernel(const struct pl_sampling *sampling, const struct pl_sample_slot *slot,
			  uint32_t node)
{
	if (!pl_counter_is_time(&sampling->settings.counter))
		return false;
	if (slot->kernel_ns && !slot->user_ns)
		return true;
	return slot->kernel_ns && pl_unwinder_is_after_system_call(sampling->unwinder, node);
}

/*
 * With perf_event, each period that ends in user mode sends a signal at once. So if several have
 * passed, the others have ended in the kernel, and not necessarily under this stack. The ticks
 * tell whose that time is: each stands for as much of it, whatever came before.
 */
static int add_with_missed_ticks(struct pl_sampling *sampling, const struct pl_task *task,
				 struct pl_sample sample, uint64_t kernel_ns)
{
	bool in_kernel = kernel_ns;
	struct pl_kernel_time *kernel_time = sampling->kernel_time;
	uint64_t period = sampling->settings.period;

	for (uint64_t i = !in_kernel; i < pl_min(sample.count, MOST_TICKS_AT_ONCE); i++)
		PL_TRY(pl_kernel_time_add_tick(
			kernel_time, task, pl_minus(sample.time_ns, i * period), sample.region_id,
			in_kernel ? PL_TICK_SURE : PL_TICK_DOUBTFUL));
	if (in_kernel)
		return pl_kernel_time_add_witness(
			kernel_time, task,
			(struct pl_witness){ PL_SEEN_ENTERING, sample.region_id, sample.node, 0,
					     sample.time_ns, kernel_ns });
	if (!sample.count)
		return 0;
	sample.count = 1;
	sample.weight = period;
	return pl_sampling_add(sampling, sample);
}

/*
 * A timer's signal that comes at the end of a long system call would also get the user time from
 * the last tick to the call. So it gets what the ticks have accounted, and the next sample the
 * rest.
 */
static int even_out(struct signal_sampler *self, const struct pl_sample_slot *slot,
		    struct pl_sample *sample)
{
	struct balance *balance = pl_map_get(&self->balances, sample->task_id);
	uint64_t period = self->sampling->settings.period, slack = LONGEST_TICK_NS / period;

	if (!balance)
		return -ENOMEM;

	int64_t due = (int64_t)sample->count + balance->periods;
	uint64_t count = due > 0 ? (uint64_t)due : 0;

	if (slot->kernel_ns && !slot->user_ns) {
		uint64_t ticked_ns = balance->kernel_ns + slot->kernel_ns;

		count = pl_min(pl_max(ticked_ns / period, pl_minus(count, slack)), count + slack);
		balance->kernel_ns = ticked_ns % period;
	}
	sample->count = due < -(int64_t)slack ? 0 : count;
	sample->weight = sample->count * period;
	balance->periods = due - (int64_t)sample->count;
	return 0;
}

/* A checkpoint may have counted some of the periods of a late signal already, as not sampled. */
static void leave_out_written_off(struct pl_sampling *sampling, struct pl_sample *sample)
{
	if (sample->task_id > sampling->tasks.count)
		return;

	struct pl_sampled_task *task = &sampling->tasks.items[sample->task_id - 1];

	sample->count -= pl_min(sample->count - 1, task->written_off / sampling->settings.period);
	sample->weight = sample->count * sampling->settings.period;
	task->written_off = 0;
}

/*
 * Only a bare system call can block the signal. It then arrives as the next one unblocks it, which
 * is not where the ticks in user mode have passed.
 */
static bool was_held_back(const struct pl_sampling *sampling, const struct pl_sample_slot *slot,
			  uint32_t node)
{
	struct timespec tick = { 0 };

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return pl_counter_is_time(&sampling->settings.counter) &&
	       slot->user_ns > sampling->settings.period + pl_timespec_ns(tick) &&
	       pl_unwinder_is_after_system_call(sampling->unwinder, node);
}

/* Which sample finds the queue free again has nothing to do with its stack. */
static int add_skipped(struct pl_sampling *sampling, struct pl_sample sample, uint64_t periods)
{
	sample.count = pl_min(periods, MOST_SKIPPED_PERIODS);
	if (!sample.count)
		return 0;
	sampling->nr_thinned += sample.count;
	leave_out_written_off(sampling, &sample);
	sample.count = 0;
	return pl_sampling_add(sampling, sample);
}

/* A signal that comes late stands for all the periods that have passed. */
static int take_stack(struct signal_sampler *self, const struct pl_task *task,
		      const struct pl_sample_slot *slot, const char *bytes)
{
	struct pl_sampling *sampling = self->sampling;
	struct pl_run *run = sampling->feed.run;
	size_t start = slot->python_size + slot->chain_length * sizeof(uint64_t);
	struct pl_capture capture = { &slot->registers,
				      bytes + start,
				      slot->size - start,
				      .chain = (const void *)(bytes + slot->python_size),
				      .chain_length = slot->chain_length,
				      .tid = slot->tid,
				      .python = slot->python_size ? &self->python.stack : NULL,
				      .time_ns = slot->time_ns };
	struct pl_sample sample = {
		.time_ns = slot->time_ns,
		.region_id = pl_region_of_node(&run->regions, slot->region),
		.node = pl_unwind(sampling->unwinder, slot->pid, &capture),
		.count = slot->periods,
		.weight = slot->periods * sampling->settings.period,
	};

	if (!sample.node)
		return pl_fail_memory();
	if (slot->crash_signal) {
		PL_TRY(pl_sampling_saw_python(sampling, (uint32_t)task->id, sample.node,
					      UINT64_MAX));
		sampling->tasks.items[task->id - 1].crash_signal =
			pl_unwinder_python_part(sampling->unwinder, sample.node) ?
				slot->crash_signal :
				0;
		return 0;
	}
	if (was_held_back(sampling, slot, sample.node))
		return 0;

	bool in_kernel = was_in_kernel(sampling, slot, sample.node);

	sample.task_id = (uint32_t)task->id;
	PL_TRY(pl_sampling_saw(sampling, &sample, slot->registers.values[PL_SP_REGISTER]));
	PL_TRY(add_skipped(sampling, sample, slot->skipped_periods));
	if (sample.count)
		leave_out_written_off(sampling, &sample);
	if (sampling->kernel_time)
		return add_with_missed_ticks(
			sampling, task, sample,
			in_kernel ? pl_min(slot->kernel_ns, MOST_WITNESSED_NS) : 0);
	if (pl_counter_is_time(&sampling->settings.counter))
		PL_TRY(even_out(self, slot, &sample));
	if (in_kernel)
		sample.node = pl_unwinder_extend(sampling->unwinder, sample.node, PL_SITE_KERNEL);
	return sample.count ? pl_sampling_add(sampling, sample) : 0;
}

static int take_of_thread(struct signal_sampler *self, const struct pl_sample_slot *slot,
			  const char *bytes)
{
	const struct pl_task *task = pl_tree_find_or_add(&self->sampling->feed.run->tree, slot->pid,
							 slot->tid, slot->time_ns);
	struct pl_sampled_task *record =
		task ? pl_sampled_task_of(self->sampling, (uint32_t)task->id) : NULL;

	if (!record)
		return pl_fail_memory();
	record->has_agent = true;
	record->has_exited |= slot->kind == PL_SLOT_EXIT;
	return slot->kind == PL_SLOT_STACK ? take_stack(self, task, slot, bytes) : 0;
}

/* Checks the sizes of the parts of a sample, and a copy of its Python frames. */
static bool copy_python(struct signal_sampler *self, const struct pl_sample_slot *slot,
			const char *bytes)
{
	if (slot->python_size > pl_min(slot->size, sizeof(self->python)) ||
	    slot->python_size % sizeof(uint64_t) ||
	    slot->chain_length > (slot->size - slot->python_size) / sizeof(uint64_t))
		return false;
	memcpy(&self->python, bytes, slot->python_size);
	return !slot->python_size || pl_is_python_stack(&self->python.stack, slot->python_size);
}

static int take(struct signal_sampler *self, const struct pl_sample_slot *shared, uint64_t now_ns)
{
	struct pl_sampling *sampling = self->sampling;
	/* Check a copy, which nobody can change afterwards. */
	struct pl_sample_slot slot = *shared;
	bool has_maps = slot.kind == PL_SLOT_NEW_MAPS || slot.kind == PL_SLOT_MORE_MAPS;

	slot.time_ns = pl_min(slot.time_ns, now_ns);
	if (slot.kind > PL_SLOT_EXIT || slot.size > self->queue.place.slot_size - sizeof(slot) ||
	    !pl_is_pid(slot.pid) || (!has_maps && !pl_is_pid(slot.tid)) ||
	    (slot.kind == PL_SLOT_STACK && !copy_python(self, &slot, shared->bytes))) {
		self->source.lost_more = true;
		return 0;
	}
	if (!has_maps)
		return take_of_thread(self, &slot, shared->bytes);
	if (slot.kind == PL_SLOT_NEW_MAPS)
		pl_unwinder_forget(sampling->unwinder, slot.pid);
	pl_unwinder_add_maps(sampling->unwinder, slot.pid, shared->bytes, slot.size);
	return 0;
}

/*
 * The agent sends its mappings just before an exit or a dlclose(). If that has come since the slots
 * were listed, /proc no longer has what their samples need. The next round frees the slot.
 */
static void peek_at_last_maps(void *data, pid_t pid)
{
	struct signal_sampler *self = data;
	const struct pl_queue *queue = &self->queue;

	for (size_t i = 0; i < queue->place.nr_slots; i++) {
		const struct pl_sample_slot *slot = pl_queue_slot(queue, i);

		if (!pl_queue_is_ready(queue, i) || READ_ONCE(slot->kind) != PL_SLOT_MORE_MAPS ||
		    READ_ONCE(slot->pid) != pid || READ_ONCE(slot->time_ns) > self->taken_ns)
			continue;

		size_t size = READ_ONCE(slot->size);

		if (size <= queue->place.slot_size - sizeof(*slot))
			pl_unwinder_add_maps(self->sampling->unwinder, pid, slot->bytes, size);
	}
}

static int compare_times(const void *a, const void *b)
{
	return pl_compare(((const struct ready *)a)->time_ns, ((const struct ready *)b)->time_ns);
}

static void list_ready(struct signal_sampler *self)
{
	const struct pl_queue *queue = &self->queue;
	uint64_t now = pl_now_ns();

	self->nr_ready = self->nr_taken = 0;
	self->has_listed = true;
	for (size_t i = 0; i < queue->place.nr_slots; i++) {
		const struct pl_sample_slot *slot = pl_queue_slot(queue, i);

		if (!pl_queue_is_ready(queue, i))
			continue;

		uint64_t time_ns = READ_ONCE(slot->time_ns);

		/* A time far ahead is that of another time namespace, and would never come. */
		self->ready[self->nr_ready++] =
			(struct ready){ time_ns > now + NS_PER_S ? 0 : time_ns, slot };
	}
	pl_unwinder_expect_news(self->sampling->unwinder);
	qsort(self->ready, self->nr_ready, sizeof(self->ready[0]), compare_times);
}

static int catch_up(void *data, uint64_t until_ns)
{
	struct signal_sampler *self = data;

	if (!self->has_listed)
		list_ready(self);
	while (self->nr_taken < self->nr_ready && self->ready[self->nr_taken].time_ns <= until_ns) {
		struct ready ready = self->ready[self->nr_taken++];

		PL_TRY(pl_launch_stacks_catch_up(self->sampling->launch_stacks, ready.time_ns));
		self->taken_ns = ready.time_ns;
		PL_TRY(take(self, ready.slot, pl_now_ns()));
		pl_queue_mark(&self->queue, ready.slot, PL_SLOT_FREE);
	}
	return pl_launch_stacks_catch_up(self->sampling->launch_stacks, until_ns);
}

static int drain(struct pl_sample_source *source, uint64_t until_ns)
{
	struct signal_sampler *self = container_of(source, struct signal_sampler, source);

	if (!self->queue.head)
		return 0;
	PL_TRY(catch_up(self, until_ns));
	self->has_listed = false;
	source->lost = pl_minus((uint32_t)READ_ONCE(self->queue.head->dropped),
				self->sampling->nr_thinned);
	pl_run_wake_within(self->sampling->feed.run, DRAIN_NS);
	return 0;
}

static void destroy(struct pl_sample_source *source)
{
	struct signal_sampler *self = container_of(source, struct signal_sampler, source);

	pl_map_free(&self->balances);
	free(self);
}

/* Under 'ulimit -f' the channel is small. The queue then gets half, in fewer and smaller slots. */
static struct pl_queue add_queue(struct pl_channel_reader *channel)
{
	uint64_t nr_cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN), room = channel->size / 2;

	if (!channel->header)
		return (struct pl_queue){ 0 };
	channel->header->samples = (struct pl_queue_place){
		.nr_slots = pl_min(pl_max(nr_cpus * SLOTS_PER_CPU, FEWEST_SLOTS), MOST_SLOTS),
		.slot_size = pl_min(pl_max(room / 32 / 1024 * 1024, SMALLEST_SLOT), LARGEST_SLOT),
	};
	return pl_channel_add_queue(channel, &channel->header->samples, room);
}

/*
 * The events count in user mode alone, since a signal from inside the kernel would interrupt a
 * system call. The kernel counts a page fault as it begins, and may give it up for a pending
 * signal, so a signal for each would repeat one for ever. Minor and major faults are counted as
 * they end.
 */
static void describe_events(struct pl_sampling_settings *settings, struct pl_channel_header *header)
{
	struct pl_counter counter = settings->counter;
	bool is_time = pl_counter_is_time(&counter);

	if (!is_time)
		counter.mode = settings->counter.mode = PL_MODE_USER;
	if (settings->period == 1 && pl_counter_is_faults(&counter)) {
		counter.parts[1] = counter.parts[0];
		counter.parts[0].config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
		counter.parts[1].config = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
		counter.nr_parts = 2;
	}
	for (unsigned int part = 0; part < counter.nr_parts; part++) {
		struct perf_event_attr attr = pl_perf_attr(&counter, part);

		attr.disabled = 0;
		attr.precise_ip = counter.precise;
		/*
		 * The event's mapping outlives an exec while someone reads the old memory, and its
		 * signal would kill the new program.
		 */
		pl_newer_flags(&attr)->remove_on_exec = 1;
		attr.sample_period = pl_max(settings->period, is_time ? PL_RELIABLE_PERIOD_NS : 0);
		memcpy(header->sample_events[part], &attr, sizeof(attr));
	}
}

int pl_start_signal_sampler(struct pl_sampling *sampling)
{
	pl_autofree char *agent = pl_agent_path("threads");
	struct pl_run *run = sampling->feed.run;
	struct pl_channel_header *header = run->channel.header;

	if (!agent)
		return pl_fail(
			ENOENT,
			"the signal sampler needs libperfloom-threads.so, which this installation lacks");

	struct signal_sampler *self = calloc(1, sizeof(*self));

	if (!self)
		return pl_fail_memory();
	self->source = (struct pl_sample_source){ drain, destroy };
	self->sampling = sampling;
	self->queue = add_queue(&run->channel);
	sampling->source = &self->source;
	if (!self->queue.head)
		return pl_fail(
			ENOMEM,
			"there is no shared memory for the signal sampler; see 'ulimit -f' and 'ulimit -v'");
	pl_unwinder_set_poll_hook(sampling->unwinder, peek_at_last_maps, self);
	if (pl_counter_is_time(&sampling->settings.counter))
		header->sample_period_ns = sampling->settings.period;
	if (sampling->settings.signals_by_events)
		describe_events(&sampling->settings, header);
	if (sampling->settings.signals_by_events && pl_counter_is_time(&sampling->settings.counter))
		PL_TRY(pl_kernel_time_create(sampling));
	/*
	 * Launches have to be taken in order with our slots, which replace a process's mappings.
	 * Both have to keep step with the kernel's records only if its sampler uses those.
	 */
	run->rings.catch_up = sampling->settings.has_standby ? catch_up : NULL;
	run->rings.catch_up_data = self;
	PL_TRY(pl_preload_agent(run, "threads"));
	return 0;
}

/*
 * The kernel's sampler: perf_event takes registers and a copy of the stack, and the program
 * nothing.
 */
#include "base/error.h"
#include "collect/feeds/samples/gaps.h"
#include "collect/feeds/samples/kernel_time.h"
#include "collect/feeds/samples/standby.h"
#include "collect/guess.h"
#include "counters/perf.h"
#include "inspect/arch.h"
#include "symbols/table.h"

#define LONGEST_COPY (32 << 10)
#define FEWEST_SAMPLES_IN_RING 16

/* The longest log of intervals that a thread may keep. */
#define MOST_INTERVALS (1 << 18)

struct kernel_sampler {
	struct pl_sample_source source;
	struct pl_perf_sampler events;
	struct pl_task_observer observer;
	struct pl_sampling *sampling;
	bool sees_kernel, names_kernel;
	/*
	 * Following the frame pointers adds 3% to the cost of a sample, also where there are none.
	 */
	bool takes_chain;
	struct pl_gaps *gaps;	   /* NULL unless the time in the kernel has to be worked out */
	int error;		   /* of a function of the observer */
	struct pl_standby standby; /* It has no sampling unless this sampler is one. */
};

/* The events of a ring must have samples of one layout. That of a fault has an address. */
static void configure(struct pl_perf_sampler *events, size_t index, size_t ring_size,
		      struct perf_event_attr *attr)
{
	const struct kernel_sampler *self = container_of(events, struct kernel_sampler, events);
	const struct pl_sampling_settings *settings = &self->sampling->settings;

	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_type |= self->names_kernel || self->takes_chain ? PERF_SAMPLE_CALLCHAIN : 0;
	attr->sample_type |= self->gaps ? PERF_SAMPLE_ADDR : 0;
	/* Asked for the period, a software event with a fixed one would sample each count. */
	attr->sample_type |= settings->period ? 0 : PERF_SAMPLE_PERIOD;
	attr->exclude_callchain_user = !self->takes_chain;
	attr->exclude_callchain_kernel = !self->names_kernel;
	attr->sample_regs_user = pl_arch_sampled_registers;
	attr->sample_stack_user =
		(uint32_t)pl_min(LONGEST_COPY, ring_size / FEWEST_SAMPLES_IN_RING);
	attr->precise_ip = events->counters[index].precise;
	attr->freq = !settings->period;
	attr->sample_period = index	       ? PL_FAULTS_PER_WITNESS :
			      settings->period ?:
						 settings->frequency;
	attr->wakeup_watermark = (uint32_t)(ring_size / 8);
	if (pl_counter_is_time(&events->counters[index]))
		attr->exclude_kernel = !self->sees_kernel;
}

struct words {
	const uint64_t *at, *end;
};

/* 0 past the end. */
static uint64_t next_word(struct words *words)
{
	return words->at < words->end ? *words->at++ : 0;
}

/* The kernel's frames and the user's each start with a mark, and then with the PC. */
static void read_chains(struct words *words, struct pl_capture *capture)
{
	uint64_t count = next_word(words);

	count = pl_min(count, (uint64_t)(words->end - words->at));

	const uint64_t *first = words->at, *user = first;

	words->at += count;
	while (user < words->at && *user != PERF_CONTEXT_USER)
		user++;
	if (capture->in_kernel && user > first && *first == PERF_CONTEXT_KERNEL) {
		capture->kernel_pcs = first + 1;
		capture->nr_kernel_pcs = (size_t)(user - first) - 1;
	}
	if (words->at - user > 2) {
		capture->chain = user + 2;
		capture->chain_length = (size_t)(words->at - user) - 2;
	}
}

/* False if the sample has none, or those of a 32-bit program. */
static bool read_registers(struct words *words, struct pl_registers *registers)
{
	uint64_t abi = next_word(words);

	for (int i = 0; abi != PERF_SAMPLE_REGS_ABI_NONE && i <= PL_NR_REGISTERS; i++)
		*pl_arch_sampled_register(registers, i) = next_word(words);
	return abi == PERF_SAMPLE_REGS_ABI_64;
}

/*
 * A sample that has lost its stack to thinning goes to the last one that its thread has kept. As
 * those are chosen by chance, each stack still gets its due weight on average.
 */
static int take_thinned(struct kernel_sampler *self, const struct pl_task *task, uint64_t time_ns,
			uint64_t weight)
{
	struct pl_sampling *sampling = self->sampling;
	struct pl_last_sample last = pl_sampling_last(sampling, task);
	struct pl_sample sample = { time_ns, .task_id = (uint32_t)task->id,
				    .region_id = last.region_id, .node = last.whole_node,
				    .weight = weight };

	sampling->nr_thinned++;
	if (!sample.node)
		return 0;
	if (self->gaps)
		PL_TRY(pl_gaps_sampled(self->gaps, task, &sample, last.sp));
	return pl_sampling_add(sampling, sample);
}

static int take_record(struct pl_perf_sampler *events, const struct perf_event_header *record,
		       uint64_t time_ns)
{
	struct kernel_sampler *self = container_of(events, struct kernel_sampler, events);
	struct pl_sampling *sampling = self->sampling;
	struct pl_run *run = sampling->feed.run;
	struct words words = { (const uint64_t *)(record + 1),
			       (const uint64_t *)record + record->size / sizeof(uint64_t) };
	uint64_t ids = next_word(&words);
	pid_t pid = (pid_t)(uint32_t)ids, tid = (pid_t)(ids >> 32);
	struct pl_registers registers = { 0 };
	struct pl_capture capture = { .in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
						   PERF_RECORD_MISC_KERNEL };

	if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
		sampling->throttled_ns = time_ns;
	/* A thread that is far into its exit has lost its ids. */
	if (!pl_is_sample(record) || !pl_is_pid(pid) || !pl_is_pid(tid))
		return 0;
	next_word(&words); /* the time */
	/* Turning a standby on does so for the collector's own thread too. */
	if (self->standby.sampling && pid == getpid())
		return 0;

	bool is_fault = self->gaps && next_word(&words);
	uint64_t weight = sampling->settings.period ?: next_word(&words);

	if (self->names_kernel || self->takes_chain)
		read_chains(&words, &capture);
	capture.registers = read_registers(&words, &registers) ? &registers : NULL;
	next_word(&words); /* the room for the stack, of which only the used part follows */
	capture.stack = words.at;
	capture.size = (size_t)(words.end - words.at) * sizeof(uint64_t);

	const struct pl_task *task = pl_tree_find_or_add(&run->tree, pid, tid, time_ns);

	if (task && pl_is_sampled_by_agent(sampling, (uint32_t)task->id)) {
		self->standby.has_wasted = true;
		return 0;
	}
	if (task && record->type == PL_RECORD_THINNED)
		return is_fault ? 0 : take_thinned(self, task, time_ns, weight);
	capture.tid = tid;
	capture.time_ns = time_ns;

	struct pl_sample sample = { time_ns, .node = pl_unwind(sampling->unwinder, pid, &capture),
				    .count = 1, .weight = weight };

	if (!task || !sample.node)
		return pl_fail_memory();
	sample.task_id = (uint32_t)task->id;
	sample.region_id = pl_region_at_time(&run->regions, task, time_ns);
	if (is_fault)
		return pl_gaps_faulted(self->gaps, task, &sample);
	PL_TRY(pl_sampling_saw(sampling, &sample, registers.values[PL_SP_REGISTER]));
	if (self->gaps)
		PL_TRY(pl_gaps_sampled(self->gaps, task, &sample,
				       registers.values[PL_SP_REGISTER]));
	return pl_sampling_add(sampling, sample);
}

static struct kernel_sampler *self_of(struct pl_task_observer *observer)
{
	return container_of(observer, struct kernel_sampler, observer);
}

static void on_start(struct pl_task_observer *observer, const struct pl_process *process,
		     bool was_running)
{
	struct kernel_sampler *self = self_of(observer);
	struct pl_task_status status;

	if (!was_running) {
		pl_unwinder_fork(self->sampling->unwinder, process->ppid, process->pid);
		return;
	}
	pl_unwinder_read_maps(self->sampling->unwinder, process->pid);
	/* A thread that never leaves its CPU gets no switch record. */
	for (const struct pl_task *task = process->threads; self->gaps && task; task = task->next)
		if (pl_proc_thread(process->pid, task->tid, &status) == 0 && status.runnable)
			self->error =
				self->error ?:
					pl_gaps_switched(self->gaps, task, PL_ON_CPU, pl_now_ns());
}

static void tell_standby(struct kernel_sampler *self, const struct pl_task *task, bool is_on_cpu,
			 uint64_t time_ns)
{
	if (self->standby.sampling)
		self->error = self->error ?:
				      pl_standby_switched(&self->standby, task, is_on_cpu, time_ns);
}

static void on_exec(struct pl_task_observer *observer, const struct pl_task *task, uint64_t time_ns)
{
	struct kernel_sampler *self = self_of(observer);

	pl_unwinder_forget(self->sampling->unwinder, task->process->pid);
	if (pl_is_sampled_by_agent(self->sampling, (uint32_t)task->id))
		self->sampling->tasks.items[task->id - 1].has_agent = false;
	tell_standby(self, task, true, time_ns);
	if (self->gaps)
		self->error = self->error ?: pl_gaps_execed(self->gaps, task);
}

static void on_end(struct pl_task_observer *observer, const struct pl_task *task)
{
	struct kernel_sampler *self = self_of(observer);

	if (task->process->end_ns)
		pl_unwinder_forget(self->sampling->unwinder, task->process->pid);
	pl_unwinder_forget_thread(self->sampling->unwinder, task->process->pid, task->present_tid);
	tell_standby(self, task, false, task->end_ns);
	if (self->gaps)
		self->error = self->error ?: pl_gaps_ended(self->gaps, task);
}

static void on_mapping(struct pl_task_observer *observer, pid_t pid,
		       const struct pl_mapping *mapping)
{
	pl_unwinder_map(self_of(observer)->sampling->unwinder, pid, mapping);
}

static void on_switch(struct pl_task_observer *observer, const struct pl_task *task,
		      enum pl_cpu_state state, uint64_t time_ns)
{
	struct kernel_sampler *self = self_of(observer);

	tell_standby(self, task, state == PL_ON_CPU, time_ns);
	if (self->gaps && !pl_is_sampled_by_agent(self->sampling, (uint32_t)task->id))
		self->error = self->error ?: pl_gaps_switched(self->gaps, task, state, time_ns);
}

static void on_tap(struct pl_task_observer *observer, const struct pl_task *task, bool is_runnable,
		   uint64_t time_ns)
{
	pl_unwinder_read_maps_through(self_of(observer)->sampling->unwinder, task->process->pid,
				      task->present_tid);
	/* It may be waiting for a CPU, so gaps count only from its next switch or sample. */
	on_switch(observer, task, is_runnable ? PL_PREEMPTED : PL_BLOCKED, time_ns);
	tell_standby(self_of(observer), task, is_runnable, time_ns);
}

/* The follower has replayed the rings, and so the samples, by now. */
static int drain(struct pl_sample_source *source, uint64_t until_ns)
{
	struct kernel_sampler *self = container_of(source, struct kernel_sampler, source);
	struct pl_sampling *sampling = self->sampling;
	struct pl_run *run = sampling->feed.run;

	PL_TRY(self->error);
	if (self->gaps)
		PL_TRY(pl_gaps_drain(self->gaps, until_ns));
	if (self->standby.sampling && !run->finished)
		pl_standby_review(&self->standby, until_ns);
	source->lost = self->events.nr_lost;
	source->lost_more = self->events.has_lost && !source->lost;
	return 0;
}

static void destroy(struct pl_sample_source *source)
{
	struct kernel_sampler *self = container_of(source, struct kernel_sampler, source);

	pl_gaps_destroy(self->gaps);
	pl_map_free(&self->standby.running);
	pl_vec_free(&self->events.fds);
	free(self);
}

/* A clock counts the kernel's time for any user, but samples it only with privilege. */
static bool may_sample_kernel(const struct pl_counter *counter)
{
	struct perf_event_attr attr = pl_perf_attr(counter, 0);

	if (counter->mode == PL_MODE_USER || !pl_counter_is_time(counter))
		return counter->mode != PL_MODE_USER;
	attr.exclude_kernel = 0;

	pl_autoclose int fd = pl_perf_syscall(&attr, 0, -1, -1);

	return fd >= 0;
}

static int watch_gaps(struct kernel_sampler *self)
{
	struct pl_counter faults = pl_software_counter(PERF_COUNT_SW_PAGE_FAULTS);

	faults.mode = PL_MODE_USER;
	self->events.counters[self->events.nr_counters++] = faults;
	self->events.needs_switches = true;
	if (!self->sampling->kernel_time)
		PL_TRY(pl_kernel_time_create(self->sampling));
	self->gaps = pl_gaps_create(self->sampling);
	return self->gaps ? 0 : pl_fail_memory();
}

int pl_start_kernel_sampler(struct pl_sampling *sampling)
{
	struct kernel_sampler *self = malloc(sizeof(*self));
	struct pl_counter *counter = &sampling->settings.counter;
	struct pl_run *run = sampling->feed.run;

	if (!self)
		return pl_fail_memory();
	*self = (struct kernel_sampler){
		{ drain, destroy },
		{ { *counter }, 1, .configure = configure, .visit = take_record },
		{ on_start, on_exec, on_end, on_mapping, on_switch, on_tap },
		sampling,
		may_sample_kernel(counter),
	};
	self->names_kernel = self->sees_kernel && pl_kernel_symbols_are_readable();
	self->takes_chain = pl_may_keep_frame_pointers(run->options->command, &run->options->pids);
	*(sampling->source ? &sampling->standby : &sampling->source) = &self->source;
	if (sampling->standby) {
		self->standby = (struct pl_standby){ sampling, &self->events };
		self->events.needs_switches = self->events.stands_by = true;
	} else {
		self->events.has_substitute = pl_may_sample_by_signal(run, &sampling->settings);
	}
	run->perf_sampler = &self->events;
	run->tree.observer = &self->observer;
	if (run->channel.header)
		run->channel.header->most_intervals =
			pl_min(MOST_INTERVALS, run->channel.size / 1024);
	pl_rings_start_movers(&run->rings);
	if (self->sees_kernel || counter->mode == PL_MODE_USER)
		return 0;
	if (sampling->settings.period >= PL_RELIABLE_PERIOD_NS)
		return watch_gaps(self);
	counter->mode = PL_MODE_USER;
	return 0;
}

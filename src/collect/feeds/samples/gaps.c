#include "collect/feeds/samples/gaps.h"

#include <sys/mman.h>

#include "base/error.h"
#include "collect/feeds/samples/kernel_time.h"
#include "unwind/memory.h"

/* A look is due for every so much time in the kernel, within these bounds of wall time. */
#define KERNEL_NS_PER_LOOK (2 * NS_PER_MS)
#define SHORTEST_PAUSE_NS (3 * NS_PER_MS)
#define LONGEST_PAUSE_NS (30 * NS_PER_MS)
#define MOST_LOOKS 8 /* in one round */

#define RECENT_NS (400 * NS_PER_MS) /* of CPU time, after which the recent figures are halved */
#define LEAST_PART 32		    /* A thread is watched while it misses one tick in so many. */

/* How much of a stack is copied on either side of the stack pointer of the last sample. */
#define BYTES_ABOVE (32 << 10)
#define BYTES_BELOW (16 << 10)
#define MOST_BYTES_BELOW (PL_MOST_STACK_BYTES / 2 + BYTES_BELOW)

struct thread {
	uint32_t key; /* the id of the task */
	const struct pl_task *task;
	enum pl_cpu_state state;
	uint64_t seen_ns; /* Its time on a CPU is added up to here. */

	uint64_t cpu_ns;
	uint64_t explained_ns; /* of that, by samples and missed ticks */
	uint64_t phase_ns;     /* on a CPU since its last tick, missed or not */
	uint64_t gap_ns;       /* on a CPU since its last sample */
	/* A stretch is a time on a CPU with no sample or switch in it. */
	uint64_t stretch_start_ns;
	bool stretch_follows_sample;

	uint64_t recent_cpu_ns, recent_kernel_ns;
	uint64_t looked_cpu_ns;	     /* `cpu_ns` at the last look, or the last chance of one */
	uint64_t unlooked_kernel_ns; /* its missed ticks since then */
	uint32_t found_caller;	     /* by the last look */
	uint32_t node;		     /* of its last sample */
	uint64_t sp, bytes_below;
	unsigned int nr_failures;
	bool is_closed; /* We may not read its memory. */
};

struct pl_gaps {
	struct pl_sampling *sampling;
	uint64_t period;
	PL_MAP(struct thread) threads;
	size_t next_thread;
	uint64_t next_look_ns;
	uint64_t fault_ns;
	char stack[PL_MOST_STACK_BYTES];
};

struct pl_gaps *pl_gaps_create(struct pl_sampling *sampling)
{
	struct pl_gaps *gaps = calloc(1, sizeof(*gaps));

	if (gaps) {
		gaps->sampling = sampling;
		gaps->period = sampling->settings.period;
	}
	return gaps;
}

void pl_gaps_destroy(struct pl_gaps *gaps)
{
	if (gaps)
		pl_map_free(&gaps->threads);
	free(gaps);
}

/* One that is new is not on a CPU, as far as we know. NULL if there is no memory. */
static struct thread *thread_of(struct pl_gaps *gaps, const struct pl_task *task)
{
	struct thread *thread = pl_map_get(&gaps->threads, (uint32_t)task->id);

	if (thread && !thread->task)
		*thread = (struct thread){ thread->key, task, PL_BLOCKED };
	return thread;
}

static uint32_t region_at(const struct pl_gaps *gaps, const struct thread *thread, uint64_t time_ns)
{
	return pl_region_at_time(&gaps->sampling->feed.run->regions, thread->task, time_ns);
}

static int miss_tick(struct pl_gaps *gaps, struct thread *thread, uint64_t time_ns)
{
	bool is_sure = time_ns >= thread->stretch_start_ns + gaps->period / 8 * 7;

	time_ns = pl_max(time_ns, thread->stretch_start_ns);
	thread->explained_ns += gaps->period;
	thread->recent_kernel_ns += gaps->period;
	thread->unlooked_kernel_ns += gaps->period;
	return pl_kernel_time_add_tick(gaps->sampling->kernel_time, thread->task, time_ns,
				       region_at(gaps, thread, time_ns),
				       is_sure ? PL_TICK_SURE : PL_TICK_LIKELY);
}

/* Adds the time on a CPU up to now. A tick counts as missed once it is `grace_ns` overdue. */
static int advance(struct pl_gaps *gaps, struct thread *thread, uint64_t now_ns, uint64_t grace_ns)
{
	uint64_t passed = thread->state == PL_ON_CPU ? pl_minus(now_ns, thread->seen_ns) : 0;

	thread->seen_ns = pl_max(thread->seen_ns, now_ns);
	/* Where records were lost, a gap proves nothing. */
	if (thread->stretch_start_ns <= READ_ONCE(gaps->sampling->feed.run->rings.last_full_ns) ||
	    thread->stretch_start_ns <= gaps->sampling->throttled_ns ||
	    thread->stretch_start_ns <= gaps->sampling->paused_until_ns)
		return 0;
	thread->cpu_ns += passed;
	thread->phase_ns += passed;
	thread->gap_ns += passed;
	thread->recent_cpu_ns += passed;
	while (thread->phase_ns >= gaps->period + grace_ns) {
		thread->phase_ns -= gaps->period;
		/*
		 * Threads can share a timer, and one that has had more than its due now gets less.
		 */
		if (thread->explained_ns + gaps->period / 2 + thread->phase_ns <= thread->cpu_ns)
			PL_TRY(miss_tick(gaps, thread, now_ns - thread->phase_ns));
	}
	if (thread->recent_cpu_ns > pl_max(RECENT_NS, 20 * gaps->period)) {
		thread->recent_cpu_ns /= 2;
		thread->recent_kernel_ns /= 2;
	}
	return 0;
}

static void start_stretch(struct thread *thread, uint64_t time_ns, bool follows_sample)
{
	thread->state = PL_ON_CPU;
	thread->seen_ns = thread->stretch_start_ns = time_ns;
	thread->stretch_follows_sample = follows_sample;
}

int pl_gaps_switched(struct pl_gaps *gaps, const struct pl_task *task, enum pl_cpu_state state,
		     uint64_t time_ns)
{
	struct thread *thread = task->end_ns ? NULL : thread_of(gaps, task);

	if (!thread)
		return task->end_ns ? 0 : -ENOMEM;
	if (state == PL_ON_CPU) {
		start_stretch(thread, time_ns, false);
		return 0;
	}
	PL_TRY(advance(gaps, thread, time_ns, gaps->period / 8));
	thread->state = state;
	return 0;
}

int pl_gaps_execed(struct pl_gaps *gaps, const struct pl_task *task)
{
	struct thread *thread = thread_of(gaps, task);

	if (!thread)
		return -ENOMEM;
	thread->sp = thread->bytes_below = 0;
	thread->is_closed = false;
	return 0;
}

int pl_gaps_ended(struct pl_gaps *gaps, const struct pl_task *task)
{
	struct thread *thread = pl_map_find(&gaps->threads, (uint32_t)task->id);

	if (thread && !pl_is_sampled_by_agent(gaps->sampling, thread->key))
		PL_TRY(advance(gaps, thread, task->end_ns, gaps->period / 8));
	if (thread)
		pl_map_remove(&gaps->threads, thread);
	return pl_kernel_time_settle(gaps->sampling->kernel_time, task);
}

static bool is_watched(const struct pl_gaps *gaps, const struct thread *thread)
{
	return !thread->is_closed && thread->recent_kernel_ns >= 2 * gaps->period &&
	       thread->recent_kernel_ns >= thread->recent_cpu_ns / LEAST_PART;
}

static int add_witness(struct pl_gaps *gaps, const struct pl_task *task, enum pl_witness_kind kind,
		       const struct pl_sample *sample, uint64_t weight_ns)
{
	return pl_kernel_time_add_witness(
		gaps->sampling->kernel_time, task,
		(struct pl_witness){ kind, sample->region_id, sample->node,
				     pl_unwinder_parent(gaps->sampling->unwinder, sample->node),
				     sample->time_ns, weight_ns });
}

int pl_gaps_sampled(struct pl_gaps *gaps, const struct pl_task *task,
		    const struct pl_sample *sample, uint64_t sp)
{
	struct pl_kernel_time *kernel_time = gaps->sampling->kernel_time;
	struct thread *thread = task->end_ns ? NULL : thread_of(gaps, task);

	if (!thread)
		return task->end_ns ? 0 : -ENOMEM;
	PL_TRY(advance(gaps, thread, sample->time_ns, gaps->period / 2));
	/*
	 * A sample that is over a sixth of a period early or late shows that the timer was held up,
	 * as by a hypervisor. The subtraction wraps on purpose.
	 */
	if (thread->stretch_follows_sample &&
	    thread->phase_ns - gaps->period / 6 * 5 > gaps->period / 3)
		pl_kernel_time_doubt(kernel_time, task, thread->stretch_start_ns);
	start_stretch(thread, sample->time_ns, true);
	thread->explained_ns += gaps->period;
	thread->phase_ns = thread->gap_ns = 0;
	thread->sp = sp;
	thread->node = sample->node;
	if (pl_unwinder_is_after_system_call(gaps->sampling->unwinder, sample->node))
		PL_TRY(add_witness(gaps, task, PL_SEEN_BY_CHANCE, sample, gaps->period));
	return is_watched(gaps, thread) ? pl_kernel_time_add_user(kernel_time, task, sample->node) :
					  0;
}

/* It varies tenfold between machines, and weighs faults against system calls. */
static uint64_t time_a_fault(void)
{
	size_t page = (size_t)getpagesize(), count = 64;
	char *memory = mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	uint64_t start = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (memory == MAP_FAILED)
		return NS_PER_US;
	for (size_t i = 0; i < count; i++)
		WRITE_ONCE(memory[i * page], 1);

	uint64_t ns = (pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / count;

	munmap(memory, count * page);
	return pl_min(pl_max(ns, 200), 10 * NS_PER_US);
}

int pl_gaps_faulted(struct pl_gaps *gaps, const struct pl_task *task,
		    const struct pl_sample *sample)
{
	gaps->fault_ns = gaps->fault_ns ?: time_a_fault();
	return add_witness(gaps, task, PL_SEEN_ENTERING, sample,
			   PL_FAULTS_PER_WITNESS * gaps->fault_ns);
}

static struct pl_found_call search_stack(struct pl_gaps *gaps, struct thread *thread,
					 uint64_t bytes_below)
{
	const struct pl_task *task = thread->task;
	uint64_t page = (uint64_t)getpagesize();
	struct pl_memory_range wanted = { pl_minus(thread->sp, bytes_below) / page * page,
					  pl_round_up(thread->sp + BYTES_ABOVE, page) };
	struct pl_memory_range got =
		pl_copy_stack(task->present_tid, wanted, thread->sp, gaps->stack);

	thread->is_closed = got.start == got.end && errno != EFAULT;
	return pl_find_system_call(
		gaps->sampling->unwinder, task->process->pid,
		&(struct pl_stack_copy){ gaps->stack + (got.start - wanted.start), got.start,
					 got.end - got.start, thread->node, task->present_tid });
}

/* A large buffer on the stack puts the call far from any sample, so some searches go far. */
static struct pl_found_call find_call(struct pl_gaps *gaps, struct thread *thread)
{
	thread->sp =
		thread->sp ?:
			     pl_find_stack_top(thread->task->process->pid, thread->task->present_tid);
	if (!thread->sp || thread->sp > UINT64_MAX - PL_MOST_STACK_BYTES)
		return (struct pl_found_call){ 0 };

	struct pl_found_call found = search_stack(gaps, thread, thread->bytes_below + BYTES_BELOW);

	if (found.caller || thread->gap_ns < 2 * gaps->period || thread->nr_failures++ % 16)
		return found;
	found = search_stack(gaps, thread, MOST_BYTES_BELOW);
	if (found.caller)
		thread->bytes_below =
			pl_min(pl_minus(thread->sp, found.address), MOST_BYTES_BELOW - BYTES_BELOW);
	return found;
}

static void note_look(struct thread *thread, uint32_t found_caller)
{
	thread->looked_cpu_ns = thread->cpu_ns;
	thread->unlooked_kernel_ns = 0;
	thread->found_caller = found_caller;
}

static int look_at(struct pl_gaps *gaps, struct thread *thread)
{
	uint64_t now = pl_now_ns();
	struct pl_found_call found = find_call(gaps, thread);
	struct pl_witness witness = {
		.kind = PL_SEEN_ON_STACK,
		.region_id = region_at(gaps, thread, now),
		.node = found.node,
		.caller = found.caller,
		.time_ns = now,
		.weight_ns = thread->cpu_ns - thread->looked_cpu_ns,
		.kernel_ns = thread->unlooked_kernel_ns,
		.is_repeated = found.caller == thread->found_caller,
	};

	/* A read of a clock stays on the stack, and proves no more than the missed ticks do. */
	if (found.is_in_vdso)
		witness.weight_ns = pl_min(witness.weight_ns, witness.kernel_ns);
	/*
	 * Reading its CPU time often ends a thread's turn, so the next look has to tell whose they
	 * are.
	 */
	if (found.is_in_vdso && thread->state == PL_PREEMPTED) {
		thread->looked_cpu_ns = thread->cpu_ns - witness.weight_ns;
		return 0;
	}
	note_look(thread, found.caller);
	return found.caller ? pl_kernel_time_add_witness(gaps->sampling->kernel_time, thread->task,
							 witness) :
			      0;
}

/* The pauses vary, so that the looks do not fall in step with a loop. */
static int look_around(struct pl_gaps *gaps, uint64_t now_ns)
{
	uint64_t pause_ns = LONGEST_PAUSE_NS;
	size_t looks = 0, first = gaps->next_thread;

	for (size_t i = 0; i < gaps->threads.count; i++) {
		size_t index = (first + i) % gaps->threads.count;
		struct thread *thread = &gaps->threads.items[index];

		if (!is_watched(gaps, thread))
			note_look(thread, 0);
		if (thread->looked_cpu_ns == thread->cpu_ns)
			continue;
		pause_ns = pl_min(pause_ns,
				  pl_mul_div(pl_max(KERNEL_NS_PER_LOOK, gaps->period),
					     thread->recent_cpu_ns, thread->recent_kernel_ns));
		if (thread->state != PL_BLOCKED && looks++ < MOST_LOOKS) {
			gaps->next_thread = index + 1;
			PL_TRY(look_at(gaps, thread));
		}
	}
	pause_ns = pl_max(pause_ns, SHORTEST_PAUSE_NS);
	gaps->next_look_ns = now_ns + pause_ns / 2 + pl_hash_mix(now_ns, 0) % pause_ns;
	return 0;
}

int pl_gaps_drain(struct pl_gaps *gaps, uint64_t until_ns)
{
	struct pl_run *run = gaps->sampling->feed.run;
	bool is_busy = false;

	until_ns = run->finished ? run->end_ns : until_ns;
	for (size_t i = gaps->threads.count; i--;)
		if (pl_is_sampled_by_agent(gaps->sampling, gaps->threads.items[i].key))
			pl_map_remove(&gaps->threads, &gaps->threads.items[i]);
	pl_vec_for_each(thread, &gaps->threads) {
		PL_TRY(advance(gaps, thread, until_ns, gaps->period / 2));
		is_busy |= thread->state != PL_BLOCKED || thread->cpu_ns != thread->looked_cpu_ns;
	}
	if (run->finished || !is_busy)
		return 0;
	if (until_ns >= gaps->next_look_ns)
		PL_TRY(look_around(gaps, until_ns));
	pl_run_wake_within(run, gaps->next_look_ns - until_ns);
	return 0;
}

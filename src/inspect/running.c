#include "inspect/running.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/usage.h"
#include "counters/perf.h"
#include "inspect/arch.h"

#define MOST_AT_ONCE 64
#define PAUSE_NS NS_PER_MS
#define PATIENCE_NS NS_PER_S

#define PERIOD_NS (100 * NS_PER_US)
#define RING_SIZE (64 << 10)
#define SAMPLED_BYTES (60 << 10)

/* A thread that runs for so long without a sample is in the kernel, where we may not sample. */
#define KERNEL_RUN_NS (20 * NS_PER_MS)

#define COPIED_BYTES (256 << 10)
#define FEWEST_COPIES 10
#define LEAST_RUN_NS (10 * NS_PER_MS)

struct trap {
	struct pl_running_thread *thread;
	bool is_done;
	uint64_t first_run_ns;

	int fd;
	struct perf_event_mmap_page *ring; /* NULL without perf_event */

	char *stable; /* the first copy, with zeros for the words that have changed */
	struct pl_memory_range range;
	uint64_t lowest_change;
	unsigned int nr_copies;
};

static size_t mapped_size(void)
{
	return (size_t)getpagesize() + RING_SIZE;
}

static int open_event(struct trap *trap)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = PERIOD_NS,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = pl_arch_sampled_registers,
		.sample_stack_user = SAMPLED_BYTES,
		.disabled = 1,
		.exclude_hv = 1,
	};

	trap->fd = pl_perf_syscall(&attr, trap->thread->tid, -1, -1);
	attr.exclude_kernel = 1;
	if (trap->fd < 0)
		trap->fd = pl_perf_syscall(&attr, trap->thread->tid, -1, -1);
	PL_TRY(trap->fd);

	void *ring = mmap(NULL, mapped_size(), PROT_READ | PROT_WRITE, MAP_SHARED, trap->fd, 0);

	if (ring == MAP_FAILED)
		return -errno;
	trap->ring = ring;
	/* The event then turns itself off after one sample. */
	return ioctl(trap->fd, PERF_EVENT_IOC_REFRESH, 1) == 0 ? 0 : -errno;
}

static void close_trap(struct trap *trap)
{
	if (trap->ring)
		munmap(pl_steal(&trap->ring), mapped_size());
	pl_close_at_exit(&trap->fd);
	trap->fd = -1;
	free(pl_steal(&trap->stable));
}

static uint64_t run_ns(const struct trap *trap)
{
	return pl_proc_cpu_ns(trap->thread->pid, trap->thread->tid);
}

/* After the header come the ABI, the registers, the room for the stack, the stack, and its size. */
static uint32_t unwind_sample(struct pl_looker *looker, const struct trap *trap)
{
	const struct perf_event_header *record = (void *)((char *)trap->ring + getpagesize());
	const uint64_t *words = (const uint64_t *)(record + 1);
	struct pl_registers registers;

	if (record->type != PERF_RECORD_SAMPLE || *words++ != PERF_SAMPLE_REGS_ABI_64)
		return 0;
	for (int i = 0; i <= PL_NR_REGISTERS; i++)
		*pl_arch_sampled_register(&registers, i) = *words++;

	uint64_t room = *words++;

	return pl_unwind(looker->unwinder, trap->thread->pid,
			 &(struct pl_capture){ &registers, words, room ? words[room / 8] : 0,
					       .tid = trap->thread->tid });
}

/* Copies the outer end of the stack into the looker, whose buffer then starts with it. */
static struct pl_memory_range copy_from_top(struct pl_looker *looker, const struct trap *trap)
{
	uint64_t top = pl_find_stack_top(trap->thread->pid, trap->thread->tid);
	uint64_t end = pl_round_up(top + 1, (uint64_t)getpagesize());

	if (end <= COPIED_BYTES)
		return (struct pl_memory_range){ 0 };

	struct pl_memory_range wanted = { end - COPIED_BYTES, end };
	struct pl_memory_range got = pl_copy_stack(trap->thread->tid, wanted, top, looker->stack);

	memmove(looker->stack, looker->stack + (got.start - wanted.start), got.end - got.start);
	return got;
}

static uint32_t search_for_call(struct pl_looker *looker, const struct trap *trap)
{
	struct pl_memory_range got = copy_from_top(looker, trap);

	return pl_find_system_call(looker->unwinder, trap->thread->pid,
				   &(struct pl_stack_copy){ looker->stack, got.start,
							    got.end - got.start,
							    .tid = trap->thread->tid })
		.node;
}

static int take_first_copy(struct pl_looker *looker, struct trap *trap)
{
	trap->range = copy_from_top(looker, trap);
	trap->lowest_change = trap->range.end;
	trap->stable = malloc(COPIED_BYTES);
	if (!trap->stable)
		return pl_fail_memory();
	memcpy(trap->stable, looker->stack, trap->range.end - trap->range.start);
	return 0;
}

static void compare_copy(struct pl_looker *looker, struct trap *trap)
{
	size_t size = trap->range.end - trap->range.start;

	if (!size || !pl_read_memory(trap->thread->tid, trap->range.start, looker->stack, size))
		return;
	for (size_t at = 0; at < size; at += 8) {
		if (memcmp(trap->stable + at, looker->stack + at, 8) == 0)
			continue;
		memset(trap->stable + at, 0, 8);
		trap->lowest_change = pl_min(trap->lowest_change, trap->range.start + at);
	}
}

static uint32_t unwind_stable_part(struct pl_looker *looker, const struct trap *trap)
{
	return pl_unwind_outer_frames(
		looker->unwinder, trap->thread->pid,
		&(struct pl_stack_copy){ trap->stable + (trap->lowest_change - trap->range.start),
					 trap->lowest_change, trap->range.end - trap->lowest_change,
					 .tid = trap->thread->tid });
}

/* Gives whether the thread is done with. */
static bool check_trap(struct pl_looker *looker, struct trap *trap, bool is_last)
{
	struct pl_running_thread *thread = trap->thread;
	struct pl_block_point point;

	if (trap->ring && __atomic_load_n(&trap->ring->data_head, __ATOMIC_ACQUIRE)) {
		thread->node = unwind_sample(looker, trap);
		return true;
	}
	if (pl_read_block_point(thread->pid, thread->tid, &point) == -ESRCH)
		return true;
	if (point.registers.pc) {
		thread->reason = point.reason;
		thread->node = pl_unwind_block_point(
			looker, &(struct pl_looked_thread){ thread->pid, thread->tid }, &point);
		return true;
	}

	uint64_t ran_ns = pl_minus(run_ns(trap), trap->first_run_ns);

	if (trap->ring) {
		thread->node = ran_ns > KERNEL_RUN_NS ? search_for_call(looker, trap) : 0;
		return ran_ns > KERNEL_RUN_NS;
	}
	compare_copy(looker, trap);
	if (!is_last && (++trap->nr_copies < FEWEST_COPIES || ran_ns < LEAST_RUN_NS))
		return false;
	thread->node = unwind_stable_part(looker, trap);
	return true;
}

/* Gives how many it has set. A trap that finds no locked memory waits for the others to close. */
static int set_traps(struct pl_looker *looker, struct trap *traps,
		     struct pl_running_thread *threads, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct trap *trap = &traps[i];

		trap->thread = &threads[i];
		trap->first_run_ns = run_ns(trap);

		int err = open_event(trap);

		if (!err)
			continue;

		bool lacks_room = trap->fd >= 0 || err == -EMFILE;

		close_trap(trap);
		if (lacks_room && i)
			return (int)i;
		trap->thread->refusal = err == -ESRCH ? 0 : err;
		PL_TRY(take_first_copy(looker, trap));
	}
	return (int)count;
}

static void wait_for_traps(struct pl_looker *looker, struct trap *traps, size_t count)
{
	struct timespec pause = pl_ns_timespec(PAUSE_NS);
	uint64_t deadline_ns = pl_now_ns() + PATIENCE_NS;

	for (size_t left = count; left;) {
		nanosleep(&pause, NULL);

		bool is_last = pl_now_ns() > deadline_ns;

		left = 0;
		for (struct trap *trap = traps; trap < traps + count; trap++) {
			trap->is_done =
				trap->is_done || check_trap(looker, trap, is_last) || is_last;
			left += !trap->is_done;
		}
	}
}

int pl_catch_running(struct pl_looker *looker, struct pl_running_thread *threads, size_t count)
{
	for (size_t first = 0; first < count;) {
		struct trap traps[MOST_AT_ONCE];

		for (size_t i = 0; i < MOST_AT_ONCE; i++)
			traps[i] = (struct trap){ .fd = -1 };

		int nr_set = set_traps(looker, traps, threads + first,
				       pl_min(count - first, MOST_AT_ONCE));

		if (nr_set > 0)
			wait_for_traps(looker, traps, (size_t)nr_set);
		for (size_t i = 0; i < MOST_AT_ONCE; i++)
			close_trap(&traps[i]);
		PL_TRY(nr_set);
		first += (size_t)nr_set;
	}
	return 0;
}

/* Taking a sample. Async-signal-safe. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "agents/threads/sampler.h"
#include "agents/threads/sandbox.h"
#include "base/clock.h"
#include "base/fork.h"
#include "base/signals.h"
#include "channel/samples.h"
#include "python/own.h"
#include "regions/position.h"

struct pl_sampler pl_sampler;

/* The kernel's names for the calling thread's user time, and for that plus its kernel time. */
#define THREAD_USER_CLOCK (-3)
#define THREAD_TOTAL_CLOCK (-4)

struct pl_tick_times pl_own_tick_times(void)
{
	uint64_t user_ns = pl_clock_ns(THREAD_USER_CLOCK);

	return (struct pl_tick_times){ user_ns,
				       pl_minus(pl_clock_ns(THREAD_TOTAL_CLOCK), user_ns) };
}

static size_t room_in_slot(void)
{
	return pl_minus(pl_sampler.queue.place.slot_size, sizeof(struct pl_sample_slot));
}

/* It takes the lowest free slot, so that it seldom faults on a new page. */
static struct pl_sample_slot *claim_slot(enum pl_sample_slot_kind kind, uint64_t time_ns)
{
	struct pl_sample_slot *slot =
		pl_queue_claim(&pl_sampler.queue, 0, pl_sampler.queue.place.nr_slots);

	if (slot) {
		slot->kind = kind;
		slot->pid = pl_sampler.outer_pid;
		slot->time_ns = time_ns;
	}
	return slot;
}

/*
 * Reads into the slot, and keeps the whole lines that are of executable mappings. libc's functions
 * for that would act on a pending cancellation of the thread.
 */
static void read_maps(struct pl_sample_slot *slot)
{
	long fd = pl_next_syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
	char *kept = slot->bytes, *end = kept, *limit = kept + room_in_slot();
	ssize_t size;

	while (end < limit && (size = pl_next_syscall(SYS_read, fd, end, limit - end)) > 0) {
		char *line = kept, *next;

		for (end += size; (next = memchr(line, '\n', (size_t)(end - line)));
		     line = next + 1) {
			const char *permissions = memchr(line, ' ', (size_t)(next - line));
			size_t length = (size_t)(next + 1 - line);

			if (permissions && permissions + 3 < next && permissions[3] == 'x')
				kept = (char *)memmove(kept, line, length) + length;
		}
		end = (char *)memmove(kept, line, (size_t)(end - line)) + (end - line);
	}
	if (fd >= 0)
		pl_next_syscall(SYS_close, fd);
	slot->size = (uint32_t)(kept - slot->bytes);
}

static bool send_maps(enum pl_sample_slot_kind kind, uint64_t time_ns)
{
	PL_WITH_LEAVE_FOR(PL_NEEDS_FILES);
	struct pl_sample_slot *slot = claim_slot(kind, time_ns);

	if (!slot)
		return false;
	slot->size = 0;
	if (has_leave)
		read_maps(slot);
	pl_queue_mark(&pl_sampler.queue, slot, PL_SLOT_READY);
	return true;
}

/* Nothing has been unloaded since the last ones were sent, so these hold from then on. */
void pl_send_last_maps(void)
{
	PL_KEEP_ERRNO;

	if (pl_sampler.queue.head && READ_ONCE(pl_sampler.maps_sent) &&
	    pl_sampler.generation == pl_generation())
		send_maps(PL_SLOT_MORE_MAPS, READ_ONCE(pl_sampler.maps_sent_ns) + 1);
}

static void send_news(enum pl_sample_slot_kind kind)
{
	PL_WITH_LEAVE_FOR(PL_NEEDS_SIGNALS);

	if (!pl_sampler.queue.head || !has_leave || !pl_watched ||
	    pl_sampler.generation != pl_generation())
		return;

	struct pl_sample_slot *slot = claim_slot(kind, pl_now_ns());

	if (!slot)
		return;
	slot->tid = pl_watched->ids.tid;
	slot->size = 0;
	pl_queue_mark(&pl_sampler.queue, slot, PL_SLOT_READY);
}

/*
 * This is for the kernel's sampler, which stands by only where there is perf_event. Where threads
 * start by the hundred, samples need the slots more, and a thread's first tells the same.
 */
void pl_send_thread(void)
{
	const struct pl_queue *queue = &pl_sampler.queue;

	if (pl_sampler.events[0].size &&
	    READ_ONCE(queue->head->states[queue->place.nr_slots / 16]) == PL_SLOT_FREE)
		send_news(PL_SLOT_THREAD);
}

/* A child of vfork() shares all this with its parent, which goes on. */
void pl_send_exit(void)
{
	PL_WITH_LEAVE_FOR(PL_NEEDS_USAGE);

	if (pl_has_python() && has_leave && getpid() == pl_sampler.pid)
		send_news(PL_SLOT_EXIT);
}

/* In a program with AddressSanitizer, memcpy() would abort at the gaps between the frames. */
static size_t copy_words(char *to, uintptr_t from, size_t size)
{
	typedef uint64_t __attribute__((aligned(1), may_alias)) word;
	size_t count = size / sizeof(word);

	for (size_t i = 0; i < count; i++)
		((word *)to)[i] = ((const volatile word *)from)[i];
	return count * sizeof(word);
}

/* A stack that we do not know, such as a coroutine's, only the kernel can copy without a fault. */
static size_t copy_stack(const struct pl_watched *thread, char *to, uintptr_t from, size_t room)
{
	if (from >= thread->stack_low && from < thread->stack_high)
		return copy_words(to, from, pl_min(thread->stack_high - from, room));

	PL_WITH_LEAVE_FOR(PL_NEEDS_PEEKS);

	if (!has_leave)
		return 0;

	ssize_t size = process_vm_readv(pl_sampler.pid, &(struct iovec){ to, room }, 1,
					&(struct iovec){ (void *)from, room }, 1, 0);

	return size < 0 ? 0 : (size_t)size;
}

/* Only for a stack that is larger than the room: the return addresses along its frame pointers. */
static size_t copy_chain(const struct pl_watched *thread, const struct pl_registers *registers,
			 char *to, size_t room)
{
	uintptr_t low = registers->values[PL_SP_REGISTER],
		  record = registers->values[PL_FP_REGISTER];
	size_t count = 0;

	if (low < thread->stack_low || pl_minus(thread->stack_high, low) <= room)
		return 0;
	while (count < room / 8 / sizeof(uint64_t) && record >= low && record % 8 == 0 &&
	       record <= thread->stack_high - 16) {
		copy_words(to + count++ * sizeof(uint64_t), record + 8, sizeof(uint64_t));
		low = record + 16;
		record = *(const volatile uintptr_t *)record;
	}
	return count;
}

/* Gives 0 if the agent cannot look, which leaves that to the collector. */
static size_t copy_python(struct pl_sample_slot *slot)
{
	if (!pl_has_python())
		return 0;

	PL_WITH_LEAVE_FOR(PL_NEEDS_PROBES);

	return has_leave ? pl_take_python_stack((void *)slot->bytes, room_in_slot() / 4 * 3) : 0;
}

/* With no periods, the stack is sent only as a witness of time in the kernel. */
static void take_sample(struct pl_watched *thread, uint64_t periods, int crash_signal,
			const void *context)
{
	struct pl_tick_times before = thread->times;
	uint64_t now = pl_now_ns();

	thread->times = pl_own_tick_times();
	if (!periods && thread->times.kernel_ns == before.kernel_ns)
		return;
	/* The mappings get an earlier time, so that the collector takes them before the sample. */
	if (!__atomic_exchange_n(&pl_sampler.maps_sent, true, __ATOMIC_RELAXED)) {
		WRITE_ONCE(pl_sampler.maps_sent_ns, now - 2);
		WRITE_ONCE(pl_sampler.maps_sent, send_maps(PL_SLOT_NEW_MAPS, now - 2));
	}

	struct pl_sample_slot *slot = claim_slot(PL_SLOT_STACK, now);

	if (!slot) {
		pl_queue_count_drop(&pl_sampler.queue);
		thread->skipped_periods += periods;
		return;
	}
	slot->skipped_periods = periods ? thread->skipped_periods : 0;
	thread->skipped_periods -= slot->skipped_periods;
	slot->tid = thread->ids.tid;
	slot->region = pl_own_region();
	slot->periods = (uint32_t)periods;
	slot->user_ns = pl_minus(thread->times.user_ns, before.user_ns);
	slot->kernel_ns = pl_minus(thread->times.kernel_ns, before.kernel_ns);
	slot->registers = pl_context_registers(context);
	slot->crash_signal = (uint16_t)crash_signal;

	size_t used = copy_python(slot);

	slot->python_size = (uint16_t)used;
	slot->chain_length = (uint16_t)copy_chain(thread, &slot->registers, slot->bytes + used,
						  room_in_slot() - used);
	used += slot->chain_length * sizeof(uint64_t);
	slot->size = (uint32_t)(used + copy_stack(thread, slot->bytes + used,
						  slot->registers.values[PL_SP_REGISTER],
						  room_in_slot() - used));
	pl_queue_mark(&pl_sampler.queue, slot, PL_SLOT_READY);
}

/*
 * A timer and an event drift against the clock, so the signal nearest to a period's end takes it.
 */
static uint64_t count_periods(struct pl_watched *thread)
{
	uint64_t period = pl_sampler.period_ns;

	if (!period)
		return 1 + thread->nr_merged;

	uint64_t reached = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) + period / 2;
	uint64_t periods = reached < thread->due_ns ? 0 : (reached - thread->due_ns) / period + 1;

	thread->due_ns += periods * period;
	return periods;
}

/* libc's close() would act on a pending cancellation of the thread. */
void *pl_start_sample_event(const struct perf_event_attr *attr, pid_t tid)
{
	PL_WITH_LEAVE_FOR(PL_NEEDS_EVENTS);
	int fd = has_leave ? (int)pl_next_syscall(SYS_perf_event_open, attr, 0, -1, -1,
						  PERF_FLAG_FD_CLOEXEC) :
			     -1;
	void *page = MAP_FAILED;

	if (fd < 0)
		return NULL;
	if (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }) == 0 &&
	    fcntl(fd, F_SETSIG, PL_SAMPLE_SIGNAL) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0)
		page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	pl_next_syscall(SYS_close, fd);
	return page == MAP_FAILED ? NULL : page;
}

/* An event's period cannot be changed without its descriptor, so another takes its place. */
static void end_first_period(struct pl_watched *thread)
{
	void *page = __atomic_exchange_n(&thread->events[0], NULL, __ATOMIC_RELAXED);

	thread->has_first_period = false;
	if (!page)
		return;
	munmap(page, (size_t)getpagesize());
	WRITE_ONCE(thread->events[0],
		   pl_start_sample_event(&pl_sampler.events[0], thread->own_tid));
}

static bool is_ours(const siginfo_t *info)
{
	return info->si_code == SI_TIMER || info->si_code == POLL_IN;
}

/* An event's signals queue up. If each got a sample, a short period would starve the program. */
static uint64_t merge_pending(void)
{
	PL_WITH_LEAVE_FOR(PL_NEEDS_EVENTS);
	uint64_t count = 0;
	siginfo_t info;

	for (; has_leave && pl_take_pending(PL_SAMPLE_SIGNAL, &info); count++) {
		if (!is_ours(&info)) {
			pl_signal_self(PL_SAMPLE_SIGNAL, &info);
			break;
		}
	}
	return count;
}

static void pass_on(int signal, siginfo_t *info, void *context)
{
	struct pl_kernel_action earlier = pl_sampler.earlier;

	if ((uintptr_t)earlier.handler == (uintptr_t)SIG_DFL) {
		pl_next_syscall(SYS_rt_sigaction, signal, &earlier, NULL, sizeof(earlier.mask));
		pl_signal_self(signal, info);
	} else if ((uintptr_t)earlier.handler != (uintptr_t)SIG_IGN) {
		earlier.handler(signal, info, context);
	}
}

void pl_handle_sample_signal(int signal, siginfo_t *info, void *context)
{
	PL_KEEP_ERRNO;
	struct pl_watched *thread = pl_watched;

	if (!is_ours(info)) {
		pass_on(signal, info, context);
		return;
	}

	PL_WITH_LEAVE_FOR(PL_NEEDS_SIGNALS);
	uint64_t periods = thread && has_leave ? count_periods(thread) : 0;

	if (periods || (thread && has_leave && thread->events[0] && info->si_code == SI_TIMER))
		take_sample(thread, periods, 0, context);
	if (thread && has_leave && thread->has_first_period && info->si_code == POLL_IN)
		end_first_period(thread);
	if (periods && thread->events[0])
		thread->nr_merged = merge_pending();
}

void pl_handle_crash_signal(int signal, siginfo_t *info, void *context)
{
	PL_KEEP_ERRNO;
	PL_WITH_LEAVE_FOR(PL_NEEDS_SIGNALS);

	if (has_leave && pl_watched && pl_sampler.generation == pl_generation()) {
		pl_send_last_maps();
		take_sample(pl_watched, 1, signal, context);
	}
	/* It is blocked until this returns, and so arrives with the registers of the crash. */
	pl_signal_self(signal, info);
}

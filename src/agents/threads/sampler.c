#include "agents/threads/sampler.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "agents/next.h"
#include "agents/threads/sandbox.h"
#include "agents/threads/signal_stack.h"
#include "base/clock.h"
#include "base/fork.h"
#include "base/map.h"
#include "channel/writer.h"
#include "gpu/stacks.h"
#include "python/own.h"

PL_DECLARE_NEXT(dlclose);

/* The kernel keeps at least twice this much free below the first thread's stack. */
#define MAIN_STACK_SIZE (64 << 20)

extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier): glibc's own name */

void pl_sampler_claim_signal(void)
{
	PL_KEEP_ERRNO;
	PL_WITH_LEAVE_FOR(PL_NEEDS_SIGNALS | PL_NEEDS_TIMERS);
	struct pl_kernel_action now,
		ours = { pl_handle_sample_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK,
			 .mask = UINT64_MAX };

	if (!pl_sampler.queue.head || !has_leave ||
	    pl_next_syscall(SYS_rt_sigaction, PL_SAMPLE_SIGNAL, NULL, &now, sizeof(now.mask)) !=
		    0 ||
	    now.handler == ours.handler)
		return;
	pl_sampler.earlier = now;
	pl_arch_add_restorer(&ours);
	pl_next_syscall(SYS_rt_sigaction, PL_SAMPLE_SIGNAL, &ours, NULL, sizeof(now.mask));
}

long pl_sampler_swap_action(const struct pl_kernel_action *action, struct pl_kernel_action *old,
			    size_t mask_size)
{
	if (!pl_sampler.queue.head || mask_size != sizeof(action->mask))
		return pl_next_syscall(SYS_rt_sigaction, PL_SAMPLE_SIGNAL, action, old, mask_size);

	struct pl_kernel_action earlier = pl_sampler.earlier;

	if (action)
		pl_sampler.earlier = *action;
	if (old)
		*old = earlier;
	return 0;
}

void pl_sampler_attach(struct pl_channel_header *channel)
{
	PL_WITH_LEAVE_FOR(PL_NEEDS_SIGNALS | PL_NEEDS_TIMERS);

	if (!has_leave)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(pl_sampler.events); i++)
		memcpy(&pl_sampler.events[i], channel->sample_events[i],
		       sizeof(pl_sampler.events[i]));
	pl_sampler.period_ns = channel->sample_period_ns;
	pl_sampler.queue = pl_channel_map_queue(channel, channel->samples);
	pl_python_attach();
	pl_sampler_claim_signal();
}

/*
 * glibc keeps a thread's own record at the top of its stack. How much of the size goes to
 * thread-local data is unknown, so only half counts. pthread_getattr_np() would know, but
 * allocates.
 */
static void find_stack(struct pl_watched *thread)
{
	bool is_first = thread->own_tid == pl_sampler.pid;

	thread->stack_high = is_first ? (uintptr_t)__libc_stack_end : (uintptr_t)pthread_self();
	thread->stack_low = pl_minus(thread->stack_high,
				     is_first ? MAIN_STACK_SIZE : thread->start.stack_size / 2);
}

/* It fires at the kernel's tick, on the way back to user mode, and so interrupts no system call. */
static void start_timer(struct pl_watched *thread, uint64_t first_ns)
{
	struct timespec period = pl_ns_timespec(pl_sampler.period_ns);
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = PL_SAMPLE_SIGNAL,
				  ._sigev_un._tid = thread->own_tid };
	int id;

	thread->due_ns = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) + first_ns;
	if (pl_next_syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &id) != 0)
		return;
	WRITE_ONCE(thread->timer, id + 1);
	pl_next_syscall(SYS_timer_settime, id, 0, &(struct itimerspec){ period, period }, NULL);
}

/*
 * A thread that runs for less than a period would never get a sample. With a first period of random
 * length, it gets one with the chance that its time deserves.
 */
static uint64_t draw_first_period(enum pl_task_report_kind how, pid_t tid)
{
	uint64_t period = pl_sampler.period_ns, shortest = 20 * NS_PER_US;

	if (how != PL_REPORT_START || !pl_sampler.events[0].size || period <= shortest)
		return period;
	return pl_max(pl_hash_mix(pl_now_ns(), (uint64_t)tid) % period, shortest);
}

void pl_sampler_start_thread(enum pl_task_report_kind how)
{
	PL_WITH_LEAVE_FOR(PL_NEEDS_SIGNALS | PL_NEEDS_TIMERS);
	struct pl_watched *thread = pl_watched;

	if (!pl_sampler.queue.head || !has_leave || !thread->ids.tid)
		return;
	if (how != PL_REPORT_START) {
		pl_sampler.generation = pl_generation();
		pl_sampler.pid = getpid();
		pl_sampler.outer_pid = thread->ids.pid;
		pl_sampler.maps_sent = false;
	}
	if (how != PL_REPORT_FORK)
		find_stack(thread);
	if (!pl_signal_stack_start(thread))
		return;
	thread->nr_merged = thread->skipped_periods = 0;
	thread->times = pl_own_tick_times();

	uint64_t first_ns = draw_first_period(how, thread->own_tid);

	if (pl_sampler.period_ns)
		start_timer(thread, first_ns);
	thread->has_first_period = false;
	for (size_t i = 0; i < ARRAY_SIZE(pl_sampler.events) && pl_sampler.events[i].size; i++) {
		struct perf_event_attr attr = pl_sampler.events[i];

		attr.sample_period =
			first_ns < pl_sampler.period_ns ? first_ns : attr.sample_period;
		WRITE_ONCE(thread->events[i], pl_start_sample_event(&attr, thread->own_tid));
	}
	WRITE_ONCE(thread->has_first_period, first_ns < pl_sampler.period_ns);
	pl_send_thread();
}

static void silence(struct pl_watched *thread, bool timer_too)
{
	int timer = timer_too ? __atomic_exchange_n(&thread->timer, 0, __ATOMIC_RELAXED) : 0;

	if (timer)
		pl_next_syscall(SYS_timer_delete, timer - 1);
	for (size_t i = 0; i < ARRAY_SIZE(thread->events); i++) {
		void *page = __atomic_exchange_n(&thread->events[i], NULL, __ATOMIC_RELAXED);

		if (page)
			munmap(page, (size_t)getpagesize());
	}
}

/* A child of a bare clone() has the records, but not the timers and events that they name. */
void pl_sampler_silence_all(bool timers_too)
{
	if (pl_sampler.queue.head && pl_sampler.generation == pl_generation())
		pl_for_each_watched(thread) silence(thread, timers_too);
}

bool pl_sampler_stop_thread(void)
{
	PL_KEEP_ERRNO;
	PL_WITH_LEAVE_FOR(PL_NEEDS_SIGNALS);

	if (!has_leave)
		return !pl_watched->signal_stack;
	silence(pl_watched, true);
	return pl_signal_stack_stop(pl_watched);
}

/* dlopen() has no wrapper, which would change where it searches. The collector polls instead. */
int dlclose(void *library)
{
	pl_send_last_maps();

	int result = PL_NEXT(dlclose)(library);

	WRITE_ONCE(pl_sampler.maps_sent, false);
	pl_gpu_after_dlclose();
	return result;
}

#include "agents/threads/sandbox.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "agents/next.h"
#include "agents/threads/filter.h"
#include "agents/threads/last_words.h"
#include "agents/threads/sampler.h"
#include "base/clock.h"
#include "base/usage.h"
#include "gpu/stacks.h"
#include "preload/exec.h"

PL_DECLARE_NEXT(prctl);
PL_DECLARE_NEXT(syscall);

#define ALL_NEEDS UINT32_MAX
#define LONGEST_WAIT_NS (100 * NS_PER_MS)

struct pl_sandbox pl_sandbox;
long (*pl_next_syscall)(long number, ...);
bool pl_filter_forbids_calls_before_exec;

static struct pl_channel_header *channel;
static uint32_t nr_filters;

/* The system calls of each need, those that libc makes for the agent among them. */
static const struct {
	enum pl_agent_need need;
	int calls[12]; /* up to -1 */
} needs[] = {
	{ PL_NEEDS_SIGNALS,
	  { SYS_rt_sigreturn, SYS_clock_gettime, SYS_timer_delete, SYS_sigaltstack, SYS_mmap,
	    SYS_munmap, -1 } },
	{ PL_NEEDS_TIMERS, { SYS_timer_create, SYS_timer_settime, SYS_rt_sigaction, -1 } },
	{ PL_NEEDS_USAGE,
	  { SYS_getpid, SYS_getppid, SYS_gettid, SYS_prctl, SYS_getrusage, SYS_clock_gettime,
	    SYS_newfstatat, SYS_mremap, SYS_munmap, -1 } },
	{ PL_NEEDS_FILES, { SYS_openat, SYS_read, SYS_close, SYS_getdents64, SYS_readlinkat, -1 } },
	{ PL_NEEDS_PEEKS, { SYS_process_vm_readv, -1 } },
	{ PL_NEEDS_EVENTS,
	  { SYS_perf_event_open, SYS_fcntl, SYS_close, SYS_rt_sigtimedwait, SYS_rt_tgsigqueueinfo,
	    SYS_getpid, SYS_gettid, -1 } },
	{ PL_NEEDS_PROBES, { SYS_rt_sigprocmask, -1 } },
	{ PL_NEEDS_LAST_WORDS,
	  { SYS_rt_sigaction, SYS_rt_sigreturn, SYS_rt_tgsigqueueinfo, SYS_getpid, SYS_gettid,
	    -1 } },
	{ PL_NEEDS_FUTEXES, { SYS_futex, SYS_clock_gettime, -1 } },
};

static void give_up(uint32_t lost)
{
	uint32_t news = lost & ~__atomic_fetch_or(&pl_sandbox.forbidden, lost, __ATOMIC_SEQ_CST);

	pl_gpu_do_without(lost);
	if (!news || !channel)
		return;
	__atomic_fetch_or(&channel->sandbox.given_up, lost, __ATOMIC_RELAXED);
	for (uint64_t start = pl_now_ns();
	     __atomic_load_n(&pl_sandbox.nr_inside, __ATOMIC_ACQUIRE) &&
	     pl_now_ns() - start < LONGEST_WAIT_NS;)
		;
	if (news & (PL_NEEDS_SIGNALS | PL_NEEDS_EVENTS))
		pl_sampler_silence_all(news & PL_NEEDS_SIGNALS);
	if (news & PL_NEEDS_LAST_WORDS)
		pl_stop_watching_for_crashes();
}

/* A filter that no agent has seen being installed may forbid anything. */
void pl_sandbox_attach(struct pl_channel_header *collectors)
{
	pl_next_syscall = PL_NEXT(syscall);
	if (!collectors)
		return;
	nr_filters = pl_count_seccomp_filters();
	if (nr_filters > READ_ONCE(collectors->sandbox.known_filters))
		pl_sandbox.forbidden = ALL_NEEDS;
	else if (nr_filters > collectors->sandbox.own_filters)
		pl_sandbox.forbidden |= READ_ONCE(collectors->sandbox.forbidden);
	pl_gpu_do_without(pl_sandbox.forbidden);
	if (pl_sandbox.forbidden)
		__atomic_fetch_or(&collectors->sandbox.given_up, pl_sandbox.forbidden,
				  __ATOMIC_RELAXED);
	channel = collectors;
}

/* Filters from before the exec allow these calls, since the loader has made them too. */
static void check_calls_before_exec(const struct sock_fprog *filter)
{
	static const int calls[] = { PL_CALLS_BEFORE_EXEC };

	for (size_t i = 0; filter && i < ARRAY_SIZE(calls); i++)
		if (pl_filter_may_harm(filter, calls[i]))
			WRITE_ONCE(pl_filter_forbids_calls_before_exec, true);
}

/* `filter` is NULL for seccomp's strict mode. */
static void before_filter(const struct sock_fprog *filter)
{
	PL_KEEP_ERRNO;
	uint32_t lost = filter ? 0 : ALL_NEEDS;

	for (size_t i = 0; filter && i < ARRAY_SIZE(needs); i++)
		for (const int *call = needs[i].calls; *call >= 0; call++)
			if (pl_filter_may_harm(filter, *call))
				lost |= needs[i].need;
	check_calls_before_exec(filter);
	give_up(lost);
	if (!channel)
		return;
	__atomic_fetch_or(&channel->sandbox.forbidden, lost, __ATOMIC_RELAXED);
	if (__atomic_add_fetch(&nr_filters, 1, __ATOMIC_RELAXED) >
	    READ_ONCE(channel->sandbox.known_filters))
		WRITE_ONCE(channel->sandbox.known_filters, nr_filters);
}

/* Libraries pass no filter at all to find out whether the kernel has seccomp. */
static void before_seccomp(bool is_strict, bool is_filter, unsigned long filter)
{
	if (is_strict || (is_filter && filter >= (unsigned long)getpagesize()))
		before_filter(is_strict ? NULL : (const struct sock_fprog *)filter);
}

static void before_prctl(int option, unsigned long mode, unsigned long filter)
{
	if (option == PR_SET_SECCOMP)
		before_seccomp(mode == SECCOMP_MODE_STRICT, mode == SECCOMP_MODE_FILTER, filter);
}

/*
 * These stand in for two variadic functions. They name the most arguments that those take, which on
 * x86-64 and arm64 arrive in the same places.
 */
typedef unsigned long word;
int pl_prctl(int option, word a, word b, word c, word d) __asm__("prctl");
long pl_syscall(long number, word a, word b, word c, word d, word e, word f) __asm__("syscall");

int pl_prctl(int option, word a, word b, word c, word d)
{
	before_prctl(option, a, b);
	return PL_NEXT(prctl)(option, a, b, c, d);
}

long pl_syscall(long number, word a, word b, word c, word d, word e, word f)
{
	if (number == SYS_seccomp)
		before_seccomp((int)a == SECCOMP_SET_MODE_STRICT && !(int)b && !c,
			       (int)a == SECCOMP_SET_MODE_FILTER, c);
	else if (number == SYS_prctl)
		before_prctl((int)a, b, c);
	/* The sampler's signal would kill a program that has taken its handler away. */
	else if (number == SYS_rt_sigaction && (int)a == PL_SAMPLE_SIGNAL && pl_next_syscall)
		return pl_sampler_swap_action((const void *)b, (void *)c, d);
	return PL_NEXT(syscall)(number, a, b, c, d, e, f);
}

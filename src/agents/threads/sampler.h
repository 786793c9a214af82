/*
 * The signal sampler, a part of the threads agent. It copies the stack, and unwinds nothing.
 *
 * Its signal is the one that glibc keeps for setuid(). glibc lets no program handle, block or wait
 * for that one, runtimes such as Go's leave it alone, and glibc's own handler ignores what it has
 * not sent. So the program never sees a sample, and cannot keep one off.
 */
#pragma once

#include <linux/perf_event.h>

#include "agents/threads/arch.h"
#include "agents/threads/watched.h"
#include "channel/queue.h"
#include "channel/reports.h"

#define PL_SAMPLE_SIGNAL 33

/* These do nothing unless the collector has asked for samples. */
void pl_sampler_attach(struct pl_channel_header *channel);
void pl_sampler_start_thread(enum pl_task_report_kind how);

/* False if the thread's signal stack is still in use. */
bool pl_sampler_stop_thread(void);

/* Puts our handler in front of glibc's, which that installs as it starts its first thread. */
void pl_sampler_claim_signal(void);

/* Ends the perf events of all threads, and with `timers_too` all sampling. */
void pl_sampler_silence_all(bool timers_too);

/* Stands in for the bare rt_sigaction() on our signal, whose handler then stays in front. */
long pl_sampler_swap_action(const struct pl_kernel_action *action, struct pl_kernel_action *old,
			    size_t mask_size);

/* The rest is async-signal-safe. */

extern struct pl_sampler {
	struct pl_queue queue; /* It has no head if the sampler is off. */
	uint64_t period_ns;    /* 0 if each signal is one period of an event */
	struct perf_event_attr events[PL_MOST_SAMPLE_EVENTS]; /* up to the first of size 0 */
	struct pl_kernel_action earlier;
	unsigned int generation;
	pid_t pid;	 /* as the process itself has it */
	pid_t outer_pid; /* as the collector has it */
	bool maps_sent;	 /* The collector has the mappings since the last library was unloaded. */
	uint64_t maps_sent_ns;
} pl_sampler PL_HIDDEN;

struct pl_tick_times pl_own_tick_times(void);

/* Gives a mapped page of the event, which keeps it alive with no descriptor; or NULL. */
void *pl_start_sample_event(const struct perf_event_attr *attr, pid_t tid);

void pl_handle_sample_signal(int signal, siginfo_t *info, void *context);

/* Sends the stack, and then lets the signal end the process. It is installed with SA_RESETHAND. */
void pl_handle_crash_signal(int signal, siginfo_t *info, void *context);

/* These tell the collector that the calling thread is sampled, and that the process exits. */
void pl_send_thread(void);
void pl_send_exit(void);

/* Before mappings go away: sends those that earlier samples may lie in. */
void pl_send_last_maps(void);

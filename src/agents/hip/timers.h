/*
 * Times launches by a pair of events around each, and completes their records. A forked child
 * starts with nothing, and so never waits for its parent's work. Callers keep the thread's errors.
 */
#pragma once

#include "agents/hip/api.h"
#include "channel/dispatches.h"

struct pl_hip_timer;

/* Starts a timer just before a launch. Gives NULL if the launch cannot be timed. */
struct pl_hip_timer *pl_hip_timer_start(int device, hip_stream stream);

/* Stops the timer just after the launch, and takes over both the timer and the record. */
void pl_hip_timer_stop(struct pl_hip_timer *timer, hip_stream stream, struct pl_dispatch *record);

/* Gives the timer back if the launch has failed. It does not call the runtime. */
void pl_hip_timer_cancel(struct pl_hip_timer *timer);

/* Whether any launch waits to be completed. It does not call the runtime. */
bool pl_hip_timers_pending(void);

/* Completes the launches that have ended, and waits for none. */
void pl_hip_timers_collect(void);

/* Waits a limited time for the launches of one device, or of all. The rest end as untimed. */
#define PL_HIP_ALL_DEVICES (-1)
void pl_hip_timers_drain(int device);

/* Forgets the events of a drained device, which the runtime is about to destroy. */
void pl_hip_timers_forget(int device);

/*
 * Asking about an event can invalidate a stream capture, even one of another thread. So nothing is
 * collected until each pause has had its resume. These do not call the runtime.
 */
void pl_hip_timers_pause(void);
void pl_hip_timers_resume(void);

/*
 * How the GPU agents record launches, copies and waits. Any thread may call any of these, and they
 * keep errno. Neither texts nor records cross a fork.
 */
#pragma once

#include "channel/dispatches.h"

/* False if no collector is there, and the agent should then stay out of the way. */
bool pl_launches_wanted(void);

/*
 * The calling thread, its innermost open region, the time, and under `record` its stack. Call it
 * inside the program's own call. A copy of the site serves any thread of the process, at any time.
 */
struct pl_launch_site pl_launch_site(void);

/* Equal texts are stored once. It takes a lock, and gives 0 if there is no room. */
uint64_t pl_launch_text(const char *text);

/*
 * The text that stands for a device. Its `address` tells it from others of the same name, and is
 * the same in every process: "0000:3b:00.0" on PCI, else "#" and a number, or empty if unknown.
 */
uint64_t pl_launch_device(const char *name, const char *address);

/*
 * Notes a launch from its backend, kind, site, name, device, queue and sizes. Until pl_launch_end()
 * its owner may still change the record's fields. NULL if there is no room, which is counted; the
 * functions below then do nothing.
 */
struct pl_dispatch *pl_launch_begin(const struct pl_dispatch *launch);

/* `names` are texts. A value that is not finite, or is negative, counts as unknown. */
void pl_launch_counters(struct pl_dispatch *record, const uint64_t *names, const double *values,
			size_t count);

/* Completes the record, which must not be touched afterwards. Set its times or its error first. */
void pl_launch_end(struct pl_dispatch *record, enum pl_dispatch_state state);

/* These go around a call in which the thread waits for a device. `call` is a text. */
struct pl_dispatch *pl_gpu_wait_begin(enum pl_backend backend, uint64_t call);
void pl_gpu_wait_end(struct pl_dispatch *record);

/* For the program's own start and stop of profiling. It counts only if the user has asked so. */
void pl_gpu_capture_switch(bool on);

/* While this is false, an agent passes launches and copies on, and notes none. */
bool pl_gpu_capture_is_on(void);

/* For launches that the runtime itself has lost. */
void pl_launches_dropped(uint64_t count);

/* Has the report say a whole sentence, once however often it is sent. */
void pl_launches_note(const char *sentence);

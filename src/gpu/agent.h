/* What the GPU agents do alike, on top of gpu/launches.h. */
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/fork.h"
#include "gpu/launches.h"

/* At exit an agent waits this long for launches in flight, since a kernel may never end. */
#define PL_GPU_PATIENCE_NS (2 * NS_PER_S)

/*
 * Registers the agent's one exit handler, unless that has been done. A fork waits for this. Its
 * child would otherwise lack the handler, or hang at its exit on the lock that atexit() holds.
 */
static inline bool pl_gpu_watch_exit(void (*handler)(void))
{
	static bool watching;

	if (likely(READ_ONCE(watching)))
		return true;

	PL_GUARD(PL_LOCK_GPU_AGENT);

	WRITE_ONCE(watching, watching || atexit(handler) == 0);
	return watching;
}

/* Completes a launch that has failed with the runtime's code `error`. `record` may be NULL. */
static inline void pl_launch_fail(struct pl_dispatch *record, int error)
{
	if (record)
		record->error = error;
	pl_launch_end(record, PL_DISPATCH_FAILED);
}

/*
 * Says that the process records nothing of a back end from `since_ns` to its end. `reason` is a
 * clause for the report. To the views this is a pause, and so not idle time.
 */
static inline void pl_launches_cease(enum pl_backend backend, uint64_t since_ns, const char *reason)
{
	struct pl_dispatch pause = { .kind = PL_WORK_PAUSE,
				     .backend = backend,
				     .site = pl_launch_site(),
				     .name = pl_launch_text(reason) };

	pause.site.time_ns = since_ns;
	pl_launch_end(pl_launch_begin(&pause), PL_DISPATCH_UNTIMED);
}

/* pl_launches_note() with a format. */
static inline PL_PRINTF(1, 2) void pl_launches_notef(const char *format, ...)
{
	char sentence[640];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	pl_launches_note(sentence);
}

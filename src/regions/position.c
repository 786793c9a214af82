/* Async-signal-safe. */
#include "regions/position.h"

#include "base/usage.h"
#include "regions/tracer.h"

struct pl_position pl_own_position(void)
{
	static PL_TLS struct {
		unsigned int generation;
		pid_t tid;
	} self;
	const struct pl_tracer *tracer = pl_tracer;

	if (self.generation != pl_generation()) {
		PL_KEEP_ERRNO;

		self.generation = pl_generation();
		self.tid = pl_proc_own_id("/proc/thread-self", gettid());
	}
	return (struct pl_position){ self.tid, tracer->track && tracer->current->up ?
						       tracer->current->offset :
						       0 };
}

/* Async-signal-safe, since the signal sampler tags its samples in the same way. */
#include "gpu/launches.h"
#include "regions/tracer.h"

struct pl_launch_site pl_launch_site(void)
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
	return (struct pl_launch_site){
		pl_now_ns(), tracer->track && tracer->current->up ? tracer->current->offset : 0,
		self.tid
	};
}

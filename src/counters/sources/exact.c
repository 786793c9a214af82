#include "counters/sources/exact.h"

#include <signal.h>

#include "base/error.h"

static int follow_others(struct pl_exact_source *self, const struct pl_target *target,
			 uint32_t counters)
{
	static const struct pl_source_ops ops = { .read = pl_exact_source_read_others,
						  .read_as_guest = pl_exact_source_read_others };
	bool is_process = target->kind == PERFLOOM_TARGET_PROCESS;
	const char *kind = is_process ? "process" : "thread";

	if (target->kind == PERFLOOM_TARGET_CPU)
		return pl_fail(ENOENT, "--exact counts threads and processes, and no whole CPU");
	/* kill() finds any thread, and tgkill() only the first of a process. */
	if ((is_process ? tgkill(target->id, target->id, 0) : kill(target->id, 0)) &&
	    errno == ESRCH)
		return pl_fail(ESRCH, "there is no %s %d", kind, target->id);
	self->source.ops = &ops;
	self->nr_gaps = PERFLOOM_UNKNOWN;
	self->others =
		(struct pl_exact_others){ target->id, is_process, target->inherit, counters };
	if (!pl_exact_request(PL_EXACT_FOLLOW_OTHERS, (uintptr_t)&self->others))
		return pl_fail(ENOENT, "cannot count %s %d: it does not run under the same --exact",
			       kind, target->id);
	return 0;
}

int pl_exact_source_open(const struct pl_target *target, const struct pl_request *request,
			 struct pl_source **source)
{
	static const struct pl_source_ops ops = { .read = pl_exact_source_read };
	pl_autofree struct pl_exact_source *self =
		calloc(1, sizeof(*self) + request->count * sizeof(self->counters[0]));
	uint32_t mask = 0;

	if (!self)
		return pl_fail_memory();
	self->source.ops = &ops;
	self->count = request->count;
	for (unsigned int i = 0; i < request->count; i++) {
		self->counters[i].counter =
			(enum pl_exact_counter)request->wanted[i].counter->parts[0].config;
		self->counters[i].slot = request->wanted[i].slot;
		mask |= 1U << self->counters[i].counter;
	}
	if (!pl_target_is_self(target))
		PL_TRY(follow_others(self, target, mask));
	pl_exact_request(PL_EXACT_ENABLE, mask);
	*source = &pl_steal(&self)->source;
	return 0;
}

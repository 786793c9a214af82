#include "counters/sources/usage.h"

#include "base/error.h"
#include "counters/thread.h"

static int create(const struct pl_usage_source *model, const struct pl_request *request,
		  struct pl_source **source)
{
	struct pl_usage_source *self =
		malloc(sizeof(*self) + request->count * sizeof(self->counters[0]));

	if (!self)
		return pl_fail_memory();
	*self = *model;
	self->count = request->count;
	for (unsigned int i = 0; i < request->count; i++) {
		self->counters[i].field = pl_counter_usage_field(request->wanted[i].counter);
		self->counters[i].slot = request->wanted[i].slot;
	}
	*source = &self->source;
	return 0;
}

int pl_clock_source_open(const struct pl_target *target, const struct pl_request *request,
			 struct pl_source **source)
{
	struct pl_usage_source model = { { &pl_clock_ops }, &target->owner->cputime, target->id };

	pl_cputime_open(model.clock);
	return create(&model, request, source);
}

int pl_usage_source_open(const struct pl_target *target, const struct pl_request *request,
			 struct pl_source **source)
{
	return create(&(struct pl_usage_source){ { &pl_usage_ops }, .tid = target->id }, request,
		      source);
}

int pl_proc_source_open(const struct pl_target *target, const struct pl_request *request,
			struct pl_source **source)
{
	bool thread = target->kind == PERFLOOM_TARGET_THREAD;
	pid_t pid = pl_proc_owner(target->id);
	struct pl_task_status status;

	if (pid <= 0 || pl_proc_thread(pid, thread ? target->id : pid, &status) != 0)
		return pl_fail(ESRCH, "there is no %s %d", thread ? "thread" : "process",
			       target->id);

	struct pl_usage_source model = { { &pl_proc_ops },
					 .pid = pid,
					 .tid = thread ? target->id : 0,
					 .birth_ns = status.birth_ns };

	return create(&model, request, source);
}

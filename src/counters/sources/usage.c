#include "counters/sources/usage.h"

#include "base/error.h"
#include "counters/thread.h"

static struct pl_usage_source *create(const struct pl_source_ops *ops,
				      const struct pl_request *request)
{
	struct pl_usage_source *self =
		calloc(1, sizeof(*self) + request->count * sizeof(self->counters[0]));

	if (!self)
		return NULL;
	self->source.ops = ops;
	self->count = request->count;
	for (unsigned int i = 0; i < request->count; i++) {
		self->counters[i].field = pl_counter_usage_field(request->wanted[i].counter);
		self->counters[i].slot = request->wanted[i].slot;
	}
	return self;
}

int pl_clock_source_open(const struct pl_target *target, const struct pl_request *request,
			 struct pl_source **source)
{
	struct pl_usage_source *self = create(&pl_clock_ops, request);

	if (!self)
		return pl_fail_memory();
	self->clock = &target->owner->cputime;
	pl_cputime_open(self->clock);
	*source = &self->source;
	return 0;
}

int pl_usage_source_open(const struct pl_target *target, const struct pl_request *request,
			 struct pl_source **source)
{
	struct pl_usage_source *self = create(&pl_usage_ops, request);

	if (!self)
		return pl_fail_memory();
	*source = &self->source;
	return 0;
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

	struct pl_usage_source *self = create(&pl_proc_ops, request);

	if (!self)
		return pl_fail_memory();
	self->pid = pid;
	self->tid = thread ? target->id : 0;
	self->birth_ns = status.birth_ns;
	*source = &self->source;
	return 0;
}

#include "agents/opencl/command.h"

#include "base/fork.h"
#include "gpu/agent.h"

/* The two clocks may drift apart by one part in this many. */
#define DRIFT 1024

static uint64_t launched, completed;
static unsigned int generation; /* The process that has launched, or 0 before any launch. */

/*
 * The host's clock less the device's. A launch is queued after we note it, so each one gives a
 * lower bound. The highest is the best, once older ones have been lowered for drift.
 */
static int64_t clock_offset(struct pl_cl_queue *queue, uint64_t noted_ns, cl_ulong queued)
{
	int64_t ageing = (int64_t)(noted_ns / DRIFT), bound = (int64_t)(noted_ns - queued) + ageing;
	int64_t best = READ_ONCE(queue->clock_bound);

	if (bound > best)
		WRITE_ONCE(queue->clock_bound, bound);
	return (bound > best ? bound : best) - ageing;
}

static bool take_times(struct pl_dispatch *record, cl_event event)
{
	static const cl_profiling_info wanted[] = { CL_PROFILING_COMMAND_QUEUED,
						    CL_PROFILING_COMMAND_START,
						    CL_PROFILING_COMMAND_END };
	struct pl_cl_queue *queue = (struct pl_cl_queue *)record->queue;
	cl_ulong times[ARRAY_SIZE(wanted)];

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (!queue || pl_cl->clGetEventProfilingInfo(event, wanted[i], sizeof(times[i]),
							     &times[i], NULL) != CL_SUCCESS)
			return false;

	uint64_t offset = (uint64_t)clock_offset(queue, record->site.time_ns, times[0]);

	record->start_ns = times[1] + offset;
	record->end_ns = times[2] + offset;
	return true;
}

static void on_complete(cl_event event, cl_int status, void *data)
{
	struct pl_dispatch *record = data;

	if (status < 0)
		pl_launch_fail(record, status);
	else
		pl_launch_end(record,
			      take_times(record, event) ? PL_DISPATCH_TIMED : PL_DISPATCH_UNTIMED);
	pl_cl->clReleaseEvent(event);
	__atomic_fetch_add(&completed, 1, __ATOMIC_RELAXED);
}

/* A program may exit without clFinish(). A forked child has no runtime to wait for. */
static void wait_for_launches(void)
{
	uint64_t deadline = pl_now_ns() + PL_GPU_PATIENCE_NS;

	while (READ_ONCE(generation) == pl_generation() &&
	       READ_ONCE(completed) < READ_ONCE(launched) && pl_now_ns() < deadline)
		usleep(500);
}

static void follow(struct pl_dispatch *record, cl_event event)
{
	if (!READ_ONCE(generation))
		WRITE_ONCE(generation, pl_generation());
	/* Our exit handler is registered this late so that it runs before those of the runtime. */
	pl_gpu_watch_exit(wait_for_launches);
	__atomic_fetch_add(&launched, 1, __ATOMIC_RELAXED);
	if (pl_cl->clSetEventCallback(event, CL_COMPLETE, on_complete, record) != CL_SUCCESS)
		on_complete(event, CL_COMPLETE, record);
}

struct pl_dispatch *pl_cl_note(struct pl_cl_queue *queue, struct pl_dispatch *work)
{
	work->backend = PL_OPENCL;
	work->queue = (uintptr_t)queue;
	work->device = queue ? queue->device_text : 0;
	work->site = pl_launch_site();
	return pl_launch_begin(work);
}

struct pl_dispatch *pl_cl_note_copy(cl_command_queue handle, enum pl_work_kind kind, uint64_t bytes)
{
	if (!pl_gpu_capture_is_on())
		return NULL;
	return pl_cl_note(pl_cl_find_queue(handle),
			  &(struct pl_dispatch){ .kind = kind, .bytes = bytes });
}

cl_int pl_cl_follow(const struct pl_cl_command *command, cl_int result, cl_event *event_out)
{
	pl_gpu_wait_end(command->wait);
	if (result != CL_SUCCESS || !command->record) {
		pl_launch_fail(command->record, result);
		/* A blocking call that fails for an event that it awaits may still give its own. */
		if (command->event && event_out)
			*event_out = command->event;
		return result;
	}
	if (event_out) {
		*event_out = command->event;
		pl_cl->clRetainEvent(command->event);
	}
	follow(command->record, command->event);
	return result;
}

uint64_t pl_cl_bytes_of_box(const size_t *sizes, cl_mem image)
{
	size_t element = 1;

	if (!sizes || (image && pl_cl->clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof(element),
						      &element, NULL) != CL_SUCCESS))
		return PL_UNKNOWN_BYTES;
	return (uint64_t)element * sizes[0] * sizes[1] * sizes[2];
}

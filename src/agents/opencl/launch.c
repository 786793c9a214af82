/* Notes each launch, and completes it when its event does. */
#include "agents/opencl/layer.h"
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
	/* Our exit handler is registered this late so that it runs before those of the runtime. */
	if (!READ_ONCE(generation) &&
	    !__atomic_exchange_n(&generation, pl_generation(), __ATOMIC_RELAXED))
		atexit(wait_for_launches);
	__atomic_fetch_add(&launched, 1, __ATOMIC_RELAXED);
	if (pl_cl->clSetEventCallback(event, CL_COMPLETE, on_complete, record) != CL_SUCCESS)
		on_complete(event, CL_COMPLETE, record);
}

static uint64_t name_of(cl_kernel kernel)
{
	char usual[256];
	size_t size = 0;

	if (pl_cl->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(usual), usual, NULL) ==
	    CL_SUCCESS)
		return pl_launch_text(usual);
	pl_cl->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);

	pl_autofree char *name = size ? malloc(size) : NULL;

	if (name &&
	    pl_cl->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL) == CL_SUCCESS)
		return pl_launch_text(name);
	return pl_launch_text("(unknown)");
}

/* Without a local size the runtime chooses one, and does not tell. */
static struct pl_dispatch *note(cl_command_queue handle, cl_kernel kernel, cl_uint dimensions,
				const size_t *global, const size_t *local)
{
	struct pl_cl_queue *queue = pl_cl_find_queue(handle);
	struct pl_dispatch launch = { .backend = PL_OPENCL,
				      .name = name_of(kernel),
				      .queue = (uintptr_t)queue,
				      .local_bytes = PL_UNKNOWN_SIZE };
	cl_ulong local_bytes;

	for (cl_uint i = 0; i < 3 && dimensions >= 1 && dimensions <= 3; i++) {
		launch.grid[i] = !global ? 0 : i < dimensions ? global[i] : 1;
		launch.group[i] = !local ? 0 : i < dimensions ? (uint32_t)local[i] : 1;
	}
	if (queue) {
		launch.device = queue->device_name;
		if (pl_cl->clGetKernelWorkGroupInfo(kernel, queue->device, CL_KERNEL_LOCAL_MEM_SIZE,
						    sizeof(local_bytes), &local_bytes,
						    NULL) == CL_SUCCESS)
			launch.local_bytes = (uint32_t)pl_min(local_bytes, PL_UNKNOWN_SIZE);
	}
	launch.site = pl_launch_site();
	return pl_launch_begin(&launch);
}

static cl_int after_enqueue(struct pl_dispatch *record, cl_int result, cl_event event,
			    cl_event *event_out)
{
	if (result != CL_SUCCESS) {
		pl_launch_fail(record, result);
		return result;
	}
	if (event_out) {
		*event_out = event;
		pl_cl->clRetainEvent(event);
	}
	follow(record, event);
	return result;
}

static cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
			    const size_t *offset, const size_t *global, const size_t *local,
			    cl_uint nr_awaited, const cl_event *awaited, cl_event *event_out)
{
	struct pl_dispatch *record = note(queue, kernel, dimensions, global, local);
	cl_event event = NULL;
	cl_int result =
		pl_cl->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
					      nr_awaited, awaited, record ? &event : event_out);

	return record ? after_enqueue(record, result, event, event_out) : result;
}

static cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint nr_awaited,
			   const cl_event *awaited, cl_event *event_out)
{
	const size_t one = 1;
	struct pl_dispatch *record = note(queue, kernel, 1, &one, &one);
	cl_event event = NULL;
	cl_int result = pl_cl->clEnqueueTask(queue, kernel, nr_awaited, awaited,
					     record ? &event : event_out);

	return record ? after_enqueue(record, result, event, event_out) : result;
}

void pl_cl_hook_launches(cl_icd_dispatch *table)
{
	table->clEnqueueNDRangeKernel = enqueue_range;
	table->clEnqueueTask = enqueue_task;
}

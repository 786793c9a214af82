#include "agents/hip/launch.h"

#include <string.h>

#include "agents/hip/devices.h"
#include "agents/hip/kernels.h"
#include "agents/hip/runtime.h"
#include "gpu/agent.h"

static __thread bool inside;

bool pl_hip_enter(void)
{
	if (inside || !pl_hip()->observed)
		return false;
	inside = true;
	return true;
}

void pl_hip_leave(void)
{
	inside = false;
}

static void drain_at_exit(void)
{
	if (!pl_hip_enter())
		return;
	if (pl_hip_timers_pending()) {
		PL_HIP_KEEP_ERRORS;

		pl_hip_timers_drain(PL_HIP_ALL_DEVICES);
	}
	pl_hip_leave();
}

static bool is_default(hip_stream stream)
{
	return (uintptr_t)stream <= (uintptr_t)HIP_STREAM_PER_THREAD;
}

/* Gives -1 if the device is unknown. */
static int device_of(hip_stream stream)
{
	int device;

	if (!is_default(stream))
		return pl_hip()->hipGetStreamDeviceId(stream);
	return pl_hip()->hipGetDevice(&device) == HIP_SUCCESS ? device : -1;
}

/* A default stream's handle stands for one queue on each device. Real handles are even. */
static uint64_t queue_of(hip_stream stream, int device, int32_t tid)
{
	if (!is_default(stream))
		return (uintptr_t)stream;
	return (stream == HIP_STREAM_PER_THREAD ? (uint64_t)tid << 16 : 0) | (uint8_t)device << 1 |
	       1;
}

static void describe_kernel(struct pl_dispatch *work, const struct pl_hip_launch *launch,
			    const struct pl_hip_device *device)
{
	struct pl_hip_kernel kernel = pl_hip_find_kernel(launch->kernel, device);

	work->name = launch->name ? pl_launch_text(launch->name) : kernel.text;
	memcpy(work->grid, launch->grid, sizeof(work->grid));
	memcpy(work->group, &launch->block, sizeof(work->group));
	work->local_bytes =
		pl_min(kernel.needs.local_bytes + pl_min(launch->shared, PL_UNKNOWN_SIZE),
		       PL_UNKNOWN_SIZE);
	work->resources = kernel.needs.resources;
	work->has_resources = true;
}

static struct pl_dispatch *note_launch(const struct pl_hip_launch *launch, int index)
{
	const struct pl_hip_device *device = pl_hip_device(index);
	struct pl_dispatch work = { .backend = PL_HIP,
				    .kind = launch->kind,
				    .site = pl_launch_site(),
				    .device = device ? device->text : 0,
				    .bytes = launch->bytes };

	work.queue = queue_of(launch->stream, index, work.site.tid);
	if (launch->kind == PL_WORK_KERNEL)
		describe_kernel(&work, launch, device);
	return pl_launch_begin(&work);
}

bool pl_hip_launch_begin(struct pl_hip_launch *launch)
{
	if (!pl_gpu_capture_is_on())
		return false;

	PL_HIP_KEEP_ERRORS;
	int capture = HIP_CAPTURE_NONE;

	/* Both mean the same stream, but ROCm 6.3 crashes if an event is recorded on the former. */
	if (launch->stream == HIP_STREAM_LEGACY)
		launch->stream = NULL;

	/* The null stream cannot be captured. */
	bool usable = !launch->unknown_stream &&
		      (!launch->stream ||
		       pl_hip()->hipStreamIsCapturing(launch->stream, &capture) == HIP_SUCCESS);

	/* During a capture the call only adds a node to a graph, and so would our events. */
	if (usable && capture != HIP_CAPTURE_NONE)
		return false;

	int device = usable ? device_of(launch->stream) : -1;

	launch->record = note_launch(launch, device);
	if (launch->record)
		launch->timer = pl_hip_timer_start(device, launch->stream);
	return true;
}

void pl_hip_launch_end(struct pl_hip_launch *launch, int error)
{
	if (error != HIP_SUCCESS) {
		pl_launch_fail(launch->record, error);
		if (launch->timer)
			pl_hip_timer_cancel(launch->timer);
	} else if (launch->timer) {
		PL_HIP_KEEP_ERRORS;

		pl_hip_timer_stop(launch->timer, launch->stream, launch->record);
		/* A launch has succeeded, so the runtime's exit handlers will run after ours. */
		pl_gpu_watch_exit(drain_at_exit);
	} else {
		pl_launch_end(launch->record, PL_DISPATCH_UNTIMED);
	}
}

void pl_hip_launch_refused(const struct pl_hip_launch *launch, int error)
{
	if (pl_gpu_capture_is_on())
		pl_launch_fail(note_launch(launch, -1), error);
}

struct pl_dispatch *pl_hip_wait_begin(const char *call)
{
	return pl_gpu_wait_begin(PL_HIP, pl_launch_text(call));
}

void pl_hip_synchronized(void)
{
	if (pl_hip_timers_pending()) {
		PL_HIP_KEEP_ERRORS;

		pl_hip_timers_collect();
		/* In ROCm 7, hipExtGetLastError() gives the result of the latest call. */
		pl_hip()->hipGetDevice(&(int){ 0 });
	}
}

void pl_hip_before_reset(void)
{
	PL_HIP_KEEP_ERRORS;
	int device = device_of(NULL);

	if (device >= 0) {
		pl_hip_timers_drain(device);
		pl_hip_timers_forget(device);
	}
}

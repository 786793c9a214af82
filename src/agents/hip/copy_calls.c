/* The agent's stand-ins for the calls that copy or fill memory. */
#include "agents/hip/launch.h"
#include "agents/hip/runtime.h"
#include "agents/hip/transfer.h"
#include "gpu/launches.h"

struct call {
	struct pl_hip_launch launch;
	struct pl_dispatch *wait;
};

/*
 * `blocking_name` is NULL for the calls that end in Async. The others also return at once, unless
 * the host's memory takes part.
 */
static void begin_copy(struct call *call, struct pl_hip_transfer transfer, hip_stream stream,
		       const char *blocking_name)
{
	*call = (struct call){
		.launch = { .kind = transfer.kind, .bytes = transfer.bytes, .stream = stream }
	};
	if (!transfer.bytes || (!transfer.is_on_host && !pl_hip_launch_begin(&call->launch)))
		return;
	if (blocking_name &&
	    (transfer.kind == PL_WORK_TO_DEVICE || transfer.kind == PL_WORK_TO_HOST))
		call->wait = pl_hip_wait_begin(blocking_name);
}

static int end_copy(struct call *call, int error)
{
	pl_gpu_wait_end(call->wait);
	pl_hip_launch_end(&call->launch, error);
	if (call->wait && error == HIP_SUCCESS)
		pl_hip_synchronized();
	pl_hip_leave();
	return error;
}

static struct pl_hip_transfer fill(uint64_t bytes)
{
	return (struct pl_hip_transfer){ .kind = PL_WORK_FILL, .bytes = bytes };
}

/* clang-format off */

#define LIST(...) __VA_ARGS__

#define STAND_IN(name, on_stream, blocks, parameters, arguments, transfer)              \
	int name(LIST parameters)                                                       \
	{                                                                               \
		struct call call;                                                       \
		if (!pl_gpu_capture_is_on() || !pl_hip_enter())                         \
			return PL_HIP_NEXT(name, LIST arguments);                       \
		begin_copy(&call, transfer, on_stream, (blocks) ? #name : NULL);        \
		return end_copy(&call, PL_HIP_NEXT(name, LIST arguments));              \
	}
#define WITH_STREAM(name, on_stream, blocks, parameters, arguments, transfer)           \
	STAND_IN(name, on_stream, blocks, (LIST parameters, hip_stream stream),         \
		 (LIST arguments, stream), transfer)

/* Each of these takes a name, its parameters, the same as arguments, and the transfer. */
#define ONE_FORM(name, ...) STAND_IN(name, NULL, true, __VA_ARGS__)
#define SPT_FORM(name, ...) STAND_IN(name##_spt, HIP_STREAM_PER_THREAD, true, __VA_ARGS__)
#define TWO_FORMS(name, ...) \
	ONE_FORM(name, __VA_ARGS__) WITH_STREAM(name##Async, stream, false, __VA_ARGS__)
#define FOUR_FORMS(name, ...) \
	TWO_FORMS(name, __VA_ARGS__) SPT_FORM(name, __VA_ARGS__) \
	WITH_STREAM(name##Async_spt, pl_hip_per_thread(stream), false, __VA_ARGS__)

FOUR_FORMS(hipMemcpy, (void *to, const void *from, size_t size, int kind),
	(to, from, size, kind), pl_hip_copy(to, from, kind, size))
WITH_STREAM(hipMemcpyWithStream, stream, true, (void *to, const void *from, size_t size, int kind),
	(to, from, size, kind), pl_hip_copy(to, from, kind, size))
TWO_FORMS(hipMemcpyHtoD, (void *to, const void *from, size_t size),
	(to, from, size), pl_hip_copy(to, from, HIP_HOST_TO_DEVICE, size))
TWO_FORMS(hipMemcpyDtoH, (void *to, const void *from, size_t size),
	(to, from, size), pl_hip_copy(to, from, HIP_DEVICE_TO_HOST, size))
TWO_FORMS(hipMemcpyDtoD, (void *to, const void *from, size_t size),
	(to, from, size), pl_hip_copy(to, from, HIP_DEVICE_TO_DEVICE, size))
TWO_FORMS(hipMemcpyPeer, (void *to, int to_device, const void *from, int from_device, size_t size),
	(to, to_device, from, from_device, size), pl_hip_copy(to, from, HIP_DEVICE_TO_DEVICE, size))
FOUR_FORMS(hipMemcpyToSymbol, (const void *to, const void *from, size_t size, size_t offset, int kind),
	(to, from, size, offset, kind), pl_hip_copy(pl_hip_on_device, from, kind, size))
FOUR_FORMS(hipMemcpyFromSymbol, (void *to, const void *from, size_t size, size_t offset, int kind),
	(to, from, size, offset, kind), pl_hip_copy(to, pl_hip_on_device, kind, size))
FOUR_FORMS(hipMemcpy2D,
	(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
	 int kind),
	(to, to_pitch, from, from_pitch, width, height, kind),
	pl_hip_copy(to, from, kind, width * height))
FOUR_FORMS(hipMemcpy3D, (const struct hip_copy_3d *box), (box), pl_hip_copy_3d(box))
TWO_FORMS(hipMemcpyParam2D, (const struct hip_driver_copy_2d *box), (box), pl_hip_driver_copy_2d(box))
ONE_FORM(hipDrvMemcpy2DUnaligned, (const struct hip_driver_copy_2d *box),
	(box), pl_hip_driver_copy_2d(box))
TWO_FORMS(hipDrvMemcpy3D, (const void *box), (box), pl_hip_driver_copy_3d(box))

TWO_FORMS(hipMemcpyHtoA, (hip_array to, size_t offset, const void *from, size_t size),
	(to, offset, from, size), pl_hip_copy(to, from, HIP_HOST_TO_DEVICE, size))
TWO_FORMS(hipMemcpyAtoH, (void *to, hip_array from, size_t offset, size_t size),
	(to, from, offset, size), pl_hip_copy(to, from, HIP_DEVICE_TO_HOST, size))
ONE_FORM(hipMemcpyDtoA, (hip_array to, size_t offset, const void *from, size_t size),
	(to, offset, from, size), pl_hip_copy(to, from, HIP_DEVICE_TO_DEVICE, size))
ONE_FORM(hipMemcpyAtoD, (void *to, hip_array from, size_t offset, size_t size),
	(to, from, offset, size), pl_hip_copy(to, from, HIP_DEVICE_TO_DEVICE, size))
ONE_FORM(hipMemcpyAtoA,
	(hip_array to, size_t to_offset, hip_array from, size_t from_offset, size_t size),
	(to, to_offset, from, from_offset, size), pl_hip_copy(to, from, HIP_DEVICE_TO_DEVICE, size))
ONE_FORM(hipMemcpyToArray, (hip_array to, size_t x, size_t y, const void *from, size_t size, int kind),
	(to, x, y, from, size, kind), pl_hip_copy(pl_hip_on_device, from, kind, size))
ONE_FORM(hipMemcpyFromArray, (void *to, hip_array from, size_t x, size_t y, size_t size, int kind),
	(to, from, x, y, size, kind), pl_hip_copy(to, pl_hip_on_device, kind, size))
SPT_FORM(hipMemcpyFromArray, (void *to, hip_array from, size_t x, size_t y, size_t size, int kind),
	(to, from, x, y, size, kind), pl_hip_copy(to, pl_hip_on_device, kind, size))
FOUR_FORMS(hipMemcpy2DToArray,
	(hip_array to, size_t x, size_t y, const void *from, size_t pitch, size_t width, size_t height,
	 int kind),
	(to, x, y, from, pitch, width, height, kind),
	pl_hip_copy(pl_hip_on_device, from, kind, width * height))
FOUR_FORMS(hipMemcpy2DFromArray,
	(void *to, size_t pitch, hip_array from, size_t x, size_t y, size_t width, size_t height,
	 int kind),
	(to, pitch, from, x, y, width, height, kind),
	pl_hip_copy(to, pl_hip_on_device, kind, width * height))
ONE_FORM(hipMemcpy2DArrayToArray,
	(hip_array to, size_t to_x, size_t to_y, hip_array from, size_t from_x, size_t from_y,
	 size_t width, size_t height, int kind),
	(to, to_x, to_y, from, from_x, from_y, width, height, kind),
	pl_hip_copy(to, from, HIP_DEVICE_TO_DEVICE, width * height))

FOUR_FORMS(hipMemset, (void *to, int value, size_t size), (to, value, size), fill(size))
TWO_FORMS(hipMemsetD8, (void *to, unsigned char value, size_t count), (to, value, count), fill(count))
TWO_FORMS(hipMemsetD16, (void *to, unsigned short value, size_t count),
	(to, value, count), fill(count * 2))
TWO_FORMS(hipMemsetD32, (void *to, int value, size_t count), (to, value, count), fill(count * 4))
FOUR_FORMS(hipMemset2D, (void *to, size_t pitch, int value, size_t width, size_t height),
	(to, pitch, value, width, height), fill(width * height))
FOUR_FORMS(hipMemset3D, (struct hip_pitched_pointer to, int value, struct hip_extent extent),
	(to, value, extent), fill(extent.width * extent.height * extent.depth))

/* clang-format on */

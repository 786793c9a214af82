/*
 * Calls every copy and fill of the stand-in. For each it prints the function, the stream, the
 * direction and the bytes that it means, and then what it sees of the result.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "stand_in.h"

static hip_stream stream;
static char host[1];

static void show(const char *name, const char *queue, const char *meant, int result)
{
	printf("%s %s %s %d %d %d\n", name, queue, meant, result, errno, hipGetLastError());
	errno = ENOTTY;
}

#define FORM(name, queue, meant, ...) show(#name, queue, meant, name(__VA_ARGS__))
#define ONE(name, ...) FORM(name, "null", __VA_ARGS__)
#define TWO(name, ...) (ONE(name, __VA_ARGS__), FORM(name##Async, "made", __VA_ARGS__, stream))
#define FOUR(name, ...)                                                \
	(TWO(name, __VA_ARGS__), FORM(name##_spt, "own", __VA_ARGS__), \
	 FORM(name##Async_spt, "own", __VA_ARGS__, NULL))

static void in_a_row(void *device)
{
	FOUR(hipMemcpy, "to-device 100", device, host, 100, HIP_HOST_TO_DEVICE);
	FORM(hipMemcpyWithStream, "made", "to-host 101", host, device, 101, HIP_DEVICE_TO_HOST,
	     stream);
	FORM(hipMemcpyAsync, "null", "on-device 102", device, device, 102, HIP_DEVICE_TO_DEVICE,
	     HIP_STREAM_LEGACY);
	TWO(hipMemcpyHtoD, "to-device 103", device, host, 103);
	TWO(hipMemcpyDtoH, "to-host 104", host, device, 104);
	TWO(hipMemcpyDtoD, "on-device 105", device, device, 105);
	TWO(hipMemcpyPeer, "on-device 106", device, 1, device, 0, 106);
	FOUR(hipMemcpyToSymbol, "to-device 107", host, host, 107, 8, HIP_BY_POINTERS);
	FOUR(hipMemcpyFromSymbol, "to-host 108", host, host, 108, 8, HIP_BY_POINTERS);

	ONE(hipMemcpy, "to-device 110", device, host, 110, HIP_BY_POINTERS);
	ONE(hipMemcpy, "to-host 111", STAND_IN_PINNED, device, 111, HIP_BY_POINTERS);
	ONE(hipMemcpy, "on-device 112", STAND_IN_MANAGED, device, 112, HIP_BY_POINTERS);
	ONE(hipMemcpy, "on-host 113", STAND_IN_PINNED, host, 113, HIP_BY_POINTERS);
	ONE(hipMemcpy, "on-host 114", host, host, 114, HIP_HOST_TO_HOST);
	ONE(hipMemcpy, "nothing 0", device, host, 0, HIP_HOST_TO_DEVICE);
	ONE(hipMemcpy, "to-host 2000000", host, device, 2000000, HIP_BY_POINTERS);
}

static void with_arrays(void *device, hip_array array)
{
	TWO(hipMemcpyHtoA, "to-device 120", array, 8, host, 120);
	TWO(hipMemcpyAtoH, "to-host 121", host, array, 8, 121);
	ONE(hipMemcpyDtoA, "on-device 122", array, 8, device, 122);
	ONE(hipMemcpyAtoD, "on-device 123", device, array, 8, 123);
	ONE(hipMemcpyAtoA, "on-device 124", array, 8, array, 16, 124);
	ONE(hipMemcpyToArray, "to-device 125", array, 1, 2, host, 125, HIP_BY_POINTERS);
	ONE(hipMemcpyFromArray, "to-host 126", host, array, 1, 2, 126, HIP_BY_POINTERS);
	FORM(hipMemcpyFromArray_spt, "own", "on-device 127", device, array, 1, 2, 127,
	     HIP_BY_POINTERS);
	FOUR(hipMemcpy2DToArray, "to-device 130", array, 1, 2, host, 64, 13, 10, HIP_BY_POINTERS);
	FOUR(hipMemcpy2DFromArray, "to-host 140", host, 64, array, 1, 2, 14, 10, HIP_BY_POINTERS);
	ONE(hipMemcpy2DArrayToArray, "on-device 150", array, 1, 2, array, 3, 4, 15, 10,
	    HIP_BY_POINTERS);
}

static void boxes(void *device, hip_array array)
{
	struct hip_copy_3d box = { .from.memory = { device, 64 },
				   .to.memory = { host, 64 },
				   .extent = { 7, 5, 6 },
				   .kind = HIP_BY_POINTERS };

	FOUR(hipMemcpy2D, "to-device 200", device, 64, host, 32, 20, 10, HIP_HOST_TO_DEVICE);
	FOUR(hipMemcpy3D, "to-host 210", &box);
	box.to = (struct hip_box){ .array = array };
	ONE(hipMemcpy3D, "on-device unknown", &box);
}

/* The types of memory are spelt out as numbers here, from AMD's headers of each version. */
static void drivers_boxes(void *device)
{
	bool old = getenv("HIP_5");
	struct hip_place on_host = { old ? 0 : 1, host }, on_device = { old ? 1 : 2, NULL, device };
	struct hip_driver_copy_2d flat = {
		.from.place = on_host, .to.place = on_device, .width = 22, .height = 10
	};
	struct hip_5_driver_copy_3d narrow = {
		.from.place = on_device, .to.place = on_host, .width = 23, .height = 5, .depth = 2
	};
	struct hip_6_driver_copy_3d wide = {
		.from.place = on_device, .to.place = on_host, .width = 23, .height = 5, .depth = 2
	};

	TWO(hipMemcpyParam2D, "to-device 220", &flat);
	flat.from.place = (struct hip_place){ old ? 3 : 11, NULL, device };
	flat.to.place = (struct hip_place){ old ? 3 : 11, NULL, STAND_IN_PINNED };
	ONE(hipDrvMemcpy2DUnaligned, "to-host 220", &flat);
	TWO(hipDrvMemcpy3D, "to-host 230", old ? (void *)&narrow : &wide);
}

static void fills(void *device)
{
	struct hip_pitched_pointer box = { device, 64, 32, 16 };
	struct hip_extent extent = { 35, 5, 2 };

	FOUR(hipMemset, "fill 300", device, 1, 300);
	TWO(hipMemsetD8, "fill 310", device, 1, 310);
	TWO(hipMemsetD16, "fill 320", device, 1, 160);
	TWO(hipMemsetD32, "fill 332", device, 1, 83);
	FOUR(hipMemset2D, "fill 340", device, 64, 1, 34, 10);
	FOUR(hipMemset3D, "fill 350", box, 1, extent);
}

int main(void)
{
	hip_array array = (hip_array)host;

	hipStreamCreate(&stream);
	errno = ENOTTY;
	in_a_row(STAND_IN_DEVICE);
	with_arrays(STAND_IN_DEVICE, array);
	boxes(STAND_IN_DEVICE, array);
	drivers_boxes(STAND_IN_DEVICE);
	fills(STAND_IN_DEVICE);
	return 0;
}

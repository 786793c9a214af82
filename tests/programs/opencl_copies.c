/*
 * Makes each kind of copy, fill and map once, and checks the data. It prints "copy DIRECTION BYTES
 * NANOSECONDS" from each event, the same with "map", and "wait CALL" for each call that blocks.
 */
#include <string.h>

#include "opencl.h"

enum {
	SIZE = 1 << 16
};

static cl_command_queue queue;
static cl_event event;
static unsigned char sent[SIZE], got[SIZE];
static const size_t origin[3], box[3] = { 8, 4, 1 };

#define EVENT 0, NULL, &event

static void tell(const char *what, size_t bytes, const char *waits_in, cl_int result)
{
	cl_ulong start, end;

	CHECK(result == CL_SUCCESS);
	if (!waits_in)
		CHECK(clWaitForEvents(1, &event) == CL_SUCCESS);
	CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(start), &start,
				      NULL) == CL_SUCCESS);
	CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL) ==
	      CL_SUCCESS);
	if (what)
		printf("%s %zu %llu\n", what, bytes, (unsigned long long)(end - start));
	printf("wait %s\n", waits_in ?: "clWaitForEvents");
	CHECK(clReleaseEvent(event) == CL_SUCCESS);
}

#define ASYNC(what, bytes, function, ...) \
	tell(what, bytes, NULL, function(queue, __VA_ARGS__, EVENT))
#define BLOCKING(what, bytes, function, ...) \
	tell(what, bytes, #function, function(queue, __VA_ARGS__, EVENT))

static cl_mem make_buffer(cl_mem_flags flags)
{
	return clCreateBuffer(context, flags, SIZE, NULL, NULL);
}

static void use_buffers(cl_mem a, cl_mem b)
{
	BLOCKING("copy to-device", SIZE, clEnqueueWriteBuffer, a, CL_TRUE, 0, SIZE, sent);
	ASYNC("copy fill", 400, clEnqueueFillBuffer, b, "x", 1, 0, 400);
	ASYNC("copy on-device", 300, clEnqueueCopyBuffer, a, b, 7, 0, 300);
	ASYNC("copy to-host", 399, clEnqueueReadBuffer, b, CL_FALSE, 1, 399, got);
	CHECK(memcmp(got, sent + 8, 299) == 0 && got[299] == 'x');
	ASYNC("copy to-device", 32, clEnqueueWriteBufferRect, a, CL_FALSE, origin, origin, box, 16,
	      0, 32, 0, sent);
	ASYNC("copy on-device", 32, clEnqueueCopyBufferRect, a, b, origin, origin, box, 16, 0, 64,
	      0);
	BLOCKING("copy to-host", 32, clEnqueueReadBufferRect, b, CL_TRUE, origin, origin, box, 64,
		 0, 8, 0, got);
	CHECK(memcmp(got + 24, sent + 96, 8) == 0);
}

static void use_images(cl_mem buffer)
{
	const cl_image_format format = { CL_RGBA, CL_UNSIGNED_INT8 };
	const cl_image_desc shape = { CL_MEM_OBJECT_IMAGE2D, 16, 16 };
	cl_mem a = clCreateImage(context, 0, &format, &shape, NULL, NULL);
	cl_mem b = clCreateImage(context, 0, &format, &shape, NULL, NULL);

	ASYNC("copy fill", 128, clEnqueueFillImage, a, (cl_uint[4]){ 0 }, origin, box);
	ASYNC("copy to-device", 128, clEnqueueWriteImage, a, CL_FALSE, origin, box, 0, 0, sent);
	ASYNC("copy on-device", 128, clEnqueueCopyImageToBuffer, a, buffer, origin, box, 0);
	ASYNC("copy on-device", 128, clEnqueueCopyBufferToImage, buffer, b, 0, origin, box);
	ASYNC("copy on-device", 128, clEnqueueCopyImage, b, a, origin, origin, box);
	BLOCKING("copy to-host", 128, clEnqueueReadImage, a, CL_TRUE, origin, box, 0, 0, got);
	CHECK(memcmp(got, sent, 128) == 0);
}

static void use_shared_memory(void)
{
	char *a = clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0);
	char *b = clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0);

	ASYNC("copy fill", 64, clEnqueueSVMMemFill, b, "y", 1, 64);
	BLOCKING("copy to-device", 50, clEnqueueSVMMemcpy, CL_TRUE, a + 100, sent, 50);
	ASYNC("copy on-device", 40, clEnqueueSVMMemcpy, CL_FALSE, b, a + 100, 40);
	ASYNC("copy to-host", 41, clEnqueueSVMMemcpy, CL_FALSE, got, b, 41);
	CHECK(memcmp(got, sent, 40) == 0 && got[40] == 'y');
	BLOCKING("map to-host", 77, clEnqueueSVMMap, CL_TRUE, CL_MAP_WRITE, a, 77);
	ASYNC("map to-device", 77, clEnqueueSVMUnmap, a);
	clSVMFree(context, a);
	clSVMFree(context, b);
}

static void map(cl_mem buffer, cl_map_flags flags, size_t bytes, const char *in, const char *out)
{
	cl_int result;
	void *pointer = clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, bytes, EVENT, &result);

	tell(in, bytes, "clEnqueueMapBuffer", result);
	ASYNC(out, bytes, clEnqueueUnmapMemObject, buffer, pointer);
}

int main(void)
{
	set_up_opencl();
	queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
	for (size_t i = 0; i < SIZE; i++)
		sent[i] = (unsigned char)(i * 7);

	cl_mem a = make_buffer(0), b = make_buffer(0);

	use_buffers(a, b);
	use_images(b);
	use_shared_memory();
	map(a, CL_MAP_READ, 1000, "map to-host", NULL);
	map(a, CL_MAP_READ | CL_MAP_WRITE, 2000, "map to-host", "map to-device");
	map(a, CL_MAP_WRITE_INVALIDATE_REGION, 3000, NULL, "map to-device");
	map(make_buffer(CL_MEM_ALLOC_HOST_PTR), CL_MAP_WRITE, 4000, NULL, NULL);
	CHECK(clEnqueueReadBuffer(queue, a, CL_FALSE, 1, SIZE, got, 0, NULL, NULL) ==
	      CL_INVALID_VALUE);
	CHECK(clFinish(queue) == CL_SUCCESS);
	puts("wait clFinish");
	return 0;
}

#include <pthread.h>
#include <string.h>

#include "gpu_work.h"
#include "opencl.h"

static cl_mem buffer;
static char bytes[1 << 16];

static void set_up(void)
{
	static const char *source =
		"#define SPIN(name) kernel void name(volatile global uint *a, uint n) { while (n--) *a += n; }\n"
		"SPIN(usual) SPIN(rare)";

	build_program(source);
	buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(bytes), NULL, NULL);
}

static cl_command_queue own_queue(void)
{
	static const cl_queue_properties timed[] = { CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE,
						     0 };
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static __thread cl_command_queue queue;

	pthread_once(&once, set_up);
	return queue = queue ?: clCreateCommandQueueWithProperties(context, device, timed, NULL);
}

static uint64_t time_of(cl_event event)
{
	cl_ulong start, end;

	CHECK(clWaitForEvents(1, &event) == CL_SUCCESS);
	CHECK(!clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, 8, &start, NULL));
	CHECK(!clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &end, NULL));
	clReleaseEvent(event);
	return end - start;
}

uint64_t run_kernel(const char *name, unsigned int steps)
{
	cl_command_queue queue = own_queue();
	cl_kernel kernel = clCreateKernel(program, name, NULL);
	cl_event event;

	CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer) == CL_SUCCESS);
	CHECK(clSetKernelArg(kernel, 1, sizeof(steps), &steps) == CL_SUCCESS);
	CHECK(clEnqueueTask(queue, kernel, 0, NULL, &event) == CL_SUCCESS);

	uint64_t ns = time_of(event);

	clReleaseKernel(kernel);
	return ns;
}

uint64_t upload(void)
{
	cl_command_queue queue = own_queue();
	cl_event event;

	CHECK(!clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof(bytes), bytes, 0, NULL,
				    &event));
	return time_of(event);
}

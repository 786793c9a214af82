/*
 * The time of a launch and of a small copy in a batch, from the first enqueue to the end of
 * clFinish(). With an argument, the queue has profiling on, which is the runtime's own price for
 * the times that any tool needs.
 */
#include "../tests/programs/opencl.h"

#include "timing.h"

enum {
	BATCH = 1000
};

int main(int argc, char **argv)
{
	const cl_queue_properties profiling[] = { CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE,
						  0 };
	static char bytes[64];

	set_up_opencl();

	cl_command_queue queue = clCreateCommandQueueWithProperties(
		context, device, argc > 1 ? profiling : NULL, NULL);
	cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(bytes), NULL, NULL);
	cl_kernel shift = make_kernel("shift");

	MEASURE("launch", 3 * BATCH, clEnqueueTask(queue, shift, 0, NULL, NULL);
		if (i % BATCH == BATCH - 1) clFinish(queue));
	MEASURE("copy", 3 * BATCH,
		clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof(bytes), bytes, 0, NULL,
				     NULL);
		if (i % BATCH == BATCH - 1) clFinish(queue));
	return 0;
}

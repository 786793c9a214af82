/* The time of a launch in a batch, from the first enqueue to the end of clFinish(). */
#include "../tests/programs/opencl.h"

#include "timing.h"

enum {
	BATCH = 1000
};

int main(void)
{
	set_up_opencl();

	cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
	cl_kernel shift = make_kernel("shift");

	MEASURE("launch", 3 * BATCH, clEnqueueTask(queue, shift, 0, NULL, NULL);
		if (i % BATCH == BATCH - 1) clFinish(queue));
	return 0;
}

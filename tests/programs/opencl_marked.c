/*
 * opencl_marked STEP...: "scale" and "shift" launch a kernel, "pause" and "resume" call roctx,
 * "+NAME" opens a range and "-" closes it.
 */
#include <string.h>

#include "opencl.h"
#include "roctx_stand_in.h"

int main(int argc, char **argv)
{
	set_up_opencl();

	cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
	cl_kernel scale = make_kernel("scale"), shift = make_kernel("shift");

	for (char **step = argv + 1; *step; step++) {
		if (strcmp(*step, "scale") == 0)
			CHECK(launch_scale(queue, scale, NULL) == CL_SUCCESS);
		else if (strcmp(*step, "shift") == 0)
			CHECK(launch_shift(queue, shift, NULL) == CL_SUCCESS);
		else if (**step == '+')
			roctxRangePushA(*step + 1);
		else if (**step == '-')
			roctxRangePop();
		else if (strcmp(*step, "pause") == 0)
			CHECK(roctxProfilerPause(0) == 0);
		else
			CHECK(roctxProfilerResume(0) == 0);
		CHECK(clFinish(queue) == CL_SUCCESS);
	}
	return 0;
}

/* Notes the calls that do nothing but wait for a device. */
#include "agents/opencl/command.h"

static cl_int layer_clFinish(cl_command_queue queue)
{
	struct pl_dispatch *wait = pl_cl_note_wait("clFinish", true);
	cl_int result = pl_cl->clFinish(queue);

	pl_gpu_wait_end(wait);
	return result;
}

static cl_int layer_clWaitForEvents(cl_uint count, const cl_event *events)
{
	struct pl_dispatch *wait = pl_cl_note_wait("clWaitForEvents", true);
	cl_int result = pl_cl->clWaitForEvents(count, events);

	pl_gpu_wait_end(wait);
	return result;
}

void pl_cl_hook_waits(cl_icd_dispatch *table)
{
	table->clFinish = layer_clFinish;
	table->clWaitForEvents = layer_clWaitForEvents;
}

/* A user's own layer, which says so at each launch. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>

static cl_icd_dispatch table;
static const cl_icd_dispatch *below;

static cl_int enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
		      const size_t *offset, const size_t *global, const size_t *local,
		      cl_uint count, const cl_event *awaited, cl_event *event)
{
	puts("user's layer");
	return below->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
					     count, awaited, event);
}

cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *value, size_t *size)
{
	if (what != CL_LAYER_API_VERSION)
		return CL_INVALID_VALUE;
	*(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
	return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *next, cl_uint *count_out,
		   const cl_icd_dispatch **out)
{
	below = next;
	table.clEnqueueNDRangeKernel = enqueue;
	*count_out = sizeof(table) / sizeof(void *);
	*out = &table;
	return CL_SUCCESS;
}

#include "agents/opencl/layer.h"

#include <string.h>

#include "gpu/launches.h"

const cl_icd_dispatch *pl_cl;

cl_int pl_cl_answer(const void *answer, size_t size, size_t room, void *value, size_t *size_out)
{
	if (value && room < size)
		return CL_INVALID_VALUE;
	if (value)
		memcpy(value, answer, size);
	if (size_out)
		*size_out = size;
	return CL_SUCCESS;
}

cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *value, size_t *size_out)
{
	const cl_layer_api_version version = CL_LAYER_API_VERSION_100;

	return what == CL_LAYER_API_VERSION ?
		       pl_cl_answer(&version, sizeof(version), room, value, size_out) :
		       CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint nr_entries, const cl_icd_dispatch *next, cl_uint *nr_entries_out,
		   const cl_icd_dispatch **table_out)
{
	static cl_icd_dispatch table, below;

	/* A second loader in the process would share these tables with the first. */
	if (pl_cl || !next || !nr_entries_out || !table_out)
		return CL_INVALID_VALUE;
	*nr_entries_out = (cl_uint)pl_min(nr_entries, sizeof(table) / sizeof(void *));
	memcpy(&below, next, *nr_entries_out * sizeof(void *));
	table = below;
	pl_cl = &below;
	if (pl_launches_wanted()) {
		pl_cl_hook_queues(&table);
		pl_cl_hook_launches(&table);
	}
	*table_out = &table;
	return CL_SUCCESS;
}

/* The functions by which a loader starts the layer. */
#include "agents/opencl/layer.h"

#include <dlfcn.h>
#include <string.h>

#include "gpu/launches.h"
#include "gpu/sightings.h"

/* Headers from before 2026 lack it. */
cl_int clInitLayerWithProperties(cl_uint nr_entries, const cl_icd_dispatch *next,
				 cl_uint *nr_entries_out, const cl_icd_dispatch **table_out,
				 const cl_properties *properties);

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

/* The runtime calls us back after the program may have closed the loader, whose code we call. */
static void keep_loaded(void *function)
{
	Dl_info library;

	if (dladdr(function, &library) && !dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD))
		dlerror();
}

/*
 * A process can have several loaders, as when a Python wheel brings its own. They all get the same
 * table, whose empty entries stay theirs. Our own calls go through the first, which serves any
 * loader's objects, since each object leads to its driver.
 */
cl_int clInitLayer(cl_uint nr_entries, const cl_icd_dispatch *next, cl_uint *nr_entries_out,
		   const cl_icd_dispatch **table_out)
{
	static cl_icd_dispatch table, below;
	static bool is_taken;
	PL_KEEP_ERRNO;

	if (!next || !nr_entries_out || !table_out)
		return CL_INVALID_VALUE;
	*nr_entries_out = (cl_uint)pl_min(nr_entries, sizeof(table) / sizeof(void *));
	*table_out = &table;
	if (__atomic_exchange_n(&is_taken, true, __ATOMIC_RELAXED) || !pl_launches_wanted())
		return CL_SUCCESS;
	memcpy(&below, next, *nr_entries_out * sizeof(void *));
	pl_cl = &below;
	keep_loaded((void *)below.clReleaseEvent);
	pl_cl_hook_queues(&table);
	pl_cl_hook_kernels(&table);
	pl_cl_hook_copies(&table);
	pl_cl_hook_maps(&table);
	pl_cl_hook_waits(&table);
	pl_gpu_agent_started(PL_OPENCL);
	return CL_SUCCESS;
}

/* Khronos's loader calls only this one, and skips a layer that lacks it. No property is defined. */
cl_int clInitLayerWithProperties(cl_uint nr_entries, const cl_icd_dispatch *next,
				 cl_uint *nr_entries_out, const cl_icd_dispatch **table_out,
				 const cl_properties *properties)
{
	return clInitLayer(nr_entries, next, nr_entries_out, table_out);
}

/*
 * Loads the layer LOADER_LAYER in the way of Khronos's loader, which no package has yet. It is
 * itself a layer of the system's loader. Below it, the device seems to have memory of its own.
 *
 * LOADER_WAY=skips closes the layer without starting it, and LOADER_WAY=second starts it as the
 * second loader of a process does.
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef cl_int starter(cl_uint, const cl_icd_dispatch *, cl_uint *, const cl_icd_dispatch **,
		       const cl_properties *);

static cl_icd_dispatch discrete;
static const cl_icd_dispatch *driver;

static cl_int describe(cl_device_id device, cl_device_info what, size_t room, void *value,
		       size_t *size)
{
	if (what == CL_DEVICE_HOST_UNIFIED_MEMORY)
		*(cl_bool *)value = CL_FALSE;
	else if (what == 0x410f) /* CL_DEVICE_PCI_BUS_INFO_KHR */
		memcpy(value, (cl_uint[]){ 1, 0x3b, 0, 0 }, 4 * sizeof(cl_uint));
	else
		return driver->clGetDeviceInfo(device, what, room, value, size);
	return CL_SUCCESS;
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
	const char *way = getenv("LOADER_WAY") ?: "";
	void *layer = dlopen(getenv("LOADER_LAYER") ?: "", RTLD_NOW);
	__typeof__(clGetLayerInfo) *ask = layer ? dlsym(layer, "clGetLayerInfo") : NULL;
	starter *start = layer ? dlsym(layer, "clInitLayerWithProperties") : NULL;
	cl_layer_api_version version = 0;

	if (!ask || ask(CL_LAYER_API_VERSION, sizeof(version), &version, NULL) != CL_SUCCESS ||
	    version != CL_LAYER_API_VERSION_100 || !start || strcmp(way, "skips") == 0) {
		if (layer)
			dlclose(layer);
		return CL_INVALID_VALUE;
	}
	driver = next;
	count = count < sizeof(discrete) / sizeof(void *) ? count :
							    sizeof(discrete) / sizeof(void *);
	memcpy(&discrete, next, count * sizeof(void *));
	discrete.clGetDeviceInfo = describe;
	if (strcmp(way, "second") == 0)
		start(count, &discrete, &(cl_uint){ 0 }, &(const cl_icd_dispatch *){ NULL }, NULL);
	return start(count, &discrete, count_out, out, NULL);
}

/* Notes each launch of a kernel. */
#include "agents/opencl/command.h"
#include "base/fork.h"
#include "base/map.h"

#define NR_RECALLED 32

/* What the runtime has said of a kernel on a device. It is kept since asking is slow. */
struct kernel_facts {
	cl_kernel kernel;
	cl_device_id device;
	uint64_t edition;
	unsigned int generation;
	uint32_t local_bytes, scratch_bytes;
	uint64_t name;
};

/* It counts the calls that may change what the runtime says, and so make kept facts stale. */
static uint64_t edition;

static uint64_t name_of(cl_kernel kernel)
{
	char usual[256];
	size_t size = 0;

	if (pl_cl->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(usual), usual, NULL) ==
	    CL_SUCCESS)
		return pl_launch_text(usual);
	pl_cl->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);

	pl_autofree char *name = size ? malloc(size) : NULL;

	if (name &&
	    pl_cl->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL) == CL_SUCCESS)
		return pl_launch_text(name);
	return pl_launch_text("(unknown)");
}

static uint32_t size_of(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what)
{
	cl_ulong bytes;

	if (!device || pl_cl->clGetKernelWorkGroupInfo(kernel, device, what, sizeof(bytes), &bytes,
						       NULL) != CL_SUCCESS)
		return PL_UNKNOWN_SIZE;
	return (uint32_t)pl_min(bytes, PL_UNKNOWN_SIZE);
}

static const struct kernel_facts *facts_of(cl_kernel kernel, cl_device_id device)
{
	static __thread struct kernel_facts recalled[NR_RECALLED];
	struct kernel_facts *facts =
		&recalled[pl_hash_mix((uintptr_t)kernel, (uintptr_t)device) % NR_RECALLED];
	struct kernel_facts wanted = { kernel, device, READ_ONCE(edition), pl_generation() };

	if (facts->kernel == kernel && facts->device == device &&
	    facts->edition == wanted.edition && facts->generation == wanted.generation)
		return facts;
	wanted.name = name_of(kernel);
	wanted.local_bytes = size_of(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE);
	wanted.scratch_bytes = size_of(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE);
	*facts = wanted;
	return facts;
}

/* Without a local size the runtime chooses one, and does not tell. */
static struct pl_dispatch *note(cl_command_queue handle, cl_kernel kernel, cl_uint dimensions,
				const size_t *global, const size_t *local)
{
	if (!pl_gpu_capture_is_on())
		return NULL;

	struct pl_cl_queue *queue = pl_cl_find_queue(handle);
	const struct kernel_facts *facts = facts_of(kernel, queue ? queue->device : NULL);
	struct pl_dispatch launch = {
		.name = facts->name,
		.local_bytes = facts->local_bytes,
		.has_resources = true,
		.resources = { PL_UNKNOWN_SIZE, PL_UNKNOWN_SIZE, PL_UNKNOWN_SIZE,
			       facts->scratch_bytes },
	};

	for (cl_uint i = 0; i < 3 && dimensions >= 1 && dimensions <= 3; i++) {
		launch.grid[i] = !global ? 0 : i < dimensions ? global[i] : 1;
		launch.group[i] = !local ? 0 : i < dimensions ? (uint32_t)local[i] : 1;
	}
	return pl_cl_note(queue, &launch);
}

static cl_int layer_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel,
					   cl_uint dimensions, const size_t *offset,
					   const size_t *global, const size_t *local, PL_CL_EVENTS)
{
	return PL_CL_ENQUEUE(note(queue, kernel, dimensions, global, local), false,
			     clEnqueueNDRangeKernel, queue, kernel, dimensions, offset, global,
			     local);
}

static cl_int layer_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, PL_CL_EVENTS)
{
	const size_t one = 1;

	return PL_CL_ENQUEUE(note(queue, kernel, 1, &one, &one), false, clEnqueueTask, queue,
			     kernel);
}

/* An argument with no value sets a size of local memory. */
static cl_int layer_clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
	if (!value)
		__atomic_fetch_add(&edition, 1, __ATOMIC_RELAXED);
	return pl_cl->clSetKernelArg(kernel, index, size, value);
}

/* Another kernel may get the handle. */
static cl_int layer_clReleaseKernel(cl_kernel kernel)
{
	__atomic_fetch_add(&edition, 1, __ATOMIC_RELAXED);
	return pl_cl->clReleaseKernel(kernel);
}

void pl_cl_hook_kernels(cl_icd_dispatch *table)
{
	table->clEnqueueNDRangeKernel = layer_clEnqueueNDRangeKernel;
	table->clEnqueueTask = layer_clEnqueueTask;
	table->clSetKernelArg = layer_clSetKernelArg;
	table->clReleaseKernel = layer_clReleaseKernel;
}

/* Turns profiling on in every queue, and hides that from the program. */
#include <string.h>

#include "agents/opencl/layer.h"
#include "base/fork.h"
#include "base/map.h"

struct entry {
	const void *key;	   /* The cl_command_queue. */
	struct pl_cl_queue *queue; /* It lies outside the map, since launches point to it. */
};

/* Under PL_LOCK_GPU_AGENT. */
static PL_MAP(struct entry) queues;

struct pl_cl_queue *pl_cl_find_queue(cl_command_queue handle)
{
	/* A handle keeps its struct for good, so the thread's last answer never goes stale. */
	static __thread struct entry last;

	if (last.key == handle && last.queue)
		return last.queue;

	PL_GUARD(PL_LOCK_GPU_AGENT);
	const struct entry *entry = pl_map_find(&queues, handle);

	last = entry ? *entry : (struct entry){ 0 };
	return last.queue;
}

static cl_command_queue remember(struct pl_cl_queue queue)
{
	PL_KEEP_ERRNO;
	cl_bool is_unified = CL_FALSE;

	if (!queue.handle)
		return NULL;
	pl_cl->clGetDeviceInfo(queue.device, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof(is_unified),
			       &is_unified, NULL);
	queue.shares_memory = is_unified;
	queue.device_text = pl_cl_device_text(queue.device);
	queue.clock_bound = INT64_MIN;

	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct entry *entry = pl_map_get(&queues, queue.handle);

	if (entry && !entry->queue)
		entry->queue = malloc(sizeof(queue));
	if (entry && entry->queue)
		*entry->queue = queue;
	return queue.handle;
}

static cl_command_queue layer_clCreateCommandQueue(cl_context context, cl_device_id device,
						   cl_command_queue_properties flags, cl_int *error)
{
	return remember((struct pl_cl_queue){
		.handle = pl_cl->clCreateCommandQueue(context, device,
						      flags | CL_QUEUE_PROFILING_ENABLE, error),
		.device = device,
		.forced = !(flags & CL_QUEUE_PROFILING_ENABLE),
	});
}

static cl_command_queue layer_clCreateCommandQueueWithProperties(cl_context context,
								 cl_device_id device,
								 const cl_queue_properties *given,
								 cl_int *error)
{
	struct pl_cl_queue queue = { .device = device };
	cl_queue_properties ours[ARRAY_SIZE(queue.properties) + 2] = { 0 };
	size_t count = 0, flags_at = 0;

	for (; given && given[count] && count + 3 < ARRAY_SIZE(queue.properties); count += 2) {
		ours[count] = queue.properties[count] = given[count];
		ours[count + 1] = queue.properties[count + 1] = given[count + 1];
		if (given[count] == CL_QUEUE_PROPERTIES)
			flags_at = count + 1;
	}
	queue.nr_properties = given ? count + 1 : 0;
	if (!flags_at) {
		ours[count] = CL_QUEUE_PROPERTIES;
		flags_at = count + 1;
	}
	/* A list too long for us goes on as it is, and its launches may stay untimed. */
	queue.forced = !(given && given[count]) &&
		       !(ours[flags_at] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
	ours[flags_at] |= CL_QUEUE_PROFILING_ENABLE;
	queue.handle = pl_cl->clCreateCommandQueueWithProperties(
		context, device, queue.forced ? ours : given, error);
	return remember(queue);
}

static cl_int layer_clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info what,
					  size_t room, void *value, size_t *size_out)
{
	const struct pl_cl_queue *queue = pl_cl_find_queue(handle);
	bool forced = queue && queue->forced;

	if (forced && what == CL_QUEUE_PROPERTIES_ARRAY &&
	    pl_cl->clGetCommandQueueInfo(handle, what, 0, NULL, &(size_t){ 0 }) == CL_SUCCESS)
		return pl_cl_answer(queue->properties,
				    queue->nr_properties * sizeof(queue->properties[0]), room,
				    value, size_out);

	cl_int result = pl_cl->clGetCommandQueueInfo(handle, what, room, value, size_out);

	if (result == CL_SUCCESS && forced && what == CL_QUEUE_PROPERTIES && value)
		*(cl_command_queue_properties *)value &=
			~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
	return result;
}

static cl_int layer_clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t room,
					    void *value, size_t *size_out)
{
	cl_command_queue handle = NULL;

	pl_cl->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle,
			      NULL);

	const struct pl_cl_queue *queue = pl_cl_find_queue(handle);

	if (queue && queue->forced)
		return CL_PROFILING_INFO_NOT_AVAILABLE;
	return pl_cl->clGetEventProfilingInfo(event, what, room, value, size_out);
}

void pl_cl_hook_queues(cl_icd_dispatch *table)
{
	table->clCreateCommandQueue = layer_clCreateCommandQueue;
	table->clCreateCommandQueueWithProperties = layer_clCreateCommandQueueWithProperties;
	table->clGetCommandQueueInfo = layer_clGetCommandQueueInfo;
	table->clGetEventProfilingInfo = layer_clGetEventProfilingInfo;
}

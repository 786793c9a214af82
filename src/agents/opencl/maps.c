/*
 * Notes the copies that mapping and migrating stand for. On a device with memory of its own, a map
 * brings the bytes to the host, and the unmap of one that may be written brings them back.
 */
#include "agents/opencl/command.h"
#include "base/fork.h"
#include "base/map.h"

/* The maps that may be written, under PL_LOCK_GPU_AGENT. */
static PL_MAP(struct mapping {
	const void *key;
	uint64_t bytes;
}) writable;

/* `memory` may be NULL. Programs get pinned memory of the host by CL_MEM_ALLOC_HOST_PTR. */
static bool moves_bytes(cl_command_queue handle, cl_mem memory)
{
	const struct pl_cl_queue *queue = pl_cl_find_queue(handle);
	cl_mem_flags flags = 0;

	if (!queue || queue->shares_memory)
		return false;
	if (memory)
		pl_cl->clGetMemObjectInfo(memory, CL_MEM_FLAGS, sizeof(flags), &flags, NULL);
	return !(flags & CL_MEM_ALLOC_HOST_PTR);
}

static struct pl_dispatch *note_map(cl_command_queue queue, cl_mem memory, cl_map_flags flags,
				    uint64_t bytes)
{
	if (flags & CL_MAP_WRITE_INVALIDATE_REGION || !moves_bytes(queue, memory))
		return NULL;
	return pl_cl_note_copy(queue, PL_WORK_TO_HOST, bytes);
}

static void remember(const void *pointer, cl_map_flags flags, uint64_t bytes)
{
	if (!pointer || flags == CL_MAP_READ)
		return;

	PL_KEEP_ERRNO;
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct mapping *mapping = pl_map_get(&writable, pointer);

	if (mapping)
		mapping->bytes = bytes;
}

/* Gives 0 for a map that is only read. */
static uint64_t take_written_bytes(const void *pointer)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct mapping *mapping = pl_map_find(&writable, pointer);
	uint64_t bytes = mapping ? mapping->bytes : 0;

	if (mapping)
		pl_map_remove(&writable, mapping);
	return bytes;
}

static struct pl_dispatch *note_unmap(cl_command_queue queue, cl_mem memory, const void *pointer)
{
	uint64_t bytes = take_written_bytes(pointer);

	return bytes && moves_bytes(queue, memory) ?
		       pl_cl_note_copy(queue, PL_WORK_TO_DEVICE, bytes) :
		       NULL;
}

/* As PL_CL_ENQUEUE(), for the two functions that give a pointer and have a parameter `error`. */
#define MAP(bytes, function, ...)                                                                  \
	({                                                                                         \
		struct pl_cl_command command = { note_map(queue, memory, flags, bytes) };          \
		cl_int result = CL_SUCCESS;                                                        \
		command.wait = pl_cl_note_wait(#function, blocks);                                 \
		void *pointer =                                                                    \
			pl_cl->function(queue, memory, blocks, flags, __VA_ARGS__, nr_awaited,     \
					awaited, pl_cl_event_place(&command, event_out), &result); \
		pl_cl_follow(&command, result, event_out);                                         \
		remember(pointer, flags, bytes);                                                   \
		if (error)                                                                         \
			*error = result;                                                           \
		pointer;                                                                           \
	})

static void *layer_clEnqueueMapBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks,
				      cl_map_flags flags, size_t offset, size_t size, PL_CL_EVENTS,
				      cl_int *error)
{
	return MAP(size, clEnqueueMapBuffer, offset, size);
}

static void *layer_clEnqueueMapImage(cl_command_queue queue, cl_mem memory, cl_bool blocks,
				     cl_map_flags flags, const size_t *at, const size_t *box,
				     size_t *row, size_t *slice, PL_CL_EVENTS, cl_int *error)
{
	uint64_t bytes = pl_cl_bytes_of_box(box, memory);

	return MAP(bytes, clEnqueueMapImage, at, box, row, slice);
}

static cl_int layer_clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *pointer,
					    PL_CL_EVENTS)
{
	return PL_CL_ENQUEUE(note_unmap(queue, memory, pointer), false, clEnqueueUnmapMemObject,
			     queue, memory, pointer);
}

static cl_int layer_clEnqueueSVMMap(cl_command_queue queue, cl_bool blocks, cl_map_flags flags,
				    void *pointer, size_t size, PL_CL_EVENTS)
{
	cl_int result = PL_CL_ENQUEUE(note_map(queue, NULL, flags, size), blocks, clEnqueueSVMMap,
				      queue, blocks, flags, pointer, size);

	remember(result == CL_SUCCESS ? pointer : NULL, flags, size);
	return result;
}

static cl_int layer_clEnqueueSVMUnmap(cl_command_queue queue, void *pointer, PL_CL_EVENTS)
{
	return PL_CL_ENQUEUE(note_unmap(queue, NULL, pointer), false, clEnqueueSVMUnmap, queue,
			     pointer);
}

/* The runtime does not tell how much was in its place already. */
static struct pl_dispatch *note_migration(cl_command_queue queue, cl_mem_migration_flags flags)
{
	if (flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED || !moves_bytes(queue, NULL))
		return NULL;
	return pl_cl_note_copy(
		queue, flags & CL_MIGRATE_MEM_OBJECT_HOST ? PL_WORK_TO_HOST : PL_WORK_TO_DEVICE,
		PL_UNKNOWN_BYTES);
}

static cl_int layer_clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count,
					       const cl_mem *memories, cl_mem_migration_flags flags,
					       PL_CL_EVENTS)
{
	return PL_CL_ENQUEUE(note_migration(queue, flags), false, clEnqueueMigrateMemObjects, queue,
			     count, memories, flags);
}

static cl_int layer_clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count,
					   const void **pointers, const size_t *sizes,
					   cl_mem_migration_flags flags, PL_CL_EVENTS)
{
	return PL_CL_ENQUEUE(note_migration(queue, flags), false, clEnqueueSVMMigrateMem, queue,
			     count, pointers, sizes, flags);
}

void pl_cl_hook_maps(cl_icd_dispatch *table)
{
	table->clEnqueueMapBuffer = layer_clEnqueueMapBuffer;
	table->clEnqueueMapImage = layer_clEnqueueMapImage;
	table->clEnqueueUnmapMemObject = layer_clEnqueueUnmapMemObject;
	table->clEnqueueSVMMap = layer_clEnqueueSVMMap;
	table->clEnqueueSVMUnmap = layer_clEnqueueSVMUnmap;
	table->clEnqueueMigrateMemObjects = layer_clEnqueueMigrateMemObjects;
	table->clEnqueueSVMMigrateMem = layer_clEnqueueSVMMigrateMem;
}

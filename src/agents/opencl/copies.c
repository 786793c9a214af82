/* Notes each copy and fill of a buffer, an image or shared virtual memory. */
#include <search.h>

#include "agents/opencl/command.h"
#include "base/fork.h"

#define COPY(kind, bytes, blocks, function, ...) \
	PL_CL_ENQUEUE(pl_cl_note_copy(queue, kind, bytes), blocks, function, queue, __VA_ARGS__)

#define PITCHES size_t row_a, size_t slice_a, size_t row_b, size_t slice_b
#define PASS_PITCHES row_a, slice_a, row_b, slice_b

static cl_int layer_clEnqueueReadBuffer(cl_command_queue queue, cl_mem from, cl_bool blocks,
					size_t offset, size_t size, void *to, PL_CL_EVENTS)
{
	return COPY(PL_WORK_TO_HOST, size, blocks, clEnqueueReadBuffer, from, blocks, offset, size,
		    to);
}

static cl_int layer_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem to, cl_bool blocks,
					 size_t offset, size_t size, const void *from, PL_CL_EVENTS)
{
	return COPY(PL_WORK_TO_DEVICE, size, blocks, clEnqueueWriteBuffer, to, blocks, offset, size,
		    from);
}

static cl_int layer_clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to,
					size_t from_offset, size_t to_offset, size_t size,
					PL_CL_EVENTS)
{
	return COPY(PL_WORK_ON_DEVICE, size, false, clEnqueueCopyBuffer, from, to, from_offset,
		    to_offset, size);
}

static cl_int layer_clEnqueueFillBuffer(cl_command_queue queue, cl_mem to, const void *pattern,
					size_t pattern_size, size_t offset, size_t size,
					PL_CL_EVENTS)
{
	return COPY(PL_WORK_FILL, size, false, clEnqueueFillBuffer, to, pattern, pattern_size,
		    offset, size);
}

static cl_int layer_clEnqueueReadBufferRect(cl_command_queue queue, cl_mem from, cl_bool blocks,
					    const size_t *from_at, const size_t *to_at,
					    const size_t *box, PITCHES, void *to, PL_CL_EVENTS)
{
	return COPY(PL_WORK_TO_HOST, pl_cl_bytes_of_box(box, NULL), blocks, clEnqueueReadBufferRect,
		    from, blocks, from_at, to_at, box, PASS_PITCHES, to);
}

static cl_int layer_clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem to, cl_bool blocks,
					     const size_t *to_at, const size_t *from_at,
					     const size_t *box, PITCHES, const void *from,
					     PL_CL_EVENTS)
{
	return COPY(PL_WORK_TO_DEVICE, pl_cl_bytes_of_box(box, NULL), blocks,
		    clEnqueueWriteBufferRect, to, blocks, to_at, from_at, box, PASS_PITCHES, from);
}

static cl_int layer_clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
					    const size_t *from_at, const size_t *to_at,
					    const size_t *box, PITCHES, PL_CL_EVENTS)
{
	return COPY(PL_WORK_ON_DEVICE, pl_cl_bytes_of_box(box, NULL), false,
		    clEnqueueCopyBufferRect, from, to, from_at, to_at, box, PASS_PITCHES);
}

static cl_int layer_clEnqueueReadImage(cl_command_queue queue, cl_mem from, cl_bool blocks,
				       const size_t *at, const size_t *box, size_t row,
				       size_t slice, void *to, PL_CL_EVENTS)
{
	return COPY(PL_WORK_TO_HOST, pl_cl_bytes_of_box(box, from), blocks, clEnqueueReadImage,
		    from, blocks, at, box, row, slice, to);
}

static cl_int layer_clEnqueueWriteImage(cl_command_queue queue, cl_mem to, cl_bool blocks,
					const size_t *at, const size_t *box, size_t row,
					size_t slice, const void *from, PL_CL_EVENTS)
{
	return COPY(PL_WORK_TO_DEVICE, pl_cl_bytes_of_box(box, to), blocks, clEnqueueWriteImage, to,
		    blocks, at, box, row, slice, from);
}

static cl_int layer_clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to,
				       const size_t *from_at, const size_t *to_at,
				       const size_t *box, PL_CL_EVENTS)
{
	return COPY(PL_WORK_ON_DEVICE, pl_cl_bytes_of_box(box, from), false, clEnqueueCopyImage,
		    from, to, from_at, to_at, box);
}

static cl_int layer_clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem from, cl_mem to,
					       const size_t *at, const size_t *box, size_t offset,
					       PL_CL_EVENTS)
{
	return COPY(PL_WORK_ON_DEVICE, pl_cl_bytes_of_box(box, from), false,
		    clEnqueueCopyImageToBuffer, from, to, at, box, offset);
}

static cl_int layer_clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem from, cl_mem to,
					       size_t offset, const size_t *at, const size_t *box,
					       PL_CL_EVENTS)
{
	return COPY(PL_WORK_ON_DEVICE, pl_cl_bytes_of_box(box, to), false,
		    clEnqueueCopyBufferToImage, from, to, offset, at, box);
}

static cl_int layer_clEnqueueFillImage(cl_command_queue queue, cl_mem to, const void *colour,
				       const size_t *at, const size_t *box, PL_CL_EVENTS)
{
	return COPY(PL_WORK_FILL, pl_cl_bytes_of_box(box, to), false, clEnqueueFillImage, to,
		    colour, at, box);
}

/* Only the addresses tell the direction of a copy of shared virtual memory. */
struct range {
	uintptr_t start, end;
};

/* A tree of what clSVMAlloc() has given, under PL_LOCK_GPU_AGENT. */
static void *device_ranges;

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return (a->start >= b->end) - (b->start >= a->end);
}

static void forget_ranges(const void *pointer, size_t size)
{
	const struct range key = { (uintptr_t)pointer, (uintptr_t)pointer + size };
	PL_GUARD(PL_LOCK_GPU_AGENT);

	for (struct range **node; (node = tfind(&key, &device_ranges, compare_ranges));) {
		struct range *range = *node;

		tdelete(range, &device_ranges, compare_ranges);
		free(range);
	}
}

static bool is_on_device(const void *pointer)
{
	const struct range key = { (uintptr_t)pointer, (uintptr_t)pointer + 1 };
	PL_GUARD(PL_LOCK_GPU_AGENT);

	return tfind(&key, &device_ranges, compare_ranges);
}

static void *layer_clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size,
			      cl_uint alignment)
{
	void *pointer = pl_cl->clSVMAlloc(context, flags, size, alignment);
	PL_KEEP_ERRNO;
	struct range *range = pointer ? malloc(sizeof(*range)) : NULL;

	if (!range)
		return pointer;
	*range = (struct range){ (uintptr_t)pointer, (uintptr_t)pointer + size };
	/* Memory that clEnqueueSVMFree() has freed is still in the tree. */
	forget_ranges(pointer, size);

	PL_GUARD(PL_LOCK_GPU_AGENT);

	if (!tsearch(range, &device_ranges, compare_ranges))
		free(range);
	return pointer;
}

static void layer_clSVMFree(cl_context context, void *pointer)
{
	forget_ranges(pointer, 1);
	pl_cl->clSVMFree(context, pointer);
}

static cl_int layer_clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocks, void *to,
				       const void *from, size_t size, PL_CL_EVENTS)
{
	enum pl_work_kind kind = !is_on_device(to)  ? PL_WORK_TO_HOST :
				 is_on_device(from) ? PL_WORK_ON_DEVICE :
						      PL_WORK_TO_DEVICE;

	return COPY(kind, size, blocks, clEnqueueSVMMemcpy, blocks, to, from, size);
}

static cl_int layer_clEnqueueSVMMemFill(cl_command_queue queue, void *to, const void *pattern,
					size_t pattern_size, size_t size, PL_CL_EVENTS)
{
	return COPY(PL_WORK_FILL, size, false, clEnqueueSVMMemFill, to, pattern, pattern_size,
		    size);
}

void pl_cl_hook_copies(cl_icd_dispatch *table)
{
	table->clEnqueueReadBuffer = layer_clEnqueueReadBuffer;
	table->clEnqueueWriteBuffer = layer_clEnqueueWriteBuffer;
	table->clEnqueueCopyBuffer = layer_clEnqueueCopyBuffer;
	table->clEnqueueFillBuffer = layer_clEnqueueFillBuffer;
	table->clEnqueueReadBufferRect = layer_clEnqueueReadBufferRect;
	table->clEnqueueWriteBufferRect = layer_clEnqueueWriteBufferRect;
	table->clEnqueueCopyBufferRect = layer_clEnqueueCopyBufferRect;
	table->clEnqueueReadImage = layer_clEnqueueReadImage;
	table->clEnqueueWriteImage = layer_clEnqueueWriteImage;
	table->clEnqueueCopyImage = layer_clEnqueueCopyImage;
	table->clEnqueueCopyImageToBuffer = layer_clEnqueueCopyImageToBuffer;
	table->clEnqueueCopyBufferToImage = layer_clEnqueueCopyBufferToImage;
	table->clEnqueueFillImage = layer_clEnqueueFillImage;
	table->clSVMAlloc = layer_clSVMAlloc;
	table->clSVMFree = layer_clSVMFree;
	table->clEnqueueSVMMemcpy = layer_clEnqueueSVMMemcpy;
	table->clEnqueueSVMMemFill = layer_clEnqueueSVMMemFill;
}

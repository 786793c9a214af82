#include "agents/hip/transfer.h"

#include "agents/hip/runtime.h"

const char pl_hip_on_device[1];

/* The runtime refuses a copy without a description, which then has no direction and gets no row. */
static const struct pl_hip_transfer nothing = { .kind = PL_WORK_ON_DEVICE };

static struct pl_hip_transfer between(bool to_device, bool from_device, uint64_t bytes)
{
	return (struct pl_hip_transfer){ .kind = !from_device ? PL_WORK_TO_DEVICE :
						 !to_device   ? PL_WORK_TO_HOST :
								PL_WORK_ON_DEVICE,
					 .is_on_host = !to_device && !from_device,
					 .bytes = bytes };
}

/* Managed memory counts as the device's. HIP 5 fails for memory that it does not know. */
static bool is_on_device(const void *pointer)
{
	if (!pointer || pointer == pl_hip_on_device)
		return pointer;

	PL_HIP_KEEP_ERRORS;
	struct hip_pointer_attributes memory;

	return PL_HIP_NEXT(hipPointerGetAttributes, &memory, pointer) == HIP_SUCCESS &&
	       (memory.is_managed || (memory.on_device && !memory.on_host));
}

struct pl_hip_transfer pl_hip_copy(const void *to, const void *from, int kind, uint64_t bytes)
{
	if (kind < HIP_HOST_TO_HOST || kind > HIP_DEVICE_TO_DEVICE)
		return between(is_on_device(to), is_on_device(from), bytes);
	return between(kind == HIP_HOST_TO_DEVICE || kind == HIP_DEVICE_TO_DEVICE,
		       kind == HIP_DEVICE_TO_HOST || kind == HIP_DEVICE_TO_DEVICE, bytes);
}

static const void *pointer_of(const struct hip_box *side)
{
	return side->array ? pl_hip_on_device : side->memory.pointer;
}

struct pl_hip_transfer pl_hip_copy_3d(const struct hip_copy_3d *box)
{
	if (!box)
		return nothing;

	uint64_t units = box->extent.width * box->extent.height * box->extent.depth;

	return pl_hip_copy(pointer_of(&box->to), pointer_of(&box->from), box->kind,
			   units && (box->to.array || box->from.array) ? PL_UNKNOWN_BYTES : units);
}

static bool is_hip_5(void)
{
	PL_HIP_KEEP_ERRORS;
	int version;

	return PL_HIP_NEXT(hipRuntimeGetVersion, &version) == HIP_SUCCESS &&
	       version < HIP_VERSION_6;
}

static bool is_place_on_device(const struct hip_place *place, bool of_hip_5)
{
	if (place->memory_type == (of_hip_5 ? HIP_5_UNIFIED_MEMORY : HIP_6_UNIFIED_MEMORY))
		return is_on_device(place->on_device);
	return place->memory_type != (of_hip_5 ? HIP_5_HOST_MEMORY : HIP_6_HOST_MEMORY);
}

#define BETWEEN_PLACES(box, of_hip_5, depth)                      \
	between(is_place_on_device(&(box)->to.place, of_hip_5),   \
		is_place_on_device(&(box)->from.place, of_hip_5), \
		(uint64_t)(box)->width *(box)->height *(depth))

struct pl_hip_transfer pl_hip_driver_copy_2d(const struct hip_driver_copy_2d *box)
{
	bool of_hip_5 = is_hip_5();

	return box ? BETWEEN_PLACES(box, of_hip_5, 1) : nothing;
}

struct pl_hip_transfer pl_hip_driver_copy_3d(const void *box)
{
	const struct hip_5_driver_copy_3d *narrow = box;
	const struct hip_6_driver_copy_3d *wide = box;

	if (!box)
		return nothing;
	return is_hip_5() ? BETWEEN_PLACES(narrow, true, narrow->depth) :
			    BETWEEN_PLACES(wide, false, wide->depth);
}

#include "agents/hip/kernels.h"

#include <string.h>

#include "agents/hip/modules.h"
#include "agents/hip/runtime.h"
#include "base/fork.h"
#include "base/map.h"
#include "gpu/launches.h"

/* Large libraries register far more kernels than they launch, so the rest is found on demand. */
struct entry {
	const void *key;
	char *name;
	const void *module;
	enum pl_hip_origin origin;
	unsigned int generation; /* The process that made the text. Texts do not cross a fork. */
	uint64_t target_id;	 /* The target for which the needs hold, or 0. */
	struct pl_hip_kernel kernel;
};

/* Under PL_LOCK_GPU_AGENT. */
static PL_MAP(struct entry) kernels;

void pl_hip_add_kernel(const void *handle, enum pl_hip_origin origin, const void *module,
		       const char *name)
{
	PL_KEEP_ERRNO;
	char *copy = strdup(name);
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct entry *entry = copy ? pl_map_get(&kernels, handle) : NULL;

	free(entry ? entry->name : copy);
	if (entry)
		*entry = (struct entry){ handle, copy, module, origin };
}

/* Gives a copy of the entry, with its text. It is all zeros for an unknown kernel. */
static struct entry recall(const void *handle)
{
	unsigned int generation = pl_generation();
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct entry *entry = pl_map_find(&kernels, handle);

	if (entry && entry->generation != generation) {
		entry->generation = generation;
		entry->kernel.text = pl_launch_text(entry->name);
	}
	return entry ? *entry : (struct entry){ 0 };
}

static bool ask_metadata(const void *handle, const char *target, struct pl_hip_needs *needs)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	const struct entry *entry = pl_map_find(&kernels, handle);

	return pl_hip_find_in_module(entry->module, entry->name, target, needs);
}

static uint32_t ask_attribute(const void *handle, int attribute)
{
	int value;

	return PL_HIP_NEXT(hipFuncGetAttribute, &value, attribute, (void *)handle) == HIP_SUCCESS ?
		       (uint32_t)value :
		       PL_UNKNOWN_SIZE;
}

/* The runtime knows less than the metadata, but also of code that was compressed. */
static void ask_runtime(const struct entry *entry, struct pl_hip_needs *needs)
{
	struct hip_kernel_attributes told;

	if (entry->origin == PL_HIP_LOADED) {
		needs->resources.registers = ask_attribute(entry->key, HIP_KERNEL_REGISTERS);
		needs->resources.scratch_bytes = ask_attribute(entry->key, HIP_KERNEL_SCRATCH);
		needs->local_bytes = ask_attribute(entry->key, HIP_KERNEL_SHARED);
	} else if (PL_HIP_NEXT(hipFuncGetAttributes, &told, entry->key) == HIP_SUCCESS) {
		needs->resources.registers = (uint32_t)told.registers;
		needs->resources.scratch_bytes = (uint32_t)told.scratch;
		needs->local_bytes = (uint32_t)told.shared;
	}
}

static bool is_current(const struct pl_hip_device *device)
{
	int current;

	return pl_hip()->hipGetDevice(&current) == HIP_SUCCESS && pl_hip_device(current) == device;
}

static PL_NOINLINE struct pl_hip_needs learn_needs(const struct entry *known,
						   const struct pl_hip_device *device)
{
	struct pl_hip_needs needs = PL_HIP_UNKNOWN_NEEDS;

	/* The runtime answers only for the current device. A later launch may have better luck. */
	if (!ask_metadata(known->key, device->target, &needs)) {
		if (!is_current(device))
			return needs;
		ask_runtime(known, &needs);
	}
	if (device->lacks_accumulators && needs.resources.accumulators == PL_UNKNOWN_SIZE)
		needs.resources.accumulators = 0;

	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct entry *entry = pl_map_find(&kernels, known->key);

	entry->target_id = device->target_id;
	entry->kernel.needs = needs;
	return needs;
}

struct pl_hip_kernel pl_hip_find_kernel(const void *handle, const struct pl_hip_device *device)
{
	struct entry known = recall(handle);

	if (!known.name || !device)
		known.kernel.needs = PL_HIP_UNKNOWN_NEEDS;
	else if (known.target_id != device->target_id)
		known.kernel.needs = learn_needs(&known, device);
	return known.kernel;
}

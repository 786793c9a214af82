#include "agents/hip/devices.h"

#include <stdio.h>

#include "agents/hip/runtime.h"
#include "base/fork.h"
#include "base/map.h"
#include "gpu/launches.h"

/* An entry is written once in a process, under PL_LOCK_GPU_AGENT. Texts do not cross a fork. */
static struct known_device {
	unsigned int generation;
	struct pl_hip_device device;
} devices[PL_HIP_MOST_DEVICES];

static uint64_t text_of(int index)
{
	char name[256] = "", address[32] = "";

	if (pl_hip()->hipDeviceGetName(name, sizeof(name) - 1, index) != HIP_SUCCESS)
		return 0;
	if (PL_HIP_NEXT(hipDeviceGetPCIBusId, address, sizeof(address) - 1, index) != HIP_SUCCESS)
		*address = '\0';
	return pl_launch_device(name, address);
}

/* Only AMD's data-centre GPUs have these registers, from gfx908 on. */
static bool lacks_accumulators(const char *target)
{
	static const char *const others[] = { "gfx8",	"gfx900", "gfx902", "gfx904", "gfx906",
					      "gfx909", "gfx90c", "gfx10",  "gfx11",  "gfx120" };

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (pl_starts_with(target, others[i]))
			return true;
	return false;
}

static void find_target(struct pl_hip_device *device, int index)
{
	/* The room is for a runtime that would give its newer, larger struct under this name. */
	union {
		struct hip_device_properties properties;
		char room[4096];
	} told = { 0 };

	if (PL_HIP_NEXT(hipGetDeviceProperties, &told.properties, index) == HIP_SUCCESS &&
	    pl_starts_with(told.properties.target, "gfx"))
		snprintf(device->target, sizeof(device->target), "%.63s", told.properties.target);
	device->target_id = pl_hash(device->target, strlen(device->target)) | 1;
	device->lacks_accumulators = lacks_accumulators(device->target);
}

static PL_NOINLINE void learn(struct known_device *known, int index)
{
	struct pl_hip_device device = { .text = text_of(index) };

	find_target(&device, index);

	PL_GUARD(PL_LOCK_GPU_AGENT);

	if (known->generation == pl_generation())
		return;
	known->device = device;
	PUBLISH(known->generation, pl_generation());
}

const struct pl_hip_device *pl_hip_device(int index)
{
	if (index < 0 || index >= PL_HIP_MOST_DEVICES)
		return NULL;

	struct known_device *known = &devices[index];

	if (unlikely(__atomic_load_n(&known->generation, __ATOMIC_ACQUIRE) != pl_generation()))
		learn(known, index);
	return &known->device;
}

#include "agents/hip/devices.h"

#include "agents/hip/runtime.h"
#include "base/fork.h"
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

static PL_NOINLINE void learn(struct known_device *known, int index)
{
	struct pl_hip_device device = { .text = text_of(index) };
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

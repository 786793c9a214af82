#include "agents/hip/names.h"

#include <string.h>

#include "base/fork.h"
#include "base/map.h"
#include "gpu/launches.h"

/* Large libraries register far more kernels than they launch, so texts are made on demand. */
struct named {
	const void *key;
	char *name;
	uint64_t text;
	unsigned int generation; /* The process that made `text`. Texts do not cross a fork. */
};

/* Under PL_LOCK_GPU_AGENT. */
static PL_MAP(struct named) kernels;

void pl_hip_name_kernel(const void *kernel, const char *name)
{
	PL_KEEP_ERRNO;
	char *copy = strdup(name);
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct named *entry = copy ? pl_map_get(&kernels, kernel) : NULL;

	free(entry ? entry->name : copy);
	if (entry)
		*entry = (struct named){ kernel, copy };
}

uint64_t pl_hip_kernel_text(const void *kernel)
{
	unsigned int generation = pl_generation();
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct named *entry = pl_map_find(&kernels, kernel);

	if (!entry)
		return 0;
	if (entry->generation != generation) {
		entry->generation = generation;
		entry->text = pl_launch_text(entry->name);
	}
	return entry->text;
}

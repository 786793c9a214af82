#include "agents/hip/names.h"

#include <search.h>
#include <string.h>

#include "base/fork.h"
#include "gpu/launches.h"

/* Large libraries register far more kernels than they launch, so texts are made on demand. */
struct named {
	const void *kernel;
	uint64_t text;
	unsigned int generation; /* of the text: names cross a fork, and texts do not */
	char name[];
};

/* Under PL_LOCK_GPU_AGENT. */
static void *entries;

static int compare(const void *a, const void *b)
{
	return pl_compare((uintptr_t)((const struct named *)a)->kernel,
			  (uintptr_t)((const struct named *)b)->kernel);
}

void pl_hip_name_kernel(const void *kernel, const char *name)
{
	PL_KEEP_ERRNO;
	size_t size = strlen(name) + 1;
	struct named *entry = calloc(1, sizeof(*entry) + size);

	if (!entry)
		return;
	entry->kernel = kernel;
	memcpy(entry->name, name, size);

	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct named **place = tsearch(entry, &entries, compare);

	if (!place) {
		free(entry);
	} else if (*place != entry) {
		free(*place);
		*place = entry;
	}
}

uint64_t pl_hip_kernel_text(const void *kernel)
{
	unsigned int generation = pl_generation();
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct named **place = tfind(&(struct named){ .kernel = kernel }, &entries, compare);

	if (!place)
		return 0;
	if ((*place)->generation != generation) {
		(*place)->generation = generation;
		(*place)->text = pl_launch_text((*place)->name);
	}
	return (*place)->text;
}

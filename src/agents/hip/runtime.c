#include "agents/hip/runtime.h"

#include "agents/rocm/stub.h"
#include "gpu/launches.h"
#include "gpu/sightings.h"

#define STRING(name) #name

static struct pl_hip_runtime *find_runtime(void)
{
	struct pl_hip_runtime *hip =
		pl_find_hidden("hipGetLastError") ? malloc(sizeof(*hip)) : NULL;

	if (!hip)
		return NULL;
#define LOOK_UP(name) hip->name = pl_find_hidden(STRING(name));
	HIP_USED(LOOK_UP)
	HIP_OPTIONAL(LOOK_UP)
	HIP_ALL_INTERPOSED(LOOK_UP)
#define AND_FOUND(name) &&hip->name
	hip->observed = pl_launches_wanted() HIP_USED(AND_FOUND);
	if (!hip->observed && pl_launches_wanted())
		pl_launches_note(
			"HIP launches are not shown, because the runtime lacks functions that HIP 5.2 has.");
	pl_gpu_agent_started(PL_HIP);
	return hip;
}

static struct pl_hip_runtime *published;

/* It takes no lock: one thread may hold the loader's, in a constructor, while another wants it. */
static PL_NOINLINE const struct pl_hip_runtime *publish_runtime(void)
{
	static const struct pl_hip_runtime absent;
	struct pl_hip_runtime *known = NULL;
	PL_KEEP_ERRNO;
	struct pl_hip_runtime *found = find_runtime();

	if (!found)
		return &absent;
	if (__atomic_compare_exchange_n(&published, &known, found, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return found;
	free(found);
	return known;
}

const struct pl_hip_runtime *pl_hip(void)
{
	return __atomic_load_n(&published, __ATOMIC_ACQUIRE) ?: publish_runtime();
}

/*
 * Only the very function that we pass calls on to is replaced. Another of the same name belongs to
 * a second runtime, or is what a later interposer calls, and that must not lead back here.
 */
void *pl_hip_stand_in_for(void *function)
{
	const struct pl_hip_runtime *hip = pl_hip();
#define PAIR(name) { hip->name, name },
	const struct {
		void *theirs, *ours;
	} pairs[] = { HIP_ALL_INTERPOSED(PAIR) };

	for (size_t i = 0; hip->observed && i < ARRAY_SIZE(pairs); i++)
		if (pairs[i].theirs == function)
			return pairs[i].ours;
	return function;
}

struct pl_hip_errors pl_hip_save_errors(void)
{
	int system = errno;

	return (struct pl_hip_errors){ system, pl_hip()->hipPeekAtLastError() };
}

void pl_hip_restore_errors(const struct pl_hip_errors *saved)
{
	if (saved->hip == HIP_SUCCESS)
		pl_hip()->hipGetLastError();
	errno = saved->system;
}

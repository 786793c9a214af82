#include "agents/hip/runtime.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "agents/rocm/stub.h"
#include "gpu/launches.h"

#define STRING(name) #name

static int match_runtime(struct dl_phdr_info *object, size_t size, void *path)
{
	static const char prefix[] = "libamdhip64";

	if (!pl_starts_with(basename(object->dlpi_name), prefix))
		return 0;
	*(char **)path = strdup(object->dlpi_name);
	return 1;
}

/* The handle is never closed, since the runtime has to outlive the events that we hold. */
static void *open_loaded_runtime(void)
{
	pl_autofree char *path = NULL;

	dl_iterate_phdr(match_runtime, &path);
	return path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* RTLD_NEXT keeps other interposers in the chain, but cannot see what came with RTLD_LOCAL. */
static void *look_up(void *library, const char *name)
{
	void *function = pl_find_after_stub(name);

	if (!function && library)
		function = dlsym(library, name);
	if (!function)
		dlerror();
	return function;
}

static struct pl_hip_runtime *find_runtime(void)
{
	void *library = open_loaded_runtime();
	struct pl_hip_runtime *hip =
		look_up(library, "hipGetLastError") ? malloc(sizeof(*hip)) : NULL;

	if (!hip)
		return NULL;
#define LOOK_UP(name) hip->name = look_up(library, STRING(name));
	HIP_USED(LOOK_UP)
	HIP_INTERPOSED(LOOK_UP)
	HIP_ALSO_INTERPOSED(LOOK_UP)
#define AND_FOUND(name) &&hip->name
	hip->observed = pl_launches_wanted() HIP_USED(AND_FOUND);
	if (!hip->observed && pl_launches_wanted())
		pl_launches_note(
			"HIP launches are not shown, because the runtime lacks functions that HIP 5.2 has.");
	return hip;
}

/* It takes no lock: one thread may hold the loader's, in a constructor, while another wants it. */
const struct pl_hip_runtime *pl_hip(void)
{
	static const struct pl_hip_runtime absent;
	static struct pl_hip_runtime *published;
	struct pl_hip_runtime *known = __atomic_load_n(&published, __ATOMIC_ACQUIRE);

	if (likely(known))
		return known;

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

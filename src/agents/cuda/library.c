#include "agents/cuda/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define CUPTI_VARIABLE "PERFLOOM_CUPTI"
#define DRIVER_SONAME "libcuda.so.1"

struct pl_cupti pl_cupti;
struct pl_driver pl_driver;

static __thread char trouble[512];

const char *pl_cuda_trouble(void)
{
	return trouble;
}

void pl_cuda_set_trouble(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(trouble, sizeof(trouble), format, arguments);
	va_end(arguments);
}

static const char *remedy(CUptiResult result)
{
	switch (result) {
	case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
		return "; run as root, or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0";
	case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
	case CUPTI_ERROR_HARDWARE_BUSY:
		return "; stop the other profiler or monitor that is using the GPU";
	case CUPTI_ERROR_NOT_INITIALIZED:
		return "; the driver may be older than CUPTI";
	default:
		return "";
	}
}

bool pl_cupti_check(const char *function, CUptiResult result)
{
	const char *name = "an error";

	if (result == CUPTI_SUCCESS)
		return true;
	pl_cupti.GetResultString(result, &name);
	return pl_cuda_fail("cupti%s gave %s (%d)%s", function, name, result, remedy(result));
}

static void *open_in(const char *root, const char *folder, const char *file)
{
	char path[PATH_MAX];

	if (!root || !*root ||
	    snprintf(path, sizeof(path), "%s%s/%s", root, folder, file) >= PATH_MAX)
		return NULL;
	return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* The plain name comes first, so that a copy which the program has loaded stays the only one. */
static void *find_cupti(const char *soname)
{
	static const char *const folders[] = { "/lib64", "/lib", "/extras/CUPTI/lib64" };
	const char *roots[] = { getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda" };
	void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		for (size_t j = 0; !library && j < ARRAY_SIZE(folders); j++)
			library = open_in(roots[i], folders[j], soname);
	return library ? library : open_in(PL_CUPTI_FOLDER, "", soname);
}

static void *resolve(void *library, const char *name, const char **missing)
{
	void *function = dlsym(library, name);

	if (!function)
		*missing = name;
	return function;
}

#define RESOLVE_CUPTI(name) pl_cupti.name = resolve(library, "cupti" #name, &missing);
#define RESOLVE_DRIVER(name) pl_driver.name = resolve(library, "cu" #name, &missing);

bool pl_cupti_load(void)
{
	const char *chosen = getenv(CUPTI_VARIABLE), *missing = NULL;
	char soname[32];
	void *library;

	snprintf(soname, sizeof(soname), "libcupti.so.%d", CUDA_VERSION / 1000);
	if (chosen && *chosen) {
		library = dlopen(chosen, RTLD_NOW | RTLD_LOCAL);
		if (!library)
			return pl_cuda_fail(CUPTI_VARIABLE " is of no use: %s", dlerror());
	} else {
		library = find_cupti(soname);
		if (!library)
			return pl_cuda_fail("%s was not found; set " CUPTI_VARIABLE " to its path",
					    soname);
	}
	PL_CUPTI_FUNCTIONS(RESOLVE_CUPTI)
	return !missing ||
	       pl_cuda_fail("this CUPTI lacks %s; that of CUDA 12.6 or later has it", missing);
}

bool pl_driver_load(void)
{
	void *library = dlopen(DRIVER_SONAME, RTLD_NOW | RTLD_LOCAL);
	const char *missing = NULL;

	if (!library)
		return pl_cuda_fail("there is no NVIDIA driver (" DRIVER_SONAME ") here");
	PL_DRIVER_FUNCTIONS(RESOLVE_DRIVER)
	return !missing || pl_cuda_fail("the NVIDIA driver lacks %s", missing);
}

/* CUPTI opens them by their plain names, and its own folder is seldom on the search path. */
void pl_cupti_load_metrics(void)
{
	Dl_info info;
	pl_autofree char *folder =
		dladdr(pl_cupti.ProfilerHostInitialize, &info) ? strdup(info.dli_fname) : NULL;
	char *slash = folder ? strrchr(folder, '/') : NULL;

	if (!slash)
		return;
	*slash = '\0';
	open_in(folder, "", "libnvperf_host.so");
	open_in(folder, "", "libnvperf_target.so");
}

#include "agents/cuda/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "agents/cuda/search.h"

#define CUPTI_VARIABLE "PERFLOOM_CUPTI"
#define CUPTI_FILE "libcupti" /* A wheel may put a hash after this. */
#define API_VERSION_OF_CUDA_12 18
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

static void *resolve(void *library, const char *name, const char **missing)
{
	void *function = dlsym(library, name);

	if (!function)
		*missing = name;
	return function;
}

#define RESOLVE_CUPTI(name) pl_cupti.name = resolve(pl_cupti.library, "cupti" #name, &missing);
#define RESOLVE_DRIVER(name) pl_driver.name = resolve(library, "cu" #name, &missing);

bool pl_driver_load(void)
{
	void *library = dlopen(DRIVER_SONAME, RTLD_NOW | RTLD_LOCAL);
	const char *missing = NULL;

	if (!library)
		return pl_cuda_fail("there is no NVIDIA driver (" DRIVER_SONAME ") here");
	PL_DRIVER_FUNCTIONS(RESOLVE_DRIVER)
	return !missing || pl_cuda_fail("the NVIDIA driver lacks %s", missing);
}

/* A driver serves no CUPTI of a later major version than its own. */
static int newest_major(void)
{
	int version;

	if (!pl_driver.DriverGetVersion || pl_driver.DriverGetVersion(&version) != CUDA_SUCCESS)
		return PL_NEWEST_CUDA;
	return (int)pl_min(version / 1000, PL_NEWEST_CUDA);
}

static bool open_cupti(void)
{
	const char *chosen = getenv(CUPTI_VARIABLE);
	char loaded[PATH_MAX];

	if (chosen && *chosen) {
		pl_cupti.was_loaded = dlopen(chosen, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
		pl_cupti.library = dlopen(chosen, RTLD_NOW | RTLD_LOCAL);
		return pl_cupti.library ||
		       pl_cuda_fail(CUPTI_VARIABLE " is of no use: %s", dlerror());
	}
	pl_cupti.was_loaded = pl_find_loaded(CUPTI_FILE, 0, loaded);
	pl_cupti.library = pl_cupti.was_loaded ? dlopen(loaded, RTLD_LAZY | RTLD_NOLOAD) :
						 pl_search_cupti(newest_major());
	return pl_cupti.library ||
	       pl_cuda_fail("no libcupti for a driver of CUDA %d was found; set " CUPTI_VARIABLE
			    " to its path",
			    newest_major());
}

/*
 * From 13.2, any call of CUPTI overflows the stack unless the driver gives it a certain table, so
 * the version has to be told by a symbol. Every real driver has the table; a stub has not.
 */
static bool is_safe_to_call(void)
{
	static const unsigned char id[sizeof(CUuuid)] = { 0x7c, 0xb6, 0x3f, 0x9b, 0x9c, 0xa4,
							  0x8e, 0x42, 0xa4, 0x84, 0xbe, 0xb6,
							  0x6e, 0x6a, 0xed, 0x7f };
	const void *table;

	if (!dlsym(pl_cupti.library, "cuptiActivityGetStructSize"))
		return true;
	return (pl_driver.GetExportTable && newest_major() >= 13 &&
		pl_driver.GetExportTable(&table, (const CUuuid *)id) == CUDA_SUCCESS) ||
	       pl_cuda_fail("CUPTI 13.2 and later need a working NVIDIA driver of CUDA 13; "
			    "set " CUPTI_VARIABLE " to an older one");
}

/* The version is a small number up to CUDA 12, and from then on such as 130100 for 13.1. */
static bool has_known_records(void)
{
	uint32_t version;

	if (!PL_CUPTI(GetVersion, &version))
		return false;
	return (version >= API_VERSION_OF_CUDA_12 && version / 10000 <= PL_NEWEST_CUDA) ||
	       pl_cuda_fail("the program's CUPTI (API version %u) is not that of CUDA %d or %d",
			    version, PL_OLDEST_CUDA, PL_NEWEST_CUDA);
}

static size_t nr_copies; /* of CUPTI, once the agent had its own */

bool pl_cupti_load(void)
{
	const char *missing = NULL;
	char path[PATH_MAX];

	if (!open_cupti())
		return false;
	while (pl_find_loaded(CUPTI_FILE, nr_copies, path))
		nr_copies++;
	PL_TRACING_FUNCTIONS(RESOLVE_CUPTI)
	if (missing)
		return pl_cuda_fail("this CUPTI lacks %s", missing);
	return is_safe_to_call() && has_known_records();
}

bool pl_cupti_has_second(char *path)
{
	return pl_find_loaded(CUPTI_FILE, nr_copies, path);
}

static void open_beside(const char *neighbour, const char *file)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%.*s%s", (int)(basename(neighbour) - neighbour),
		     neighbour, file) < PATH_MAX)
		dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

bool pl_cupti_load_counting(void)
{
	const char *missing = NULL;
	Dl_info info;

	PL_COUNTING_FUNCTIONS(RESOLVE_CUPTI)
	if (missing)
		return pl_cuda_fail("this CUPTI lacks %s; that of CUDA 12.6 or later has it",
				    missing);
	/* CUPTI opens these by name alone, and its folder is seldom on the search path. */
	if (dladdr(pl_cupti.GetResultString, &info)) {
		open_beside(info.dli_fname, "libnvperf_host.so");
		open_beside(info.dli_fname, "libnvperf_target.so");
	}
	return true;
}

#include "agents/cuda/rivals.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "agents/cuda/library.h"
#include "agents/cuda/search.h"
#include "regions/imports.h"

/* clang-format off */
#define CLAIMS(X) \
	X(ActivityDisable) \
	X(ActivityEnable) \
	X(ActivityEnableAndDump) \
	X(ActivityEnableContext) \
	X(ActivityEnableHWTrace) \
	X(ActivityEnableLatencyTimestamps) \
	X(ActivityRegisterCallbacks) \
	X(ActivityRegisterTimestampCallback) \
	X(ActivitySetAttribute) \
	X(ActivitySetAttribute_v2) \
	X(EventGroupCreate) \
	X(EventGroupSetsCreate) \
	X(Finalize) \
	X(PCSamplingEnable) \
	X(ProfilerInitialize) \
	X(SetThreadIdType) \
	X(Subscribe) \
	X(Subscribe_v2)
/* clang-format on */

#define ENUMERATE(name) CLAIM_##name,

enum claim {
	CLAIMS(ENUMERATE) NR_CLAIMS
};

/* These functions take at most six integers or pointers, so one type passes them all on. */
#define PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
typedef CUptiResult claim_function(PARAMETERS);

static struct pl_import imports[NR_CLAIMS];
static pl_rival_handler *on_rival;

static claim_function *make_way(enum claim claim, const void *caller)
{
	PL_KEEP_ERRNO;
	static bool has_left;
	char reason[NAME_MAX + 128];
	Dl_info info;

	if (!__atomic_load_n(&has_left, __ATOMIC_ACQUIRE)) {
		snprintf(reason, sizeof(reason),
			 "CUPTI serves one tool, and perfloom left it to the program's own "
			 "profiler when %s called %s",
			 dladdr(caller, &info) ? basename(info.dli_fname) : "that",
			 imports[claim].name);
		on_rival(reason);
		PUBLISH(has_left, true);
	}
	return imports[claim].real;
}

#define DEFINE_HOOK(name)                                                                     \
	static CUptiResult before_##name(PARAMETERS)                                          \
	{                                                                                     \
		return make_way(CLAIM_##name, __builtin_return_address(0))(a, b, c, d, e, f); \
	}
#define LIST_HOOK(name) { "cupti" #name, before_##name },

CLAIMS(DEFINE_HOOK)

static struct pl_import imports[NR_CLAIMS] = { CLAIMS(LIST_HOOK) };

bool pl_rivals_watch(pl_rival_handler *handler)
{
	on_rival = handler;
	for (size_t i = 0; i < ARRAY_SIZE(imports); i++)
		imports[i].real = dlsym(pl_cupti.library, imports[i].name);

	int error = pl_redirect_exports(imports, ARRAY_SIZE(imports));

	return !error || pl_cuda_fail("CUPTI cannot be watched for the program's own profiler (%s)",
				      strerror(-error));
}

/*
 * A flush fails until someone has registered for buffers. PyTorch needs no such test, since its
 * profiler starts the driver, and so this agent, before it registers.
 */
bool pl_rival_has_buffers(void)
{
	char path[PATH_MAX];

	return pl_cupti.was_loaded && !pl_find_loaded("libtorch_cpu.so", 0, path) &&
	       pl_cupti.ActivityFlushAll(0) == CUPTI_SUCCESS;
}

#include "agents/rocm/stub.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "agents/hip/api.h"
#include "base/util.h"

#define STRING(name) #name

/*
 * All of these functions take integers and pointers, or structs of them, in at most 16 words. So
 * one type passes on the registers and stack slots of each, on x86-64 and arm64 alike.
 */
#define WORDS(X)                                                                                  \
	X(a), X(b), X(c), X(d), X(e), X(f), X(g), X(h), X(i), X(j), X(k), X(l), X(m), X(n), X(o), \
		X(p)
#define PARAMETER(name) uintptr_t name
#define ARGUMENT(name) name

typedef uintptr_t any_function(WORDS(PARAMETER));

void *pl_find_after_stub(const char *name)
{
	void *function = dlsym(RTLD_NEXT, name);

	/* dlsym() tells its caller by the return address, so this must be no tail call. */
	barrier();
	return function;
}

static uintptr_t refuse(WORDS(PARAMETER))
{
	return HIP_NOT_SUPPORTED;
}

static PL_NOINLINE any_function *find_in_agent(const char *agent, const char *name)
{
	PL_KEEP_ERRNO;
	char path[PATH_MAX] = "";
	Dl_info self;

	if (dladdr((void *)refuse, &self))
		snprintf(path, sizeof(path), "%.*slibperfloom-%s.so",
			 (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname, agent);

	void *library = *path ? dlopen(path, RTLD_NOW) : NULL;
	any_function *function = library ? dlsym(library, name) : pl_find_after_stub(name);

	return function ?: refuse;
}

#define FORWARD(agent, name)                                                        \
	any_function forward_##name __asm__(STRING(name));                          \
	uintptr_t forward_##name(WORDS(PARAMETER))                                  \
	{                                                                           \
		static any_function *known;                                         \
		any_function *function = __atomic_load_n(&known, __ATOMIC_ACQUIRE); \
		if (unlikely(!function)) {                                          \
			function = find_in_agent(agent, STRING(name));              \
			PUBLISH(known, function);                                   \
		}                                                                   \
		return function(WORDS(ARGUMENT));                                   \
	}
#define TO_HIP(name) FORWARD("hip", name)

HIP_INTERPOSED(TO_HIP)
HIP_ALSO_INTERPOSED(TO_HIP)
FORWARD("roctx", roctxRangePushA)
FORWARD("roctx", roctxRangePop)
FORWARD("roctx", roctxRangeStartA)
FORWARD("roctx", roctxRangeStop)

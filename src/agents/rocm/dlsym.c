#include "agents/rocm/dlsym.h"

#include <dlfcn.h>
#include <string.h>

#include "agents/rocm/stub.h"

#define STRING(name) #name
#define WITH_END(name) STRING(name) "\0"

/* An array of pointers would have to be relocated in every process. */
static const char interposed[] = HIP_ALL_INTERPOSED(WITH_END) ROCTX_INTERPOSED(WITH_END);

pl_dlsym_function *pl_next_dlsym(void)
{
	static pl_dlsym_function *known;
	pl_dlsym_function *next = READ_ONCE(known);

	if (unlikely(!next)) {
		pl_dlsym_function *of_libc = dlvsym(RTLD_NEXT, "dlsym", pl_dlsym_version);

		/* Another preloaded library may have one too, which has no version. */
		next = of_libc(RTLD_NEXT, "dlsym") ?: (void *)of_libc;
		WRITE_ONCE(known, next);
	}
	return next;
}

/* A sanitizer calls dlsym() to find libc's string functions, and until then they do not work. */
static bool begins(const char *text, const char *start)
{
	while (*start && *text == *start)
		text++, start++;
	return !*start;
}

static bool is_interposed(const char *name)
{
	if (!begins(name, "hip") && !begins(name, "__hip") && !begins(name, "_Z24hip") &&
	    !begins(name, "roctx"))
		return false;
	for (const char *ours = interposed; *ours; ours += strlen(ours) + 1)
		if (strcmp(ours, name) == 0)
			return true;
	return false;
}

static void *stand_in_for(void *function, const char *name)
{
	if (begins(name, "roctx"))
		return pl_find_in_agent("roctx", name) ?: function;

	__typeof__(pl_hip_stand_in_for) *ask = pl_find_in_agent("hip", "pl_hip_stand_in_for");

	return ask ? ask(function) : function;
}

/*
 * What a global lookup would find if the stub were not there. RTLD_DEFAULT goes on into the
 * caller's library and its dependencies. NULL leaves an error for dlerror().
 */
static void *find_behind_stub(void *handle, const char *name, const void *caller)
{
	void *function = pl_next_dlsym()(RTLD_NEXT, name);
	Dl_info info;

	if (function || handle != RTLD_DEFAULT || !dladdr(caller, &info))
		return function;
	return pl_find_in_library(info.dli_fname, name) ?: pl_next_dlsym()(RTLD_NEXT, name);
}

/* It finds a function only if the program would find one alone, and sets dlerror() to match. */
static void *look_up_interposed(void *handle, const char *name)
{
	PL_KEEP_ERRNO;
	void *function = pl_next_dlsym()(handle, name);

	if (function && pl_is_ours(function))
		function = find_behind_stub(handle, name, __builtin_return_address(0));
	if (!function)
		return NULL;
	function = stand_in_for(function, name);
	dlerror();
	return function;
}

pl_dlsym_function *pl_choose_dlsym(void *handle, const char *name)
{
	return handle != RTLD_NEXT && is_interposed(name) ? look_up_interposed : pl_next_dlsym();
}

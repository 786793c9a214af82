#include "agents/rocm/stub.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "agents/rocm/dlsym.h"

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

struct search {
	bool for_roctx;
	char *path;
};

/* A Python wheel puts a hyphen and a hash after the name of a library that it brings. */
static int match_library(struct dl_phdr_info *library, size_t size, void *data)
{
	struct search *search = data;
	const char *file = basename(library->dlpi_name);
	bool is_roctx = pl_starts_with(file, "libroctx64") ||
			pl_starts_with(file, "librocprofiler-sdk-roctx");

	if (search->for_roctx ? !is_roctx : !pl_starts_with(file, "libamdhip64"))
		return 0;
	search->path = strdup(library->dlpi_name);
	return 1;
}

/* The handle is never closed, since the runtime has to outlive the events that the agent holds. */
static void *open_loaded_library(const char *function)
{
	struct search search = { .for_roctx = pl_starts_with(function, "roctx") };

	dl_iterate_phdr(match_library, &search);

	pl_autofree char *path = search.path;

	return path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* RTLD_NEXT keeps other interposers in the chain, but cannot see what came with RTLD_LOCAL. */
void *pl_find_hidden(const char *name)
{
	void *library = open_loaded_library(name);
	void *function = pl_next_dlsym()(RTLD_NEXT, name);

	return function || !library ? function : pl_next_dlsym()(library, name);
}

static uintptr_t refuse(WORDS(PARAMETER))
{
	return HIP_NOT_SUPPORTED;
}

void *pl_find_in_agent(const char *agent, const char *name)
{
	char path[PATH_MAX] = "";
	Dl_info self;

	if (dladdr((void *)refuse, &self))
		snprintf(path, sizeof(path), "%.*slibperfloom-%s.so",
			 (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname, agent);

	void *library = *path ? dlopen(path, RTLD_NOW) : NULL;

	return library ? pl_next_dlsym()(library, name) : NULL;
}

static PL_NOINLINE any_function *find_target(const char *agent, const char *name)
{
	PL_KEEP_ERRNO;

	return pl_find_in_agent(agent, name) ?: pl_find_hidden(name) ?: (void *)refuse;
}

#define FORWARD(agent, name)                                                        \
	any_function forward_##name __asm__(STRING(name));                          \
	uintptr_t forward_##name(WORDS(PARAMETER))                                  \
	{                                                                           \
		static any_function *known;                                         \
		any_function *function = __atomic_load_n(&known, __ATOMIC_ACQUIRE); \
		if (unlikely(!function)) {                                          \
			function = find_target(agent, STRING(name));                \
			PUBLISH(known, function);                                   \
		}                                                                   \
		return function(WORDS(ARGUMENT));                                   \
	}
#define TO_HIP(name) FORWARD("hip", name)
#define TO_ROCTX(name) FORWARD("roctx", name)

HIP_ALL_INTERPOSED(TO_HIP)
ROCTX_INTERPOSED(TO_ROCTX)

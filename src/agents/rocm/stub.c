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
	bool (*matches)(const char *file);
	size_t skip;
	char *path;
};

/* A Python wheel puts a hyphen and a hash after the name of a library that it brings. */
static bool is_hip(const char *file)
{
	return pl_starts_with(file, "libamdhip64");
}

static bool is_roctx(const char *file)
{
	return pl_starts_with(file, "libroctx64") ||
	       pl_starts_with(file, "librocprofiler-sdk-roctx");
}

static bool is_any(const char *file)
{
	return *file;
}

static int match_library(struct dl_phdr_info *library, size_t size, void *data)
{
	struct search *search = data;

	if (!search->matches(basename(library->dlpi_name)) || search->skip--)
		return 0;
	search->path = strdup(library->dlpi_name);
	return 1;
}

/* Looks into each loaded library whose file `matches`. */
static void *find_in_loaded(bool (*matches)(const char *file), const char *name)
{
	for (size_t skip = 0;; skip++) {
		struct search search = { matches, skip };

		dl_iterate_phdr(match_library, &search);

		pl_autofree char *path = search.path;
		void *function = path ? pl_find_in_library(path, name) : NULL;

		if (function || !path)
			return function;
	}
}

bool pl_is_ours(const void *function)
{
	Dl_info info;

	return dladdr(function, &info) && pl_starts_with(basename(info.dli_fname), "libperfloom-");
}

void *pl_find_in_library(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	void *function = library ? pl_next_dlsym()(library, name) : NULL;

	if (function && !pl_is_ours(function))
		return function;
	if (library)
		dlclose(library);
	return NULL;
}

/* RTLD_NEXT keeps other interposers in the chain, but cannot see what came with RTLD_LOCAL. */
void *pl_find_hidden(const char *name)
{
	void *in_runtime = find_in_loaded(pl_starts_with(name, "roctx") ? is_roctx : is_hip, name);
	void *next = pl_next_dlsym()(RTLD_NEXT, name);

	dlerror();
	return next ?: in_runtime;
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

/*
 * Until a runtime is loaded, the caller may mean a library with the same names, which loads the
 * runtime at its first call or takes its place. Once there is one we search no more: a forked child
 * hangs in dl_iterate_phdr() if another thread was in it at the fork.
 */
static void *find_substitute(const char *name)
{
	static bool has_runtime;

	if (READ_ONCE(has_runtime) || pl_starts_with(name, "roctx"))
		return NULL;
	if (!pl_find_hidden(name))
		return find_in_loaded(is_any, name);
	WRITE_ONCE(has_runtime, true);
	return NULL;
}

static PL_NOINLINE any_function *find_target(const char *agent, const char *name)
{
	PL_KEEP_ERRNO;
	void *target = find_substitute(name) ?: pl_find_in_agent(agent, name);

	if (!target)
		target = pl_find_hidden(name) ?: (void *)refuse;
	return target;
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

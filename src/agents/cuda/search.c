#include "agents/cuda/search.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

#define RUNTIME "libcudart"

struct query {
	const char *start; /* of the file's name */
	const char *part;  /* of the whole path */
	size_t skip;
	char *path;
};

static int match_module(struct dl_phdr_info *info, size_t size, void *data)
{
	struct query *query = data;

	if (!pl_starts_with(basename(info->dlpi_name), query->start) ||
	    !strstr(info->dlpi_name, query->part) || query->skip--)
		return 0;
	return snprintf(query->path, PATH_MAX, "%s", info->dlpi_name) < PATH_MAX;
}

bool pl_find_loaded(const char *start, size_t skip, char *path)
{
	return dl_iterate_phdr(match_module, &(struct query){ start, "", skip, path });
}

static void *open_in(const char *root, const char *folder, int major)
{
	char path[PATH_MAX];

	if (!root || !*root ||
	    snprintf(path, sizeof(path), "%s%s/libcupti.so.%d", root, folder, major) >= PATH_MAX)
		return NULL;
	return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* `packages` is a folder of Python's packages. */
static void *open_wheel(const char *packages, int major)
{
	char folder[32];

	snprintf(folder, sizeof(folder), "/nvidia/cu%d/lib", major);
	return open_in(packages, folder, major) ?:
						  open_in(packages, "/nvidia/cuda_cupti/lib", major);
}

/* glob() gets only our own part of the path, since the prefix may hold its special characters. */
static void *open_wheel_of_prefix(const char *prefix, int major)
{
	char pattern[2 * PATH_MAX + 32], *end = pattern;
	void *library = NULL;
	glob_t found;

	if (!prefix || !*prefix || strlen(prefix) >= PATH_MAX)
		return NULL;
	for (; *prefix; *end++ = *prefix++)
		if (strchr("\\*?[", *prefix))
			*end++ = '\\';
	snprintf(end, 32, "/lib/python3*/site-packages");
	if (glob(pattern, 0, NULL, &found) != 0)
		return NULL;
	for (size_t i = 0; !library && i < found.gl_pathc; i++)
		library = open_wheel(found.gl_pathv[i], major);
	globfree(&found);
	return library;
}

/* Cuts the last name off a path. */
static char *up(char *path)
{
	*(strrchr(path, '/') ?: path) = '\0';
	return path;
}

static void *beside_runtime(int major)
{
	char path[PATH_MAX];

	if (!pl_find_loaded(RUNTIME, 0, path))
		return NULL;
	up(path);
	return open_in(path, "", major)				      ?:
		       open_in(path, "/../../cuda_cupti/lib", major)  ?:
		       open_in(path, "/../extras/CUPTI/lib64", major) ?:
		       open_in(path, "/../../../extras/CUPTI/lib64", major);
}

static void *beside_loaded_packages(int major)
{
	static const char *const folders[] = { "/site-packages/", "/dist-packages/" };
	char path[PATH_MAX];
	void *library = NULL;

	for (size_t i = 0; !library && i < ARRAY_SIZE(folders); i++) {
		if (!dl_iterate_phdr(match_module, &(struct query){ "", folders[i], 0, path }))
			continue;
		strstr(path, folders[i])[strlen(folders[i]) - 1] = '\0';
		library = open_wheel(path, major);
	}
	return library;
}

static void *in_python_environment(int major)
{
	pl_autofree char *folders = strdup(getenv("PYTHONPATH") ?: "");
	char program[PATH_MAX];
	void *library = NULL;

	for (char *rest = folders; !library && rest;)
		library = open_wheel(strsep(&rest, ":"), major);
	/* This is the path as it was run. A virtual environment's python is a link to elsewhere. */
	snprintf(program, sizeof(program), "%s", (const char *)getauxval(AT_EXECFN) ?: "");
	return library							  ?:
		       open_wheel_of_prefix(up(up(program)), major)	  ?:
		       open_wheel_of_prefix(getenv("VIRTUAL_ENV"), major) ?:
		       open_wheel_of_prefix(getenv("CONDA_PREFIX"), major);
}

static void *on_loaders_path(int major)
{
	char soname[32];

	snprintf(soname, sizeof(soname), "libcupti.so.%d", major);
	return dlopen(soname, RTLD_NOW | RTLD_LOCAL);
}

static void *in_toolkit(int major)
{
	static const char *const folders[] = { "/lib64", "/lib", "/extras/CUPTI/lib64" };
	const char *roots[] = { getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"),
				"/usr/local/cuda" };
	void *library = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		for (size_t j = 0; !library && j < ARRAY_SIZE(folders); j++)
			library = open_in(roots[i], folders[j], major);
	return library ?: open_in(PL_CUPTI_FOLDER, "", major);
}

/* The loader will give ours to whoever asks for its soname, so the program's own places lead. */
static void *search(int oldest, int newest)
{
	static void *(*const places[])(int major) = { beside_runtime, beside_loaded_packages,
						      in_python_environment, on_loaders_path,
						      in_toolkit };
	void *library = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		for (int major = newest; !library && major >= oldest; major--)
			library = places[i](major);
	return library;
}

/* Gives 0 if the program has no runtime, or has linked it statically. */
static int major_of_runtime(void)
{
	char path[PATH_MAX];
	const char *version =
		pl_find_loaded(RUNTIME, 0, path) ? strstr(basename(path), ".so.") : NULL;

	return version ? (int)strtol(version + strlen(".so."), NULL, 10) : 0;
}

void *pl_search_cupti(int newest)
{
	int own = major_of_runtime();
	void *library = own >= PL_OLDEST_CUDA && own <= newest ? search(own, own) : NULL;

	return library ?: search(PL_OLDEST_CUDA, newest);
}

#include "collect/wheels.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define MOST_ARGUMENTS 16
#define BIN_TO_PACKAGES "/../lib/python3*/{site,dist}-packages"
/* PyTorch's folder, that of AMD's own wheels, and those that auditwheel makes. */
#define PACKAGES_TO_LIBRARIES "/{torch/lib,_rocm_sdk_core/lib,*.libs}/"

/* `folder` is a plain path, and `to_packages` is a pattern. */
static bool packages_have(const char *folder, const char *to_packages, const char *stem)
{
	char pattern[PATH_MAX];
	size_t length = 0;
	glob_t matches;

	for (; *folder && length + 2 < sizeof(pattern); folder++) {
		if (strchr("\\*?[{},", *folder))
			pattern[length++] = '\\';
		pattern[length++] = *folder;
	}
	snprintf(pattern + length, sizeof(pattern) - length, "%s" PACKAGES_TO_LIBRARIES "%s*",
		 to_packages, stem);

	bool found = glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &matches) == 0;

	if (found)
		globfree(&matches);
	return found;
}

static bool has_python(const char *folder)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/python3", folder);
	return access(path, X_OK) == 0;
}

/* A program beside a python3 may be that, or a script for it such as torchrun. */
static bool command_has(char *const *command, const char *stem)
{
	for (size_t i = 0; i < MOST_ARGUMENTS && command[i]; i++) {
		const char *slash = strrchr(command[i], '/');
		pl_autofree char *folder = slash ? strndup(command[i], slash - command[i]) : NULL;

		if (folder && has_python(folder) && packages_have(folder, BIN_TO_PACKAGES, stem))
			return true;
	}
	return false;
}

static bool first_python_has(const char *stem)
{
	pl_autofree char *list = strdup(getenv("PATH") ?: "");

	for (char *rest = list, *folder; (folder = strsep(&rest, ":"));)
		if (has_python(folder))
			return packages_have(folder, BIN_TO_PACKAGES, stem);
	return false;
}

static bool python_path_has(const char *stem)
{
	pl_autofree char *list = strdup(getenv("PYTHONPATH") ?: "");

	for (char *rest = list, *folder; (folder = strsep(&rest, ":"));)
		if (*folder && packages_have(folder, "", stem))
			return true;
	return false;
}

bool pl_wheels_have(char *const *command, const char *stem)
{
	return command_has(command, stem) || first_python_has(stem) || python_path_has(stem);
}

#include "library.h"

#include <dlfcn.h>

#define SONAME "libperfloom.so.0"

struct library library;
PyObject *library_error;

static void *open_bundled(void)
{
	char path[PATH_MAX];
	Dl_info own;

	if (!dladdr(&library, &own))
		return NULL;

	const char *slash = strrchr(own.dli_fname, '/');
	int length = slash ? (int)(slash + 1 - own.dli_fname) : 0;

	snprintf(path, sizeof(path), "%.*s" SONAME, length, own.dli_fname);
	return dlopen(path, RTLD_NOW);
}

/*
 * The loader gives the first copy to all that ask for the soname later. So a copy that is loaded
 * comes first, and then the command's, since its agents work with no other. That one may be out of
 * reach, as in a container.
 */
static void *open_library(void)
{
	const char *commands = secure_getenv("PERFLOOM_LIBRARY");
	void *handle = dlopen(SONAME, RTLD_NOW | RTLD_NOLOAD);

	if (!handle && commands && *commands)
		handle = dlopen(commands, RTLD_NOW);
	return handle ?: open_bundled();
}

static int fail_import(const char *what)
{
	PyErr_Format(PyExc_ImportError, "%s: %s", what, dlerror() ?: "no cause is known");
	return -1;
}

#define RESOLVE(field, function, version)                   \
	library.field = dlvsym(handle, #function, version); \
	if (!library.field)                                 \
		return fail_import(too_old);

int library_load(void)
{
	static const char too_old[] = "the libperfloom of this process is older than the Python "
				      "package; update the perfloom command and its library";
	void *handle = open_library();

	if (!handle)
		return fail_import("libperfloom does not load; install the package again");
	FOR_EACH_FUNCTION(RESOLVE)
	return 0;
}

PyObject *library_result(int err)
{
	if (!err)
		Py_RETURN_NONE;

	PyObject *arguments =
		Py_BuildValue("iN", -err, PyUnicode_DecodeFSDefault(library.last_error()));

	if (arguments)
		PyErr_SetObject(library_error, arguments);
	Py_XDECREF(arguments);
	return NULL;
}

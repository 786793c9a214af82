/*
 * Finds the functions of HIP and roctx at run time, as Triton and ctypes do. It is linked with
 * neither. Usage: by_name WAY [LIBRARY]
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

static void *library;

/* Like Triton, it tells a failure by dlerror() alone. */
static void *by_dlsym(const char *name)
{
	void *function = dlsym(library, name);

	if (dlerror())
		exit(3);
	return function;
}

static void *by_proc_address(const char *name)
{
	__typeof__(hipGetProcAddress) *get = by_dlsym("hipGetProcAddress");
	void *function;

	if (get(name, &function, 60300000, 0, NULL) != HIP_SUCCESS)
		exit(4);
	return function;
}

#define CALL(name, ...) ((__typeof__(name) *)find(#name))(__VA_ARGS__)

static int launch(void *(*find)(const char *name))
{
	void *kernel;

	CALL(hipModuleGetFunction, &kernel, NULL, "triton_add");
	CALL(hipModuleLaunchKernel, kernel, 5, 1, 1, 64, 1, 1, 1, NULL, NULL, NULL);
	return CALL(hipDeviceSynchronize);
}

static int count(void *(*find)(const char *name))
{
	int devices;

	return CALL(hipGetDeviceCount, &devices);
}

static int mark(void)
{
	((int (*)(const char *))by_dlsym("roctxRangePushA"))("by name");
	return ((int (*)(void))by_dlsym("roctxRangePop"))();
}

static void show(void *handle, const char *name)
{
	bool found = dlsym(handle, name);

	printf("%s %d %d\n", name, found, dlerror() != NULL);
}

/* Asks what there is, as a library does that can work with or without ROCm. */
static int probe(void)
{
	void *handles[] = { RTLD_DEFAULT, dlopen(NULL, RTLD_NOW), library };

	for (int i = 0; i < 3; i++) {
		show(handles[i], "hipLaunchKernel");
		show(handles[i], "hipDrvLaunchKernelEx");
		show(handles[i], "roctxRangePop");
		show(handles[i], "hippo");
		show(handles[i], "puts");
	}
	return 0;
}

int main(int argc, char **argv)
{
	const char *way = argv[1];
	int scope = strcmp(way, "probe_global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;

	if (argc > 2 && !(library = dlopen(argv[2], RTLD_LAZY | scope)))
		return 2;
	if (strncmp(way, "probe", 5) == 0)
		return probe();
	if (strcmp(way, "dlsym") == 0)
		return launch(by_dlsym);
	if (strcmp(way, "hipGetProcAddress") == 0)
		return launch(by_proc_address);
	if (strcmp(way, "count") == 0)
		return count(by_dlsym);
	return strcmp(way, "roctx") == 0 ? mark() : 0;
}

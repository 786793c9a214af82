/* Like some libraries that work with or without ROCm, it has HIP's names, and loads HIP late. */
#include <dlfcn.h>
#include <stdio.h>

#include "stand_in.h"

static const char *runtime;

int hipGetDeviceCount(int *count)
{
	void *library = dlopen(runtime, RTLD_LAZY | RTLD_GLOBAL);
	int (*real)(int *) = library ? dlsym(RTLD_DEFAULT, __func__) : NULL;

	return real ? real(count) : -1;
}

/* The call has to go through the loader, as one from another file would. */
int (*count_devices)(int *count) = hipGetDeviceCount;

/* Usage: hip_loader libhip_wrapper.so RUNTIME */
int main(int argc, char **argv)
{
	runtime = argv[1];
	for (int i = 0; i < 2; i++) {
		int count = 0, error = count_devices(&count);

		printf("%d %d\n", error, count);
	}
	return 0;
}

/* Another preloaded tool. It finds what it hides through the runtime's handle, and by RTLD_NEXT. */
#include <dlfcn.h>
#include <stdio.h>

#include "stand_in.h"

int hipDeviceSynchronize(void)
{
	void *runtime = dlopen("libamdhip64.so.5", RTLD_LAZY | RTLD_NOLOAD);
	int (*by_handle)(void) = dlsym(runtime, __func__);

	printf("the other tool: %d\n", by_handle == dlsym(RTLD_NEXT, __func__));
	return by_handle();
}

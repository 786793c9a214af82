/* papi_version: the version of the interface that the library implements. */
#include <stdio.h>

#include "common.h"

int main(void)
{
	start_papi();
	printf("PAPI Version: ");
	print_version(PAPI_get_opt(PAPI_LIB_VERSION, NULL));
	return finish_output();
}

#include <perfloom.h>

#define QUOTE(x) #x
#define TEXT(x) QUOTE(x)

const char *perfloom_version(void)
{
	return TEXT(PERFLOOM_VERSION_MAJOR) "." TEXT(PERFLOOM_VERSION_MINOR) "." TEXT(
		PERFLOOM_VERSION_PATCH);
}

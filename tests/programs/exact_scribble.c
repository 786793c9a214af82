/* Changes a count in the Valgrind tool's shared memory, as a wild pointer would. */
#include <string.h>

#include "channel/exact.h"
#include "work.h"

int main(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	CHECK(maps);
	while (fgets(line, sizeof(line), maps)) {
		struct pl_exact_page *page = (void *)strtoul(line, NULL, 16);

		if (strstr(line, " rw-s ") && strstr(line, "perfloom") &&
		    page->magic == PL_EXACT_MAGIC && page->kind == PL_EXACT_TALLIES)
			((struct pl_exact_tally *)(page + 1))->count += 1000;
	}
	return fclose(maps);
}

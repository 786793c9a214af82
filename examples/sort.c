/* A benchmark for a gate on instructions: sort [COUNT] */
#include <perfloom.h>
#include <stdlib.h>

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(int argc, char **argv)
{
	static int numbers[1000000];
	size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 100000;

	if (count > sizeof(numbers) / sizeof(numbers[0]))
		return 2;
	perfloom_region_begin("fill");
	for (size_t i = 0; i < count; i++)
		numbers[i] = (int)(random() % 1000000);
	perfloom_region_end("fill");

	PERFLOOM_SCOPE("sort");

	qsort(numbers, count, sizeof(numbers[0]), compare);
	return 0;
}

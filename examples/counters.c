/* Counts a piece of code with a counter set: counters [EVENTS] */
#include <inttypes.h>
#include <perfloom.h>
#include <stdio.h>
#include <stdlib.h>

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void work(void)
{
	enum {
		COUNT = 500000
	};
	static int numbers[COUNT];

	for (int i = 0; i < COUNT; i++)
		numbers[i] = (int)random();
	qsort(numbers, COUNT, sizeof(numbers[0]), compare);
}

int main(int argc, char **argv)
{
	uint64_t values[PERFLOOM_MAX_EVENTS];
	struct perfloom_set *set;

	if (perfloom_set_open(&set, argc > 1 ? argv[1] : "task-clock,page-faults,cycles", NULL) <
	    0) {
		fprintf(stderr, "%s\n", perfloom_last_error());
		return 1;
	}
	perfloom_set_start(set);
	work();
	perfloom_set_stop(set);
	perfloom_set_read(set, values);

	for (size_t i = 0; i < perfloom_set_size(set); i++) {
		struct perfloom_event_info info = { .size = sizeof(info) };

		perfloom_set_info(set, i, &info);
		printf("%-16s %12" PRIu64 " %s%s\n", info.name, values[i], info.unit,
		       info.quality == PERFLOOM_ESTIMATED ? "(estimated)" : "");
	}
	perfloom_set_close(set);
	return 0;
}

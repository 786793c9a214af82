/* One binary for both libraries. With "init" it times only that, which can be done but once. */
#include <papi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arch.h"
#include "timing.h"

static int make_set(const char *const *names)
{
	int set = PAPI_NULL;

	PAPI_create_eventset(&set);
	for (; *names; names++)
		if (PAPI_add_named_event(set, *names) != PAPI_OK)
			exit(77);
	return set;
}

/* Counts the instructions of a read in both modes, by the reads themselves. */
static void count_hardware_read(void)
{
	enum {
		READS = 1000
	};
	long long first, last, fewest = LLONG_MAX;

	PAPI_set_domain(PAPI_DOM_ALL);

	int set = make_set((const char *[]){ "PAPI_TOT_INS", NULL });

	PAPI_start(set);
	for (int i = 0; i < READS; i++) {
		PAPI_read(set, &first);
		PAPI_read(set, &last);
		fewest = last - first < fewest ? last - first : fewest;
	}
	printf("read %lld\n", fewest);
}

static void time_software_events(void)
{
	int one = make_set((const char *[]){ "perf::TASK-CLOCK", NULL });
	int four = make_set((const char *[]){
		"perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::CONTEXT-SWITCHES",
		geteuid() ? "perf::MAJOR-FAULTS" : "perf::CPU-MIGRATIONS", NULL });
	long long values[4];
	int code;

	MEASURE("start+stop", 2000, PAPI_start(one); PAPI_stop(one, values));
	PAPI_start(one);
	MEASURE("counter", 5000, values[0] = (long long)pl_cpu_counter());
	MEASURE("read", 5000, PAPI_read(one, values));
	PAPI_stop(one, values);
	PAPI_start(four);
	MEASURE("read-four", 2000, PAPI_read(four, values));
	PAPI_stop(four, values);
	MEASURE("unknown", 100, PAPI_event_name_to_code("nothing_such", &code));
	MEASURE("hl", 100, PAPI_hl_region_begin("region"); PAPI_hl_region_end("region"));
}

int main(int argc, char **argv)
{
	double start = now_ns();

	if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
		return 1;
	printf("init %.0f\n", now_ns() - start);
	if (argc < 2)
		time_software_events();
	else if (strcmp(argv[1], "hardware") == 0)
		count_hardware_read();
	return 0;
}

/*
 * Under --exact: prints the caches of PAPI's hardware info, and then the presets of argv, as
 * counted in a walk with one read in each line of 1 MB. The first preset overflows at every 1,000.
 */
#include <papi.h>
#include <string.h>

#include "work.h"

static _Alignas(4096) volatile char bytes[1 << 20];
static volatile int nr_calls;

static void count_call(int set, void *address, long long vector, void *context)
{
	nr_calls = nr_calls + 1;
}

int main(int argc, char **argv)
{
	long long values[64];
	int set = PAPI_NULL, first;

	CHECK(argc > 1 && PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);

	const PAPI_mh_info_t *memory = &PAPI_get_hardware_info()->mem_hierarchy;

	for (int level = 0; level < memory->levels; level++)
		for (const PAPI_mh_cache_info_t *cache = memory->level[level].cache; cache->type;
		     cache++)
			printf("L%d-%d %d/%d/%d\n", level + 1, PAPI_MH_CACHE_TYPE(cache->type),
			       cache->size, cache->associativity, cache->line_size);
	CHECK(PAPI_create_eventset(&set) == PAPI_OK);
	for (int i = 1; i < argc; i++) {
		PAPI_event_info_t info;
		int code;

		CHECK(PAPI_event_name_to_code(argv[i], &code) == PAPI_OK);
		CHECK(PAPI_get_event_info(code, &info) == PAPI_OK && info.count);
		CHECK(strstr(info.note, "Simulated") && PAPI_add_event(set, code) == PAPI_OK);
	}
	CHECK(PAPI_event_name_to_code(argv[1], &first) == PAPI_OK);
	CHECK(PAPI_overflow(set, first, 1000, 0, count_call) == PAPI_OK);
	CHECK(PAPI_start(set) == PAPI_OK);
	for (size_t i = 0; i < sizeof(bytes); i += 64)
		bytes[i];
	CHECK(PAPI_stop(set, values) == PAPI_OK);
	for (int i = 1; i < argc; i++)
		printf("%s %lld\n", argv[i], values[i - 1]);
	printf("calls %d\n", nr_calls);

	/* The tool sees nothing of the kernel, and must not give user mode's counts in its place.
	 */
	set = PAPI_NULL;
	CHECK(PAPI_create_eventset(&set) == PAPI_OK);
	CHECK(PAPI_set_domain(PAPI_DOM_KERNEL) != PAPI_OK ||
	      PAPI_add_event(set, first) == PAPI_ENOEVNT);
	return 0;
}

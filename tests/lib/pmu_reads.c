/* Reads of hardware counters in user space. */
#include <sys/mman.h>

#include "counters/perf.h"
#include "counters/sources/userpage.h"
#include "events/cores.h"
#include "support/loop.h"

static void need_user_reads(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.config = PERF_COUNT_HW_INSTRUCTIONS,
					.config1 = PL_USER_READ_CONFIG1,
					.exclude_kernel = 1 };
	pl_autoclose int fd = pl_perf_syscall(&attr, 0, -1, -1);
	struct perf_event_mmap_page *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED || !page->cap_user_rdpmc || pl_core_types_find().count) {
		assert_null(getenv("PERFLOOM_TEST_NEED_PMU"));
		skip_because("this machine has no user-space reads");
	}
	munmap(page, getpagesize());
}

/* With its descriptors closed, only the mapped pages can give a set its values. */
static void reads_need_no_system_call(void)
{
	need_user_reads();

	struct perfloom_set *set = start_set("instructions:u,cycles:u", NULL);

	for (int fd = 3; fd < 64; fd++)
		close(fd);
	for (int round = 0; round < 5; round++) {
		nap(MS(1));

		uint64_t before = value_of(set, 0);

		count_down(ROUNDS);
		assert_rounds(value_of(set, 0) - before, ROUNDS);
	}
	perfloom_set_close(set);
}

static void reads_agree_with_the_kernels_across_context_switches(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.config = PERF_COUNT_HW_INSTRUCTIONS,
					.exclude_kernel = 1 };
	uint64_t first, last, previous = 0;

	need_user_reads();

	pl_autoclose int fd = pl_perf_syscall(&attr, 0, -1, -1);
	struct perfloom_set *set = open_set("instructions:u", NULL);

	assert_int_equal(read(fd, &first, sizeof(first)), sizeof(first));
	perfloom_set_start(set);
	for (int round = 1; round <= 2000; round++) {
		uint64_t value = value_of(set, 0);

		assert_in_range(value, previous + 1, previous + 10 * INSTRUCTION_SLACK);
		previous = value;
		if (round % 50 == 0)
			nap(10 * NS_PER_US);
	}
	perfloom_set_stop(set);
	assert_int_equal(read(fd, &last, sizeof(last)), sizeof(last));
	assert_in_range(last - first, value_of(set, 0), value_of(set, 0) + INSTRUCTION_SLACK);
	perfloom_set_close(set);
}

static void a_value_goes_on_past_32_bits(void)
{
	struct perfloom_set *set = start_set("cycles:u", NULL);
	uint64_t previous = 0;

	while (previous < 5ULL << 30) {
		count_down(ROUNDS);

		uint64_t value = value_of(set, 0);

		assert_in_range(value, previous + ROUNDS / 4, previous + 200 * ROUNDS);
		previous = value;
	}
	perfloom_set_close(set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(reads_need_no_system_call),
		TEST(reads_agree_with_the_kernels_across_context_switches),
		TEST(a_value_goes_on_past_32_bits),
	};

	return run_on_pmu(tests, ARRAY_SIZE(tests));
}

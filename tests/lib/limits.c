/* Programs that are short of descriptors or locked memory, or that close what is not theirs. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "counters/perf.h"
#include "support/sets.h"

#define FIRST_FREE 3
#define NR_REUSED 16

static void close_all_but_stdio(void)
{
	for (int fd = FIRST_FREE; fd < 256; fd++)
		close(fd);
}

static void assert_counts_cpu_time(struct perfloom_set *set)
{
	uint64_t start = thread_ns(), before = value_of(set, 0);

	spin(MS(3));
	nap(MS(3));

	uint64_t used = value_of(set, 0) - before;

	assert_in_range(used, MS(3) - CLOCK_SLACK_NS, thread_ns() - start + CLOCK_SLACK_NS);
}

static void the_usual_events_outlive_the_closing_of_all_descriptors(void)
{
	struct perfloom_set *set = start_set("task-clock,faults,cs", NULL);

	close_all_but_stdio();
	assert_counts_cpu_time(set);
	perfloom_set_close(set);
}

static void a_reused_descriptor_is_left_alone(void)
{
	need_perf_event();
	close_all_but_stdio();

	struct overflows seen = { 0 };
	struct perfloom_set *set = start_watched_set("faults:u", 100000, count_overflow, &seen);
	uint64_t value;

	close_all_but_stdio();
	assert_int_equal(open("/proc/self/exe", O_RDONLY), FIRST_FREE);
	for (int i = 1; i < NR_REUSED; i++)
		assert_int_equal(dup(FIRST_FREE), FIRST_FREE + i);

	errno = EDOM;
	assert_fails(perfloom_set_read(set, &value), EBADF, "closed a descriptor");
	assert_fails(perfloom_set_stop(set), EBADF, "closed a descriptor");
	assert_int_equal(value_of(set, 0), PERFLOOM_UNKNOWN);
	assert_fails(perfloom_set_start(set), EBADF, "closed a descriptor");
	perfloom_set_close(set);
	assert_int_equal(errno, EDOM);
	for (int i = 0; i < NR_REUSED; i++)
		assert_int_equal(lseek(FIRST_FREE + i, 0, SEEK_CUR), 0);
}

static void a_descriptor_reused_by_another_set_is_left_alone(void)
{
	need_perf_event();

	struct perfloom_set *robbed = start_set("faults:u", NULL);
	uint64_t value;

	close_all_but_stdio();

	struct perfloom_set *set = start_set("faults:u", NULL);

	assert_fails(perfloom_set_read(robbed, &value), EBADF, "closed");
	perfloom_set_close(robbed);
	touch_pages(100);
	assert_in_range(value_of(set, 0), 100, 100 + FAULT_SLACK);
	perfloom_set_close(set);
}

static void a_closed_stdin_stays_free(void)
{
	need_perf_event();
	close(STDIN_FILENO);

	struct perfloom_set *set = start_set("faults:u,task-clock", NULL);

	assert_int_equal(open("/dev/null", O_RDONLY), STDIN_FILENO);
	perfloom_set_close(set);
}

static void the_last_descriptors_are_left_to_the_program(void)
{
	struct perfloom_set *sets[64];
	size_t count = 0;
	int err;

	need_perf_event();
	close_all_but_stdio();
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }), 0);
	while ((err = perfloom_set_open(&sets[count], "faults:u", NULL)) == 0)
		count++;
	assert_fails(err, EMFILE, "limit of 64");
	assert_in_range(count, 32, 48);

	/* What the kernel accounts anyway needs none. */
	sets[count] = start_set("faults,task-clock", OPTIONS(.target = PERFLOOM_TARGET_PROCESS));
	touch_pages(100);
	assert_in_range(value_of(sets[count++], 0), 100, 100 + FAULT_SLACK);
	for (int i = 0; i < 12; i++)
		assert_true(open("/dev/null", O_RDONLY) >= 0);
	while (count)
		perfloom_set_close(sets[--count]);
}

static void cpu_time_and_overflow_need_no_descriptor(void)
{
	struct overflows seen = { 0 };
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, limit.rlim_max }), 0);

	struct perfloom_set *set = start_watched_set("task-clock,cs", MS(1), count_overflow, &seen);

	assert_counts_cpu_time(set);
	while (!seen.calls)
		spin(MS(1));
	perfloom_set_close(set);
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* The kernel grants each user some pages for perf_event beyond the limit. Takes them all. */
static void use_up_locked_memory(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = 1 };
	size_t page = getpagesize(), taken = 0;

	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 0, 0 }), 0);
	for (size_t data_pages = 128;;) {
		pl_autoclose int fd = pl_perf_syscall(&attr, 0, -1, -1);

		if (mmap(NULL, (1 + data_pages) * page, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED)
			taken += 1 + data_pages;
		else if (data_pages)
			data_pages /= 2;
		else
			return;
		if (taken > 130 * (size_t)sysconf(_SC_NPROCESSORS_CONF))
			skip_because("this user's locked memory has no limit");
	}
}

static void without_locked_memory_reads_take_the_plain_path(void)
{
	need_perf_event();
	use_up_locked_memory();

	struct perfloom_set *set =
		start_set(have_pmu() ? "task-clock,instructions" : "task-clock", NULL);

	assert_counts_cpu_time(set);
	count_down(10000);
	assert_true(value_of(set, perfloom_set_size(set) - 1) >= 20000);
	perfloom_set_close(set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_usual_events_outlive_the_closing_of_all_descriptors),
		TEST(a_reused_descriptor_is_left_alone),
		TEST(a_descriptor_reused_by_another_set_is_left_alone),
		TEST(a_closed_stdin_stays_free),
		TEST(the_last_descriptors_are_left_to_the_program),
		TEST(cpu_time_and_overflow_need_no_descriptor),
		TEST(without_locked_memory_reads_take_the_plain_path),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

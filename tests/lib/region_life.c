/* Regions across threads' ends and forks, and at their limits. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "channel/arena.h"
#include "support/regions.h"

static void *leave_one_open(void *unused)
{
	perfloom_region_begin("forgotten");
	return NULL;
}

static void the_end_of_a_thread_ends_its_regions_and_shows_them_open(void)
{
	join_thread(start_thread(leave_one_open, NULL));

	struct found first = find_region("forgotten");

	nap(MS(20));
	assert_true(perfloom_regions_empty());
	assert_int_equal(first.open, 1);
	assert_near(find_region("forgotten").wall_ns, first.wall_ns, first.wall_ns / 10);
}

static void memory_grows_with_neither_calls_nor_ended_threads(void)
{
	for (int i = 0; i < 1100; i++)
		join_thread(start_thread(leave_one_open, NULL));
	perfloom_region_begin("main");

	uint64_t used = pl_arena_channel->used;

	for (int i = 0; i < 2000; i++)
		join_thread(start_thread(leave_one_open, NULL));
	for (int i = 0; i < 100000; i++) {
		PERFLOOM_SCOPE("call");
	}
	assert_int_equal(pl_arena_channel->used, used);
	assert_int_equal(find_region("forgotten").calls, 3100);
	assert_in_range(count_mappings("perf_event"), 0, 1);
}

static void check_fork(pid_t (*do_fork)(void))
{
	perfloom_region_begin("finished");
	perfloom_region_end(NULL);
	{
		PERFLOOM_SCOPE("outer");

		perfloom_region_begin("inner");
		spin(MS(30));

		pid_t child = do_fork();

		if (child == 0) {
			assert_has(dump_regions(), "#1 outer");
			assert_false(perfloom_regions_empty());
			assert_int_equal(find_region("finished").count, 0);
			assert_int_equal(find_region("inner").calls, 0);
			assert_in_range(find_region("inner").cpu_ns, 0, MS(25));
			assert_ok(perfloom_region_end("inner"));
			perfloom_region_begin("in child");
			_exit(0);
		}
		assert_child_succeeds(child);
		assert_ok(perfloom_region_end("inner"));
	}
	assert_int_equal(find_region("in child").count, 0);
	assert_int_equal(find_region("inner").calls, 1);
}

static void a_child_keeps_the_stack_and_counts_from_zero(void)
{
	check_fork(fork);
}

static void the_same_holds_without_atfork_handlers(void)
{
	check_fork(_Fork);
}

static void past_the_depth_the_stack_stays_balanced(void)
{
	for (int i = 0; i < PERFLOOM_MAX_REGION_DEPTH + 5; i++)
		assert_ok(perfloom_region_begin("deep"));

	pl_autofree char *dump = dump_regions();

	assert_has(dump, "5 more, past a limit");
	for (int i = 0; i < PERFLOOM_MAX_REGION_DEPTH + 5; i++) {
		PERFLOOM_SCOPE("scope");
		assert_false(i < 5 && perfloom_regions_empty());
	}
	for (int i = 0; i < PERFLOOM_MAX_REGION_DEPTH + 5; i++)
		assert_ok(perfloom_region_end("deep"));
	assert_true(perfloom_regions_empty());
	assert_int_equal(find_region("deep").calls, PERFLOOM_MAX_REGION_DEPTH);
}

static void past_the_number_of_regions_known_ones_still_count(void)
{
	char name[32];

	for (int i = 0; i < PERFLOOM_MAX_REGIONS + 10; i++) {
		snprintf(name, sizeof(name), "%d", i);
		perfloom_region_begin(name);
		assert_int_equal(perfloom_region_end(name), 0);
	}
	perfloom_region_begin("0");

	pl_autofree char *dump = dump_regions();

	assert_has(dump, "#0 0, ");
}

static void long_names_are_cut_and_still_told_apart(void)
{
	char name[3000] = "";

	memset(name, 'n', sizeof(name) - 1);
	assert_ok(perfloom_region_begin(name));
	name[2990] = 'x';
	assert_fails(perfloom_region_end(name), EINVAL, "innermost");
	name[2990] = 'n';
	assert_ok(perfloom_region_end(name));
	name[PERFLOOM_MAX_REGION_NAME] = '\0';
	assert_int_equal(find_region(name).calls, 1);
}

static void mark_many(void)
{
	char name[32];

	for (int i = 0; i < 5000; i++) {
		snprintf(name, sizeof(name), "%d", i);
		assert_ok(perfloom_region_begin(name));
		assert_ok(perfloom_region_end(name));
	}
	assert_int_equal(find_region("4999").calls, 1);
}

static void a_file_that_took_our_descriptor_is_not_touched(void)
{
	struct stat status;

	perfloom_region_begin("first");

	int file = memfd_create("the program's", 0);

	for (int fd = 100; fd < 600; fd++)
		dup2(file, fd);
	mark_many();
	assert_int_equal(fstat(file, &status), 0);
	assert_int_equal(status.st_size, 0);

	pid_t child = fork();

	for (int fd = 100; child == 0 && fd < 600; fd++)
		assert_int_equal(fcntl(fd, F_GETFD), 0);
	if (child == 0)
		_exit(0);
	assert_child_succeeds(child);
}

static void regions_work_under_a_limit_on_file_size(void)
{
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1 << 20, 1 << 20 });
	mark_many();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_end_of_a_thread_ends_its_regions_and_shows_them_open),
		TEST(memory_grows_with_neither_calls_nor_ended_threads),
		TEST(a_child_keeps_the_stack_and_counts_from_zero),
		TEST(the_same_holds_without_atfork_handlers),
		TEST(past_the_depth_the_stack_stays_balanced),
		TEST(past_the_number_of_regions_known_ones_still_count),
		TEST(long_names_are_cut_and_still_told_apart),
		TEST(a_file_that_took_our_descriptor_is_not_touched),
		TEST(regions_work_under_a_limit_on_file_size),
	};

	return run_once(tests, ARRAY_SIZE(tests));
}

/* Hardware counts of a known loop. */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "support/loop.h"

static uint64_t count_loop(struct perfloom_set *set, uint64_t rounds)
{
	assert_ok(perfloom_set_reset(set));
	perfloom_set_start(set);
	count_down(rounds);
	perfloom_set_stop(set);
	return value_of(set, 0);
}

/* Interrupts only ever add, so the least of a few runs is the true count. */
static uint64_t least_count(struct perfloom_set *set, uint64_t rounds)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < 20; i++)
		least = pl_min(least, count_loop(set, rounds));
	return least;
}

static void each_further_round_adds_exactly_two_instructions(void)
{
	struct perfloom_set *set = open_set("instructions:u", NULL);

	assert_int_equal(least_count(set, 2000) - least_count(set, 1000), 2000);
	assert_rounds(count_loop(set, ROUNDS), ROUNDS);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_MEASURED);
	assert_true(info_of(set, 0).user_only);
	perfloom_set_close(set);
}

static void *count_own_loop(void *rounds)
{
	struct perfloom_set *set = open_set("instructions:u", NULL);

	assert_rounds(count_loop(set, (uintptr_t)rounds), (uintptr_t)rounds);
	return set;
}

static void each_thread_gets_its_own_count_and_frees_its_counter(void)
{
	pthread_t threads[4];
	struct perfloom_set *sets[4];

	for (uintptr_t i = 0; i < 4; i++)
		threads[i] = start_thread(count_own_loop, (void *)((i + 1) * ROUNDS));
	for (size_t i = 0; i < 4; i++)
		sets[i] = join_thread(threads[i]);
	assert_int_equal(count_perf_descriptors() + count_perf_mappings(), 0);
	for (size_t i = 0; i < 4; i++) {
		assert_rounds(value_of(sets[i], 0), (i + 1) * ROUNDS);
		perfloom_set_close(sets[i]);
	}
}

static void count_across(pid_t (*do_fork)(void))
{
	struct perfloom_set *set = start_set("instructions:u", NULL);
	pid_t child = do_fork();
	uint64_t value;

	if (child == 0) {
		assert_fails(perfloom_set_read(set, &value), ESTALE, "parent");
		assert_fails(perfloom_set_stop(set), ESTALE, "parent");
		perfloom_set_close(set);
		count_own_loop((void *)(3 * ROUNDS));
		_exit(0);
	}
	value = value_of(set, 0);
	count_down(ROUNDS);
	assert_child_succeeds(child);
	count_down(ROUNDS);
	/* The first calls in assert_child_succeeds() go through the dynamic linker. */
	assert_in_range(value_of(set, 0) - value, 4 * ROUNDS, 4 * ROUNDS + 2 * INSTRUCTION_SLACK);
	perfloom_set_close(set);
}

static void both_sides_of_a_fork_get_their_own_count(void)
{
	count_across(fork);
	count_across(_Fork);
}

static void *run_loop(void *unused)
{
	count_down(15 * ROUNDS);
	return NULL;
}

static void a_process_and_an_inheriting_set_sum_the_threads(void)
{
	struct perfloom_set *sets[] = {
		open_set("instructions:u", OPTIONS(.target = PERFLOOM_TARGET_PROCESS)),
		open_set("instructions:u", OPTIONS(.flags = PERFLOOM_SET_INHERIT)),
	};

	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		assert_ok(perfloom_set_start(sets[i]));
		join_thread(start_thread(run_loop, NULL));
		count_down(5 * ROUNDS);
		assert_ok(perfloom_set_stop(sets[i]));
		/* Starting the thread counts too. */
		assert_in_range(value_of(sets[i], 0), 40 * ROUNDS,
				40 * ROUNDS + 10 * INSTRUCTION_SLACK);
		perfloom_set_close(sets[i]);
	}
}

/* A counter that the library knows nothing of, for counts that no loop fixes. */
static int open_witness(uint64_t config, bool user_only)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_HARDWARE,
					.config = config,
					.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
						       PERF_FORMAT_TOTAL_TIME_RUNNING,
					.exclude_kernel = user_only,
					.exclude_hv = user_only };
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	assert_true(fd >= 0);
	return fd;
}

static uint64_t read_witness(int fd)
{
	struct {
		uint64_t value, enabled, running;
	} reading;

	assert_int_equal(read(fd, &reading, sizeof(reading)), sizeof(reading));
	if (reading.running != reading.enabled)
		skip_because(
			"the test's own counter was displaced, or is for another type of core");
	return reading.value;
}

/*
 * Counts some work. An event of the set has to lie between what the witness counts inside the start
 * and stop, and outside them, to 0.1%. The first run takes the cost of first calls.
 */
static void count_beside(int witness, struct perfloom_set *set, size_t index, void (*work)(void))
{
	count_loop(set, 1);
	read_witness(witness);
	assert_ok(perfloom_set_reset(set));

	uint64_t before_start = read_witness(witness);

	perfloom_set_start(set);

	uint64_t after_start = read_witness(witness);

	work();

	uint64_t least = read_witness(witness) - after_start;

	perfloom_set_stop(set);

	uint64_t most = read_witness(witness) - before_start;

	assert_in_range(value_of(set, index), least - least / 1000, most + most / 1000);
}

static void run_ten_loops(void)
{
	count_down(10 * ROUNDS);
}

static void a_group_counts_the_same_span_beside_other_sources(void)
{
	pl_autoclose int cycles = open_witness(PERF_COUNT_HW_CPU_CYCLES, true);
	struct perfloom_set *set = open_set("instructions:u,task-clock,cycles:u,faults",
					    OPTIONS(.flags = PERFLOOM_SET_NO_MULTIPLEX));

	count_beside(cycles, set, 2, run_ten_loops);
	assert_rounds(value_of(set, 0), 10 * ROUNDS);
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(info_of(set, i).quality, PERFLOOM_MEASURED);
	perfloom_set_close(set);
}

static void nested_sets_leave_out_their_own_pauses(void)
{
	struct perfloom_set *outer = open_set("instructions:u", NULL);
	struct perfloom_set *inner = open_set("instructions:u", NULL);

	count_loop(inner, 1);
	perfloom_set_start(outer);
	count_down(ROUNDS);
	assert_rounds(count_loop(inner, ROUNDS), ROUNDS);
	perfloom_set_stop(outer);
	count_down(ROUNDS);
	perfloom_set_start(outer);
	count_down(ROUNDS);
	assert_rounds(value_of(outer, 0), 3 * ROUNDS);
	perfloom_set_close(outer);
	perfloom_set_close(inner);
}

static void work_in_both_modes(void)
{
	count_down(ROUNDS);
	touch_pages(2000);
}

static void the_kernel_is_counted_where_it_may_be(void)
{
	pl_autoclose int all = open_witness(PERF_COUNT_HW_INSTRUCTIONS, !may_count_kernel());
	pl_autoclose int user = open_witness(PERF_COUNT_HW_INSTRUCTIONS, true);
	struct perfloom_set *set = open_set("instructions,instructions:u", NULL);

	count_beside(all, set, 0, work_in_both_modes);
	count_beside(user, set, 1, work_in_both_modes);
	assert_int_equal(info_of(set, 0).user_only, !may_count_kernel());
	if (may_count_kernel())
		assert_true(value_of(set, 0) > value_of(set, 1) + 2000 * 100);
	else
		assert_int_equal(value_of(set, 0), value_of(set, 1));
	perfloom_set_close(set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_further_round_adds_exactly_two_instructions),
		TEST(each_thread_gets_its_own_count_and_frees_its_counter),
		TEST(both_sides_of_a_fork_get_their_own_count),
		TEST(a_process_and_an_inheriting_set_sum_the_threads),
		TEST(a_group_counts_the_same_span_beside_other_sources),
		TEST(nested_sets_leave_out_their_own_pauses),
		TEST(the_kernel_is_counted_where_it_may_be),
	};

	return run_on_pmu(tests, ARRAY_SIZE(tests));
}

/* The stack of names, and the figures of the call tree. */
#include <stdio.h>

#include "support/regions.h"

enum {
	THREADS = 10,
	LAYERS = 1000,
	PASSES = 10
};

static pthread_barrier_t step;

static const char *layer(char name[32], int index)
{
	snprintf(name, 32, "layer_%d", index);
	return name;
}

static void *run_passes(void *backward)
{
	char name[32];

	for (int pass = 0; pass < PASSES; pass++) {
		for (int i = 0; i < LAYERS; i++)
			assert_ok(perfloom_region_begin(layer(name, i)));
		pthread_barrier_wait(&step);
		pthread_barrier_wait(&step);
		assert_fails(perfloom_region_end(""), EINVAL, "layer_999");
		for (int i = LAYERS; backward && i--;)
			assert_ok(perfloom_region_end(layer(name, i)));
		if (!backward)
			perfloom_region_clear();
		pthread_barrier_wait(&step);
		pthread_barrier_wait(&step);
	}
	return NULL;
}

static void check_passes(void *backward)
{
	pthread_t threads[THREADS];

	pthread_barrier_init(&step, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(run_passes, backward);
	for (int half = 0; half < 2 * PASSES; half++) {
		pthread_barrier_wait(&step);
		assert_int_equal(perfloom_regions_empty(), half % 2);
		pthread_barrier_wait(&step);
	}
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);

	struct found deepest = find_region("layer_999");

	assert_int_equal(deepest.count, THREADS);
	assert_int_equal(deepest.calls, THREADS * PASSES);
	assert_int_equal(deepest.depth, LAYERS - 1);
	assert_int_equal(deepest.open, 0);
}

static void training_goes_forward_and_backward(void)
{
	check_passes(&step);
}

static void inference_goes_forward_and_clears(void)
{
	check_passes(NULL);
}

static void a_dump_tells_entering_from_leaving(void)
{
	perfloom_region_begin("net");
	perfloom_region_begin("conv\n1");

	pl_autofree char *forward = dump_regions();

	perfloom_region_end(NULL);

	pl_autofree char *backward = dump_regions();

	perfloom_region_end(NULL);

	pl_autofree char *none = dump_regions();

	assert_has(forward, "mark was a begin\n    #0 conv\\x0a1, open for ");
	assert_has(forward, "\n    #1 net, ");
	assert_has(backward, "mark was an end\n    #0 net, ");
	assert_has(none, "none");
	assert_fails(perfloom_regions_dump(-1), EBADF, "cannot write");
}

static void wrong_marks_are_errors_and_keep_errno(void)
{
	errno = EDOM;
	perfloom_region_clear();
	assert_true(perfloom_regions_empty());
	assert_fails(perfloom_region_end(NULL), EINVAL, "no open region");
	assert_fails(perfloom_region_begin(NULL), EINVAL, "name");
	assert_ok(perfloom_region_begin("a"));
	assert_fails(perfloom_region_end("ab"), EINVAL, "'ab'");
	assert_ok(perfloom_region_end("a"));
	assert_int_equal(errno, EDOM);
}

static void times_match_the_threads_own_clocks(void)
{
	uint64_t wall = pl_now_ns(), cpu = 0;

	for (int i = 0; i < 5; i++) {
		PERFLOOM_SCOPE("mixed");
		uint64_t before = thread_ns();

		spin(MS(4));
		nap(MS(2));
		cpu += thread_ns() - before;
	}
	wall = pl_now_ns() - wall;

	struct found found = find_region("mixed");

	assert_int_equal(found.tid, gettid());
	assert_near(found.cpu_ns, cpu, 5 * CLOCK_SLACK_NS);
	assert_in_range(found.wall_ns, MS(30), wall + wall / 100);
}

static void a_scope_and_a_name_are_the_same_region(void)
{
	for (int i = 0; i < 3; i++) {
		PERFLOOM_SCOPE("same");
		perfloom_region_begin("left open");
	}
	assert_true(perfloom_regions_empty());
	{
		PERFLOOM_SCOPE("same");
		perfloom_region_clear();
		perfloom_region_begin("same ");
	}
	assert_ok(perfloom_region_end("same "));
	perfloom_region_begin("same");

	struct found found = find_region("same");

	assert_int_equal(found.count, 1);
	assert_int_equal(found.calls, 5);
	assert_int_equal(found.open, 1);
}

static int check_own_number(const struct perfloom_region *region, void *count)
{
	assert_int_equal(region->calls, strtoul(region->name, NULL, 10) % 3 + 1);
	++*(size_t *)count;
	return 0;
}

static void similar_names_in_one_buffer_stay_apart(void)
{
	size_t count = 0;
	char name[64];

	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < 20000; i++) {
			snprintf(name, sizeof(name), "%0*d", 1 + i % 40, i);
			if (round <= i % 3 && perfloom_region_begin(name) == 0)
				assert_ok(perfloom_region_end(name));
		}
	}
	assert_ok(perfloom_regions_walk(check_own_number, &count));
	assert_int_equal(count, 20000);
}

static int stop_walk(const struct perfloom_region *region, void *unused)
{
	return 7;
}

static void *mark_until_told(void *stop)
{
	char name[32];

	for (int i = 0; !READ_ONCE(*(bool *)stop); i++) {
		PERFLOOM_SCOPE("outer");

		perfloom_region_begin(layer(name, i % 500));
	}
	return NULL;
}

static void others_can_read_while_a_thread_marks(void)
{
	bool stop = false;
	pthread_t thread = start_thread(mark_until_told, &stop);

	for (uint64_t calls = 0, rounds = 0; calls < 1000 || rounds < 50; rounds++) {
		uint64_t now = find_region("outer").calls;
		pl_autofree char *dump = dump_regions();

		assert_true(now >= calls);
		assert_null(strstr(dump, "damaged"));
		calls = now;
	}
	WRITE_ONCE(stop, true);
	join_thread(thread);
	assert_int_equal(perfloom_regions_walk(stop_walk, NULL), 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(training_goes_forward_and_backward),
		TEST(inference_goes_forward_and_clears),
		TEST(a_dump_tells_entering_from_leaving),
		TEST(wrong_marks_are_errors_and_keep_errno),
		TEST(times_match_the_threads_own_clocks),
		TEST(a_scope_and_a_name_are_the_same_region),
		TEST(similar_names_in_one_buffer_stay_apart),
		TEST(others_can_read_while_a_thread_marks),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

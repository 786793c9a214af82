/* Other threads read, reset and stop a running set, as libpapi lets them. */
#include "support/guest.h"

static void a_guest_sees_the_owners_work_and_not_its_own(void)
{
	struct perfloom_set *set = start_set("task-clock,page-faults", NULL);
	uint64_t before[2], seen[2], after[2];

	spin(MS(5));
	touch_pages(300);
	assert_ok(perfloom_set_read(set, before));
	assert_ok(as_guest(pl_set_read_as_guest, set, seen));
	assert_ok(perfloom_set_read(set, after));
	assert_true(before[0] >= MS(5) - CLOCK_SLACK_NS && before[1] >= 300);
	assert_in_range(seen[0], before[0], after[0] + CLOCK_SLACK_NS);
	assert_in_range(seen[1], before[1], after[1]);
	assert_true(after[1] - before[1] < GUEST_PAGES);
	perfloom_set_close(set);
}

/* The second list takes a formula, whose values have a floor that the reset has to lift. */
static void after_a_guests_reset_the_owner_counts_from_zero(void)
{
	static const char *const lists[] = { "page-faults", "page-faults,page-faults" };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		struct perfloom_set *set = start_set(lists[i], NULL);

		touch_pages(2 * GUEST_PAGES);
		assert_true(value_of(set, 0) >= 2 * GUEST_PAGES);
		assert_ok(as_guest(guest_resets, set, NULL));
		touch_pages(100);
		assert_in_range(value_of(set, 0), 100, 100 + FAULT_SLACK);
		perfloom_set_close(set);
	}
}

static void a_guests_stop_keeps_the_values_and_the_owner_can_go_on(void)
{
	struct perfloom_set *set = start_set("task-clock", NULL);

	spin(MS(5));
	assert_ok(as_guest(guest_stops, set, NULL));

	uint64_t at_stop = value_of(set, 0);

	spin(MS(3));
	assert_true(at_stop >= MS(5) - CLOCK_SLACK_NS);
	assert_int_equal(value_of(set, 0), at_stop);
	assert_ok(perfloom_set_start(set));
	spin(MS(3));
	assert_true(value_of(set, 0) >= at_stop + MS(3) - CLOCK_SLACK_NS);
	perfloom_set_close(set);
}

static void a_guests_reset_keeps_the_callbacks_and_its_stop_ends_them(void)
{
#ifdef __SANITIZE_THREAD__
	skip_because("ThreadSanitizer merges signals until the next call that it intercepts");
#endif
	need_perf_event();

	struct overflows seen = { 0 };
	struct perfloom_set *set = start_watched_set("page-faults", 100, count_overflow, &seen);

	touch_pages(1000);
	assert_ok(as_guest(guest_resets, set, NULL));
	touch_pages(1000);
	assert_ok(as_guest(guest_stops, set, NULL));

	uint64_t at_stop = seen.periods;

	touch_pages(1000);
	assert_in_range(at_stop, 20, 22);
	assert_int_equal(seen.periods, at_stop);
	assert_false(set->armed);
	perfloom_set_close(set);
}

static struct perfloom_set *shared;

/* A value below zero, or with a torn offset, would be far above the thread's whole time. */
static void *read_and_exit(void *events)
{
	struct perfloom_set *set = start_set(events, NULL);

	PUBLISH(shared, set);
	for (int i = 0; i < 2000; i++)
		assert_true(value_of(set, 0) <= thread_ns() + CLOCK_SLACK_NS);
	return NULL;
}

static void a_guest_may_meet_the_owners_reads_and_its_exit(void)
{
	static char *const lists[] = { "task-clock", "task-clock,page-faults,task-clock" };

	for (int round = 0; round < 20; round++) {
		pthread_t owner = start_thread(read_and_exit, lists[round % 2]);
		struct perfloom_set *set;
		uint64_t values[3];

		while (!(set = __atomic_exchange_n(&shared, NULL, __ATOMIC_ACQUIRE)))
			sched_yield();
		do {
			assert_ok(pl_set_reset_as_guest(set));
			assert_ok(pl_set_read_as_guest(set, values));
			assert_true(values[0] < 60 * NS_PER_S);
		} while (pthread_tryjoin_np(owner, NULL) != 0);
		assert_ok(pl_set_stop_as_guest(set));
		perfloom_set_close(set);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_guest_sees_the_owners_work_and_not_its_own),
		TEST(after_a_guests_reset_the_owner_counts_from_zero),
		TEST(a_guests_stop_keeps_the_values_and_the_owner_can_go_on),
		TEST(a_guests_reset_keeps_the_callbacks_and_its_stop_ends_them),
		TEST(a_guest_may_meet_the_owners_reads_and_its_exit),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

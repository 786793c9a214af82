/* The errors that the header documents. */
#include <limits.h>

#include "base/usage.h"
#include "support/sets.h"

static void starting_or_stopping_twice_gives_ealready(void)
{
	struct perfloom_set *set = open_set("task-clock", NULL);

	assert_string_equal(perfloom_last_error(), "no error");
	assert_fails(perfloom_set_stop(set), EALREADY, "not running");
	assert_ok(perfloom_set_start(set));
	assert_fails(perfloom_set_start(set), EALREADY, "running already");
	perfloom_set_close(set);
	perfloom_set_close(NULL);
}

static void bad_options_give_einval(void)
{
	assert_fails(try_open("cs", &(struct perfloom_set_options){ 0 }), EINVAL, "size");
	assert_fails(try_open("cs", OPTIONS(.flags = 1ULL << 40)), EINVAL, "flags");
	assert_fails(try_open("cs", OPTIONS(.target = 99)), EINVAL, "target");
	assert_fails(try_open("cs", OPTIONS(.id = 1)), EINVAL, "id");
	assert_fails(try_open("cs", OPTIONS(.target = PERFLOOM_TARGET_THREAD)), EINVAL, "id");
	assert_fails(try_open("cs", OPTIONS(.target = PERFLOOM_TARGET_CPU, .id = -1)), EINVAL,
		     "id");
}

static void larger_structs_work_while_the_rest_is_unused(void)
{
	struct {
		struct perfloom_set_options known;
		uint64_t later;
	} options = { { .size = sizeof(options) } };
	struct {
		struct perfloom_event_info known;
		uint64_t later;
	} info = { { .size = sizeof(info) }, 1 };
	struct perfloom_set *set = open_set("cs", &options.known);

	assert_ok(perfloom_set_info(set, 0, &info.known));
	assert_int_equal(info.later, 0);
	assert_fails(perfloom_set_info(set, 1, &info.known), EINVAL, "no event 1");
	assert_fails(perfloom_set_info(set, 0, &(struct perfloom_event_info){ 0 }), EINVAL, "size");
	perfloom_set_close(set);
	options.later = 1;
	assert_fails(try_open("cs", &options.known), EINVAL, "newer");
}

static void too_many_events_give_e2big(void)
{
	char list[3 * (PERFLOOM_MAX_EVENTS + 1) + 1], *end = list;

	for (int i = 0; i < PERFLOOM_MAX_EVENTS; i++)
		end = stpcpy(end, "cs,");
	assert_ok(try_open(list, NULL));
	stpcpy(end, "cs");
	assert_fails(try_open(list, NULL), E2BIG, "64");
}

static void a_missing_target_gives_esrch(void)
{
	assert_fails(
		try_open("task-clock", OPTIONS(.target = PERFLOOM_TARGET_THREAD, .id = INT_MAX)),
		ESRCH, "no thread");
	assert_fails(try_open("cs", OPTIONS(.target = PERFLOOM_TARGET_PROCESS, .id = PL_MAX_PID)),
		     ESRCH, "no process");
	if (may_count_cpus())
		assert_fails(try_open("cs", OPTIONS(.target = PERFLOOM_TARGET_CPU, .id = 99999)),
			     ESRCH, "no CPU");
}

static void an_event_that_cannot_be_counted_is_named_with_the_cause(void)
{
	if (!have_perf_event()) {
		assert_fails(try_open("cs,instructions", NULL), EACCES,
			     "'instructions': perf_event");
		assert_fails(try_open("migrations", NULL), EACCES, "denied");
	} else if (!may_count_kernel()) {
		assert_fails(try_open("migrations", NULL), EACCES, "perf_event_paranoid");
		assert_fails(try_open("faults:k", NULL), EACCES, "'page-faults:k' in kernel mode");
	} else if (!have_pmu()) {
		assert_fails(try_open("cs,instructions", NULL), ENOENT, "'instructions'");
		assert_fails(try_open("r00c0", NULL), ENOENT, "no hardware counters");
	} else {
		assert_ok(try_open("cs,migrations,instructions", NULL));
	}
}

static void *use_running_set(void *set)
{
	uint64_t value;

	assert_string_equal(perfloom_last_error(), "no error");
	assert_fails(perfloom_set_read(set, &value), EPERM, "another thread");
	assert_fails(perfloom_set_stop(set), EPERM, "another thread");
	assert_fails(perfloom_set_reset(set), EPERM, "another thread");
	return NULL;
}

static void *use_stopped_set(void *set)
{
	assert_fails(perfloom_set_start(set), EPERM, "another thread");
	assert_fails(perfloom_set_on_overflow(set, 0, 1, count_overflow, NULL), EPERM, "another");
	assert_true(value_of(set, 0) >= 100);
	perfloom_set_close(set);
	return NULL;
}

static void other_threads_may_only_read_a_stopped_set_and_close_it(void)
{
	struct perfloom_set *set = start_set("page-faults", NULL);

	touch_pages(100);
	assert_fails(try_open("", NULL), EINVAL, "empty");
	join_thread(start_thread(use_running_set, set));
	assert_ok(perfloom_set_stop(set));
	join_thread(start_thread(use_stopped_set, set));
	assert_non_null(strstr(perfloom_last_error(), "empty"));
}

static void bad_overflow_requests_are_refused(void)
{
	struct perfloom_set *set = open_set("task-clock", NULL);
	struct perfloom_set *process =
		open_set("task-clock", OPTIONS(.target = PERFLOOM_TARGET_PROCESS));

	assert_fails(perfloom_set_on_overflow(set, 1, 1, count_overflow, NULL), EINVAL, "no event");
	assert_fails(perfloom_set_on_overflow(set, 0, 1, NULL, NULL), EINVAL, "callback");
	assert_fails(perfloom_set_on_overflow(set, 0, UINT64_MAX, count_overflow, NULL), EINVAL,
		     "period");
	assert_fails(perfloom_set_on_overflow(process, 0, 1, count_overflow, NULL), EINVAL,
		     "alone");
	assert_ok(perfloom_set_start(set));
	assert_fails(perfloom_set_on_overflow(set, 0, 1, count_overflow, NULL), EBUSY, "stop");
	perfloom_set_close(set);
	perfloom_set_close(process);
}

/* The result comes first, so that nothing but the call can have changed errno. */
#define assert_keeps_errno(call, succeeds)               \
	do {                                             \
		errno = EDOM;                            \
		bool succeeded = (call) == 0;            \
		assert_int_equal(errno, EDOM);           \
		assert_int_equal(succeeded, (succeeds)); \
	} while (0)

static void no_call_changes_errno(void)
{
	struct overflows seen = { 0 };
	struct perfloom_set *set;
	uint64_t values[3];

	assert_keeps_errno(perfloom_set_open(&set, "no-such-event", NULL), false);
	assert_keeps_errno(perfloom_set_open(&set, "cs", OPTIONS(.flags = ~0ULL)), false);
	for (uint32_t target = 0; target <= PERFLOOM_TARGET_PROCESS; target++) {
		struct perfloom_set_options *options =
			OPTIONS(.target = target, .id = target ? getpid() : 0);

		assert_keeps_errno(perfloom_set_open(&set, "task-clock,cs,cycles", options), true);
		assert_keeps_errno(perfloom_set_on_overflow(set, 0, MS(1), count_overflow, &seen),
				   target == PERFLOOM_TARGET_SELF);
		assert_keeps_errno(perfloom_set_start(set), true);
		assert_keeps_errno(perfloom_set_start(set), false);
		assert_keeps_errno(perfloom_set_read(set, values), true);
		assert_keeps_errno(perfloom_set_reset(set), true);
		assert_keeps_errno(perfloom_set_stop(set), true);
		assert_keeps_errno((perfloom_set_close(set), 0), true);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(starting_or_stopping_twice_gives_ealready),
		TEST(bad_options_give_einval),
		TEST(larger_structs_work_while_the_rest_is_unused),
		TEST(too_many_events_give_e2big),
		TEST(a_missing_target_gives_esrch),
		TEST(an_event_that_cannot_be_counted_is_named_with_the_cause),
		TEST(other_threads_may_only_read_a_stopped_set_and_close_it),
		TEST(bad_overflow_requests_are_refused),
		TEST(no_call_changes_errno),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

/* The kernel's rules for inherited events, at the moments and on the kernels where they bite. */
#include "counters/perf.h"
#include "support/sets.h"

static bool lacks_inherit_thread;

/* A process that forks when asked, and whose children live as long as the test. */
static struct {
	pid_t pid;
	int requests[2], answers[2], lifeline[2];
} forker;

__typeof__(pl_perf_syscall) __real_pl_perf_syscall, __wrap_pl_perf_syscall;

int __wrap_pl_perf_syscall(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd)
{
	char byte = 0;

	if (lacks_inherit_thread && attr->inherit_thread)
		return -EINVAL;

	int fd = __real_pl_perf_syscall(attr, tid, cpu, group_fd);

	if (tid > 0 && tid == forker.pid) {
		assert_int_equal(write(forker.requests[1], &byte, 1), 1);
		assert_int_equal(read(forker.answers[0], &byte, 1), 1);
	}
	return fd;
}

static void start_forker(void)
{
	char byte;

	assert_int_equal(pipe(forker.requests) | pipe(forker.answers) | pipe(forker.lifeline), 0);
	forker.pid = fork();
	if (forker.pid)
		return;
	close(forker.requests[1]);
	while (read(forker.requests[0], &byte, 1) == 1) {
		touch_pages(100);
		if (fork() == 0) {
			close(forker.lifeline[1]);
			_exit((int)read(forker.lifeline[0], &byte, 1));
		}
		assert_int_equal(write(forker.answers[1], &byte, 1), 1);
	}
	_exit(0);
}

/* The kernel refuses to read a group for as long as a child has only a part of it. */
static void a_target_that_forks_while_the_set_opens_can_be_read(void)
{
	need_perf_event();
	start_forker();
	alarm(20);

	struct perfloom_set *set =
		start_set("faults:u,minor-faults:u",
			  OPTIONS(.target = PERFLOOM_TARGET_THREAD, .id = forker.pid,
				  .flags = PERFLOOM_SET_INHERIT));

	assert_int_equal(write(forker.requests[1], "", 1), 1);
	close(forker.requests[1]);
	assert_child_succeeds(forker.pid);
	assert_in_range(value_of(set, 0), 100, 1000);
	assert_in_range(value_of(set, 1), 100, 1000);
	perfloom_set_close(set);
}

static void before_linux_5_13_a_process_is_counted_by_its_accounting(void)
{
	need_perf_event();
	lacks_inherit_thread = true;

	struct perfloom_set *set =
		start_set("faults,task-clock", OPTIONS(.target = PERFLOOM_TARGET_PROCESS));

	touch_pages(100);
	assert_in_range(value_of(set, 0), 100, 100 + FAULT_SLACK);
	perfloom_set_close(set);
}

static void before_linux_5_13_other_events_of_a_process_name_the_remedy(void)
{
	need_perf_event();
	lacks_inherit_thread = true;

	assert_fails(try_open("faults:u", OPTIONS(.target = PERFLOOM_TARGET_PROCESS)), EOPNOTSUPP,
		     "PERFLOOM_SET_INHERIT");
	assert_ok(try_open("faults:u", OPTIONS(.target = PERFLOOM_TARGET_PROCESS,
					       .flags = PERFLOOM_SET_INHERIT)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_target_that_forks_while_the_set_opens_can_be_read),
		TEST(before_linux_5_13_a_process_is_counted_by_its_accounting),
		TEST(before_linux_5_13_other_events_of_a_process_name_the_remedy),
	};

	return run_once(tests, ARRAY_SIZE(tests));
}

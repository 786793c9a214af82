#include "support/harness.h"

#include <grp.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define EXIT_SKIP 77
#define NOBODY 65534
#define HANG_SECONDS 120

struct access {
	const char *name;
	bool as_nobody;
	int denial;
};

/* Each way of running takes the first few. */
static const struct access accesses[] = {
	{ "as started" },
	{ "as nobody", .as_nobody = true },
	{ "with perf_event giving EACCES", .denial = EACCES },
	{ "with perf_event giving EPERM", .denial = EPERM },
	{ "with perf_event giving ENOSYS", .denial = ENOSYS },
};

static const struct access *current_access = &accesses[0];
static bool skipped_all = true;

#ifdef __SANITIZE_THREAD__
const char *__tsan_default_options(void);

/* Threads in the child of a threaded parent are among the things under test. */
const char *__tsan_default_options(void)
{
	return "die_after_fork=0:atexit_sleep_ms=0:halt_on_error=1";
}
#endif

void deny_perf_event(int error)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
		skip_because("this kernel has no seccomp filters");
}

static void become_nobody(void)
{
	if (setgroups(0, NULL) != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0)
		skip_because("there is no user nobody to become");
	/* A change of user has cleared the flag, and perf_event needs it on a target. */
	assert_int_equal(prctl(PR_SET_DUMPABLE, 1), 0);
}

static _Noreturn void run_and_exit(void (*test)(void))
{
	static const int caught_by_cmocka[] = { SIGFPE, SIGILL, SIGSEGV, SIGBUS, SIGSYS };

	/* Otherwise a failure jumps back into cmocka, from whatever thread or child it is in. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	for (size_t i = 0; i < ARRAY_SIZE(caught_by_cmocka); i++)
		signal(caught_by_cmocka[i], SIG_DFL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	unsetenv("PERFLOOM_STRICT");
	alarm(HANG_SECONDS);
	if (current_access->as_nobody)
		become_nobody();
	if (current_access->denial)
		deny_perf_event(current_access->denial);
	test();
	exit(0);
}

void run_in_own_process(void **state)
{
	int status;

	fflush(NULL);

	pid_t child = fork();

	if (child == 0)
		run_and_exit((void (*)(void))state[0]);
	assert_int_equal(waitpid(child, &status, 0), child);
	if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIP)
		skip();
	skipped_all = false;
	if (status)
		fail_msg("%s, the test ended with wait status %#x", current_access->name, status);
}

static int run_with_accesses(const struct CMUnitTest *tests, size_t count, size_t nr_accesses)
{
	int failures = 0;

	cmocka_set_test_filter(getenv("PERFLOOM_TEST_FILTER"));
	for (size_t i = 0; i < nr_accesses; i++) {
		current_access = &accesses[i];
		if (current_access->as_nobody && geteuid() != 0)
			continue;
		print_message("Running %s\n", current_access->name);
		failures += _cmocka_run_group_tests(current_access->name, tests, count, NULL, NULL);
	}
	if (!failures && skipped_all) {
		puts("this machine lacks what each of the tests needs");
		return EXIT_SKIP;
	}
	return failures != 0;
}

int run_once(const struct CMUnitTest *tests, size_t count)
{
	return run_with_accesses(tests, count, 1);
}

int run_with_every_access(const struct CMUnitTest *tests, size_t count)
{
	return run_with_accesses(tests, count, ARRAY_SIZE(accesses));
}

int run_on_pmu(const struct CMUnitTest *tests, size_t count)
{
	if (have_pmu())
		return run_with_accesses(tests, count, 2);
	puts("this machine has no PMU that we may use");
	return getenv("PERFLOOM_TEST_NEED_PMU") ? 1 : EXIT_SKIP;
}

void skip_because(const char *reason)
{
	print_message("%s\n", reason);
	_exit(EXIT_SKIP);
}

static bool opens(uint32_t type, uint64_t config, bool kernel, int cpu)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = type,
					.config = config,
					.exclude_kernel = !kernel,
					.exclude_hv = !kernel };
	pl_autoclose int fd =
		(int)syscall(SYS_perf_event_open, &attr, cpu < 0 ? 0 : -1, cpu, -1, 0);

	return fd >= 0;
}

bool have_perf_event(void)
{
	return opens(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, false, -1);
}

bool have_pmu(void)
{
	return opens(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, false, -1);
}

bool may_count_kernel(void)
{
	return opens(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, true, -1);
}

bool may_count_cpus(void)
{
	return opens(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, false, sched_getcpu());
}

void need_perf_event(void)
{
	if (!have_perf_event())
		skip_because("perf_event is denied");
}

pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, function, argument), 0);
	return thread;
}

void *join_thread(pthread_t thread)
{
	void *result;

	assert_int_equal(pthread_join(thread, &result), 0);
	return result;
}

void assert_child_succeeds(pid_t child)
{
	int status;

	assert_true(child > 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

void check_result(int result, int expected, const char *text, const char *file, int line)
{
	if (result == expected && strstr(perfloom_last_error(), text))
		return;
	print_error("got %d, \"%s\"; expected %d, \"%s\"\n", result, perfloom_last_error(),
		    expected, text);
	_assert_true(false, "wrong result", file, line);
}

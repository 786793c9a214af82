/*
 * papi_overflow CASE EVENT THRESHOLD: overflow with handlers and programs that are awkward.
 * A case exits with 0 if all is well.
 */
#include <fcntl.h>
#include <papi.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "work.h"

#define SLOW_CALLS 20

static volatile sig_atomic_t calls, program_has_run, turns;
static int threshold;

static int start(const char *event, PAPI_overflow_handler_t handler)
{
	int set = PAPI_NULL, code;

	CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
	CHECK(PAPI_event_name_to_code(event, &code) == PAPI_OK);
	CHECK(PAPI_create_eventset(&set) == PAPI_OK && PAPI_add_event(set, code) == PAPI_OK);
	CHECK(PAPI_overflow(set, code, threshold, 0, handler) == PAPI_OK);
	CHECK(PAPI_start(set) == PAPI_OK);
	return set;
}

static void count(int set, void *pc, long long vector, void *context)
{
	calls++;
}

/* It takes longer than any kernel's tick, until it has seen enough. */
static void dawdle(int set, void *pc, long long vector, void *context)
{
	if (calls++ >= SLOW_CALLS)
		return;
	turns += program_has_run;
	program_has_run = 0;
	burn_ms(12);
}

static void slow_handler(const char *event)
{
	int set = start(event, dawdle);

	while (calls < SLOW_CALLS)
		program_has_run = 1;
	CHECK(PAPI_stop(set, NULL) == PAPI_OK && turns >= SLOW_CALLS / 4);
}

static void blocked_signal(const char *event)
{
	int set = start(event, count);
	long long passed, value;
	sigset_t overflow;

	sigemptyset(&overflow);
	sigaddset(&overflow, PAPI_get_component_info(0)->hardware_intr_sig);
	CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){ 50, 50 }) == 0);
	CHECK(sigprocmask(SIG_BLOCK, &overflow, NULL) == 0);

	int before = calls;

	do
		CHECK(PAPI_read(set, &passed) == PAPI_OK);
	while (passed / threshold < 500);
	CHECK(calls == before && sigprocmask(SIG_UNBLOCK, &overflow, NULL) == 0);
	while (calls == before)
		burn_ms(1);
	CHECK(PAPI_stop(set, &value) == PAPI_OK);
	CHECK(calls >= passed / threshold && calls <= value / threshold + 1);
}

/* It is the kernel that sends this SIGIO, as it would for a full queue of signals. */
static void killed_by_sigio(const char *event)
{
	struct sigaction action;
	int ends[2];

	start(event, count);
	CHECK(sigaction(SIGIO, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
	CHECK(pipe(ends) == 0 && fcntl(ends[0], F_SETOWN, getpid()) == 0);
	CHECK(fcntl(ends[0], F_SETFL, O_ASYNC) == 0 && write(ends[1], "", 1) == 1);
}

/* All signals but PAPI's stay blocked, as in a thread that a tool has taken over. */
static void only_papis_signal(const char *event)
{
	sigset_t signals;

	sigfillset(&signals);
	sigdelset(&signals, SIGRTMIN + 2);
	CHECK(sigprocmask(SIG_SETMASK, &signals, NULL) == 0);
	start(event, count);
	for (int i = 0; !calls; i++) {
		CHECK(i < 1000);
		touch_pages(10);
		burn_ms(1);
	}
}

/* The new program unblocks all signals, and so would die of one that is still pending. */
static void exec_with_signal_pending(const char *event, char *self)
{
	sigset_t overflow;

	sigemptyset(&overflow);
	sigaddset(&overflow, SIGRTMIN + 2);
	CHECK(sigprocmask(SIG_BLOCK, &overflow, NULL) == 0);
	start(event, count);
	do {
		touch_pages(100);
		burn_ms(20);
		CHECK(sigpending(&overflow) == 0);
	} while (!sigismember(&overflow, SIGRTMIN + 2));
	CHECK(execl(self, self, "unblock", "", "0", NULL) == 0);
}

static void clean_up(int set, void *pc, long long vector, void *context)
{
	long long values[2];

	CHECK(PAPI_stop(set, values) == PAPI_OK && PAPI_cleanup_eventset(set) == PAPI_OK);
	calls++;
}

static void cleanup_in_handler(const char *event)
{
	int set = start(event, count), second;

	CHECK(PAPI_stop(set, NULL) == PAPI_OK);
	CHECK(PAPI_event_name_to_code("perf::CPU-CLOCK", &second) == PAPI_OK);
	CHECK(PAPI_add_event(set, second) == PAPI_OK);
	CHECK(PAPI_overflow(set, second, threshold, 0, clean_up) == PAPI_OK);
	calls = 0;
	CHECK(PAPI_start(set) == PAPI_OK);
	while (!calls)
		burn_ms(1);
	burn_ms(20);
	CHECK(calls == 1 && PAPI_num_events(set) == 0);
}

/* The words are on the stack, so that exec takes no fault before its point of no return. */
static void exec_while_running(const char *event)
{
	char path[] = "/bin/true", *arguments[] = { path, NULL };

	start(event, count);
	CHECK(execve(path, arguments, arguments + 1) == 0);
}

int main(int argc, char **argv)
{
	CHECK(argc == 4);
	threshold = number(argv[3]);
	if (strcmp(argv[1], "slow") == 0)
		slow_handler(argv[2]);
	else if (strcmp(argv[1], "blocked") == 0)
		blocked_signal(argv[2]);
	else if (strcmp(argv[1], "cleanup") == 0)
		cleanup_in_handler(argv[2]);
	else if (strcmp(argv[1], "exec") == 0)
		exec_while_running(argv[2]);
	else if (strcmp(argv[1], "masked") == 0)
		only_papis_signal(argv[2]);
	else if (strcmp(argv[1], "pending") == 0)
		exec_with_signal_pending(argv[2], argv[0]);
	else if (strcmp(argv[1], "unblock") == 0)
		sigprocmask(SIG_SETMASK, &(sigset_t){ 0 }, NULL);
	else
		killed_by_sigio(argv[2]);
	return 0;
}

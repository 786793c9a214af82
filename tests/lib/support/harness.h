/*
 * cmocka, with a process for each test. A test may thus change limits, handlers and the
 * environment as it likes, and may assert in any of its threads and children.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <perfloom.h>
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/compat.h"

#define TEST(function) ((struct CMUnitTest){ #function, run_in_own_process, NULL, NULL, function })

void run_in_own_process(void **state);

/* These give main()'s result. A pattern in PERFLOOM_TEST_FILTER chooses tests by name. */

int run_once(const struct CMUnitTest *tests, size_t count);

/* Runs them as we are, as nobody if we are root, and with perf_event denied in three ways. */
int run_with_every_access(const struct CMUnitTest *tests, size_t count);

/* Runs them as we are and as nobody, or skips them all if there is no PMU. */
int run_on_pmu(const struct CMUnitTest *tests, size_t count);

_Noreturn void skip_because(const char *reason);

/* What the kernel allows, found out without the library. */
bool have_perf_event(void);
bool have_pmu(void);
bool may_count_kernel(void);
bool may_count_cpus(void);

void need_perf_event(void);

/* From now on perf_event_open() fails with `error`, in this thread and what it starts. */
void deny_perf_event(int error);

pthread_t start_thread(void *(*function)(void *), void *argument);
void *join_thread(pthread_t thread);

#if !__GLIBC_PREREQ(2, 34)
/* A fork that skips the atfork handlers. */
#define _Fork bare_fork
static inline pid_t bare_fork(void)
{
	return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}
#endif

/* Waits for the child, which has to exit with 0. */
void assert_child_succeeds(pid_t child);

#define assert_ok(call) assert_result(call, 0, "")

/* Checks the code, and that the message has `text` in it. */
#define assert_fails(call, error, text) assert_result(call, -(error), text)

#define assert_result(call, expected, text) check_result(call, expected, text, __FILE__, __LINE__)

void check_result(int result, int expected, const char *text, const char *file, int line);

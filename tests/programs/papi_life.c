/*
 * papi_life CASE: PAPI across fork, exec, threads and shutdown. A case exits with 0 if all is well.
 */
#include <dirent.h>
#include <papi.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>

#include "work.h"

static bool done;
static pthread_barrier_t together;

static int start(const char *event)
{
	int set = PAPI_NULL;

	CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
	CHECK(PAPI_create_eventset(&set) == PAPI_OK && PAPI_add_named_event(set, event) == PAPI_OK);
	CHECK(PAPI_start(set) == PAPI_OK);
	return set;
}

static long long finish(int set)
{
	long long value;

	CHECK(PAPI_stop(set, &value) == PAPI_OK && PAPI_cleanup_eventset(set) == PAPI_OK);
	CHECK(PAPI_destroy_eventset(&set) == PAPI_OK);
	return value;
}

static void reap(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static int count_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	CHECK(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static void child_cannot_touch_parent(void)
{
	int set = start("perf::TASK-CLOCK");
	long long value;

	burn_ms(20);

	pid_t child = fork();

	if (child == 0) {
		CHECK(PAPI_read(set, &value) == PAPI_ENOEVST &&
		      PAPI_stop(set, &value) == PAPI_ENOEVST);
		CHECK(finish(start("perf::TASK-CLOCK")) < 10000000);
		CHECK(PAPI_cleanup_eventset(set) == PAPI_OK &&
		      PAPI_destroy_eventset(&set) == PAPI_OK);
		PAPI_shutdown();
		_exit(0);
	}
	reap(child);
	burn_ms(80);
	CHECK(finish(set) > 97000000);
}

static void *churn(void *unused)
{
	while (!__atomic_load_n(&done, __ATOMIC_RELAXED))
		finish(start("perf::PAGE-FAULTS"));
	return NULL;
}

static void fork_beside_a_busy_thread(void)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, churn, NULL) == 0);
	for (int i = 0; i < 100; i++) {
		pid_t child = fork();

		if (child == 0)
			_exit(finish(start("perf::PAGE-FAULTS")) < 0);
		reap(child);
	}
	__atomic_store_n(&done, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
}

static void ignore(int set, void *pc, long long vector, void *context)
{
}

/* An overflow takes a descriptor, and the thread leaves it all behind. */
static void *start_and_leave(void *unused)
{
	int set = PAPI_NULL;

	pthread_barrier_wait(&together);
	CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT &&
	      PAPI_get_component_info(0));
	CHECK(PAPI_create_eventset(&set) == PAPI_OK &&
	      PAPI_add_event(set, PAPI_TOT_CYC) == PAPI_OK);
	CHECK(PAPI_overflow(set, PAPI_TOT_CYC, 1000000, 0, ignore) == PAPI_OK &&
	      PAPI_start(set) == PAPI_OK);
	burn_ms(2);
	return NULL;
}

static void concurrent_init_and_no_leak(void)
{
	int before = count_descriptors(), listed = 0;
	pthread_t threads[16];

	pthread_barrier_init(&together, NULL, 16);
	for (int i = 0; i < 16; i++)
		CHECK(pthread_create(&threads[i], NULL, start_and_leave, NULL) == 0);
	for (int i = 0; i < 16; i++)
		pthread_join(threads[i], NULL);
	CHECK(count_descriptors() == before);
	CHECK(PAPI_list_threads(NULL, &listed) == PAPI_OK && listed == 0);
}

static void exec_with_overflow_running(void)
{
	pthread_barrier_init(&together, NULL, 1);
	start_and_leave(NULL);
	CHECK(execlp("ls", "ls", "-l", "/proc/self/fd", NULL) == 0);
}

static void *read_through_shutdown(void *unused)
{
	int set = start("perf::TASK-CLOCK"), result;
	long long value;

	pthread_barrier_wait(&together);
	do
		result = PAPI_read(set, &value);
	while (result == PAPI_OK);
	CHECK(result == PAPI_ENOEVST);
	return NULL;
}

static void shutdown_beside_a_reader(void)
{
	pthread_t thread;

	pthread_barrier_init(&together, NULL, 2);
	CHECK(pthread_create(&thread, NULL, read_through_shutdown, NULL) == 0);
	pthread_barrier_wait(&together);
	PAPI_shutdown();
	CHECK(finish(start("perf::TASK-CLOCK")) >= 0);
	pthread_join(thread, NULL);
}

static void *use_anothers_set(void *set)
{
	long long value = 5;

	CHECK(PAPI_start(*(int *)set) == PAPI_OK &&
	      PAPI_write(*(int *)set, &(long long){ 1000000 }) == PAPI_OK);
	touch_pages(500);
	CHECK(PAPI_read(*(int *)set, &value) == PAPI_OK && value / 100 == 10005);
	return NULL;
}

static void a_set_counts_the_thread_that_starts_it(void)
{
	int set = start("perf::PAGE-FAULTS");
	pthread_t thread;

	CHECK(PAPI_stop(set, NULL) == PAPI_OK &&
	      pthread_create(&thread, NULL, use_anothers_set, &set) == 0);
	pthread_join(thread, NULL);
	CHECK(finish(set) / 100 == 10005);
}

static void *read_reset_and_stop(void *data)
{
	int set = *(int *)data;
	long long before, after;

	burn_ms(40);
	CHECK(PAPI_read(set, &before) == PAPI_OK && before > 18000000 && before < 40000000);
	CHECK(PAPI_reset(set) == PAPI_OK);
	CHECK(PAPI_stop(set, &after) == PAPI_OK && after < 10000000);
	CHECK(PAPI_stop(set, &after) == PAPI_ENOTRUN);
	return NULL;
}

static void another_thread_reads_resets_and_stops(void)
{
	int set = start("perf::TASK-CLOCK");
	long long value;
	pthread_t thread;

	burn_ms(20);
	CHECK(pthread_create(&thread, NULL, read_reset_and_stop, &set) == 0);
	pthread_join(thread, NULL);
	burn_ms(20);
	CHECK(PAPI_read(set, &value) == PAPI_OK && value < 10000000);
	CHECK(finish(start("perf::PAGE-FAULTS")) >= 0 && PAPI_start(set) == PAPI_OK);
	burn_ms(20);
	CHECK(finish(set) > 18000000);
}

/* Short runs take the quickest way through each call. */
static void short_runs_begin_at_zero_and_keep_their_value(void)
{
	int set = start("perf::TASK-CLOCK"), other = PAPI_NULL;
	long long during, at_stop, later;

	CHECK(PAPI_create_eventset(&other) == PAPI_OK &&
	      PAPI_add_named_event(other, "perf::TASK-CLOCK") == PAPI_OK);
	burn_ms(10);
	CHECK(PAPI_stop(set, &at_stop) == PAPI_OK && PAPI_read(set, &later) == PAPI_OK);
	for (int i = 0; i < 1000; i++) {
		long long begin = PAPI_get_virt_nsec();

		CHECK(PAPI_start(set) == PAPI_OK);
		CHECK(PAPI_start(set) == PAPI_EISRUN && PAPI_start(other) == PAPI_EISRUN);
		CHECK(PAPI_read(set, &during) == PAPI_OK && PAPI_stop(set, &at_stop) == PAPI_OK);
		CHECK(0 <= during && during <= at_stop && at_stop <= PAPI_get_virt_nsec() - begin);
		CHECK(PAPI_stop(set, &later) == PAPI_ENOTRUN);
		CHECK(PAPI_read(set, &later) == PAPI_OK && later == at_stop);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "fork", child_cannot_touch_parent },
		{ "busy-fork", fork_beside_a_busy_thread },
		{ "threads", concurrent_init_and_no_leak },
		{ "exec", exec_with_overflow_running },
		{ "shutdown", shutdown_beside_a_reader },
		{ "guest", another_thread_reads_resets_and_stops },
		{ "short-runs", short_runs_begin_at_zero_and_keep_their_value },
		{ "hand-over", a_set_counts_the_thread_that_starts_it },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 99;
}

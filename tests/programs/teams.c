/* teams WHAT: OpenMP teams of four inside the region "solve". It fails if a result is wrong. */
#include <omp.h>
#include <perfloom.h>
#include <string.h>

#include "work.h"

#define THREADS 4

FRAME static void share_of_work(int ms)
{
	burn_ms(ms);
	__asm__ volatile("");
}

/* The imbalance is 2.29. It prints what each thread has taken by its own clock. */
static void uneven(void)
{
#pragma omp parallel num_threads(THREADS)
	{
		PERFLOOM_SCOPE("work");
		uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

		CHECK(usleep(omp_get_thread_num() == 1 ? 400000 : 100000) == 0);
		printf("%d %llu\n", gettid(),
		       (unsigned long long)(clock_ns(CLOCK_MONOTONIC) - start_ns));
	}
}

/* The same imbalance, in CPU time. */
static void lopsided(void)
{
#pragma omp parallel num_threads(THREADS)
	{
		uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

		share_of_work(omp_get_thread_num() == 1 ? 600 : 150);
		printf("%d %llu\n", gettid(),
		       (unsigned long long)(clock_ns(CLOCK_MONOTONIC) - start_ns));
	}
}

/* Each of these four uses 200 ms of CPU time. */

static void plain(void)
{
#pragma omp parallel num_threads(THREADS)
	share_of_work(50);
}

static void loops(void)
{
	int sum = 0;

#pragma omp parallel for num_threads(THREADS) schedule(dynamic, 1)
	for (int i = 0; i < 8; i++)
		share_of_work(10);
#pragma omp parallel for num_threads(THREADS) schedule(runtime)
	for (int i = 0; i < 4; i++)
		share_of_work(10);
#pragma omp parallel for num_threads(THREADS) schedule(guided) reduction(+ : sum)
	for (int i = 3; i < 11; i += 2) {
		share_of_work(10);
		sum += i;
	}
#pragma omp parallel sections num_threads(THREADS)
	{
#pragma omp section
		share_of_work(20);
#pragma omp section
		share_of_work(20);
	}
	CHECK(sum == 24);
}

static void tasks(void)
{
	int sum = 0;

#if __GNUC__ >= 9 || defined(__clang__)
#pragma omp parallel num_threads(THREADS) reduction(task, + : sum)
#pragma omp master
	for (int i = 0; i < 20; i++) {
#pragma omp task in_reduction(+ : sum)
		{
			share_of_work(5);
			sum += i;
		}
	}
#else /* Tasks have no reductions yet. */
#pragma omp parallel for num_threads(THREADS) reduction(+ : sum)
	for (int i = 0; i < 20; i++) {
		share_of_work(5);
		sum += i;
	}
#endif
#pragma omp parallel num_threads(THREADS)
#pragma omp single nowait
	for (int i = 0; i < 20; i++) {
#pragma omp task
		share_of_work(5);
	}
	CHECK(sum == 190);
}

static void nested(void)
{
	omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
	{
		PERFLOOM_SCOPE("outer");
#pragma omp parallel num_threads(2)
		share_of_work(50);
	}
}

/* A region begins in one section and ends in the next. */
static void across(void)
{
#pragma omp parallel num_threads(THREADS)
	CHECK(perfloom_region_begin("kept") == 0);
#pragma omp parallel num_threads(THREADS)
	CHECK(perfloom_region_end("kept") == 0);
}

/* The same file serves as a plugin. */
int run_team(const char *what);

int run_team(const char *what)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "uneven", uneven },	  { "plain", plain },	{ "loops", loops },
		{ "tasks", tasks },	  { "nested", nested }, { "across", across },
		{ "lopsided", lopsided },
	};

	for (size_t i = 0; i < sizeof(ways) / sizeof(ways[0]); i++) {
		if (strcmp(what, ways[i].name) == 0) {
			PERFLOOM_SCOPE("solve");
			ways[i].run();
			return 0;
		}
	}
	return 99;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2 && run_team(argv[1]) == 0 && perfloom_regions_empty());
	/* This team is in no region. */
#pragma omp parallel num_threads(THREADS)
	burn_ms(20);
	return 0;
}

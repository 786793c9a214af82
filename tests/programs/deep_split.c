/*
 * deep_split MS: two threads each divide their time 1:3 between two functions, on top of a deep
 * stack, so that each sample is large. It prints the CPU time of both functions, in ns. After the
 * first two thirds it removes the file "busy"; see many_cpus.c.
 */
#include <pthread.h>

#include "work.h"

static uint64_t whole_ns;
static uint64_t light_ns, heavy_ns;

#define WORK(name, steps)                                                                 \
	__attribute__((noinline)) static void name(void)                                  \
	{                                                                                 \
		uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);                       \
		for (volatile int i = 0; i < (steps); i++)                                \
			;                                                                 \
		__atomic_fetch_add(&name##_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - start, \
				   __ATOMIC_RELAXED);                                     \
	}

WORK(light, 300000)
WORK(heavy, 900000)

static void *run(void *unused)
{
	volatile char ballast[24 << 10];
	int is_late = 0;

	for (size_t i = 0; i < sizeof(ballast); i += 512)
		ballast[i] = 0;
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < whole_ns) {
		light();
		heavy();
		if (!is_late && (is_late = clock_ns(CLOCK_THREAD_CPUTIME_ID) > whole_ns / 3 * 2))
			unlink("busy");
	}
	return (void *)(uintptr_t)ballast[0];
}

int main(int argc, char **argv)
{
	pthread_t other;

	CHECK(argc == 2);
	whole_ns = 1000000ULL * (uint64_t)number(argv[1]);
	CHECK(pthread_create(&other, NULL, run, NULL) == 0);
	run(NULL);
	pthread_join(other, NULL);
	printf("%llu %llu\n", (unsigned long long)light_ns, (unsigned long long)heavy_ns);
	return 0;
}

/*
 * split MS: CPU time in the ratio 1:2:4 over three processes, over three threads of each, and over
 * three functions of each thread. The smallest part is MS. Each function is inside a region of its
 * name.
 */
#include <perfloom.h>
#include <pthread.h>
#include <sys/wait.h>

#include "work.h"

/* It looks at the clock seldom, so that nearly all its time is its own, in user mode. */
#define WORKER(name)                                                                       \
	static FRAME void name(int ms)                                                     \
	{                                                                                  \
		PERFLOOM_SCOPE("in " #name);                                               \
		uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)ms * 1000000; \
                                                                                           \
		while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)                            \
			for (int i = 0; i < 200000; i++)                                   \
				__asm__ volatile("");                                      \
	}

WORKER(one)
WORKER(two)
WORKER(four)

static void *run_thread(void *data)
{
	int ms = *(int *)data;

	one(ms);
	two(2 * ms);
	four(4 * ms);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[3];
	int times[3];

	CHECK(argc == 2);

	int ms = number(argv[1]) * (fork() ? 1 : fork() ? 2 : 4);

	for (int i = 0; i < 3; i++) {
		times[i] = ms << i;
		CHECK(pthread_create(&threads[i], NULL, run_thread, &times[i]) == 0);
	}
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	wait(NULL);
	return 0;
}

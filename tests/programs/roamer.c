/*
 * roamer MS: works for MS where it was started. It then takes all CPUs but that one, and there
 * works for 2 * MS itself, 3 * MS in a new thread, and 4 * MS in a new program.
 */
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "work.h"

typedef void *result;

static int ms;

#define WORK(name, times)                                          \
	__attribute__((noinline)) static result name(void *unused) \
	{                                                          \
		uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID);  \
		end += 1000000ULL * (times) * (uint64_t)ms;        \
		while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)    \
			for (volatile int i = 0; i < 200000; i++)  \
				;                                  \
		return NULL;                                       \
	}

WORK(at_home, 1)
WORK(abroad, 2)
WORK(in_thread, 3)
WORK(in_program, 4)

int main(int argc, char **argv)
{
	pthread_t thread;
	cpu_set_t others;
	pid_t child;

	CHECK(argc >= 2);
	ms = number(argv[1]);
	if (argc == 3)
		return in_program(NULL) != NULL;
	at_home(NULL);
	memset(&others, 0xff, sizeof(others));
	CPU_CLR(sched_getcpu(), &others);
	CHECK(sched_setaffinity(0, sizeof(others), &others) == 0);
	abroad(NULL);
	CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0);
	pthread_join(thread, NULL);
	CHECK(posix_spawn(&child, argv[0], NULL, NULL,
			  (char *[]){ argv[0], argv[1], "child", NULL }, environ) == 0);
	return wait(NULL) != child;
}

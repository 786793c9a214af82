/* Prints what it takes, in ns, to start and join a thread, to fork and wait, and to switch threads.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2];

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *do_nothing(void *unused)
{
	return NULL;
}

static void start_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, do_nothing, NULL) != 0 || pthread_join(thread, NULL) != 0)
		abort();
}

static void start_process(void)
{
	pid_t child = fork();

	if (child == 0)
		_exit(0);
	if (waitpid(child, NULL, 0) != child)
		abort();
}

static void *echo(void *unused)
{
	for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
		;
	return NULL;
}

static void switch_twice(void)
{
	char byte = 0;

	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		abort();
}

static double time_each(void (*step)(void), int count)
{
	double start = now_ns();

	for (int i = 0; i < count; i++)
		step();
	return (now_ns() - start) / count;
}

int main(void)
{
	pthread_t partner;
	cpu_set_t here;

	/* On one CPU, no figure depends on how soon an idle one wakes. */
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here) != 0)
		return 1;
	printf("thread %.0f\n", time_each(start_thread, 4000));
	fflush(stdout);
	printf("fork %.0f\n", time_each(start_process, 500));
	if (pipe(there) != 0 || pipe(back) != 0 || pthread_create(&partner, NULL, echo, NULL) != 0)
		return 1;
	time_each(switch_twice, 30000); /* Old threads may cost more than new ones. */
	printf("switch %.0f\n", time_each(switch_twice, 50000) / 2);
	return 0;
}

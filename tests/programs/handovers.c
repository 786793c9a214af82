/*
 * handovers CASE: work at the edges of the agent's reach. Where a case names a number of pages,
 * that is how many the thread "subject" touches.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "work.h"

/* In the library of this same source: its destructor runs after the agent's. */
extern int pages_at_exit;

#ifdef LIBRARY
int pages_at_exit;

__attribute__((destructor)) static void work_at_exit(void)
{
	if (pages_at_exit) {
		touch_pages(pages_at_exit);
		burn_ms(100);
	}
}

static void dawdle(void)
{
	usleep(5000);
}

/* In a child of fork(), this comes before the agent's report of the birth. */
__attribute__((constructor)) static void delay_children(void)
{
	pthread_atfork(NULL, NULL, dawdle);
}
#else
static void *exec_subject(void *unused)
{
	touch_pages(1000);
	execl("/proc/self/exe", "handovers", "subject", NULL);
	abort();
}

static void *trip_subject(void *unused)
{
	cpu_set_t home, others;

	prctl(PR_SET_NAME, "subject");
	CHECK(sched_getaffinity(0, sizeof(home), &home) == 0);
	memset(&others, 0xff, sizeof(others));
	CPU_XOR(&others, &others, &home);
	CHECK(sched_setaffinity(0, sizeof(others), &others) == 0);
	touch_pages(300);
	burn_ms(2);
	CHECK(sched_setaffinity(0, sizeof(home), &home) == 0);
	return NULL;
}

static void run_thread(void *(*routine)(void *))
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, routine, NULL) == 0);
	pthread_join(thread, NULL);
}

static void outlast_child(int signal)
{
	siginfo_t child;

	if (waitid(P_ALL, 0, &child, WEXITED | WNOWAIT) == 0) {
		setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
		for (int i = 0; i < 30; i++)
			usleep(10000);
	}
}

/* posix_spawn() blocks signals until the child runs, so the handler delays just its return. */
static void spawn_slowly(char **command)
{
	pid_t child;

	signal(SIGALRM, outlast_child);
	CHECK(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL) == 0);
	CHECK(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
	CHECK(waitpid(child, NULL, 0) == child);
}

int main(int argc, char **argv)
{
	CHECK(argc >= 2);
	if (strcmp(argv[1], "subject") == 0) { /* 1,000 pages */
		prctl(PR_SET_NAME, "subject");
		touch_pages(1000);
	} else if (strcmp(argv[1], "destructor") == 0) { /* 2,000 pages */
		prctl(PR_SET_NAME, "subject");
		pages_at_exit = 2000;
	} else if (strcmp(argv[1], "exec-in-thread") == 0) { /* 2,000 pages */
		burn_ms(5);
		run_thread(exec_subject);
	} else if (strcmp(argv[1], "trips") == 0) { /* 300 pages, in each of 10 */
		for (int i = 0; i < 10; i++)
			run_thread(trip_subject);
	} else if (strcmp(argv[1], "slow-spawn") == 0) { /* of the command that follows */
		spawn_slowly(argv + 2);
	} else {
		clearenv();
		for (int i = 0; i < 10; i++)
			CHECK(system("exit 0") == 0);
	}
	return 0;
}
#endif

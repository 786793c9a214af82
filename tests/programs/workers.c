/*
 * workers PROCESSES THREADS MS [SECONDS]: forks, and starts threads in each process. Thread N of a
 * process first rests for SECONDS. It then works for N * MS, touches N * 500 pages and sleeps N *
 * 10 times. Every thread ends by printing what the kernel has accounted to it: "PID TID NAME CPU_NS
 * FAULTS SWITCHES".
 */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "work.h"

static int ms, rest_seconds;

static void confess(void)
{
	struct rusage usage;
	char name[16];

	pthread_getname_np(pthread_self(), name, sizeof(name));
	getrusage(RUSAGE_THREAD, &usage);
	dprintf(STDOUT_FILENO, "%d %d %s %llu %ld %ld\n", getpid(), gettid(), name,
		(unsigned long long)clock_ns(CLOCK_THREAD_CPUTIME_ID),
		usage.ru_minflt + usage.ru_majflt, usage.ru_nvcsw + usage.ru_nivcsw);
}

static void *work(void *data)
{
	int rank = *(int *)data;
	char name[24];

	snprintf(name, sizeof(name), "worker-%d", rank);
	pthread_setname_np(pthread_self(), name);
	if (rest_seconds)
		sleep((unsigned int)rest_seconds);
	touch_pages(rank * 500);
	for (int i = 0; i < rank * 10; i++)
		usleep(200);
	burn_ms(rank * ms);
	confess();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[64];
	int ranks[64];

	CHECK(argc >= 4 && number(argv[2]) <= 64);

	int nr_threads = number(argv[2]);

	ms = number(argv[3]);
	rest_seconds = argc > 4 ? number(argv[4]) : 0;
	for (int i = 1; i < number(argv[1]); i++)
		if (fork() == 0)
			break;
	for (int i = 0; i < nr_threads; i++) {
		ranks[i] = i + 1;
		CHECK(pthread_create(&threads[i], NULL, work, &ranks[i]) == 0);
	}
	burn_ms(ms / 2);
	for (int i = 0; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
	while (wait(NULL) > 0)
		;
	confess();
	return 0;
}

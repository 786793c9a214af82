/* swarm THREADS PROCESSES: starts that many, each of which ends at once. */
#include <pthread.h>
#include <sys/wait.h>

#include "work.h"

#define AT_ONCE 16

static void *do_nothing(void *unused)
{
	return NULL;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	for (int left = number(argv[1]); left > 0; left -= AT_ONCE) {
		int count = left < AT_ONCE ? left : AT_ONCE;
		pthread_t threads[AT_ONCE];

		for (int i = 0; i < count; i++)
			CHECK(pthread_create(&threads[i], NULL, do_nothing, NULL) == 0);
		for (int i = 0; i < count; i++)
			pthread_join(threads[i], NULL);
	}
	for (int i = 0; i < number(argv[2]); i++) {
		pid_t child = fork();

		CHECK(child >= 0);
		if (child == 0)
			_exit(0);
		if (i >= AT_ONCE)
			wait(NULL);
	}
	while (wait(NULL) > 0)
		;
	return 0;
}

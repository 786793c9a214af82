/*
 * patient [wait]: uses the library in two threads and a child, and goes on whatever fails. It
 * prints each failure with its message on stderr, and "done" on stdout. With "wait" it prints
 * "waiting" first, and goes on at the end of its input.
 */
#include <errno.h>
#include <fcntl.h>
#include <perfloom.h>
#include <pthread.h>
#include <sys/wait.h>

#include "work.h"

static bool succeeds(int result)
{
	if (result)
		fprintf(stderr, "failed: %d: %s\n", -result, perfloom_last_error());
	return !result;
}

static void on_overflow(const struct perfloom_overflow *overflow, void *data)
{
}

static int on_region(const struct perfloom_region *region, void *data)
{
	return 0;
}

static void *work(void *unused)
{
	PERFLOOM_SCOPE("work");
	struct perfloom_set *set;
	uint64_t values[2];

	if (succeeds(perfloom_set_open(&set, "task-clock,page-faults", NULL)) &&
	    succeeds(perfloom_set_on_overflow(set, 0, 1000000, on_overflow, NULL)) &&
	    succeeds(perfloom_set_start(set))) {
		burn_ms(3);
		CHECK(!succeeds(perfloom_set_read(set, values)) || values[0] > 0);
	}
	for (int i = 0; i < 40; i++)
		if (succeeds(perfloom_region_begin((char[]){ (char)('A' + i), 0 })))
			succeeds(perfloom_region_end(NULL));

	int own = open("/dev/null", O_RDONLY);

	CHECK(own >= 0 && close(own) == 0);
	perfloom_set_close(set);
	return NULL;
}

int main(int argc, char **argv)
{
	PERFLOOM_SCOPE("main");
	pthread_t thread;
	int status;

	work(NULL);
	if (argc > 1) {
		CHECK(write(STDOUT_FILENO, "waiting\n", 8) == 8);
		while (getchar() != EOF)
			;
		burn_ms(100);
	}
	if (pthread_create(&thread, NULL, work, NULL) == 0)
		pthread_join(thread, NULL);
	if (fork() == 0) {
		work(NULL);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);
	succeeds(perfloom_regions_walk(on_region, NULL));
	CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
	return 0;
}

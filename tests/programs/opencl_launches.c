/*
 * opencl_launches PROCESSES THREADS LAUNCHES: each thread of each process launches "scale" and
 * "shift" in turn, and prints "PID TID". It forks first, since PoCL hangs in a child forked later.
 */
#include <pthread.h>
#include <sys/wait.h>

#include "opencl.h"

static int nr_launches;

static void *launch(void *unused)
{
	cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
	cl_kernel scale = make_kernel("scale"), shift = make_kernel("shift");

	for (int i = 0; i < nr_launches; i++) {
		CHECK((i % 2 ? launch_shift(queue, shift, NULL) :
			       launch_scale(queue, scale, NULL)) == CL_SUCCESS);
		if (i % 1000 == 999)
			clFinish(queue);
	}
	CHECK(clFinish(queue) == CL_SUCCESS);
	dprintf(STDOUT_FILENO, "%d %d\n", getpid(), gettid());
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[64];
	int status, failed = 0;

	CHECK(argc == 4 && number(argv[2]) <= 64);

	int nr_threads = number(argv[2]);

	nr_launches = number(argv[3]);
	for (int i = 1; i < number(argv[1]); i++)
		if (fork() == 0)
			break;
	set_up_opencl();
	for (int i = 0; i < nr_threads; i++)
		CHECK(pthread_create(&threads[i], NULL, launch, NULL) == 0);
	for (int i = 0; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
	while (wait(&status) > 0)
		failed |= status != 0;
	return failed;
}

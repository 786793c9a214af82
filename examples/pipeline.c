/* Regions in C: two processes, each with a thread that loads data and two that work unevenly. */
#include <math.h>
#include <perfloom.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SAMPLES = 1 << 20,
	BATCHES = 4
};

static double samples[SAMPLES];

struct solver {
	const char *name;
	int rounds;
	double result;
};

static void *load(void *unused)
{
	pthread_setname_np(pthread_self(), "loader");
	PERFLOOM_SCOPE("load");

	for (int i = 0; i < SAMPLES; i++) {
		if (i % (SAMPLES / BATCHES) == 0)
			usleep(5000); /* the disk */
		samples[i] = (double)i / SAMPLES;
	}
	return NULL;
}

static double sweep(const char *name, double (*function)(double))
{
	double sum = 0;

	perfloom_region_begin(name);

	for (int i = 0; i < SAMPLES; i++)
		sum += function(samples[i]);
	perfloom_region_end(name);
	return sum;
}

static void *solve(void *data)
{
	struct solver *solver = data;

	pthread_setname_np(pthread_self(), solver->name);
	PERFLOOM_SCOPE("solve");

	for (int round = 0; round < solver->rounds; round++) {
		PERFLOOM_SCOPE("step");

		solver->result += sweep("forward", exp);
		solver->result -= sweep("backward", tanh);
	}
	return NULL;
}

int main(void)
{
	pid_t child = fork();
	struct solver solvers[] = { { "solver-0", child ? 4 : 2 }, { "solver-1", child ? 8 : 3 } };
	pthread_t threads[2];

	pthread_create(&threads[0], NULL, load, NULL);
	pthread_join(threads[0], NULL);
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, solve, &solvers[i]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	if (child > 0)
		waitpid(child, NULL, 0);
	return !isfinite(solvers[0].result + solvers[1].result);
}

/* Makes a million spans: four threads take steps, each of which has nested regions of uneven
 * length. */
#include <perfloom.h>
#include <pthread.h>
#include <stdlib.h>

#define THREADS 4
#define STEPS 50000

static void work(unsigned int *seed)
{
	for (volatile int left = rand_r(seed) % 1000; left > 0; left--)
		continue;
}

static void *take_steps(void *seed)
{
	static const char *const phases[] = { "forward", "backward" };

	for (int step = 0; step < STEPS; step++) {
		PERFLOOM_SCOPE("step");

		for (int i = 0; i < 2; i++) {
			perfloom_region_begin(phases[i]);
			work(seed);
			perfloom_region_begin("attention");
			work(seed);
			perfloom_region_end("attention");
			perfloom_region_end(phases[i]);
		}
	}
	return NULL;
}

int main(void)
{
	unsigned int seeds[THREADS];
	pthread_t threads[THREADS];

	for (unsigned int i = 0; i < THREADS; i++) {
		seeds[i] = i;
		if (pthread_create(&threads[i], NULL, take_steps, &seeds[i]) != 0)
			return 1;
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

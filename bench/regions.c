/* A begin and an end, beside two reads of the CPU's time counter. */
#include <perfloom.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "timing.h"

enum {
	SIBLINGS = 1000,
	THREADS = 64,
	FEW_REPEATS = 100, /* so that some batches of slow calls fit between two samples */
	PAIRS = 1001,
	REPEATS = 100000
};

#if defined(__x86_64__)
#define READ_COUNTER() __asm__ volatile("rdtsc" : : : "rax", "rdx")
#else
#define READ_COUNTER() __asm__ volatile("mrs x9, cntvct_el0" : : : "x9")
#endif

static char names[SIBLINGS][20];
static bool done;

/* The threads keep the other CPUs marking, and leave ours free most of the time. */
static void *mark_in_bursts(void *unused)
{
	while (!__atomic_load_n(&done, __ATOMIC_RELAXED)) {
		for (int i = 0; i < 5000; i++) {
			PERFLOOM_SCOPE("scope");
		}
		usleep(20000);
	}
	return NULL;
}

/* About a microsecond, which is long enough for a mark to check for a wait and to log the time. */
static __attribute__((noinline)) void work(void)
{
	unsigned long state = 1;

	for (int i = 0; i < 1200; i++) {
		state *= state;
		__asm__ volatile("" : "+r"(state));
	}
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* The work's own time drifts by more than a scope costs, so this compares batches side by side. */
#define MEASURE_AROUND_WORK(name, ...)                                      \
	do {                                                                \
		double added[PAIRS];                                        \
		for (int pair = 0; pair < PAIRS; pair++) {                  \
			double start = now_ns();                            \
			for (int i = 0; i < FEW_REPEATS; i++)               \
				work();                                     \
			double middle = now_ns();                           \
			for (int i = 0; i < FEW_REPEATS; i++) {             \
				__VA_ARGS__;                                \
			}                                                   \
			added[pair] = now_ns() - middle - (middle - start); \
		}                                                           \
		qsort(added, PAIRS, sizeof(*added), compare);               \
		printf("%s %.4f\n", name, added[PAIRS / 2] / FEW_REPEATS);  \
	} while (0)

int main(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < SIBLINGS; i++)
		snprintf(names[i], sizeof(names[i]), "layer_%010d", i);
	MEASURE("counter", REPEATS, READ_COUNTER(); READ_COUNTER());
	MEASURE("scope", REPEATS, PERFLOOM_SCOPE("scope"));
	MEASURE_AROUND_WORK("counter_around", READ_COUNTER(); work(); READ_COUNTER());
	MEASURE_AROUND_WORK("scope_around", PERFLOOM_SCOPE("work"); work());
	MEASURE("name", REPEATS, perfloom_region_begin(names[0]); perfloom_region_end(names[0]));
	MEASURE("siblings", REPEATS, perfloom_region_begin(names[i % SIBLINGS]);
		perfloom_region_end(names[i % SIBLINGS]));
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, mark_in_bursts, NULL);
	MEASURE("threads", REPEATS, PERFLOOM_SCOPE("scope"));
	__atomic_store_n(&done, true, __ATOMIC_RELAXED);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

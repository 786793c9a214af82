/* The cost of a statement, printed as "NAME NANOSECONDS" for run.py. */
#pragma once

#include <stdio.h>
#include <time.h>

static inline double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The best of 30 batches, since noise only ever adds. */
#define MEASURE(name, repeats, ...)                                   \
	do {                                                          \
		double best = 1e18;                                   \
		for (int batch = 0; batch < 30; batch++) {            \
			double start = now_ns();                      \
			for (int i = 0; i < (repeats); i++) {         \
				__VA_ARGS__;                          \
			}                                             \
			double each = (now_ns() - start) / (repeats); \
			best = each < best ? each : best;             \
		}                                                     \
		printf("%s %.4f\n", name, best);                      \
	} while (0)

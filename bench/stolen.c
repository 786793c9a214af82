/* Spins for two seconds, and prints the percentage of that time in which it was held up. */
#include "timing.h"

#define SHORTEST_GAP_NS 1000

int main(void)
{
	double start = now_ns(), last = start, stolen = 0;

	while (last - start < 2e9) {
		double now = now_ns();

		stolen += now - last > SHORTEST_GAP_NS ? now - last : 0;
		last = now;
	}
	printf("stolen %.4f\n", 100 * stolen / (last - start));
	return 0;
}

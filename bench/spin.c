/* A CPU-bound program that times a fixed amount of its own work. */
#include "timing.h"

int main(void)
{
	unsigned long state = 1;

	MEASURE("step", 100000000, state = state * 3 + 1; __asm__ volatile("" : "+r"(state)));
	return 0;
}

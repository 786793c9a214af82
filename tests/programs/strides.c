/*
 * Loops whose misses follow from arithmetic. Each argument is KIND:BYTES:STRIDE, and is the name of
 * a region. Its loop goes through that many bytes ROUNDS times, after one round outside the region.
 */
#include <perfloom.h>
#include <sys/mman.h>

#include "work.h"

#define ROUNDS 4

static __attribute__((noinline)) void walk(char kind, char *start, size_t bytes, size_t stride)
{
	for (char *at = start; at < start + bytes; at += stride) {
		if (kind == 'r') /* What it loads is never used, and a CPU makes it all the same. */
			__asm__ volatile("mov (%0), %%rax; xor %%eax, %%eax"
					 :
					 : "r"(at)
					 : "rax", "cc");
		else if (kind == 'w')
			__asm__ volatile("movq $1, (%0)" : : "r"(at) : "memory");
		else if (kind == 'm')
			__asm__ volatile("incq (%0)" : : "r"(at) : "memory", "cc");
		else /* It spans two lines. */
			__asm__ volatile("mov 60(%0), %%rax" : : "r"(at) : "rax");
	}
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		char *end;
		size_t bytes = strtoul(argv[i] + 2, &end, 10), stride = strtoul(end + 1, NULL, 10);
		char *start = mmap(NULL, bytes + 4096, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		CHECK(start != MAP_FAILED);
		walk(argv[i][0], start, bytes, stride);
		perfloom_region_begin(argv[i]);
		for (int round = 0; round < ROUNDS; round++)
			walk(argv[i][0], start, bytes, stride);
		perfloom_region_end(NULL);
	}
	return 0;
}

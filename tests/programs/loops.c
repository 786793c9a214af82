/*
 * Two processes with three threads each. Thread "loop-N" runs N * 10,000,000 instructions in a
 * loop.
 */
#include <pthread.h>
#include <sys/wait.h>

#include "work.h"

static void *run(void *data)
{
	uint64_t rank = (uintptr_t)data, left = rank * 5000000;
	char name[16] = "loop-0";

	name[5] = (char)('0' + rank);
	pthread_setname_np(pthread_self(), name);
#if defined(__x86_64__)
	__asm__ volatile("1: dec %0\n jnz 1b" : "+r"(left) : : "cc");
#else
	__asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(left) : : "cc");
#endif
	return NULL;
}

int main(void)
{
	uintptr_t first = fork() ? 1 : 4;
	pthread_t threads[3];

	for (uintptr_t i = 0; i < 3; i++)
		CHECK(pthread_create(&threads[i], NULL, run, (void *)(first + i)) == 0);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	wait(NULL);
	return 0;
}

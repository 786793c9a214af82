/*
 * Assembly loops with known counts, in two threads on each side of a fork. Each thread runs its
 * loop inside a region and a counter set, and prints "TID ROUNDS" and the set's values for the
 * events in argv[1].
 */
#include <perfloom.h>
#include <pthread.h>
#include <sys/wait.h>

#include "work.h"

static const char *events;

/*
 * A round has 25 instructions: 4 conditional branches (2 taken, one of them to the next
 * instruction; the last round takes one less), 3 unconditional ones, 5 that load, 4 that store, and
 * 6 of floating-point arithmetic, with 1 + 8 + 4 + 16 operations in single precision and 1 + 2 in
 * double. The one with REP stores 3 bytes, and so runs 4 times. The FLDCW leaves its block
 * by an exit of its own, since Valgrind cannot do what it asks for.
 */
static __attribute__((noinline)) void run_rounds(uint64_t rounds)
{
	uint64_t cell = 0;
	uint16_t single_precision = 0x007f;

	__asm__ volatile(
		"sub $128, %%rsp\n"
		"1: xor %%eax, %%eax\n jnz 9f\n jz 2f\n 2: test %[left], %[left]\n js 9f\n"
		"jmp 3f\n nop\n 3: call 8f\n"
		"mov (%[cell]), %%rax\n mov (%[cell]), %%rax\n mov %%rax, (%[cell])\n incq (%[cell])\n"
		"addss %%xmm0, %%xmm1\n vmulps %%ymm0, %%ymm0, %%ymm2\n addsubps %%xmm0, %%xmm3\n"
		"vfmadd231ps %%ymm0, %%ymm0, %%ymm4\n sqrtsd %%xmm0, %%xmm5\n subpd %%xmm0, %%xmm6\n"
		"fldcw (%[control])\n mov $3, %%ecx\n mov %[cell], %%rdi\n rep stosb\n"
		"pxor %%xmm0, %%xmm0\n dec %[left]\n jnz 1b\n jmp 9f\n"
		"8: ret\n"
		"9: add $128, %%rsp\n fninit"
		: [left] "+r"(rounds)
		: [cell] "r"(&cell), [control] "r"(&single_precision)
		: "rax", "rcx", "rdi", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "cc",
		  "memory");
}

static void *count(void *data)
{
	uint64_t rounds = (uintptr_t)data, values[2][PERFLOOM_MAX_EVENTS];
	struct perfloom_set *set;
	char line[1024];

	CHECK(perfloom_set_open(&set, events, NULL) == 0);
	/* The difference between two runs leaves out what it takes to get into the loop. */
	for (volatile int run = 0; run < 2; run = run + 1) {
		perfloom_region_begin(run ? "long" : "short");
		perfloom_set_reset(set);
		perfloom_set_start(set);
		run_rounds(1 + (uint64_t)run * rounds);
		perfloom_set_stop(set);
		perfloom_set_read(set, values[run]);
		perfloom_region_end(NULL);
	}

	int length = snprintf(line, sizeof(line), "%d %llu", gettid(), (unsigned long long)rounds);

	for (size_t i = 0; i < perfloom_set_size(set); i++)
		length += snprintf(line + length, sizeof(line) - (size_t)length, " %lld",
				   (long long)(values[1][i] - values[0][i]));
	dprintf(STDOUT_FILENO, "%s\n", line);
	perfloom_set_close(set);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];

	CHECK(argc == 2);
	if (!__builtin_cpu_supports("fma"))
		return 77;
	events = argv[1];

	uintptr_t first = fork() ? 100000 : 300000;

	for (uintptr_t i = 0; i < 2; i++)
		CHECK(pthread_create(&threads[i], NULL, count, (void *)(first + i * 100000)) == 0);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	wait(NULL);
	return 0;
}

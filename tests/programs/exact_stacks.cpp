/*
 * Ways to leave a function other than by a return, for 'record --exact'. argv[1] names a scene.
 * Each call of work() has a number of rounds of its own, by which a test knows the stack that it
 * was counted under.
 */
#include <perfloom.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "work.h"

/* The same with a name that is not mangled. */
#define C_FRAME extern "C" FRAME

/* After a call, it keeps that from being a tail call. */
#define STAY __asm__ volatile("")

/* It takes 2 * rounds + 1 instructions. */
extern "C" void work(long rounds);
__asm__(".text; .globl work; .type work, @function; work: .cfi_startproc\n"
	"1: dec %rdi; jnz 1b; ret; .cfi_endproc; .size work, . - work");

static void (*volatile work_pointer)(long) = work;

C_FRAME void jumps_through_pointer()
{
	work_pointer(2);
}

C_FRAME void jumps_twice()
{
	jumps_through_pointer();
}

C_FRAME int compare(const void *, const void *)
{
	work(3);
	return 0;
}

C_FRAME void jumps_to_library(int *pair)
{
	qsort(pair, 2, sizeof(*pair), compare);
}

C_FRAME void ping(long left);

C_FRAME void pong(long left)
{
	ping(left);
}

C_FRAME void ping(long left)
{
	left ? pong(left - 1) : work(4);
}

C_FRAME void tail_calls()
{
	int pair[2] = {};

	jumps_twice();
	jumps_to_library(pair);
	ping(100000);
	work(1);
	STAY;
}

static sigjmp_buf landing;

C_FRAME void leaps(int depth)
{
	if (depth)
		leaps(depth - 1);
	work(2);
	siglongjmp(landing, 1);
}

C_FRAME void long_jumps()
{
	for (volatile int i = 0; i < 3; i = i + 1)
		if (!sigsetjmp(landing, 0))
			leaps(1);
	work(1);
	STAY;
}

struct Cleans {
	FRAME ~Cleans()
	{
		work(3);
		STAY;
	}
};

C_FRAME void throws()
{
	work(2);
	throw 1;
}

C_FRAME void cleans()
{
	Cleans on_the_way;

	throws();
}

C_FRAME void exceptions()
{
	try {
		cleans();
	} catch (int) {
		work(4);
	}
	work(1);
	STAY;
}

C_FRAME void returns_from_signal(int)
{
	work(2);
}

C_FRAME void leaps_from_signal(int)
{
	work(3);
	siglongjmp(landing, 1);
}

C_FRAME void raises()
{
	raise(SIGUSR1);
	work(4);
	STAY;
}

static volatile int *volatile nowhere;

C_FRAME void faults()
{
	*nowhere = 1;
}

C_FRAME void catches_fault()
{
	if (!sigsetjmp(landing, 1))
		faults();
	work(5);
	STAY;
}

/* One alternate stack lies below the frames that the signal interrupts, and one above. */
C_FRAME void signals()
{
	static char below[1 << 16];
	char above[1 << 16];
	struct sigaction action = {};

	signal(SIGUSR1, returns_from_signal);
	raises();
	action.sa_handler = leaps_from_signal;
	action.sa_flags = SA_ONSTACK;
	sigaction(SIGSEGV, &action, nullptr);
	for (int i = 0; i < 2; i++) {
		stack_t stack = { i ? above : below, 0, sizeof(below) };

		sigaltstack(&stack, nullptr);
		catches_fault();
	}
	work(1);
	STAY;
}

static ucontext_t resumer, coroutine;

C_FRAME void yields()
{
	swapcontext(&coroutine, &resumer);
	work(2);
	STAY;
}

C_FRAME void in_coroutine()
{
	yields();
	yields();
	STAY;
}

C_FRAME void resumes()
{
	swapcontext(&resumer, &coroutine);
	work(3);
	STAY;
}

C_FRAME void coroutines()
{
	char stack[1 << 16];

	getcontext(&coroutine);
	coroutine.uc_stack = { stack, 0, sizeof(stack) };
	coroutine.uc_link = &resumer;
	makecontext(&coroutine, in_coroutine, 0);
	for (int i = 0; i < 3; i++)
		resumes();
	work(1);
	STAY;
}

C_FRAME void *in_thread(void *)
{
	perfloom_region_begin("beside");
	work(2);
	perfloom_region_end(nullptr);
	return nullptr;
}

C_FRAME void splits()
{
	if (fork() == 0) {
		work(3);
		_exit(0);
	}
	wait(nullptr);
}

C_FRAME void tasks()
{
	pthread_t thread;

	perfloom_region_begin("outer");
	pthread_create(&thread, nullptr, in_thread, nullptr);
	pthread_join(thread, nullptr);
	perfloom_region_begin("inner");
	work(4);
	splits();
	perfloom_region_end(nullptr);
	work(5);
	perfloom_region_end(nullptr);
	work(1);
	STAY;
}

C_FRAME void sinks(long depth)
{
	depth ? sinks(depth - 1) : work(2);
	STAY;
}

C_FRAME void recursion()
{
	sinks(2);
	sinks(100000);
	work(1);
	STAY;
}

/* Eight sites lead on at each of six levels, which makes a quarter of a million stacks. */
template <int level> FRAME void fans()
{
#pragma GCC unroll 8
	for (int i = 0; i < 8; i++)
		fans<level - 1>();
	STAY;
}

template <> FRAME void fans<0>()
{
	work(5);
	STAY;
}

C_FRAME void once()
{
	fans<6>();
	STAY;
}

C_FRAME void twice()
{
	fans<6>();
	fans<6>();
	STAY;
}

C_FRAME void many_stacks()
{
	once();
	perfloom_region_begin("late");
	twice();
	perfloom_region_end(nullptr);
}

static volatile long cells[1000];

static inline __attribute__((always_inline)) long one_load(long i)
{
	return cells[i];
}

C_FRAME void inlined()
{
	long sum = 1;

	for (long i = 0; i < 1000; i++)
		sum = (sum + one_load(i)) * 3 + (sum >> 7);
	cells[0] = sum;
}

/* Valgrind does more for each of these than a CPU does. */
C_FRAME void inflated()
{
	__asm__ volatile("dpps $255, %%xmm0, %%xmm1\n vdpps $255, %%xmm0, %%xmm0, %%xmm2\n"
			 "vdpps $255, %%ymm0, %%ymm0, %%ymm3\n dppd $51, %%xmm0, %%xmm4\n"
			 "bts %%rax, %%rcx"
			 :
			 :
			 : "xmm1", "xmm2", "xmm3", "xmm4", "rcx", "cc");
}

int main(int argc, char **argv)
{
	/* clang-format off */
#define SCENE(name) { #name, name }
	/* clang-format on */
	static const struct {
		const char *name;
		void (*play)();
	} scenes[] = { SCENE(tail_calls), SCENE(long_jumps), SCENE(exceptions), SCENE(signals),
		       SCENE(coroutines), SCENE(tasks),	     SCENE(recursion),	SCENE(many_stacks),
		       SCENE(inlined),	  SCENE(inflated) };

	for (const auto &scene : scenes)
		if (argc == 2 && strcmp(argv[1], scene.name) == 0)
			scene.play();
	return 0;
}

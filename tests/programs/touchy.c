/*
 * touchy HOW [NUMBER]: programs that would notice a sampler's signal, its stack or its descriptors.
 * Each works in a function named `busy`, prints what it has noticed, and exits with 0.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "work.h"

#define GUARD (64 << 10)

static int amount;
static volatile sig_atomic_t nr_signals, is_done;
static pthread_barrier_t barrier;

/*
 * The CPU clock is read seldom. On a busy machine that system call ends the thread's turn, so that
 * it can miss the kernel's tick, and with it all samples, many times in a row.
 */
static FRAME void busy(int ms)
{
	uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID), end = now + (uint64_t)ms * 1000000;

	for (; now < end; now = clock_ns(CLOCK_THREAD_CPUTIME_ID))
		for (uint64_t until = clock_ns(CLOCK_MONOTONIC) + end - now;
		     clock_ns(CLOCK_MONOTONIC) < until;)
			for (int i = 0; i < 20000; i++)
				__asm__ volatile("");
}

static char *guarded_stack(size_t size)
{
	char *memory = mmap(NULL, GUARD + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED && mprotect(memory + GUARD, size, PROT_READ | PROT_WRITE) == 0);
	return memory + GUARD;
}

static void in_thread(void *(*routine)(void *), const pthread_attr_t *attr)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, attr, routine, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

/* It leaves a kilobyte of the stack free, which is less than any signal's frame. */
static void *work_near_the_end(void *unused)
{
	pthread_attr_t attr;
	size_t size;
	void *low;

	CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
	CHECK(pthread_attr_getstack(&attr, &low, &size) == 0);

	volatile char filler[(char *)__builtin_frame_address(0) - (char *)low - 1024];

	filler[0] = 0;
	busy(100 + filler[0]);
	return NULL;
}

static void small_thread(void)
{
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, (size_t)PTHREAD_STACK_MIN);
	in_thread(work_near_the_end, &attr);
}

static void coroutine_body(void)
{
	busy(100);
}

static void coroutine(void)
{
	static ucontext_t caller, callee;

	getcontext(&callee);
	callee.uc_stack = (stack_t){ .ss_sp = guarded_stack(4096), .ss_size = 1024 };
	callee.uc_link = &caller;
	makecontext(&callee, coroutine_body, 0);
	swapcontext(&caller, &callee);
}

static void print_signal_stack(const char *when, const stack_t *own)
{
	stack_t now;

	CHECK(sigaltstack(NULL, &now) == 0);
	printf("%s: flags %d, size %zu, %s\n", when, now.ss_flags, now.ss_size,
	       now.ss_sp == own->ss_sp ? "own" :
	       now.ss_sp	       ? "another" :
					 "none");
}

static void work_in_handler(int signal)
{
	stack_t now;

	busy(100);
	nr_signals = sigaltstack(NULL, &now) == 0 && now.ss_flags == SS_ONSTACK;
}

/* `amount` is what the stack has beyond one signal's frame. */
static size_t least_signal_stack(void)
{
#ifdef _SC_MINSIGSTKSZ
	return (size_t)sysconf(_SC_MINSIGSTKSZ);
#else
	return getauxval(51 /* AT_MINSIGSTKSZ */) ?: MINSIGSTKSZ;
#endif
}

static void *use_signal_stack(void *unused)
{
	size_t size = least_signal_stack() + (size_t)amount;
	stack_t own = { .ss_sp = guarded_stack(size), .ss_size = size };

	print_signal_stack("at first", &own);
	CHECK(sigaltstack(&(stack_t){ own.ss_sp, 0, 100 }, NULL) != 0 && errno == ENOMEM);
	CHECK(sigaltstack(&own, NULL) == 0);
	print_signal_stack("set", &own);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = work_in_handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	CHECK(nr_signals && sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL) == 0);
	print_signal_stack("disabled", &own);
	return NULL;
}

static void signal_stack(void)
{
	use_signal_stack(NULL);
	in_thread(use_signal_stack, NULL);
}

static void count_signal(int signal)
{
	nr_signals++;
}

static void set_all_handlers(void (*handler)(int))
{
	for (int number = 1; number < NSIG; number++)
		signal(number, handler);
}

static void own_handlers(void)
{
	set_all_handlers(count_signal);
	busy(50);
	set_all_handlers(SIG_DFL);
	busy(50);
	printf("%d signals\n", nr_signals);
}

static void blocked(void)
{
	const struct timespec moment = { 0, 1000000 };
	int nr_interrupted = 0, nr_taken = 0;
	sigset_t all, none;

	sigfillset(&all);
	sigemptyset(&none);
	for (int i = 0; i < 10; i++) {
		sigprocmask(SIG_BLOCK, &all, NULL);
		busy(6);
		nr_taken += sigtimedwait(&all, NULL, &moment) > 0 || errno != EAGAIN;
		busy(6);
		nr_interrupted += ppoll(NULL, 0, &moment, &none) != 0;
		sigprocmask(SIG_UNBLOCK, &all, NULL);
	}
	printf("%d taken, %d interrupted\n", nr_taken, nr_interrupted);
}

static FRAME void hidden(int ms)
{
	uint64_t all = UINT64_MAX;

	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof(all));
	burn_ms(ms);
	syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &all, NULL, sizeof(all));
}

/* Bare system calls get at the signals that libc keeps for itself. */
static void behind_libcs_back(void)
{
	uint64_t by_default[4] = { 0 };

	for (int number = 1; number < NSIG; number++)
		syscall(SYS_rt_sigaction, number, by_default, NULL, sizeof(uint64_t));
	hidden(100);
	busy(100);
}

static void *work_until_cancelled(void *unused)
{
	pthread_barrier_wait(&barrier);
	while (!is_done)
		busy(20);
	nr_signals = 1;
	pthread_testcancel();
	return NULL;
}

static void *note_start(void *has_started)
{
	*(bool *)has_started = true;
	return NULL;
}

/* A thread with no cancellation point runs to its end, however early it is cancelled. */
static void cancel_new_threads(void)
{
	for (int i = 0; i < 200; i++) {
		bool has_started = false;
		pthread_t thread;
		void *result;

		CHECK(pthread_create(&thread, NULL, note_start, &has_started) == 0);
		pthread_cancel(thread);
		CHECK(pthread_join(thread, &result) == 0 && has_started && !result);
	}
}

/* setgid() takes the sampler's signal to reach the other thread, which must outlive its cancel. */
static void libcs_own_signals(void)
{
	pthread_t thread;
	void *result;

	cancel_new_threads();
	pthread_barrier_init(&barrier, NULL, 2);
	CHECK(pthread_create(&thread, NULL, work_until_cancelled, NULL) == 0);
	CHECK(pthread_cancel(thread) == 0);
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < 50; i++) {
		CHECK(setgid(getgid()) == 0);
		busy(2);
	}
	is_done = 1;
	CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED && nr_signals);
	busy(50);
}

static void *wait_twice(void *unused)
{
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return NULL;
}

static void descriptors(void)
{
	pthread_t threads[20];
	int count = 0;

	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 100, 100 }) == 0);
	pthread_barrier_init(&barrier, NULL, 21);
	for (int i = 0; i < 20; i++)
		CHECK(pthread_create(&threads[i], NULL, wait_twice, NULL) == 0);
	pthread_barrier_wait(&barrier);
	busy(100);
	while (open("/dev/null", O_RDONLY) >= 0)
		count++;
	printf("%d descriptors\n", count);
	closefrom(3);
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < 20; i++)
		pthread_join(threads[i], NULL);
}

/* It loads ./0.so and so on, and calls `plugin` in each. */
static void libraries(void)
{
	for (int i = 0; i < amount; i++) {
		char path[32];

		snprintf(path, sizeof(path), "./%d.so", i);

		void *library = dlopen(path, RTLD_NOW);

		CHECK(library);
		((void (*)(void))dlsym(library, "plugin"))();
	}
}

/* The first call of a function that the agent hides comes between a failure and its message. */
static void loader_error(void)
{
	CHECK(!dlopen("./none.so", RTLD_NOW) && syscall(SYS_gettid) > 0);
	CHECK(sigaltstack(NULL, NULL) == 0 && execv("./none", (char *[]){ "none", NULL }) != 0);
	CHECK(dlerror());
	busy(100);
}

static void fill_stack(int signal)
{
	volatile char buffer[400 << 10];

	for (size_t i = sizeof(buffer); i--;)
		buffer[i] = 1;
}

/* With no signal stack, the flag means nothing. Then come more of those than get a substitute. */
static void large_handler(void)
{
	struct sigaction action = { .sa_handler = fill_stack, .sa_flags = SA_ONSTACK };

	CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
	for (int i = 0; i < 100; i++) {
		stack_t own = { .ss_sp = guarded_stack(32 << 10), .ss_size = 32 << 10 };

		CHECK(sigaltstack(&own, NULL) == 0);
		print_signal_stack("set", &own);
	}
	busy(100);
}

static int hold_memory(void *pipe_ends)
{
	const int *ends = pipe_ends;
	char byte;

	close(ends[1]);
	return read(ends[0], &byte, 1) != 0;
}

static void only_busy(void)
{
	busy(100);
}

/*
 * Another process keeps the old memory alive, as one does that reads it from outside. The new
 * program has no agent, like any program in its first moments.
 */
static void exec_with_held_memory(void)
{
	static char stack[64 << 10];
	static int ends[2];

	CHECK(pipe(ends) == 0);
	CHECK(clone(hold_memory, stack + sizeof(stack), CLONE_VM | SIGCHLD, ends) > 0);
	CHECK(execle("/proc/self/exe", "touchy", "busy", NULL, (char *[]){ NULL }) == 0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "small-thread", small_thread },
		{ "coroutine", coroutine },
		{ "signal-stack", signal_stack },
		{ "own-handlers", own_handlers },
		{ "blocked", blocked },
		{ "bare-calls", behind_libcs_back },
		{ "libc", libcs_own_signals },
		{ "descriptors", descriptors },
		{ "libraries", libraries },
		{ "loader-error", loader_error },
		{ "large-handler", large_handler },
		{ "busy", only_busy },
		{ "held-exec", exec_with_held_memory },
	};

	amount = argc > 2 ? number(argv[2]) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(ways[0]); i++) {
		if (strcmp(argv[1], ways[i].name) == 0) {
			ways[i].run();
			return 0;
		}
	}
	return 99;
}

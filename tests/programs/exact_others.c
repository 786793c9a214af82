/*
 * Counter sets of other threads and processes, under --exact. Each worker does a number of
 * floating-point additions with one digit of its own, so a count tells whose work is in it. Prints
 * "NAME COUNT QUALITY" for each set.
 */
#include <perfloom.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "work.h"

static int gate[2];

static void *add(void *times)
{
	for (uintptr_t i = 0; i < (uintptr_t)times; i++)
		__asm__ volatile("addsd %%xmm0, %%xmm0" : : : "xmm0");
	return NULL;
}

static void add_in_thread(uintptr_t times)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, add, (void *)times) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
}

static void *add_when_let(void *times)
{
	char byte;

	CHECK(read(gate[0], &byte, 1) == 1);
	return add(times);
}

static struct perfloom_set *start(enum perfloom_target target, pid_t id, uint64_t flags)
{
	struct perfloom_set_options options = { sizeof(options), target, id, flags };
	struct perfloom_set *set;

	CHECK(perfloom_set_open(&set, "fp-instructions", &options) == 0);
	CHECK(perfloom_set_start(set) == 0);
	return set;
}

static void finish(const char *name, struct perfloom_set *set)
{
	struct perfloom_event_info info = { sizeof(info) };
	uint64_t count;

	CHECK(perfloom_set_stop(set) == 0 && perfloom_set_read(set, &count) == 0);
	CHECK(perfloom_set_info(set, 0, &info) == 0);
	dprintf(STDOUT_FILENO, "%s %llu %d\n", name, (unsigned long long)count, info.quality);
	perfloom_set_close(set);
}

static void await(pid_t child, int signal)
{
	int status;

	CHECK(waitpid(child, &status, WUNTRACED) == child);
	CHECK(signal == SIGSTOP ? WIFSTOPPED(status) : status == signal);
}

/* The child is there before any set, and so has to be told to count floating point. */
static void count_child(char *program)
{
	pid_t child = fork();

	if (!child) {
		add((void *)7);
		raise(SIGSTOP);
		add((void *)1);
		add_in_thread(10);

		pid_t grandchild = fork();

		if (!grandchild)
			_exit(add((void *)100) != NULL);
		await(grandchild, 0);
		execl(program, program, "1000", NULL);
		_exit(1);
	}
	await(child, SIGSTOP);

	struct perfloom_set *thread = start(PERFLOOM_TARGET_THREAD, child, 0);
	struct perfloom_set *process = start(PERFLOOM_TARGET_PROCESS, child, 0);
	struct perfloom_set *tree = start(PERFLOOM_TARGET_THREAD, child, PERFLOOM_SET_INHERIT);

	add((void *)10000);
	CHECK(kill(child, SIGCONT) == 0);
	await(child, 0);
	finish("thread", thread);
	finish("process", process);
	finish("tree", tree);
}

/* A thread that was started before a set was opened is not inherited. */
static void count_own(void)
{
	pthread_t elder;

	CHECK(pipe(gate) == 0 && pthread_create(&elder, NULL, add_when_let, (void *)1000) == 0);

	struct perfloom_set *heirs = start(PERFLOOM_TARGET_SELF, 0, PERFLOOM_SET_INHERIT);
	struct perfloom_set *own = start(PERFLOOM_TARGET_PROCESS, 0, 0);
	pid_t child = fork();

	if (!child)
		_exit(add((void *)100) != NULL);
	add((void *)1);
	add_in_thread(10);
	CHECK(write(gate[1], "", 1) == 1 && pthread_join(elder, NULL) == 0);
	await(child, 0);
	finish("heirs", heirs);
	finish("own", own);
}

/* The child is killed in a loop with no system call, so its last counts are as a rule lost. */
static void count_killed(void)
{
	volatile uint64_t *done = mmap(NULL, sizeof(*done), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = fork();

	if (!child) {
		raise(SIGSTOP);
		for (;; *done = *done + 1000)
			add((void *)1000);
	}
	await(child, SIGSTOP);

	struct perfloom_set *set = start(PERFLOOM_TARGET_PROCESS, child, 0);
	uint64_t count = 0;

	CHECK(kill(child, SIGCONT) == 0);
	while (!count)
		CHECK(perfloom_set_read(set, &count) == 0);
	CHECK(kill(child, SIGKILL) == 0);
	await(child, SIGKILL);
	finish("killed", set);
	dprintf(STDOUT_FILENO, "done %llu 0\n", (unsigned long long)*done);
}

/* A tracer would see a fault that Valgrind takes to grow the stack, or a second exec. */
static void trace_child(char *program)
{
	pid_t child = fork();
	int status;

	if (!child) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
			execl(program, program, "1000", NULL);
		_exit(0);
	}
	CHECK(waitpid(child, &status, 0) == child);
	if (WIFSTOPPED(status)) {
		CHECK(WSTOPSIG(status) == SIGTRAP && ptrace(PTRACE_CONT, child, NULL, NULL) == 0);
		await(child, 0);
	}
}

static void refuse(const char *name, enum perfloom_target target, pid_t id)
{
	struct perfloom_set_options options = { sizeof(options), target, id };
	struct perfloom_set *set;

	CHECK(perfloom_set_open(&set, "instructions", &options) < 0);
	dprintf(STDERR_FILENO, "%s: %s\n", name, perfloom_last_error());
}

int main(int argc, char **argv)
{
	if (argc == 2) {
		volatile char deep[1 << 20];

		deep[0] = 0;
		return add((void *)strtoul(argv[1], NULL, 10)) || deep[0];
	}
	count_child(argv[0]);
	count_own();
	count_killed();
	trace_child(argv[0]);
	refuse("outsider", PERFLOOM_TARGET_PROCESS, getppid());
	refuse("nobody", PERFLOOM_TARGET_THREAD, INT32_MAX);
	refuse("cpu", PERFLOOM_TARGET_CPU, 0);
	return 0;
}

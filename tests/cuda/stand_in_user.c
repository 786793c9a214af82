/* cuda_user SCENARIO: launches on the stand-in. `tree` prints what kernels.cu does. */
#include "stand_in.h"

#include <perfloom.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 8

static void launch(const char *name)
{
	stand_in_runtime_launch(name, 2, 64, false);
}

static void *launch_own_size(void *number)
{
	unsigned int blocks = (uintptr_t)number, threads = 33 * blocks;

	cuInit(0);
	stand_in_runtime_launch("_Z5emptyv", blocks, threads, blocks == 1);
	dprintf(STDOUT_FILENO, "%d %d %u %u\n", getpid(), gettid(), blocks, threads);
	return NULL;
}

static void tree(void)
{
	pid_t child = fork();
	pthread_t threads[THREADS];

	for (uintptr_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, launch_own_size, (void *)(i + 1));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	if (child)
		wait(NULL);
}

static void driver(void)
{
	perfloom_region_begin("solve");
	cuLaunchKernel(STAND_IN_FUNCTION("plain"), 2, 3, 4, 8, 4, 2, 0, NULL, NULL, NULL);
	perfloom_region_end("solve");
	stand_in_set_fate(STAND_IN_RUNS_AT_ONCE);
	cuLaunchKernelEx(&(CUlaunchConfig){ 5, 1, 1, 32, 1, 1 }, STAND_IN_FUNCTION("configured"),
			 NULL, NULL);
}

static void failures(void)
{
	stand_in_runtime_launch("by_runtime", 0, 32, false);
	stand_in_runtime_launch("by_both", 1, 2048, false);
	cuLaunchKernel(STAND_IN_FUNCTION("by_driver"), 1, 1, 1, 4096, 1, 1, 0, NULL, NULL, NULL);
	cuGraphLaunch(NULL, NULL);
	launch("fine");
}

static void graph(void)
{
	cuLaunchKernel(STAND_IN_FUNCTION("node"), 1, 1, 1, 32, 1, 1, 0, STAND_IN_CAPTURING, NULL,
		       NULL);
	perfloom_region_begin("replay");
	cuGraphLaunch((CUgraphExec) "node", NULL);
	cuGraphLaunch((CUgraphExec) "node", NULL);
	perfloom_region_end("replay");
}

static void losses(void)
{
	launch("fine");
	stand_in_set_fate(STAND_IN_IS_DROPPED);
	launch("dropped");
	stand_in_set_fate(STAND_IN_NEVER_ENDS);
	launch("endless");
}

static void killed(void)
{
	launch("flushed");
	stand_in_await_flush();
	stand_in_set_fate(STAND_IN_NEVER_ENDS);
	launch("running");
	raise(SIGKILL);
}

static void contexts(void)
{
	launch("first");
	stand_in_set_context(2);
	launch("second");
	stand_in_set_fate(STAND_IN_IS_DROPPED);
	launch("untimed");
}

static void fatal(void)
{
	launch("before");
	stand_in_give_up("no room on the device");
	launch("after");
}

static void late_fork(void)
{
	launch("before");
	if (stand_in_fork_while_busy() == 0)
		exit(0);
	wait(NULL);
	launch("after");
}

static void fork_and_exec(void)
{
	launch("before");
	if (stand_in_fork_while_busy() == 0) {
		execl("/proc/self/exe", "cuda_user", "driver", NULL);
		_exit(127);
	}
	wait(NULL);
	launch("after");
}

static void many(void)
{
	for (int i = 0; i < 20000; i++)
		launch("many");
}

static void handlers(void)
{
	struct sigaction action;

	launch("fine");
	for (int number = 1; number <= SIGRTMAX; number++)
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
		    action.sa_handler != SIG_IGN)
			printf("%d\n", number);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "tree", tree },	    { "driver", driver },
		{ "failures", failures },   { "graph", graph },
		{ "losses", losses },	    { "killed", killed },
		{ "late_fork", late_fork }, { "many", many },
		{ "handlers", handlers },   { "fatal", fatal },
		{ "contexts", contexts },   { "fork_and_exec", fork_and_exec },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0)
			continue;
		if (scenarios[i].run != tree)
			cuInit(0);
		scenarios[i].run();
		return 0;
	}
	return 2;
}

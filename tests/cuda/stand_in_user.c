/* cuda_user SCENARIO: launches on the stand-in. `tree` prints what kernels.cu does. */
#include "stand_in.h"

#include <perfloom.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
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
	stand_in_tool.await_flush();
	stand_in_set_fate(STAND_IN_NEVER_ENDS);
	launch("running");
	raise(SIGKILL);
}

/* The unreadable name brings a signal while the agent holds a lock, as Ctrl-C may by chance. */
static void interrupted(void)
{
	stand_in_set_fate(STAND_IN_NEVER_ENDS);
	launch("before");
	signal(SIGSEGV, exit);
	alarm(20);
	launch(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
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
	stand_in_tool.give_up("no room on the device");
	launch("after");
}

static void late_fork(void)
{
	launch("before");
	if (stand_in_tool.fork_while_busy() == 0)
		exit(0);
	wait(NULL);
	launch("after");
}

static void fork_and_exec(void)
{
	launch("before");
	if (stand_in_tool.fork_while_busy() == 0) {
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

static void copy_to_device(void)
{
	cuMemcpyHtoD(STAND_IN_DEVICE_MEMORY, STAND_IN_PAGEABLE, 1000);
}

static void synchronize(void)
{
	cuCtxSynchronize();
}

static void copies(void)
{
	CUdeviceptr memory = STAND_IN_DEVICE_MEMORY;

	stand_in_set_wait(2000);
	perfloom_region_begin("move");
	stand_in_runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy_v3020, copy_to_device);
	cuMemcpyDtoH(STAND_IN_PAGEABLE, memory, 2000);
	cuMemcpyDtoHAsync(STAND_IN_PINNED, memory, 3000, STAND_IN_STREAM);
	cuMemcpyDtoHAsync(STAND_IN_PAGEABLE, memory, 4000, STAND_IN_STREAM);
	stand_in_set_fate(STAND_IN_RUNS_AT_ONCE);
	cuMemcpyDtoHAsync(STAND_IN_PAGEABLE, memory, 5000, STAND_IN_STREAM);
	cuMemcpyAsync(memory, memory, 6000, STAND_IN_STREAM);
	cuMemcpyPeer(memory, NULL, memory, NULL, 7000);
	cuMemsetD32(memory, 0, 2000);
	stand_in_runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, synchronize);
	cuStreamSynchronize(STAND_IN_STREAM);
	cuEventSynchronize(NULL);
	perfloom_region_end("move");
}

static void no_copies(void)
{
	cuMemsetD32(STAND_IN_DEVICE_MEMORY, 0, 0);
	cuMemcpyHtoD(STAND_IN_DEVICE_MEMORY, STAND_IN_PAGEABLE, SIZE_MAX);
	cuMemcpyDtoHAsync(STAND_IN_PINNED, STAND_IN_DEVICE_MEMORY, 100, STAND_IN_CAPTURING);
	cuMemcpyAsync((CUdeviceptr)STAND_IN_PINNED, (CUdeviceptr)STAND_IN_PINNED, 100, NULL);
	cuMemcpyHtoD((CUdeviceptr)STAND_IN_PINNED, STAND_IN_PAGEABLE, 100);
	cuGraphLaunch((CUgraphExec) "node", STAND_IN_CAPTURING);
}

static void mixed_graph(void)
{
	cuGraphLaunch((CUgraphExec)STAND_IN_MIXED_GRAPH, STAND_IN_STREAM);
}

static void killed_graph(void)
{
	stand_in_set_fate(STAND_IN_NEVER_ENDS);
	cuGraphLaunch((CUgraphExec) "node", STAND_IN_STREAM);
	copy_to_device();
	raise(SIGKILL);
}

static void work(const char *name)
{
	launch(name);
	cuGraphLaunch((CUgraphExec)name, NULL);
	stand_in_runtime_launch(name, 0, 32, false);
	copy_to_device();
	cuMemcpyAsync(STAND_IN_DEVICE_MEMORY, STAND_IN_DEVICE_MEMORY, 1, NULL);
}

static void switched(void)
{
	work("before");
	stand_in_runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000, NULL);
	work("first");
	stand_in_runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStop_v4000, NULL);
	work("between");
	stand_in_switch_profiler(true);
	work("second");
	stand_in_switch_profiler(false);
	work("after");
}

static void stray(void)
{
	stand_in_run_stray("stray");
	launch("fine");
}

static void many_copies(void)
{
	for (int i = 0; i < 40000; i++)
		cuMemcpyDtoHAsync(STAND_IN_PINNED, STAND_IN_DEVICE_MEMORY, 64, STAND_IN_STREAM);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "tree", tree },
		{ "driver", driver },
		{ "failures", failures },
		{ "graph", graph },
		{ "losses", losses },
		{ "killed", killed },
		{ "late_fork", late_fork },
		{ "many", many },
		{ "handlers", handlers },
		{ "fatal", fatal },
		{ "contexts", contexts },
		{ "fork_and_exec", fork_and_exec },
		{ "copies", copies },
		{ "no_copies", no_copies },
		{ "mixed_graph", mixed_graph },
		{ "killed_graph", killed_graph },
		{ "switched", switched },
		{ "stray", stray },
		{ "interrupted", interrupted },
		{ "many_copies", many_copies },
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

// kernels SCENARIO: launches on a real GPU.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

constexpr unsigned int THREADS = 8;

__global__ void empty()
{
}

__global__ void spin(unsigned long long ns)
{
	unsigned long long start, now;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
	do
		asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
	while (now - start < ns);
}

static void check(cudaError_t error)
{
	if (error == cudaSuccess)
		return;
	fprintf(stderr, "kernels: %s\n", cudaGetErrorString(error));
	_exit(1);
}

static void finish()
{
	check(cudaGetLastError());
	check(cudaDeviceSynchronize());
}

static void await_child()
{
	int status;

	if (wait(&status) < 0 || status != 0)
		exit(1);
}

// Each thread has a size of its own, so that a row under the wrong thread shows.
static void launch_own_size(unsigned int blocks)
{
	unsigned int threads = 33 * blocks;

	empty<<<blocks, threads>>>();
	finish();
	dprintf(STDOUT_FILENO, "%d %d %u %u\n", getpid(), gettid(), blocks, threads);
}

static void tree()
{
	pid_t child = fork();
	std::vector<std::thread> threads;

	for (unsigned int i = 1; i <= THREADS; i++)
		threads.emplace_back(launch_own_size, i);
	for (auto &thread : threads)
		thread.join();
	if (child)
		await_child();
}

static void graph()
{
	cudaStream_t stream;
	cudaGraph_t captured;
	cudaGraphExec_t ready;

	check(cudaStreamCreate(&stream));
	check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	for (unsigned int blocks = 1; blocks <= 3; blocks++)
		empty<<<blocks, 32, 0, stream>>>();
	check(cudaStreamEndCapture(stream, &captured));
	check(cudaGraphInstantiate(&ready, captured, 0));
	check(cudaGraphLaunch(ready, stream));
	check(cudaGraphLaunch(ready, stream));
	finish();
}

static void failures()
{
	empty<<<1, 2048>>>();
	if (cudaGetLastError() == cudaSuccess)
		exit(1);
	empty<<<1, 32>>>();
	finish();
}

static void unawaited()
{
	spin<<<1, 1>>>(50000000);
}

static void killed()
{
	empty<<<1, 32>>>();
	finish();
	sleep(2);
	raise(SIGKILL);
}

static void late_fork()
{
	empty<<<1, 32>>>();
	finish();
	if (fork() == 0)
		exit(0);
	await_child();
	empty<<<1, 32>>>();
	finish();
}

static void many()
{
	for (int i = 0; i < 20000; i++)
		empty<<<2, 64>>>();
	finish();
	check(cudaDeviceReset());
}

int main(int argc, char **argv)
{
	static const struct {
		std::string name;
		void (*run)();
	} scenarios[] = {
		{ "tree", tree },	    { "graph", graph },	  { "failures", failures },
		{ "unawaited", unawaited }, { "killed", killed }, { "late_fork", late_fork },
		{ "many", many },
	};

	for (const auto &scenario : scenarios) {
		if (argc == 2 && scenario.name == argv[1]) {
			scenario.run();
			return 0;
		}
	}
	return 2;
}

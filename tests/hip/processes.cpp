// For hipcc. Two processes launch from four threads each. A thread prints who it is and what it
// saw.
#include <hip/hip_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <thread>
#include <vector>

__global__ void empty()
{
}

static void launch(int blocks)
{
	empty<<<blocks, 64>>>();

	int launched = hipGetLastError();
	int waited = hipDeviceSynchronize();

	dprintf(STDOUT_FILENO, "%d %d %d %d %d\n", getpid(), gettid(), blocks, launched, waited);
}

int main()
{
	pid_t child = fork();
	std::vector<std::thread> threads;
	int status = 0;

	for (int i = 1; i <= 4; i++)
		threads.emplace_back(launch, child ? i : i + 4);
	for (auto &thread : threads)
		thread.join();
	return child && (wait(&status) < 0 || status != 0);
}

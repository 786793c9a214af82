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
constexpr unsigned long long SPIN_NS = 50000000;

// Their header is a package of its own in some toolkits.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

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

// An array with an index that is known only at run time has to live in local memory.
__global__ void with_scratch(int *result, int index)
{
	volatile int array[256];

	for (int i = 0; i < 256; i++)
		array[i] = i;
	*result = array[index];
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
	spin<<<1, 1>>>(SPIN_NS);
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

static char *device_memory(size_t size)
{
	char *memory;

	check(cudaMalloc(&memory, size));
	return memory;
}

// The copy number N has N MB.
static void copies()
{
	constexpr size_t MB = 1 << 20;
	char *device = device_memory(16 * MB), *pinned;
	std::vector<char> pageable(8 * MB);
	cudaStream_t stream;
	cudaGraph_t captured;
	cudaGraphExec_t ready;

	check(cudaMallocHost(&pinned, 8 * MB));
	check(cudaStreamCreate(&stream));
	check(cudaMemcpy(device, pageable.data(), 1 * MB, cudaMemcpyHostToDevice));
	check(cudaMemcpy(pageable.data(), device, 2 * MB, cudaMemcpyDeviceToHost));
	check(cudaMemcpy(device, device + 8 * MB, 3 * MB, cudaMemcpyDeviceToDevice));
	check(cudaMemset(device, 0, 4 * MB));
	check(cudaMemcpyAsync(device, pinned, 5 * MB, cudaMemcpyDefault, stream));
	check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	check(cudaMemcpyAsync(pinned, device, 6 * MB, cudaMemcpyDeviceToHost, stream));
	check(cudaStreamEndCapture(stream, &captured));
	check(cudaGraphInstantiate(&ready, captured, 0));
	check(cudaGraphLaunch(ready, stream));
	finish();
}

// Each call waits for one kernel.
static void waits()
{
	char *device = device_memory(1), pageable;
	cudaEvent_t event;

	check(cudaEventCreate(&event));
	spin<<<1, 1>>>(SPIN_NS);
	check(cudaDeviceSynchronize());
	spin<<<1, 1>>>(SPIN_NS);
	check(cudaStreamSynchronize(0));
	spin<<<1, 1>>>(SPIN_NS);
	check(cudaEventRecord(event));
	check(cudaEventSynchronize(event));
	spin<<<1, 1>>>(SPIN_NS);
	check(cudaMemcpy(&pageable, device, 1, cudaMemcpyDeviceToHost));
	spin<<<1, 1>>>(SPIN_NS);
	check(cudaMemcpyAsync(&pageable, device, 1, cudaMemcpyDeviceToHost));
}

// Prints what the runtime says of the kernel and the device.
static void resources()
{
	cudaFuncAttributes attributes;
	char address[32];

	check(cudaFuncGetAttributes(&attributes, with_scratch));
	check(cudaDeviceGetPCIBusId(address, sizeof(address), 0));
	with_scratch<<<1, 1>>>(reinterpret_cast<int *>(device_memory(sizeof(int))), 7);
	finish();
	printf("%d %zu %s\n", attributes.numRegs, attributes.localSizeBytes, address);
}

static void switched()
{
	empty<<<1, 32>>>();
	check(cudaProfilerStart());
	empty<<<2, 32>>>();
	check(cudaProfilerStop());
	empty<<<3, 32>>>();
	finish();
}

int main(int argc, char **argv)
{
	static const struct {
		std::string name;
		void (*run)();
	} scenarios[] = {
		{ "tree", tree },	    { "graph", graph },	      { "failures", failures },
		{ "unawaited", unawaited }, { "killed", killed },     { "late_fork", late_fork },
		{ "many", many },	    { "copies", copies },     { "waits", waits },
		{ "resources", resources }, { "switched", switched },
	};

	for (const auto &scenario : scenarios) {
		if (argc == 2 && scenario.name == argv[1]) {
			scenario.run();
			return 0;
		}
	}
	return 2;
}

/* Uses the stand-in runtime in the way that its argument names. */
#include <link.h>
#include <perfloom.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../programs/roctx_stand_in.h"
#include "base/clock.h"
#include "stand_in.h"

#define HOUR_US 3600000000ULL

static const struct hip_dim3 blocks = { 2, 3, 4 }, block = { 8, 2, 1 };
static char kernel;

static int launch(size_t microseconds, hip_stream stream)
{
	return hipLaunchKernel(&kernel, blocks, block, NULL, microseconds, stream);
}

static hip_stream new_stream(void)
{
	hip_stream stream;

	hipStreamCreate(&stream);
	return stream;
}

static void every_call(void)
{
	void *function;

	launch(1, NULL);
	hipLaunchKernel_spt(&kernel, blocks, block, NULL, 1, NULL);
	hipLaunchCooperativeKernel(&kernel, blocks, block, NULL, 1, NULL);
	hipExtLaunchKernel(&kernel, blocks, block, NULL, 1, NULL, NULL, NULL, 0);
	hipConfigureCall(blocks, block, 1, NULL);
	hipLaunchByPtr(&kernel);

	hipSetDevice(1);

	struct hip_launch_params list[] = { { &kernel, blocks, block, NULL, 1, NULL },
					    { &kernel, blocks, block, NULL, 1, new_stream() } };

	hipSetDevice(0);
	hipLaunchCooperativeKernelMultiDevice(list, 2, 0);

	hipModuleGetFunction(&function, NULL, "first");
	hipModuleLaunchKernel(function, 2, 3, 4, 8, 2, 1, 1, NULL, NULL, NULL);
	hipModuleGetFunction(&function, NULL, "second");
	hipExtModuleLaunchKernel(function, 16, 6, 4, 8, 2, 1, 1, NULL, NULL, NULL, NULL, NULL, 0);
	hipExtModuleLaunchKernel_cxx(function, 16, 6, 4, 8, 2, 1, 1, NULL, NULL, NULL, NULL, NULL,
				     0);
	hipDeviceSynchronize();
}

static void times(void)
{
	for (int i = 1; i <= 8; i++) {
		uint64_t before = pl_now_ns();

		launch(i * 5000, NULL);
		hipStreamSynchronize(NULL);
		printf("%llu %llu\n", (unsigned long long)before, (unsigned long long)pl_now_ns());
	}
}

static void show(int result)
{
	int latest = hipExtGetLastError();

	printf("%d %d %d %d\n", result, errno, latest, hipPeekAtLastError());
	errno = ENOTTY;
}

static void errors(void)
{
	hip_stream busy = new_stream();

	errno = ENOTTY;
	show(launch(200000, busy));
	show(hipStreamSynchronize(NULL));
	for (int i = 0; i < 40; i++) {
		show(hipLaunchKernel(&kernel, blocks, (struct hip_dim3){ 2048, 1, 1 }, NULL, 0,
				     NULL));
		if (i % 2)
			show(hipGetLastError());
		show(launch(1, NULL));
		show(hipStreamSynchronize(NULL));
	}
	hipDeviceSynchronize();
}

static void capture(void)
{
	hip_stream captured = new_stream(), other = new_stream();
	void *graph = NULL;

	launch(1, captured);
	hipStreamBeginCapture(captured, 0);
	for (int i = 0; i < 40; i++) {
		launch(1, captured);
		hipMemcpyWithStream(STAND_IN_DEVICE, &kernel, 1, HIP_HOST_TO_DEVICE, captured);
		launch(1, other);
	}
	hipStreamSynchronize(other);
	printf("%d\n", hipStreamEndCapture(captured, &graph));
	hipGraphLaunch(graph, captured);
}

static void killed(void)
{
	perfloom_region_begin("outer");
	launch(1, NULL);
	hipDeviceSynchronize();
	perfloom_region_begin("inner");
	launch(HOUR_US, NULL);
	raise(SIGKILL);
}

static void unfinished(void)
{
	launch(HOUR_US, new_stream());
	launch(50000, NULL);
}

static void reset(void)
{
	for (int i = 0; i < 3; i++) {
		launch(1000, NULL);
		launch(1000, NULL);
		hipDeviceReset();
	}
}

static void pool(void)
{
	for (int i = 0; i < 5000; i++)
		launch(0, NULL);
	printf("%d\n", stand_in_events_made());
}

static void fences(void)
{
	launch(1, NULL);
	printf("%d %d\n", stand_in_fences(), hipGetLastError());
}

static void legacy(void)
{
	launch(1, NULL);
	launch(1, HIP_STREAM_LEGACY);
	launch(1, HIP_STREAM_PER_THREAD);
	hipLaunchKernel_spt(&kernel, blocks, block, NULL, 1, HIP_STREAM_LEGACY);
	hipStreamSynchronize(HIP_STREAM_LEGACY);
}

static void *launch_on_own_stream(void *unused)
{
	launch(2000, HIP_STREAM_PER_THREAD);
	return NULL;
}

static void destroyed(void)
{
	hip_stream stream = new_stream();
	pthread_t thread;

	launch(2000, stream);
	hipStreamDestroy(stream);
	pthread_create(&thread, NULL, launch_on_own_stream, NULL);
	pthread_join(thread, NULL);
	launch(2000, NULL);
	hipDeviceSynchronize();
}

/* Prints how long each call that waits has taken. */
static void waits(void)
{
	hip_stream stream = new_stream();
	hip_event event;

	hipEventCreate(&event);
	for (int i = 0; i < 4; i++) {
		launch(20000, stream);
		hipEventRecord(event, stream);

		uint64_t before = pl_now_ns();

		if (i == 0)
			hipDeviceSynchronize();
		else if (i == 1)
			hipStreamSynchronize(stream);
		else if (i == 2)
			hipEventSynchronize(event);
		else
			hipMemcpyWithStream(&kernel, STAND_IN_DEVICE, 5000, HIP_DEVICE_TO_HOST,
					    stream);
		printf("%llu\n", (unsigned long long)(pl_now_ns() - before));
	}
}

/* The size of the grid and of the fill tell the step. */
static void step(uint32_t number)
{
	hipLaunchKernel(&kernel, (struct hip_dim3){ number, 1, 1 }, (struct hip_dim3){ 1, 1, 1 },
			NULL, 1, NULL);
	hipMemsetAsync(STAND_IN_DEVICE, 0, number, NULL);
	hipDeviceSynchronize();
}

static void paused(void)
{
	step(1);
	printf("%d\n", hipProfilerStart());
	step(2);
	printf("%d\n", roctxProfilerPause(0));
	step(3);
	printf("%d\n", roctxProfilerResume(0));
	step(4);
	printf("%d\n", hipProfilerStop());
	step(5);
}

static void *launch_many(void *unused)
{
	for (int i = 0; i < 1000; i++) {
		launch(1, HIP_STREAM_PER_THREAD);
		if (i % 10 == 0)
			hipStreamSynchronize(HIP_STREAM_PER_THREAD);
	}
	return NULL;
}

/* The children are born while other threads are inside the agent. */
static void forks(void)
{
	pthread_t threads[16];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		int status;

		pthread_create(&threads[i], NULL, launch_many, NULL);
		if (fork() == 0) {
			if (i % 2)
				launch(1, NULL);
			exit(0);
		}
		if (wait(&status) < 0 || status != 0)
			abort();
	}
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
}

static int stay(struct dl_phdr_info *info, size_t size, void *barrier)
{
	pthread_barrier_wait(barrier);
	pthread_barrier_wait(barrier);
	return 1;
}

static void *stay_in_loader(void *barrier)
{
	dl_iterate_phdr(stay, barrier);
	return NULL;
}

/* The child inherits the lock of dl_iterate_phdr() as taken, and then makes a call that is new. */
static void fork_amid_loader(void)
{
	pthread_barrier_t barrier;
	pthread_t thread;

	launch(1, NULL);
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, stay_in_loader, &barrier);
	pthread_barrier_wait(&barrier);
	if (fork() == 0) {
		alarm(20);
		hipGraphLaunch(NULL, NULL);
		_exit(0);
	}
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
	wait(NULL);
}

/* The compiler gives every program with kernels such a handler. */
static void unregister(void)
{
	__hipUnregisterFatBinary(NULL);
}

/* The unreadable bundle brings a signal while the agent holds its lock, as Ctrl-C may by chance. */
static void interrupted(void)
{
	void *bundle = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *module =
		__hipRegisterFatBinary(&(struct hip_fat_binary){ HIP_FAT_BINARY_MAGIC, 1, bundle });

	__hipRegisterFunction(module, &kernel, NULL, "work", 0, NULL, NULL, NULL, NULL, NULL);
	atexit(unregister);
	signal(SIGSEGV, exit);
	alarm(20);
	launch(0, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = {
		{ "every_call", every_call },
		{ "times", times },
		{ "errors", errors },
		{ "capture", capture },
		{ "killed", killed },
		{ "unfinished", unfinished },
		{ "reset", reset },
		{ "pool", pool },
		{ "forks", forks },
		{ "fences", fences },
		{ "legacy", legacy },
		{ "destroyed", destroyed },
		{ "waits", waits },
		{ "paused", paused },
		{ "interrupted", interrupted },
		{ "fork_amid_loader", fork_amid_loader },
	};

	__hipRegisterFunction(NULL, &kernel, NULL, "_Z4workPf", 0, NULL, NULL, NULL, NULL, NULL);
	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].run();
			return 0;
		}
	}
	return 2;
}

/*
 * A libamdhip64 with two pretended devices. A kernel occupies its stream for a microsecond for each
 * byte of shared memory. It is strict where an agent could do harm: about captures, the device of
 * an event, resets and forks. It aborts where ROCm 6.3 follows a bad pointer to a stream. With
 * STICKY_ERRORS set, a success does not clear the last error, as in ROCm 7. With HIP_5 set, it has
 * the ways of HIP 5.2.
 */
#include "stand_in.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "base/clock.h"

struct hip_opaque_stream {
	int device;
	bool capturing, destroyed;
	uint64_t busy_until;
};

struct hip_opaque_event {
	int device;
	int epoch;
	pid_t pid;
	unsigned int flags;
	hip_stream stream; /* where it was last recorded */
	uint64_t time;
};

struct configuration {
	struct hip_dim3 blocks, block;
	size_t shared;
	hip_stream stream;
};

static struct hip_opaque_stream null_streams[2] = { { .device = 0 }, { .device = 1 } };
static uint64_t all_busy_until;
static int events_made, fences, epoch, captures;
static bool capture_spoilt;
static pthread_key_t own_stream;
static __thread struct configuration pushed;
static __thread int last_error, last_result, current_device;

static int answer(int error)
{
	if (!getenv("STICKY_ERRORS") || (error != HIP_SUCCESS && error != HIP_NOT_READY))
		last_error = error;
	last_result = error;
	return error;
}

static hip_stream new_stream(void)
{
	hip_stream stream = calloc(1, sizeof(*stream));

	stream->device = current_device;
	return stream;
}

static hip_stream actual(hip_stream stream)
{
	if (!stream || stream == HIP_STREAM_LEGACY)
		return &null_streams[current_device];
	if (stream != HIP_STREAM_PER_THREAD)
		return stream;
	if (!pthread_getspecific(own_stream))
		pthread_setspecific(own_stream, new_stream());
	return pthread_getspecific(own_stream);
}

/* Gives the time at which the work ends. */
static uint64_t occupy(uint64_t *busy_until, uint64_t from, uint64_t length)
{
	uint64_t old = READ_ONCE(*busy_until);

	while (!__atomic_compare_exchange_n(busy_until, &old, pl_max(old, from) + length, true,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
	return pl_max(old, from) + length;
}

static int wait_until(uint64_t time)
{
	struct timespec until = pl_ns_timespec(time);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		;
	return answer(HIP_SUCCESS);
}

/* The memory stays, so that a later use can be told. */
static void destroy(void *stream)
{
	wait_until(READ_ONCE(actual(stream)->busy_until));
	WRITE_ONCE(actual(stream)->destroyed, true);
}

/* A thread's own stream ends with the thread. */
__attribute__((constructor)) static void start(void)
{
	pthread_key_create(&own_stream, destroy);
}

static int run(uint32_t block_x, size_t microseconds, hip_stream stream)
{
	if (block_x > 1024)
		return answer(HIP_INVALID_CONFIGURATION);
	if (!actual(stream)->capturing)
		occupy(&all_busy_until,
		       occupy(&actual(stream)->busy_until, pl_now_ns(), microseconds * NS_PER_US),
		       0);
	return answer(HIP_SUCCESS);
}

static void use(hip_event event)
{
	if (event->epoch != epoch || event->pid != getpid())
		abort();
	errno = EDOM;
}

int stand_in_transfer(size_t bytes, hip_stream stream, bool blocks)
{
	if (bytes > STAND_IN_MEMORY)
		return answer(HIP_INVALID_VALUE);
	run(1, bytes, stream);
	return blocks && !actual(stream)->capturing ?
		       wait_until(READ_ONCE(actual(stream)->busy_until)) :
		       HIP_SUCCESS;
}

int stand_in_events_made(void)
{
	return events_made;
}

int stand_in_fences(void)
{
	return fences;
}

void *__hipRegisterFatBinary(const struct hip_fat_binary *binary)
{
	return malloc(1);
}

void __hipUnregisterFatBinary(void *module)
{
	free(module);
}

int hipModuleLoadData(void **module, const void *image)
{
	*module = malloc(1);
	return answer(HIP_SUCCESS);
}

int hipModuleLoadDataEx(void **module, const void *image, unsigned int nr_options, int *options,
			void **values)
{
	return hipModuleLoadData(module, image);
}

int hipModuleLoad(void **module, const char *path)
{
	*module = malloc(1);
	return answer(HIP_SUCCESS);
}

int hipModuleUnload(void *module)
{
	free(module);
	return answer(HIP_SUCCESS);
}

/* These two give the same for every kernel. */

int hipFuncGetAttribute(int *value, int attribute, void *kernel)
{
	*value = attribute == HIP_KERNEL_REGISTERS ? 71 : attribute == HIP_KERNEL_SCRATCH ? 72 : 73;
	return answer(HIP_SUCCESS);
}

int hipFuncGetAttributes(struct hip_kernel_attributes *attributes, const void *kernel)
{
	*attributes =
		(struct hip_kernel_attributes){ .registers = 81, .scratch = 82, .shared = 83 };
	return answer(HIP_SUCCESS);
}

void __hipRegisterFunction(void *module, const void *kernel, char *device_function,
			   const char *name, unsigned int thread_limit, void *tid, void *bid,
			   void *block, void *blocks, int *warp_size)
{
}

int hipModuleGetFunction(void **kernel, void *module, const char *name)
{
	static char handle;

	*kernel = &handle;
	return answer(HIP_SUCCESS);
}

/* The real one also asks the loader, with a handle of its own library. */
int hipGetProcAddress(const char *name, void **function, int version, uint64_t flags, int *status)
{
	*function = dlsym(dlopen("libamdhip64.so.5", RTLD_LAZY | RTLD_NOLOAD), name);
	return answer(*function ? HIP_SUCCESS : HIP_INVALID_VALUE);
}

int hipConfigureCall(struct hip_dim3 blocks, struct hip_dim3 block, size_t shared,
		     hip_stream stream)
{
	pushed = (struct configuration){ blocks, block, shared, stream };
	return answer(HIP_SUCCESS);
}

int __hipPushCallConfiguration(struct hip_dim3 blocks, struct hip_dim3 block, size_t shared,
			       hip_stream stream)
{
	pushed = (struct configuration){ blocks, block, shared, stream };
	return answer(HIP_SUCCESS);
}

int __hipPopCallConfiguration(struct hip_dim3 *blocks, struct hip_dim3 *block, size_t *shared,
			      hip_stream *stream)
{
	*blocks = pushed.blocks;
	*block = pushed.block;
	*shared = pushed.shared;
	*stream = pushed.stream;
	return answer(HIP_SUCCESS);
}

int hipLaunchKernel(const void *kernel, struct hip_dim3 blocks, struct hip_dim3 block, void **args,
		    size_t shared, hip_stream stream)
{
	return run(block.x, shared, stream);
}

/* These go through the exported name, and so through the agent a second time. */
int hipLaunchKernel_spt(const void *kernel, struct hip_dim3 blocks, struct hip_dim3 block,
			void **args, size_t shared, hip_stream stream)
{
	return hipLaunchKernel(kernel, blocks, block, args, shared, stand_in_per_thread(stream));
}

int hipLaunchByPtr(const void *kernel)
{
	return hipLaunchKernel(kernel, pushed.blocks, pushed.block, NULL, pushed.shared,
			       pushed.stream);
}

int hipLaunchCooperativeKernel(const void *kernel, struct hip_dim3 blocks, struct hip_dim3 block,
			       void **args, unsigned int shared, hip_stream stream)
{
	return hipLaunchKernel(kernel, blocks, block, args, shared, stream);
}

int hipExtLaunchKernel(const void *kernel, struct hip_dim3 blocks, struct hip_dim3 block,
		       void **args, size_t shared, hip_stream stream, hip_event start,
		       hip_event stop, int flags)
{
	return hipLaunchKernel(kernel, blocks, block, args, shared, stream);
}

int hipLaunchCooperativeKernelMultiDevice(struct hip_launch_params *list, int count,
					  unsigned int flags)
{
	for (int i = 0; i < count; i++)
		hipLaunchKernel(list[i].kernel, list[i].blocks, list[i].block, NULL, list[i].shared,
				list[i].stream);
	return answer(HIP_SUCCESS);
}

int hipModuleLaunchKernel(void *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t block_x,
			  uint32_t block_y, uint32_t block_z, unsigned int shared,
			  hip_stream stream, void **args, void **extra)
{
	return run(block_x, shared, stream);
}

int hipExtModuleLaunchKernel(void *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t block_x,
			     uint32_t block_y, uint32_t block_z, size_t shared, hip_stream stream,
			     void **args, void **extra, hip_event start, hip_event stop,
			     uint32_t flags)
{
	return run(block_x, shared, stream);
}

int hipExtModuleLaunchKernel_cxx(void *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t block_x,
				 uint32_t block_y, uint32_t block_z, size_t shared,
				 hip_stream stream, void **args, void **extra, hip_event start,
				 hip_event stop, uint32_t flags)
{
	return hipExtModuleLaunchKernel(kernel, x, y, z, block_x, block_y, block_z, shared, stream,
					args, extra, start, stop, flags);
}

int hipGraphLaunch(void *graph, hip_stream stream)
{
	return run(1, 1000, stream);
}

int hipStreamCreate(hip_stream *stream)
{
	*stream = new_stream();
	return answer(HIP_SUCCESS);
}

int hipStreamDestroy(hip_stream stream)
{
	destroy(stream);
	return answer(HIP_SUCCESS);
}

int hipStreamBeginCapture(hip_stream stream, int mode)
{
	stream->capturing = true;
	captures++;
	return answer(HIP_SUCCESS);
}

int hipStreamEndCapture(hip_stream stream, void **graph)
{
	stream->capturing = false;
	captures--;
	return answer(capture_spoilt ? HIP_CAPTURE_INVALIDATED : HIP_SUCCESS);
}

int hipStreamIsCapturing(hip_stream stream, int *status)
{
	*status = actual(stream)->capturing;
	return answer(HIP_SUCCESS);
}

int hipDeviceSynchronize(void)
{
	return wait_until(READ_ONCE(all_busy_until));
}

int hipStreamSynchronize(hip_stream stream)
{
	return wait_until(READ_ONCE(actual(stream)->busy_until));
}

int hipEventSynchronize(hip_event event)
{
	use(event);
	return wait_until(event->time);
}

int hipProfilerStart(void)
{
	return answer(HIP_NOT_SUPPORTED);
}

int hipProfilerStop(void)
{
	return answer(HIP_NOT_SUPPORTED);
}

int hipRuntimeGetVersion(int *version)
{
	*version = getenv("HIP_5") ? 50221153 : 60342134;
	return answer(HIP_SUCCESS);
}

int hipPointerGetAttributes(struct hip_pointer_attributes *attributes, const void *pointer)
{
	bool is_known = pointer == STAND_IN_DEVICE || pointer == STAND_IN_PINNED ||
			pointer == STAND_IN_MANAGED;

	if (!is_known && getenv("HIP_5"))
		return answer(HIP_INVALID_VALUE);
	*attributes = (struct hip_pointer_attributes){
		.on_device = is_known ? (void *)pointer : NULL,
		.on_host = is_known && pointer != STAND_IN_DEVICE ? (void *)pointer : NULL,
		.is_managed = pointer == STAND_IN_MANAGED,
	};
	return answer(HIP_SUCCESS);
}

int hipDeviceReset(void)
{
	epoch++;
	return answer(HIP_SUCCESS);
}

int hipGetLastError(void)
{
	int error = last_error;

	last_error = HIP_SUCCESS;
	return error;
}

int hipPeekAtLastError(void)
{
	return answer(last_error);
}

/* In ROCm 7 this gives the result of the thread's latest call, whatever that was. */
int hipExtGetLastError(void)
{
	int result = last_result;

	last_result = HIP_SUCCESS;
	return result;
}

int hipGetDeviceCount(int *count)
{
	*count = ARRAY_SIZE(null_streams);
	return answer(HIP_SUCCESS);
}

int hipGetDevice(int *device)
{
	*device = current_device;
	return answer(HIP_SUCCESS);
}

int hipSetDevice(int device)
{
	current_device = device;
	return answer(HIP_SUCCESS);
}

int hipGetStreamDeviceId(hip_stream stream)
{
	if (stream == HIP_STREAM_LEGACY)
		abort();
	return actual(stream)->device;
}

int hipDeviceGetName(char *name, int size, int device)
{
	snprintf(name, size, "Stand-in %d", device);
	return answer(HIP_SUCCESS);
}

int hipGetDeviceProperties(struct hip_device_properties *properties, int device)
{
	snprintf(properties->target, sizeof(properties->target), "%s:sramecc+:xnack-",
		 device ? "gfx90a" : "gfx906");
	return answer(HIP_SUCCESS);
}

int hipDeviceGetPCIBusId(char *address, int size, int device)
{
	snprintf(address, size, "0000:c%d:00.0", device + 1);
	return answer(HIP_SUCCESS);
}

int hipEventCreateWithFlags(hip_event *event, unsigned int flags)
{
	if (flags & ~(getenv("HIP_5") ? 0 : HIP_EVENT_DISABLE_SYSTEM_FENCE))
		return answer(HIP_INVALID_VALUE);
	*event = malloc(sizeof(**event));
	**event = (struct hip_opaque_event){ current_device, epoch, getpid(), flags };
	__atomic_fetch_add(&events_made, 1, __ATOMIC_RELAXED);
	return answer(HIP_SUCCESS);
}

int hipEventCreate(hip_event *event)
{
	return hipEventCreateWithFlags(event, 0);
}

int hipEventRecord(hip_event event, hip_stream stream)
{
	use(event);
	if (stream == HIP_STREAM_LEGACY || actual(stream)->destroyed)
		abort();
	if (!(event->flags & HIP_EVENT_DISABLE_SYSTEM_FENCE))
		__atomic_fetch_add(&fences, 1, __ATOMIC_RELAXED);
	event->stream = actual(stream);
	if (actual(stream)->capturing)
		capture_spoilt = true;
	if (event->device != actual(stream)->device)
		return answer(HIP_INVALID_HANDLE);
	event->time = occupy(&actual(stream)->busy_until, pl_now_ns(), 0);
	return answer(HIP_SUCCESS);
}

static bool is_ready(hip_event event)
{
	use(event);
	if (captures)
		capture_spoilt = true;
	return event->time <= pl_now_ns();
}

int hipEventQuery(hip_event event)
{
	if (event->stream && READ_ONCE(event->stream->destroyed))
		abort();
	return answer(is_ready(event) ? HIP_SUCCESS : HIP_NOT_READY);
}

int hipEventElapsedTime(float *ms, hip_event from, hip_event to)
{
	if (!is_ready(from) || !is_ready(to))
		return answer(HIP_NOT_READY);
	*ms = (float)((double)(int64_t)(to->time - from->time) / NS_PER_MS);
	return answer(from->device == to->device ? HIP_SUCCESS : HIP_INVALID_HANDLE);
}

#include "stand_in.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CONTEXT ((CUcontext)0x200)
#define STREAM_ID 7
#define MOST_THREADS 1024
#define MOST_CALLS 1024

/* The parser steps by the size of the record that its version writes. */
#if CUDA_VERSION >= 13000
typedef CUpti_ActivityKernel10 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif

static CUpti_CallbackFunc subscriber;
static bool enabled[CUPTI_CB_DOMAIN_SIZE][MOST_CALLS];
static CUpti_TimestampCallbackFunc timestamp;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_ActivityKind kind;
static uint32_t last_id;
static size_t dropped;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t *buffer;
static size_t size, used;
static bool unfinished;

static __thread uint32_t context_id = 1;
static __thread uint32_t runtime_id;
static __thread enum stand_in_fate fate;

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
	if (getenv("STAND_IN_OTHER_TOOL"))
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	*handle = NULL;
	subscriber = callback;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
				CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	enabled[domain][id] = enable;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc callback)
{
	timestamp = kind ? timestamp : callback;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
					   CUpti_BuffersCallbackCompleteFunc completed)
{
	request = requested;
	complete = completed;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind wanted)
{
	kind = wanted;
	return CUPTI_SUCCESS;
}

static void deliver(void)
{
	if (buffer)
		complete(NULL, 0, buffer, size, used);
	buffer = NULL;
	size = used = 0;
	unfinished = false;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
	pthread_mutex_lock(&lock);
	if (!unfinished || (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))
		deliver();
	pthread_mutex_unlock(&lock);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
	*count = __atomic_exchange_n(&dropped, 0, __ATOMIC_RELAXED);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device)
{
	*device = 0;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *id)
{
	*id = context_id;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id)
{
	*id = STREAM_ID;
	return CUPTI_SUCCESS;
}

static void run_kernel(uint32_t id, const char *name, dim3 blocks, dim3 threads)
{
	size_t most;

	if (!kind || fate == STAND_IN_IS_DROPPED) {
		__atomic_fetch_add(&dropped, 1, __ATOMIC_RELAXED);
		return;
	}

	uint64_t start = timestamp ? timestamp() : time(NULL) * 1000000000ULL;
	bool ends = fate != STAND_IN_NEVER_ENDS;

	pthread_mutex_lock(&lock);
	if (used + sizeof(kernel_record) > size) {
		deliver();
		request(&buffer, &size, &most);
	}
	*(kernel_record *)(buffer + used) = (kernel_record){
		.kind = kind,
		.correlationId = id,
		.name = name,
		.contextId = context_id,
		.streamId = STREAM_ID,
		.start = ends ? start : 0,
		.end = ends ? start + STAND_IN_KERNEL_NS : 0,
		.gridX = (int)blocks.x,
		.gridY = (int)blocks.y,
		.gridZ = (int)blocks.z,
		.blockX = (int)threads.x,
		.blockY = (int)threads.y,
		.blockZ = (int)threads.z,
	};
	used += sizeof(kernel_record);
	unfinished |= !ends;
	if (fate == STAND_IN_RUNS_AT_ONCE)
		deliver();
	pthread_mutex_unlock(&lock);
}

static CUpti_CallbackData new_call(const char *name, const void *parameters, void *result)
{
	return (CUpti_CallbackData){
		.functionParams = parameters,
		.functionReturnValue = result,
		.symbolName = name,
		.context = CONTEXT,
		.correlationId =
			runtime_id ? runtime_id : __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED),
	};
}

static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_ApiCallbackSite site,
		      CUpti_CallbackData *call)
{
	call->callbackSite = site;
	if (enabled[domain][id])
		subscriber(NULL, domain, id, call);
}

static CUresult launch(CUpti_CallbackId id, const void *parameters, CUfunction function,
		       dim3 blocks, dim3 threads, CUstream stream)
{
	unsigned int per_block = threads.x * threads.y * threads.z;
	CUresult result = !function		   ? CUDA_ERROR_INVALID_HANDLE :
			  per_block > MOST_THREADS ? CUDA_ERROR_INVALID_VALUE :
						     CUDA_SUCCESS;
	CUpti_CallbackData call = new_call((const char *)function, parameters, &result);

	call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, CUPTI_API_ENTER, &call);
	if (result == CUDA_SUCCESS && stream != STAND_IN_CAPTURING)
		for (int runs = stand_in_profile(blocks.x * blocks.y * blocks.z *
						 ((per_block + 31) / 32));
		     runs; runs--)
			run_kernel(call.correlationId, call.symbolName, blocks, threads);
	fate = STAND_IN_RUNS;
	call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, CUPTI_API_EXIT, &call);
	return result;
}

CUresult cuLaunchKernel(CUfunction function, unsigned int gx, unsigned int gy, unsigned int gz,
			unsigned int bx, unsigned int by, unsigned int bz, unsigned int shared,
			CUstream stream, void **arguments, void **extra)
{
	cuLaunchKernel_params parameters = { function, gx, gy, gz, bx, by, bz, shared, stream };

	return launch(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &parameters, function,
		      (dim3){ gx, gy, gz }, (dim3){ bx, by, bz }, stream);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
			  void **extra)
{
	cuLaunchKernelEx_params parameters = { config, function };

	return launch(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, &parameters, function,
		      (dim3){ config->gridDimX, config->gridDimY, config->gridDimZ },
		      (dim3){ config->blockDimX, config->blockDimY, config->blockDimZ },
		      config->hStream);
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream)
{
	cuGraphLaunch_params parameters = { graph, stream };
	CUresult result = graph ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
	/* The name is not valid here, and a reader of it should crash. */
	CUpti_CallbackData call = new_call((const char *)1, &parameters, &result);

	call_back(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
		  CUPTI_API_ENTER, &call);
	for (unsigned int node = 1; graph && node <= STAND_IN_GRAPH_NODES; node++)
		run_kernel(call.correlationId, (const char *)graph, (dim3){ node, 1, 1 },
			   (dim3){ 32, 1, 1 });
	call_back(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, CUPTI_API_EXIT,
		  &call);
	return result;
}

cudaError_t stand_in_runtime_launch(const char *name, unsigned int blocks, unsigned int threads,
				    bool retried)
{
	cudaLaunchKernel_v7000_params parameters = { name, { blocks, 1, 1 }, { threads, 1, 1 } };
	cudaError_t error = cudaErrorInvalidConfiguration;
	CUpti_CallbackData call = new_call(name, &parameters, &error);

	runtime_id = call.correlationId;
	call_back(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
		  CUPTI_API_ENTER, &call);
	if (retried)
		cuLaunchKernel(NULL, blocks, 1, 1, threads, 1, 1, 0, NULL, NULL, NULL);
	if (blocks)
		error = (cudaError_t)cuLaunchKernel(STAND_IN_FUNCTION(name), blocks, 1, 1, threads,
						    1, 1, 0, NULL, NULL, NULL);
	call_back(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
		  CUPTI_API_EXIT, &call);
	runtime_id = 0;
	return error;
}

static void inject(void)
{
	const char *path = getenv("CUDA_INJECTION64_PATH");
	void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
	int (*initialize)(void) = tool ? dlsym(tool, "InitializeInjection") : NULL;

	if (path && (!initialize || initialize() != 1))
		abort();
}

CUresult cuInit(unsigned int flags)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, inject);
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
	*count = 1;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
	snprintf(name, length, "Stand-in");
	return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
	*status = stream == STAND_IN_CAPTURING ? CU_STREAM_CAPTURE_STATUS_ACTIVE :
						 CU_STREAM_CAPTURE_STATUS_NONE;
	return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
	return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
	return CUDA_SUCCESS;
}

void stand_in_set_fate(enum stand_in_fate next)
{
	fate = next;
}

void stand_in_set_context(uint32_t id)
{
	context_id = id;
}

void stand_in_give_up(const char *message)
{
	CUpti_StateData state = { .notification = { CUPTI_ERROR_OUT_OF_MEMORY, message } };

	if (enabled[CUPTI_CB_DOMAIN_STATE][CUPTI_CBID_STATE_FATAL_ERROR])
		subscriber(NULL, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
	memset(enabled, 0, sizeof(enabled));
	kind = CUPTI_ACTIVITY_KIND_INVALID;
}

void stand_in_await_flush(void)
{
	for (bool waiting = true; waiting; usleep(1000)) {
		pthread_mutex_lock(&lock);
		waiting = buffer;
		pthread_mutex_unlock(&lock);
	}
}

int stand_in_fork_while_busy(void)
{
	pthread_mutex_lock(&lock);

	pid_t child = fork();

	if (child)
		pthread_mutex_unlock(&lock);
	return child;
}

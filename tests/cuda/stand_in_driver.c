#include "stand_in.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CONTEXT ((CUcontext)0x200)
#define MOST_THREADS 1024
#define DRIVER(name) CUPTI_DRIVER_TRACE_CBID_##name
#define MEMCPY(name) CUPTI_ACTIVITY_MEMCPY_KIND_##name

struct stand_in_tool stand_in_tool;

static uint32_t last_id;
static unsigned int wait_us;
static bool has_waited;

static __thread uint32_t context_id = 1;
static __thread uint32_t runtime_id;
static __thread enum stand_in_fate fate;

struct call {
	CUpti_CallbackDomain domain;
	CUpti_CallbackId id;
	CUpti_CallbackData data;
	int result;
};

static void call_back(struct call *call, CUpti_ApiCallbackSite site)
{
	call->data.callbackSite = site;
	if (stand_in_tool.call_back)
		stand_in_tool.call_back(call->domain, call->id, &call->data);
}

/* A name is valid only for the launch of one kernel, and a reader of any other should crash. */
static void enter(struct call *call, CUpti_CallbackDomain domain, CUpti_CallbackId id,
		  const void *parameters, const char *name)
{
	*call = (struct call){ domain, id };
	call->data = (CUpti_CallbackData){
		.functionParams = parameters,
		.functionReturnValue = &call->result,
		.symbolName = name,
		.context = CONTEXT,
		.contextUid = context_id,
		.correlationId = runtime_id ?: __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED),
	};
	if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
		runtime_id = call->data.correlationId;
	call_back(call, CUPTI_API_ENTER);
}

#define NO_NAME ((const char *)1)

static void enter_driver(struct call *call, CUpti_CallbackId id, const void *parameters)
{
	enter(call, CUPTI_CB_DOMAIN_DRIVER_API, id, parameters, NO_NAME);
}

static int leave(struct call *call, int result)
{
	call->result = result;
	fate = STAND_IN_RUNS;
	call_back(call, CUPTI_API_EXIT);
	if (call->domain == CUPTI_CB_DOMAIN_RUNTIME_API)
		runtime_id = 0;
	return result;
}

static void run(uint32_t id, struct stand_in_work work)
{
	work.kind = work.kind ?: CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
	work.fate = fate;
	work.id = id;
	work.context = context_id;
	if (stand_in_tool.record && fate != STAND_IN_LEAVES_NO_RECORD)
		stand_in_tool.record(&work);
}

void stand_in_run_stray(const char *name)
{
	run(0,
	    (struct stand_in_work){ .name = name, .blocks = { 1, 1, 1 }, .threads = { 1, 1, 1 } });
}

static CUresult launch(CUpti_CallbackId id, const void *parameters, CUfunction function,
		       dim3 blocks, dim3 threads, CUstream stream)
{
	unsigned int per_block = threads.x * threads.y * threads.z;
	unsigned int warps = blocks.x * blocks.y * blocks.z * ((per_block + 31) / 32);
	const char *name = (const char *)function;
	struct call call;

	enter(&call, CUPTI_CB_DOMAIN_DRIVER_API, id, parameters, name);
	if (!function || per_block > MOST_THREADS)
		return leave(&call,
			     function ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE);
	if (stream != STAND_IN_CAPTURING)
		for (int runs = stand_in_tool.profile ? stand_in_tool.profile(warps) : 1; runs;
		     runs--)
			run(call.data.correlationId, (struct stand_in_work){ .name = name,
									     .blocks = blocks,
									     .threads = threads });
	return leave(&call, CUDA_SUCCESS);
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

static void run_graph(uint32_t id, const char *name)
{
	if (strcmp(name, STAND_IN_MIXED_GRAPH) == 0) {
		run(id, (struct stand_in_work){ CUPTI_ACTIVITY_KIND_MEMCPY, .graph = 1,
						.bytes = 100, .direction = MEMCPY(HTOD) });
		run(id,
		    (struct stand_in_work){ CUPTI_ACTIVITY_KIND_MEMSET, .graph = 1, .bytes = 200 });
	}
	for (unsigned int node = 1; node <= STAND_IN_GRAPH_NODES; node++)
		run(id, (struct stand_in_work){ .graph = 1,
						.name = name,
						.blocks = { node, 1, 1 },
						.threads = { 32, 1, 1 } });
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream)
{
	cuGraphLaunch_params parameters = { graph, stream };
	struct call call;

	enter_driver(&call, DRIVER(cuGraphLaunch), &parameters);
	if (graph && stream != STAND_IN_CAPTURING)
		run_graph(call.data.correlationId, (const char *)graph);
	return leave(&call, graph ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

static CUresult transfer(CUpti_CallbackId id, const void *parameters, CUstream stream, bool blocks,
			 struct stand_in_work work)
{
	struct call call;

	enter_driver(&call, id, parameters);
	work.kind = work.kind ?: CUPTI_ACTIVITY_KIND_MEMCPY;
	if (work.bytes == SIZE_MAX)
		return leave(&call, CUDA_ERROR_INVALID_VALUE);
	if (work.bytes && stream != STAND_IN_CAPTURING)
		run(call.data.correlationId, work);
	if (blocks && wait_us) {
		__atomic_store_n(&has_waited, true, __ATOMIC_RELEASE);
		usleep(wait_us);
	}
	return leave(&call, CUDA_SUCCESS);
}

static struct stand_in_work to_host(const void *to, size_t bytes)
{
	return (struct stand_in_work){ .bytes = bytes,
				       .direction = MEMCPY(DTOH),
				       .destination = to == STAND_IN_PINNED ?
							      CUPTI_ACTIVITY_MEMORY_KIND_PINNED :
							      CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE };
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes)
{
	uint8_t direction = to == (CUdeviceptr)STAND_IN_PINNED ? MEMCPY(HTOH) : MEMCPY(HTOD);

	return transfer(DRIVER(cuMemcpyHtoD_v2), &(cuMemcpyHtoD_v2_params){ to, from, bytes }, NULL,
			true, (struct stand_in_work){ .bytes = bytes, .direction = direction });
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes)
{
	return transfer(DRIVER(cuMemcpyDtoH_v2), &(cuMemcpyDtoH_v2_params){ to, from, bytes }, NULL,
			true, to_host(to, bytes));
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
	return transfer(DRIVER(cuMemcpyDtoHAsync_v2),
			&(cuMemcpyDtoHAsync_v2_params){ to, from, bytes, stream }, stream,
			to != STAND_IN_PINNED, to_host(to, bytes));
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
	return transfer(DRIVER(cuMemcpyAsync), &(cuMemcpyAsync_params){ to, from, bytes, stream },
			stream, false,
			(struct stand_in_work){ .bytes = bytes,
						.direction = to == STAND_IN_DEVICE_MEMORY ?
								     MEMCPY(DTOD) :
								     MEMCPY(HTOH) });
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
		      CUcontext from_context, size_t bytes)
{
	return transfer(DRIVER(cuMemcpyPeer),
			&(cuMemcpyPeer_params){ to, to_context, from, from_context, bytes }, NULL,
			false,
			(struct stand_in_work){ CUPTI_ACTIVITY_KIND_MEMCPY2, .bytes = bytes });
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned int value, size_t count)
{
	return transfer(DRIVER(cuMemsetD32_v2), &(cuMemsetD32_v2_params){ to, value, count }, NULL,
			false,
			(struct stand_in_work){ CUPTI_ACTIVITY_KIND_MEMSET, .bytes = 4 * count });
}

CUresult cuStreamSynchronize(CUstream stream)
{
	return transfer(DRIVER(cuStreamSynchronize), &stream, stream, true,
			(struct stand_in_work){ 0 });
}

CUresult cuEventSynchronize(CUevent event)
{
	return transfer(DRIVER(cuEventSynchronize), &event, NULL, true,
			(struct stand_in_work){ 0 });
}

CUresult cuCtxSynchronize(void)
{
	return transfer(DRIVER(cuCtxSynchronize), NULL, NULL, true, (struct stand_in_work){ 0 });
}

void stand_in_switch_profiler(bool on)
{
	transfer(on ? DRIVER(cuProfilerStart) : DRIVER(cuProfilerStop), NULL, NULL, false,
		 (struct stand_in_work){ 0 });
}

void stand_in_runtime_call(CUpti_CallbackId id, void (*inside)(void))
{
	struct call call;

	enter(&call, CUPTI_CB_DOMAIN_RUNTIME_API, id, NULL, NO_NAME);
	if (inside)
		inside();
	leave(&call, cudaSuccess);
}

cudaError_t stand_in_runtime_launch(const char *name, unsigned int blocks, unsigned int threads,
				    bool retried)
{
	cudaLaunchKernel_v7000_params parameters = { name, { blocks, 1, 1 }, { threads, 1, 1 } };
	struct call call;

	enter(&call, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
	      &parameters, name);
	if (retried)
		cuLaunchKernel(NULL, blocks, 1, 1, threads, 1, 1, 0, NULL, NULL, NULL);
	if (!blocks)
		return leave(&call, cudaErrorInvalidConfiguration);
	return leave(&call, cuLaunchKernel(STAND_IN_FUNCTION(name), blocks, 1, 1, threads, 1, 1, 0,
					   STAND_IN_STREAM, NULL, NULL));
}

/* A test makes a plain file of this name in its own folder, to stand for the device. */
static void map_device(void)
{
	int fd = open("./dev/nvidia-uvm", O_RDONLY | O_CLOEXEC);

	if (fd >= 0 &&
	    (mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED || close(fd) != 0))
		abort();
}

static void inject(void)
{
	const char *path = getenv("STAND_IN_NO_INJECTION") ? NULL : getenv("CUDA_INJECTION64_PATH");
	void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
	int (*initialize)(void) = tool ? dlsym(tool, "InitializeInjection") : NULL;

	if (path && (!initialize || initialize() != 1))
		abort();
	map_device();
}

CUresult cuInit(unsigned int flags)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, inject);
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
	*count = 2;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
	snprintf(name, length, "Stand-in");
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *address, int length, CUdevice device)
{
	snprintf(address, length, "0000:%02X:00.0", 0x3b + device);
	return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
	*version = getenv("STAND_IN_OLD_DRIVER") ? 12040 : 13020;
	return CUDA_SUCCESS;
}

CUresult cuGetExportTable(const void **table, const CUuuid *id)
{
	return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
	*status = stream == STAND_IN_CAPTURING ? CU_STREAM_CAPTURE_STATUS_ACTIVE :
						 CU_STREAM_CAPTURE_STATUS_NONE;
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

uint32_t stand_in_context(void)
{
	return context_id;
}

void stand_in_set_wait(unsigned int microseconds)
{
	wait_us = microseconds;
}

bool stand_in_has_waited(void)
{
	return __atomic_load_n(&has_waited, __ATOMIC_ACQUIRE);
}

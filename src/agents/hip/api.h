/*
 * The part of HIP's binary interface that the agent uses, so that it builds without ROCm.
 * tests/hip/check_api.cpp compares it with AMD's headers.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "agents/hip/api_copies.h"

enum {
	HIP_SUCCESS = 0,
	HIP_INVALID_VALUE = 1,
	HIP_NOT_READY = 600,
	HIP_NOT_SUPPORTED = 801,
	HIP_CAPTURE_INVALIDATED = 901,
	HIP_CAPTURE_UNJOINED = 904,
};

#define HIP_CAPTURE_NONE 0
#define HIP_EVENT_DISABLE_SYSTEM_FENCE 0x20000000
#define HIP_STREAM_LEGACY ((hip_stream)1)
#define HIP_STREAM_PER_THREAD ((hip_stream)2)

typedef struct hip_opaque_event *hip_event;

struct hip_dim3 {
	uint32_t x, y, z;
};

struct hip_launch_params {
	void *kernel;
	struct hip_dim3 blocks, block;
	void **args;
	size_t shared;
	hip_stream stream;
};

struct hip_module_launch_params {
	void *kernel;
	struct hip_dim3 blocks, block;
	unsigned int shared;
	hip_stream stream;
	void **args;
};

/* In HIP these two structs go on with attributes, which the agent does not read. */
struct hip_launch_config {
	struct hip_dim3 blocks, block;
	size_t shared;
	hip_stream stream;
};

struct hip_driver_launch_config {
	struct hip_dim3 blocks, block;
	unsigned int shared;
	hip_stream stream;
};

#define HIP_FAT_BINARY_MAGIC 0x48495046

struct hip_fat_binary {
	uint32_t magic, version;
	const void *bundle, *unused;
};

/* For hipFuncGetAttribute(). */
enum {
	HIP_KERNEL_SHARED = 1,
	HIP_KERNEL_SCRATCH = 3,
	HIP_KERNEL_REGISTERS = 4,
};

struct hip_kernel_attributes {
	int binary_version, cache_mode;
	size_t constants, scratch;
	int most_dynamic_shared, most_threads, registers, carveout, ptx_version;
	size_t shared;
};

/* This is the layout of HIP 5. Later versions keep it for the function whose name has no suffix. */
struct hip_device_properties {
	char before[396];
	char target[256];
	uint64_t after[17];
};

/* Older runtimes export these two only by their C++ names. */
#define hipExtModuleLaunchKernel_cxx \
	_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j
#define hipHccModuleLaunchKernel_cxx \
	_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_

typedef int hip_launcher(const void *kernel, struct hip_dim3 blocks, struct hip_dim3 block,
			 void **args, size_t shared, hip_stream stream);
typedef int hip_cooperative_launcher(const void *kernel, struct hip_dim3 blocks,
				     struct hip_dim3 block, void **args, unsigned int shared,
				     hip_stream stream);
/* These two take the grid in work-items. All others take it in blocks. */
typedef int hip_ext_launcher(void *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t block_x,
			     uint32_t block_y, uint32_t block_z, size_t shared, hip_stream stream,
			     void **args, void **extra, hip_event start, hip_event stop,
			     uint32_t flags);
typedef int hip_hcc_launcher(void *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t block_x,
			     uint32_t block_y, uint32_t block_z, size_t shared, hip_stream stream,
			     void **args, void **extra, hip_event start, hip_event stop);

hip_launcher hipLaunchKernel, hipLaunchKernel_spt;
hip_cooperative_launcher hipLaunchCooperativeKernel, hipLaunchCooperativeKernel_spt;
hip_ext_launcher hipExtModuleLaunchKernel, hipExtModuleLaunchKernel_cxx;
hip_hcc_launcher hipHccModuleLaunchKernel, hipHccModuleLaunchKernel_cxx;
int hipExtLaunchKernel(const void *kernel, struct hip_dim3 blocks, struct hip_dim3 block,
		       void **args, size_t shared, hip_stream stream, hip_event start,
		       hip_event stop, int flags);
int hipModuleLaunchKernel(void *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t block_x,
			  uint32_t block_y, uint32_t block_z, unsigned int shared,
			  hip_stream stream, void **args, void **extra);
int hipModuleLaunchCooperativeKernel(void *kernel, uint32_t x, uint32_t y, uint32_t z,
				     uint32_t block_x, uint32_t block_y, uint32_t block_z,
				     unsigned int shared, hip_stream stream, void **args);
int hipLaunchCooperativeKernelMultiDevice(struct hip_launch_params *list, int count,
					  unsigned int flags);
int hipExtLaunchMultiKernelMultiDevice(struct hip_launch_params *list, int count,
				       unsigned int flags);
int hipModuleLaunchCooperativeKernelMultiDevice(struct hip_module_launch_params *list,
						unsigned int count, unsigned int flags);
int hipLaunchKernelExC(const struct hip_launch_config *config, const void *kernel, void **args);
int hipDrvLaunchKernelEx(const struct hip_driver_launch_config *config, void *kernel, void **args,
			 void **extra);
int hipGraphLaunch(void *graph, hip_stream stream);
int hipGraphLaunch_spt(void *graph, hip_stream stream);
int hipConfigureCall(struct hip_dim3 blocks, struct hip_dim3 block, size_t shared,
		     hip_stream stream);
int hipLaunchByPtr(const void *kernel);
int __hipPushCallConfiguration(struct hip_dim3 blocks, struct hip_dim3 block, size_t shared,
			       hip_stream stream);

void *__hipRegisterFatBinary(const struct hip_fat_binary *binary);
void __hipUnregisterFatBinary(void *module);
void __hipRegisterFunction(void *module, const void *kernel, char *device_function,
			   const char *name, unsigned int thread_limit, void *tid, void *bid,
			   void *block, void *blocks, int *warp_size);
int hipModuleLoad(void **module, const char *path);
int hipModuleLoadData(void **module, const void *image);
int hipModuleLoadDataEx(void **module, const void *image, unsigned int nr_options, int *options,
			void **values);
int hipModuleUnload(void *module);
int hipModuleGetFunction(void **kernel, void *module, const char *name);

int hipStreamBeginCapture(hip_stream stream, int mode);
int hipStreamBeginCapture_spt(hip_stream stream, int mode);
int hipStreamBeginCaptureToGraph(hip_stream stream, void *graph, const void *nodes,
				 const void *edges, size_t count, int mode);
int hipStreamEndCapture(hip_stream stream, void **graph);
int hipStreamEndCapture_spt(hip_stream stream, void **graph);
int hipStreamIsCapturing(hip_stream stream, int *status);

int hipInit(unsigned int flags);
int hipGetDeviceCount(int *count);

int hipDeviceSynchronize(void);
int hipStreamSynchronize(hip_stream stream);
int hipStreamSynchronize_spt(hip_stream stream);
int hipEventSynchronize(hip_event event);
int hipDeviceReset(void);
int hipProfilerStart(void);
int hipProfilerStop(void);

int hipGetLastError(void);
int hipPeekAtLastError(void);
int hipGetDevice(int *device);
int hipSetDevice(int device);
int hipGetStreamDeviceId(hip_stream stream);
int hipDeviceGetName(char *name, int size, int device);
int hipDeviceGetPCIBusId(char *address, int size, int device);
int hipGetDeviceProperties(struct hip_device_properties *properties, int device);
int hipFuncGetAttribute(int *value, int attribute, void *kernel);
int hipFuncGetAttributes(struct hip_kernel_attributes *attributes, const void *kernel);
int hipRuntimeGetVersion(int *version);
int hipPointerGetAttributes(struct hip_pointer_attributes *attributes, const void *pointer);
int hipEventCreateWithFlags(hip_event *event, unsigned int flags);
int hipEventRecord(hip_event event, hip_stream stream);
int hipEventElapsedTime(float *ms, hip_event from, hip_event to);

/* clang-format off */

/* The agent calls these on its own account. */
#define HIP_USED(X) \
	X(hipGetLastError) X(hipPeekAtLastError) X(hipGetDevice) X(hipSetDevice) \
	X(hipGetStreamDeviceId) X(hipDeviceGetName) X(hipEventCreateWithFlags) \
	X(hipEventRecord) X(hipEventElapsedTime) X(hipStreamIsCapturing)

/* It does without these, if the runtime lacks them. */
#define HIP_OPTIONAL(X) \
	X(hipDeviceGetPCIBusId) X(hipRuntimeGetVersion) X(hipPointerGetAttributes) \
	X(hipGetDeviceProperties) X(hipFuncGetAttribute) X(hipFuncGetAttributes)

/* The agent stands in for these, which the headers of HIP 5.2 declare. */
#define HIP_INTERPOSED(X) \
	X(hipLaunchKernel) X(hipLaunchKernel_spt) X(hipLaunchCooperativeKernel) \
	X(hipLaunchCooperativeKernel_spt) X(hipExtModuleLaunchKernel) \
	X(hipHccModuleLaunchKernel) X(hipExtLaunchKernel) X(hipModuleLaunchKernel) \
	X(hipLaunchCooperativeKernelMultiDevice) X(hipExtLaunchMultiKernelMultiDevice) \
	X(hipGraphLaunch) X(hipConfigureCall) X(hipLaunchByPtr) X(__hipPushCallConfiguration) \
	X(hipModuleGetFunction) X(hipStreamBeginCapture) X(hipStreamEndCapture) \
	X(hipDeviceSynchronize) X(hipStreamSynchronize) X(hipStreamSynchronize_spt) \
	X(hipEventSynchronize) X(hipDeviceReset) \
	X(hipInit) X(hipGetDeviceCount) X(hipProfilerStart) X(hipProfilerStop) \
	X(hipModuleLoad) X(hipModuleLoadData) X(hipModuleLoadDataEx) X(hipModuleUnload) \
	HIP_COPIES(X)

/* It also stands in for these, which those headers do not declare. */
#define HIP_ALSO_INTERPOSED(X) \
	X(__hipRegisterFunction) X(hipExtModuleLaunchKernel_cxx) X(hipHccModuleLaunchKernel_cxx) \
	X(hipModuleLaunchCooperativeKernel) X(hipModuleLaunchCooperativeKernelMultiDevice) \
	X(hipLaunchKernelExC) X(hipDrvLaunchKernelEx) X(hipGraphLaunch_spt) \
	X(hipStreamBeginCapture_spt) X(hipStreamBeginCaptureToGraph) X(hipStreamEndCapture_spt) \
	X(__hipRegisterFatBinary) X(__hipUnregisterFatBinary) HIP_NEWER_COPIES(X)

#define HIP_ALL_INTERPOSED(X) HIP_INTERPOSED(X) HIP_ALSO_INTERPOSED(X)

/* clang-format on */

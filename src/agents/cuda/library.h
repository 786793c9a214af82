/* CUPTI and the driver, loaded at run time. */
#pragma once

/* The headers of CUPTI 13.1 and 13.2 use bool without including this. */
#include <stdbool.h>

#include <cupti_activity.h>
#include <cupti_version.h>
#ifndef PL_NO_CUDA_COUNTERS
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#endif

#include "base/util.h"

/* clang-format off */
#define PL_TRACING_FUNCTIONS(X) \
	X(ActivityDisable) \
	X(ActivityEnable) \
	X(ActivityFlushAll) \
	X(ActivityGetNextRecord) \
	X(ActivityGetNumDroppedRecords) \
	X(ActivityRegisterCallbacks) \
	X(EnableCallback) \
	X(GetCallbackName) \
	X(GetContextId) \
	X(GetDeviceId) \
	X(GetLastError) \
	X(GetResultString) \
	X(GetStreamIdEx) \
	X(GetTimestamp) \
	X(GetVersion) \
	X(Subscribe) \
	X(Unsubscribe)

/* CUPTI has all of these from 12.6. */
#ifdef PL_NO_CUDA_COUNTERS
#define PL_COUNTING_FUNCTIONS(X)
#else
#define PL_COUNTING_FUNCTIONS(X) \
	X(DeviceGetChipName) \
	X(ProfilerGetCounterAvailability) \
	X(ProfilerHostConfigAddMetrics) \
	X(ProfilerHostEvaluateToGpuValues) \
	X(ProfilerHostGetBaseMetrics) \
	X(ProfilerHostGetConfigImage) \
	X(ProfilerHostGetConfigImageSize) \
	X(ProfilerHostGetMetricProperties) \
	X(ProfilerHostGetNumOfPasses) \
	X(ProfilerHostGetSubMetrics) \
	X(ProfilerHostInitialize) \
	X(ProfilerInitialize) \
	X(RangeProfilerCounterDataImageInitialize) \
	X(RangeProfilerDecodeData) \
	X(RangeProfilerDisable) \
	X(RangeProfilerEnable) \
	X(RangeProfilerGetCounterDataInfo) \
	X(RangeProfilerGetCounterDataSize) \
	X(RangeProfilerSetConfig) \
	X(RangeProfilerStart) \
	X(RangeProfilerStop)
#endif

/* Only functions of one version belong here: cuda.h renames the others, and dlsym() does not. */
#define PL_DRIVER_FUNCTIONS(X) \
	X(DeviceGetCount) \
	X(DeviceGetName) \
	X(DeviceGetPCIBusId) \
	X(DriverGetVersion) \
	X(GetExportTable) \
	X(Init) \
	X(StreamIsCapturing) \
	X(StreamSynchronize) \
	X(ThreadExchangeStreamCaptureMode)
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a member. */
#define PL_CUPTI_MEMBER(name) __typeof__(cupti##name) *name;
#define PL_DRIVER_MEMBER(name) __typeof__(cu##name) *name;
/* NOLINTEND(bugprone-macro-parentheses) */

extern struct pl_cupti {
	void *library;
	bool was_loaded; /* by the program, before the agent came */
	PL_TRACING_FUNCTIONS(PL_CUPTI_MEMBER)
	PL_COUNTING_FUNCTIONS(PL_CUPTI_MEMBER)
} pl_cupti;

extern struct pl_driver {
	PL_DRIVER_FUNCTIONS(PL_DRIVER_MEMBER)
} pl_driver;

/*
 * In this folder, a function that gives false has left the reason here, with the calling thread.
 * perfloom_last_error() belongs to the program.
 */
const char *pl_cuda_trouble(void);
void pl_cuda_set_trouble(const char *format, ...) PL_PRINTF(1, 2);
#define pl_cuda_fail(...) (pl_cuda_set_trouble(__VA_ARGS__), false)

bool pl_cupti_check(const char *function, CUptiResult result);

/* Calls a function of CUPTI, and gives true if it worked. */
#define PL_CUPTI(function, ...) pl_cupti_check(#function, pl_cupti.function(__VA_ARGS__))

/* Declares the parameters of a profiler function, which start with their size. */
#define PL_PARAMS(type, name, ...)                                                      \
	CUpti_##type##_Params name = { .structSize = CUpti_##type##_Params_STRUCT_SIZE, \
				       __VA_ARGS__ }

/* The same for those that have grown since 12.6. Every CUPTI takes the size up to `last`. */
#define PL_PARAMS_UP_TO(type, last, name, ...)                                                     \
	CUpti_##type##_Params name = {                                                             \
		.structSize = CUPTI_PROFILER_STRUCT_SIZE(CUpti_##type##_Params, last), __VA_ARGS__ \
	}

/* The driver comes first, if there is one: it decides which CUPTI can work. */
bool pl_driver_load(void);
bool pl_cupti_load(void);

/* Loads the functions and libraries for hardware counters, which an older CUPTI lacks. */
bool pl_cupti_load_counting(void);

/* Whether the program has since loaded another CUPTI. `path` gets it, and has PATH_MAX bytes. */
bool pl_cupti_has_second(char *path);

/* CUPTI and the driver, loaded at run time. */
#pragma once

#include <cupti_activity.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include "base/util.h"

/* clang-format off */
#define PL_CUPTI_FUNCTIONS(X) \
	X(ActivityEnable) \
	X(ActivityFlushAll) \
	X(ActivityGetNextRecord) \
	X(ActivityGetNumDroppedRecords) \
	X(ActivityRegisterCallbacks) \
	X(ActivityRegisterTimestampCallback) \
	X(DeviceGetChipName) \
	X(EnableCallback) \
	X(GetContextId) \
	X(GetDeviceId) \
	X(GetResultString) \
	X(GetStreamIdEx) \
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
	X(RangeProfilerStop) \
	X(Subscribe)

/* Only functions of one version belong here: cuda.h renames the others, and dlsym() does not. */
#define PL_DRIVER_FUNCTIONS(X) \
	X(DeviceGetCount) \
	X(DeviceGetName) \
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
	PL_CUPTI_FUNCTIONS(PL_CUPTI_MEMBER)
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

bool pl_cupti_load(void);
bool pl_driver_load(void);

/* Loads the libraries that CUPTI needs for metrics, if they lie beside it. */
void pl_cupti_load_metrics(void);

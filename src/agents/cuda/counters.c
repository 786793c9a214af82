#include "agents/cuda/counters.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "agents/cuda/devices.h"
#include "agents/cuda/metrics.h"
#include "channel/file.h"
#include "gpu/agent.h"

/* A launch is one range. There is room for a second, so that a stray kernel shows. */
#define MOST_RANGES 2

static struct {
	char *list; /* A copy of the variable, into which the names point. */
	const char *names[PL_MAX_DISPATCH_COUNTERS];
	uint64_t texts[PL_MAX_DISPATCH_COUNTERS];
	size_t count;
} metrics;

static char channel[PL_ADDRESS_SIZE];
static bool profiler_ready;

/* Only the thread whose turn it is uses these. */
static struct device {
	bool tried;
	bool usable;
	uint8_t *available; /* The image of available counters. CUPTI may keep pointing to it. */
	struct pl_cuda_plan plan;
} devices[PL_CUDA_MOST_DEVICES];

static void tell_trouble(void)
{
	pl_launches_notef("CUDA kernels lack their hardware counters: %s.", pl_cuda_trouble());
}

bool pl_counters_init(void)
{
	const char *wanted = getenv(PL_PMC_VARIABLE), *address = getenv(PL_CHANNEL_VARIABLE);

	if (!wanted || !address)
		return false;
	snprintf(channel, sizeof(channel), "%s", address);
	metrics.list = strdup(wanted);
	for (char *rest = metrics.list, *name;
	     metrics.count < ARRAY_SIZE(metrics.names) && (name = strsep(&rest, ","));) {
		if (!*name)
			continue;
		metrics.names[metrics.count] = name;
		metrics.texts[metrics.count++] = pl_launch_text(name);
	}
	if (metrics.count && !pl_cupti_load_counting()) {
		tell_trouble();
		metrics.count = 0;
	}
	return metrics.count;
}

static void initialize_profiler(void)
{
	PL_PARAMS(Profiler_Initialize, initialize);

	profiler_ready = PL_CUPTI(ProfilerInitialize, &initialize);
	if (!profiler_ready)
		tell_trouble();
}

void pl_counters_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (metrics.count)
		pthread_once(&once, initialize_profiler);
}

static bool read_availability(struct device *device, CUcontext context)
{
	PL_PARAMS_UP_TO(Profiler_GetCounterAvailability, pCounterAvailabilityImage, get,
			.ctx = context);

	if (!PL_CUPTI(ProfilerGetCounterAvailability, &get))
		return false;
	if (!get.counterAvailabilityImageSize)
		return true;
	device->available = calloc(1, get.counterAvailabilityImageSize);
	if (!device->available)
		return pl_cuda_fail("out of memory");
	get.pCounterAvailabilityImage = device->available;
	return PL_CUPTI(ProfilerGetCounterAvailability, &get);
}

static bool make_plan(struct device *device, uint32_t index, CUcontext context)
{
	const char *chip;

	if (!pl_cuda_chip(index, &chip) || !read_availability(device, context) ||
	    !pl_cuda_plan_open(&device->plan, chip, device->available))
		return false;
	if (!pl_cuda_plan_add(&device->plan, metrics.names, metrics.count) ||
	    !pl_cuda_plan_finish(&device->plan))
		return false;
	if (device->plan.passes > 1)
		pl_launches_notef(
			"The metrics need %zu passes on %s, so each CUDA kernel was replayed.",
			device->plan.passes, chip);
	return true;
}

/* Gives NULL if the device cannot count, and has then left a note for the user. */
static const struct pl_cuda_plan *find_plan(CUcontext context)
{
	uint32_t index;

	if (!PL_CUPTI(GetDeviceId, context, &index) ||
	    !(index < ARRAY_SIZE(devices) ||
	      pl_cuda_fail("there are more than %zu GPUs", ARRAY_SIZE(devices)))) {
		tell_trouble();
		return NULL;
	}

	struct device *device = &devices[index];

	if (!device->tried) {
		device->tried = true;
		device->usable = make_plan(device, index, context);
		if (!device->usable)
			tell_trouble();
	}
	return device->usable ? &device->plan : NULL;
}

/*
 * A turn is a lock on the channel, the one file that all processes of a run share. Each turn opens
 * it anew, so that the lock also keeps out the other threads of this process.
 */
static bool take_turn(struct pl_counters_turn *turn)
{
	turn->lock = pl_channel_open(channel, O_RDONLY);
	if (turn->lock < 0)
		return pl_cuda_fail("the channel cannot be opened: %s", strerror(-turn->lock));
	while (flock(turn->lock, LOCK_EX) != 0) {
		if (errno == EINTR)
			continue;
		pl_cuda_set_trouble("the channel cannot be locked: %m");
		close(turn->lock);
		return false;
	}
	turn->held = true;
	return true;
}

static bool make_data_image(struct pl_counters_turn *turn)
{
	PL_PARAMS(RangeProfiler_GetCounterDataSize, size, .pRangeProfilerObject = turn->profiler,
		  .pMetricNames = metrics.names, .numMetrics = metrics.count,
		  .maxNumOfRanges = MOST_RANGES, .maxNumRangeTreeNodes = MOST_RANGES);

	if (!PL_CUPTI(RangeProfilerGetCounterDataSize, &size))
		return false;
	turn->data_size = size.counterDataSize;
	turn->data = calloc(1, turn->data_size);
	if (!turn->data)
		return pl_cuda_fail("out of memory");

	PL_PARAMS(RangeProfiler_CounterDataImage_Initialize, initialize,
		  .pRangeProfilerObject = turn->profiler, .counterDataSize = turn->data_size,
		  .pCounterData = turn->data);

	return PL_CUPTI(RangeProfilerCounterDataImageInitialize, &initialize);
}

static bool start_session(struct pl_counters_turn *turn, CUcontext context)
{
	PL_PARAMS(RangeProfiler_Enable, enable, .ctx = context);

	if (!PL_CUPTI(RangeProfilerEnable, &enable))
		return false;
	turn->profiler = enable.pRangeProfilerObject;
	if (!make_data_image(turn))
		return false;

	PL_PARAMS(RangeProfiler_SetConfig, config, .pRangeProfilerObject = turn->profiler,
		  .configSize = turn->plan->image_size, .pConfig = turn->plan->image,
		  .counterDataImageSize = turn->data_size, .pCounterDataImage = turn->data,
		  .range = CUPTI_AutoRange, .replayMode = CUPTI_KernelReplay,
		  .maxRangesPerPass = MOST_RANGES, .numNestingLevels = 1, .minNestingLevel = 1,
		  .targetNestingLevel = 1);
	PL_PARAMS(RangeProfiler_Start, start, .pRangeProfilerObject = turn->profiler);

	turn->started =
		PL_CUPTI(RangeProfilerSetConfig, &config) && PL_CUPTI(RangeProfilerStart, &start);
	return turn->started;
}

/* While any thread captures a graph, a call that allocates or waits would otherwise spoil that. */
static CUstreamCaptureMode set_capture_mode(CUstreamCaptureMode mode)
{
	pl_driver.ThreadExchangeStreamCaptureMode(&mode);
	return mode;
}

void pl_counters_begin(struct pl_counters_turn *turn, CUcontext context)
{
	*turn = (struct pl_counters_turn){ 0 };
	pl_counters_prepare();
	if (!profiler_ready)
		return;
	if (!take_turn(turn)) {
		tell_trouble();
		return;
	}
	if (!context)
		return;

	CUstreamCaptureMode mode = set_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);

	turn->plan = find_plan(context);
	if (turn->plan && !start_session(turn, context))
		tell_trouble();
	set_capture_mode(mode);
}

static bool evaluate(const struct pl_counters_turn *turn, struct pl_dispatch *record)
{
	double values[PL_MAX_DISPATCH_COUNTERS];
	PL_PARAMS(RangeProfiler_DecodeData, decode, .pRangeProfilerObject = turn->profiler);
	PL_PARAMS(RangeProfiler_GetCounterDataInfo, info, .pCounterDataImage = turn->data,
		  .counterDataImageSize = turn->data_size);
	PL_PARAMS(Profiler_Host_EvaluateToGpuValues, get, .pHostObject = turn->plan->host,
		  .pCounterDataImage = turn->data, .counterDataImageSize = turn->data_size,
		  .ppMetricNames = metrics.names, .numMetrics = metrics.count,
		  .pMetricValues = values);

	if (!PL_CUPTI(RangeProfilerDecodeData, &decode) ||
	    !PL_CUPTI(RangeProfilerGetCounterDataInfo, &info))
		return false;
	if (info.numTotalRanges != 1 || decode.numOfRangeDropped)
		return pl_cuda_fail("the profiler saw %zu kernels in one launch",
				    info.numTotalRanges + decode.numOfRangeDropped);
	if (!PL_CUPTI(ProfilerHostEvaluateToGpuValues, &get))
		return false;
	pl_launch_counters(record, metrics.texts, values, metrics.count);
	return true;
}

static bool stop_session(const struct pl_counters_turn *turn, CUstream stream,
			 struct pl_dispatch *record)
{
	PL_PARAMS(RangeProfiler_Stop, stop, .pRangeProfilerObject = turn->profiler);
	CUresult waited = record ? pl_driver.StreamSynchronize(stream) : CUDA_SUCCESS;
	bool stopped = PL_CUPTI(RangeProfilerStop, &stop);

	if (waited != CUDA_SUCCESS)
		return pl_cuda_fail("a kernel ended with the error %d", waited);
	return !record || (stopped && evaluate(turn, record));
}

void pl_counters_end(struct pl_counters_turn *turn, CUstream stream, struct pl_dispatch *record)
{
	if (!turn->held)
		return;
	if (turn->profiler) {
		PL_PARAMS(RangeProfiler_Disable, disable, .pRangeProfilerObject = turn->profiler);
		CUstreamCaptureMode mode = set_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);

		if (turn->started && !stop_session(turn, stream, record))
			tell_trouble();
		if (!PL_CUPTI(RangeProfilerDisable, &disable))
			tell_trouble();
		set_capture_mode(mode);
	}
	free(turn->data);
	/* Closing is not enough if a child was forked meanwhile. */
	flock(turn->lock, LOCK_UN);
	close(turn->lock);
	turn->held = false;
}

#include "agents/cuda/calls.h"

#include <cupti.h>

#include "agents/cuda/counters.h"
#include "agents/cuda/devices.h"
#include "agents/cuda/pending.h"
#include "base/fork.h"
#include "gpu/agent.h"

#define DRIVER(name) CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name
#define RUNTIME(name) CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name

/* The layout of a call's parameters. Its _ptsz form, for a stream per thread, has the same. */
enum form {
	PLAIN,
	COOPERATIVE,
	CONFIGURED,
	OPAQUE, /* It launches one kernel, with parameters that CUPTI does not declare. */
	BATCH,	/* It launches any number of kernels, which only the activity records describe. */
};

static const struct call {
	CUpti_CallbackDomain domain;
	CUpti_CallbackId id;
	enum form form;
	bool per_thread_stream;
} calls[] = {
	{ DRIVER(cuLaunchKernel), PLAIN },
	{ DRIVER(cuLaunchKernel_ptsz), PLAIN, true },
	{ DRIVER(cuLaunchKernelEx), CONFIGURED },
	{ DRIVER(cuLaunchKernelEx_ptsz), CONFIGURED, true },
	{ DRIVER(cuLaunchCooperativeKernel), COOPERATIVE },
	{ DRIVER(cuLaunchCooperativeKernel_ptsz), COOPERATIVE, true },
	{ DRIVER(cuGraphLaunch), BATCH },
	{ DRIVER(cuGraphLaunch_ptsz), BATCH },
	{ DRIVER(cuLaunchCooperativeKernelMultiDevice), BATCH },
	{ DRIVER(cuLaunch), BATCH },
	{ DRIVER(cuLaunchGrid), BATCH },
	{ DRIVER(cuLaunchGridAsync), BATCH },
#if CUDA_VERSION >= 13000
	{ RUNTIME(__cudaLaunchKernel_v13000), OPAQUE },
	{ RUNTIME(__cudaLaunchKernel_ptsz_v13000), OPAQUE },
#endif
	{ RUNTIME(cudaLaunchKernel_v7000), PLAIN },
	{ RUNTIME(cudaLaunchKernel_ptsz_v7000), PLAIN },
	{ RUNTIME(cudaLaunchKernelExC_v11060), CONFIGURED },
	{ RUNTIME(cudaLaunchKernelExC_ptsz_v11060), CONFIGURED },
	{ RUNTIME(cudaLaunchCooperativeKernel_v9000), COOPERATIVE },
	{ RUNTIME(cudaLaunchCooperativeKernel_ptsz_v9000), COOPERATIVE },
	{ RUNTIME(cudaGraphLaunch_v10000), BATCH },
	{ RUNTIME(cudaGraphLaunch_ptsz_v10000), BATCH },
};

/* The launch that a thread is making. */
struct attempt {
	unsigned int depth; /* How deep the driver's calls nest. Inner ones are the profiler's. */
	bool in_runtime;    /* The thread is inside a launch call of the runtime. */
	bool described;	    /* `launch` was filled in during that call. */
	bool accepted;	    /* The driver has accepted the launch. */
	bool pending;	    /* The launch is listed as waiting for its activity record. */
	CUstream stream;
	struct pl_dispatch launch;
	struct pl_dispatch *record;
	struct pl_counters_turn turn;
};

static __thread struct attempt own_attempt;
static unsigned int generation;
static bool with_counters;

static void set_sizes(struct pl_dispatch *launch, dim3 blocks, dim3 threads)
{
	launch->grid[0] = (uint64_t)blocks.x * threads.x;
	launch->grid[1] = (uint64_t)blocks.y * threads.y;
	launch->grid[2] = (uint64_t)blocks.z * threads.z;
	launch->group[0] = threads.x;
	launch->group[1] = threads.y;
	launch->group[2] = threads.z;
}

#define SET_DRIVER_SIZES(launch, from)                                                    \
	set_sizes(launch, (dim3){ (from)->gridDimX, (from)->gridDimY, (from)->gridDimZ }, \
		  (dim3){ (from)->blockDimX, (from)->blockDimY, (from)->blockDimZ })

/* Fills in the sizes of the launch, and gives its stream. */
static CUstream read_driver_call(enum form form, const void *parameters, struct pl_dispatch *launch)
{
	const cuLaunchKernel_params *plain = parameters;
	const cuLaunchCooperativeKernel_params *cooperative = parameters;
	const cuLaunchKernelEx_params *configured = parameters;

	if (form == PLAIN) {
		SET_DRIVER_SIZES(launch, plain);
		return plain->hStream;
	}
	if (form == COOPERATIVE) {
		SET_DRIVER_SIZES(launch, cooperative);
		return cooperative->hStream;
	}
	if (form == CONFIGURED && configured->config) {
		SET_DRIVER_SIZES(launch, configured->config);
		return configured->config->hStream;
	}
	return NULL;
}

static void read_runtime_call(enum form form, const void *parameters, struct pl_dispatch *launch)
{
	const cudaLaunchKernel_v7000_params *plain = parameters;
	const cudaLaunchCooperativeKernel_v9000_params *cooperative = parameters;
	const cudaLaunchKernelExC_v11060_params *configured = parameters;

	if (form == PLAIN)
		set_sizes(launch, plain->gridDim, plain->blockDim);
	else if (form == COOPERATIVE)
		set_sizes(launch, cooperative->gridDim, cooperative->blockDim);
	else if (form == CONFIGURED && configured->config)
		set_sizes(launch, configured->config->gridDim, configured->config->blockDim);
}

static struct pl_dispatch describe(const struct call *call, const CUpti_CallbackData *data)
{
	/* The symbol's name is defined only for the launch of one kernel. */
	const char *name = call->form == BATCH ? "(graph)" : data->symbolName;

	return (struct pl_dispatch){
		.backend = PL_CUDA,
		.site = pl_launch_site(),
		.name = name ? pl_launch_text(name) : 0,
		.device = pl_cuda_device_learn(data->context),
		.local_bytes = PL_UNKNOWN_SIZE,
	};
}

/* A kernel that is captured into a graph does not run now. */
static bool is_capturing(CUstream stream)
{
	CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;

	return pl_driver.StreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
	       status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Gives 0 if the queue is unknown. */
static uint64_t queue_of(CUcontext context, CUstream stream, bool per_thread)
{
	uint32_t context_id, stream_id;

	if (!context || pl_cupti.GetContextId(context, &context_id) != CUPTI_SUCCESS ||
	    pl_cupti.GetStreamIdEx(context, stream, per_thread, &stream_id) != CUPTI_SUCCESS)
		return 0;
	return pl_cuda_queue(context_id, stream_id);
}

static void begin_batch(struct attempt *attempt, const CUpti_CallbackData *data)
{
	pl_pending_add_batch(data->correlationId, attempt->launch.site);
	if (!with_counters)
		return;
	pl_launches_note("The kernels of CUDA graphs have no hardware counters.");
	pl_counters_begin(&attempt->turn, NULL);
}

static void begin_kernel(struct attempt *attempt, const struct call *call,
			 const CUpti_CallbackData *data)
{
	CUstream stream = read_driver_call(call->form, data->functionParams, &attempt->launch);

	attempt->stream = !stream && call->per_thread_stream ? CU_STREAM_PER_THREAD : stream;
	if (is_capturing(attempt->stream))
		return;
	attempt->launch.queue = queue_of(data->context, stream, call->per_thread_stream);
	attempt->record = pl_launch_begin(&attempt->launch);
	attempt->pending = pl_pending_add(data->correlationId, attempt->record);
	if (!attempt->pending) {
		/* Its activity record will make a row, with no thread. */
		pl_launch_end(attempt->record, PL_DISPATCH_WITHDRAWN);
		attempt->record = NULL;
	}
	if (with_counters)
		pl_counters_begin(&attempt->turn, data->context);
}

static void enter_driver(struct attempt *attempt, const struct call *call,
			 const CUpti_CallbackData *data)
{
	if (attempt->depth++)
		return;
	attempt->launch = describe(call, data);
	attempt->described = true;
	attempt->pending = false;
	attempt->record = NULL;
	if (call->form == BATCH)
		begin_batch(attempt, data);
	else
		begin_kernel(attempt, call, data);
}

static void leave_driver(struct attempt *attempt, const CUpti_CallbackData *data)
{
	CUresult result = *(const CUresult *)data->functionReturnValue;

	if (attempt->depth == 1) {
		attempt->accepted = result == CUDA_SUCCESS;
		pl_counters_end(&attempt->turn, attempt->stream,
				attempt->accepted ? attempt->record : NULL);
		if (attempt->pending)
			pl_pending_returned(data->correlationId, attempt->accepted ?
									 PL_DISPATCH_LAUNCHED :
									 PL_DISPATCH_WITHDRAWN);
		if (!attempt->accepted && !attempt->in_runtime)
			pl_launch_fail(pl_launch_begin(&attempt->launch), (int)result);
	}
	if (attempt->depth)
		attempt->depth--;
}

static void leave_runtime(struct attempt *attempt, const struct call *call,
			  const CUpti_CallbackData *data)
{
	cudaError_t error = *(const cudaError_t *)data->functionReturnValue;
	bool entered = attempt->in_runtime;

	attempt->in_runtime = false;
	if (error == cudaSuccess || (entered && attempt->accepted))
		return;
	if (!entered || !attempt->described) {
		attempt->launch = describe(call, data);
		read_runtime_call(call->form, data->functionParams, &attempt->launch);
	}
	pl_launch_fail(pl_launch_begin(&attempt->launch), (int)error);
}

static void on_launch(const struct call *call, const CUpti_CallbackData *data)
{
	struct attempt *attempt = &own_attempt;
	bool entering = data->callbackSite == CUPTI_API_ENTER;

	if (call->domain == CUPTI_CB_DOMAIN_DRIVER_API) {
		if (entering)
			enter_driver(attempt, call, data);
		else
			leave_driver(attempt, data);
	} else if (entering) {
		attempt->in_runtime = true;
		attempt->described = attempt->accepted = false;
	} else {
		leave_runtime(attempt, call, data);
	}
}

/* After a fatal error CUPTI shuts down, and neither calls back nor delivers records again. */
static void on_fatal_error(const CUpti_StateData *state)
{
	const char *message = state->notification.message;

	pl_launches_notef(
		"CUPTI gave up with the error %d (%.400s), so later CUDA kernels are missing.",
		state->notification.result, message ? message : "no reason given");
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
				 const void *data)
{
	PL_KEEP_ERRNO;

	/* CUDA does not work in a child that was forked after it started. */
	if (pl_generation() != generation)
		return;
	if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
		pl_counters_prepare();
		return;
	}
	if (domain == CUPTI_CB_DOMAIN_STATE) {
		on_fatal_error(data);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		if (calls[i].domain == domain && calls[i].id == id) {
			on_launch(&calls[i], data);
			return;
		}
	}
}

bool pl_calls_subscribe(bool counting)
{
	CUpti_SubscriberHandle subscriber;

	generation = pl_generation();
	with_counters = counting;
	if (!PL_CUPTI(Subscribe, &subscriber, on_callback, NULL))
		return false;
	/* A CUPTI that does not know a call can still tell of the others. */
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		pl_cupti.EnableCallback(1, subscriber, calls[i].domain, calls[i].id);
	pl_cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
	if (counting)
		pl_cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
					CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
	return true;
}

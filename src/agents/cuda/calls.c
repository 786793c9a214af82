#include "agents/cuda/calls.h"

#include <cupti.h>
#include <string.h>

#include "agents/cuda/counters.h"
#include "agents/cuda/devices.h"
#include "agents/cuda/pending.h"
#include "agents/cuda/records.h"
#include "agents/cuda/sizes.h"
#include "agents/cuda/waits.h"
#include "base/fork.h"
#include "gpu/agent.h"

/* The call that a thread is making. */
struct attempt {
	const struct pl_call *runtime; /* The call of the runtime that the thread is in, or NULL. */
	unsigned int depth; /* How deep the driver's calls nest. Inner ones are the profiler's. */
	bool described;	    /* `launch` was filled in during the runtime's call. */
	bool accepted;	    /* The driver has accepted the launch. */
	bool kept;	    /* The driver's call is being recorded. */
	bool open;	    /* It is counted in `nr_open`. */
	bool pending;	    /* It is listed as waiting for its activity records. */
	bool in_callback;
	CUstream stream;
	struct pl_dispatch launch;
	struct pl_dispatch *record, *wait;
	struct pl_counters_turn turn;

	/* Where the thread's last launch went, which spares the next one three calls of CUPTI. */
	struct {
		CUcontext context;
		uint32_t context_uid;
		CUstream stream;
		uint64_t device, queue;
	} last;
};

static __thread struct attempt own_attempt;
static CUpti_SubscriberHandle subscriber;
static unsigned int generation, nr_open;
static bool with_counters, ignoring;

static bool is_kept(void)
{
	if (!__atomic_load_n(&ignoring, __ATOMIC_SEQ_CST) && pl_gpu_capture_is_on())
		return true;
	pl_pending_skip();
	return false;
}

static bool launches_one_kernel(const struct pl_call *call)
{
	return call->type->role <= PL_CALL_OPAQUE;
}

static bool launches(const struct pl_call *call)
{
	return call->type->role <= PL_CALL_BATCH;
}

/* Gives 0 if the queue is unknown. */
static uint64_t queue_of(CUcontext context, CUstream stream)
{
	bool per_thread = stream == CU_STREAM_PER_THREAD;
	uint32_t context_id, stream_id;

	if (!context || pl_cupti.GetContextId(context, &context_id) != CUPTI_SUCCESS ||
	    pl_cupti.GetStreamIdEx(context, per_thread ? NULL : stream, per_thread, &stream_id) !=
		    CUPTI_SUCCESS)
		return 0;
	return pl_cuda_queue(context_id, stream_id);
}

static uint64_t device_of(struct attempt *attempt, const CUpti_CallbackData *data)
{
	if (data->context != attempt->last.context ||
	    data->contextUid != attempt->last.context_uid || !attempt->last.device) {
		attempt->last.context = data->context;
		attempt->last.context_uid = data->contextUid;
		attempt->last.device = pl_cuda_device_learn(data->context);
		attempt->last.queue = 0;
	}
	return attempt->last.device;
}

static void describe(struct attempt *attempt, const struct pl_call *call,
		     const CUpti_CallbackData *data)
{
	/* The symbol's name is defined only for the launch of one kernel. */
	const char *name = launches_one_kernel(call) ? data->symbolName :
			   launches(call)	     ? "(graph)" :
						       NULL;

	attempt->launch = (struct pl_dispatch){
		.backend = PL_CUDA,
		.kind = call->type->kind,
		.site = pl_launch_site(),
		.name = name ? pl_launch_text(name) : 0,
		.device = device_of(attempt, data),
		.local_bytes = PL_UNKNOWN_SIZE,
	};
}

/* Notes the call's stream. False if that is being captured into a graph: nothing runs then. */
static bool enter_stream(struct attempt *attempt, const struct pl_call *call, CUstream given)
{
	CUstream stream = !given && call->per_thread_stream ? CU_STREAM_PER_THREAD : given;
	CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;

	/* The legacy stream cannot be captured. */
	if (stream && pl_driver.StreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
	    status != CU_STREAM_CAPTURE_STATUS_NONE)
		return false;
	if (stream != attempt->last.stream || !attempt->last.queue) {
		attempt->last.stream = stream;
		attempt->last.queue = queue_of(attempt->last.context, stream);
	}
	attempt->stream = stream;
	attempt->launch.queue = attempt->last.queue;
	return true;
}

/* `with_row` notes the work at once, so that a kill cannot lose it. */
static void expect(struct attempt *attempt, const struct pl_call *call,
		   const CUpti_CallbackData *data, bool with_row)
{
	const struct pl_pending_call pending = {
		.site = attempt->launch.site,
		.record = with_row ? pl_launch_begin(&attempt->launch) : NULL,
		.runs_many = !launches_one_kernel(call),
		.wait = call->type->blocks ? 0 : call->text,
	};

	/* A launch that found no room is counted as dropped, and its record has to be left out. */
	if (with_row && !pending.record) {
		pl_pending_skip();
		return;
	}
	attempt->pending = pl_pending_add(data->correlationId, &pending);
	attempt->record = attempt->pending ? pending.record : NULL;
	if (!attempt->pending)
		pl_launch_end(pending.record, PL_DISPATCH_WITHDRAWN);
}

static void begin_kernel(struct attempt *attempt, const struct pl_call *call,
			 const CUpti_CallbackData *data)
{
	CUstream stream =
		pl_read_driver_launch(call->type->role, data->functionParams, &attempt->launch);

	if (!enter_stream(attempt, call, stream))
		return;
	expect(attempt, call, data, true);
	if (with_counters)
		pl_counters_begin(&attempt->turn, data->context);
}

/* The graph's row is later filled in from the first record of its nodes. */
static void begin_batch(struct attempt *attempt, const struct pl_call *call,
			const CUpti_CallbackData *data)
{
	const cuGraphLaunch_params *graph = data->functionParams;
	bool is_graph = call->type->role == PL_CALL_GRAPH;

	if (is_graph && !enter_stream(attempt, call, graph->hStream))
		return;
	expect(attempt, call, data, is_graph);
	if (!with_counters)
		return;
	pl_launches_note("The kernels of CUDA graphs have no hardware counters.");
	pl_counters_begin(&attempt->turn, NULL);
}

static void begin_copy(struct attempt *attempt, const struct pl_call *call,
		       const CUpti_CallbackData *data)
{
	size_t units = 0;

	if (call->type->unit) {
		memcpy(&units, (const char *)data->functionParams + call->type->size_at,
		       sizeof(units));
		enter_stream(attempt, call, NULL);
	}
	attempt->launch.bytes = units * call->type->unit;
	expect(attempt, call, data, units);
}

static void close_call(struct attempt *attempt)
{
	if (attempt->open)
		__atomic_fetch_sub(&nr_open, 1, __ATOMIC_SEQ_CST);
	attempt->open = false;
}

/* The call is counted before it reads `ignoring`, so a thread that sets that cannot miss it. */
static void enter_driver(struct attempt *attempt, const struct pl_call *call,
			 const CUpti_CallbackData *data)
{
	attempt->open = with_counters;
	if (attempt->open)
		__atomic_fetch_add(&nr_open, 1, __ATOMIC_SEQ_CST);
	attempt->pending = false;
	attempt->record = attempt->wait = NULL;
	attempt->kept = is_kept();
	if (!attempt->kept) {
		close_call(attempt);
		return;
	}
	if (call->type->role != PL_CALL_WAIT) {
		describe(attempt, call, data);
		attempt->described = launches(call);
	}
	if (launches_one_kernel(call))
		begin_kernel(attempt, call, data);
	else if (launches(call))
		begin_batch(attempt, call, data);
	else if (call->type->role == PL_CALL_COPY)
		begin_copy(attempt, call, data);
	if (call->type->blocks)
		attempt->wait = pl_waits_begin((attempt->runtime ? attempt->runtime->text : 0) ?:
						       call->text);
}

static void leave_driver(struct attempt *attempt, const struct pl_call *call,
			 const CUpti_CallbackData *data)
{
	CUresult result = *(const CUresult *)data->functionReturnValue;
	bool accepted = result == CUDA_SUCCESS;

	pl_waits_end(attempt->wait);
	pl_counters_end(&attempt->turn, attempt->stream, accepted ? attempt->record : NULL);
	if (attempt->pending)
		pl_pending_returned(data->correlationId, accepted);
	if (launches(call)) {
		attempt->accepted = accepted;
		if (!accepted && attempt->kept && !attempt->runtime)
			pl_launch_fail(pl_launch_begin(&attempt->launch), (int)result);
	}
	close_call(attempt);
}

static void on_driver_call(struct attempt *attempt, const struct pl_call *call,
			   const CUpti_CallbackData *data)
{
	if (data->callbackSite == CUPTI_API_ENTER) {
		if (!attempt->depth++)
			enter_driver(attempt, call, data);
	} else if (attempt->depth) {
		if (attempt->depth == 1)
			leave_driver(attempt, call, data);
		attempt->depth--;
	}
}

static void on_runtime_call(struct attempt *attempt, const struct pl_call *call,
			    const CUpti_CallbackData *data)
{
	if (data->callbackSite == CUPTI_API_ENTER) {
		attempt->runtime = call;
		attempt->described = attempt->accepted = false;
		return;
	}

	cudaError_t error = *(const cudaError_t *)data->functionReturnValue;
	bool entered = attempt->runtime;

	attempt->runtime = NULL;
	if (error == cudaSuccess || !launches(call) || (entered && attempt->accepted) || !is_kept())
		return;
	if (!entered || !attempt->described) {
		describe(attempt, call, data);
		pl_read_runtime_launch(call->type->role, data->functionParams, &attempt->launch);
	}
	pl_launch_fail(pl_launch_begin(&attempt->launch), (int)error);
}

static void on_call(struct attempt *attempt, CUpti_CallbackDomain domain,
		    const struct pl_call *call, const CUpti_CallbackData *data)
{
	WRITE_ONCE(attempt->in_callback, true);
	if (call->type->role == PL_CALL_START || call->type->role == PL_CALL_STOP)
		pl_gpu_capture_switch(call->type->role == PL_CALL_START);
	else if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
		on_driver_call(attempt, call, data);
	else
		on_runtime_call(attempt, call, data);
	WRITE_ONCE(attempt->in_callback, false);
}

/* After a fatal error CUPTI shuts down, and neither calls back nor delivers records again. */
static void on_fatal_error(const struct pl_state_data *state)
{
	pl_launches_notef(
		"CUPTI gave up with the error %u (%.400s), so later CUDA kernels are missing.",
		state->notification.result, state->notification.message ?: "no reason given");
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
	} else if (domain == PL_STATE_DOMAIN) {
		on_fatal_error(data);
	} else {
		const struct pl_call *call = pl_catalog_find(domain, id);

		if (call)
			on_call(&own_attempt, domain, call, data);
	}
}

CUptiResult pl_calls_subscribe(bool counting)
{
	generation = pl_generation();
	with_counters = counting;

	CUptiResult result = pl_cupti.Subscribe(&subscriber, on_callback, NULL);

	if (result != CUPTI_SUCCESS)
		return result;
	pl_catalog_enable(subscriber);
	pl_cupti.EnableCallback(1, subscriber, PL_STATE_DOMAIN, PL_FATAL_ERROR);
	if (counting)
		pl_cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
					CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
	return CUPTI_SUCCESS;
}

void pl_calls_unsubscribe(void)
{
	pl_cupti.Unsubscribe(subscriber);
	/* CUPTI keeps a thread's last error, and one of ours must not reach the next client. */
	pl_cupti.GetLastError();
}

void pl_calls_ignore_new(void)
{
	__atomic_store_n(&ignoring, true, __ATOMIC_SEQ_CST);
}

bool pl_calls_are_open(void)
{
	return __atomic_load_n(&nr_open, __ATOMIC_SEQ_CST);
}

bool pl_calls_may_hold_lock(void)
{
	return own_attempt.in_callback || (own_attempt.depth && !own_attempt.wait);
}

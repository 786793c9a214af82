/*
 * CUPTI's callbacks and activity records, with the limits that its headers state: one subscriber,
 * and one clock, pair of buffer callbacks and set of kinds, which the latest caller decides.
 */
#include "stand_in.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MOST_CALLS 2048
#define MOST_KINDS 128
#define MOST_RECORD_SIZE 512

static CUpti_CallbackFunc subscriber;
static uintptr_t nr_subscriptions;
static bool enabled[8][MOST_CALLS];
static CUpti_TimestampCallbackFunc timestamp;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool kinds[MOST_KINDS], has_given_up;
static size_t dropped;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t *buffer;
static size_t size, used;
static bool unfinished;

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
	if (subscriber || getenv("STAND_IN_OTHER_TOOL"))
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	*handle = (CUpti_SubscriberHandle)++nr_subscriptions;
	subscriber = callback;
	return CUPTI_SUCCESS;
}

static bool is_current(CUpti_SubscriberHandle handle)
{
	return subscriber && (uintptr_t)handle == nr_subscriptions;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
	if (!is_current(handle))
		return CUPTI_ERROR_INVALID_PARAMETER;
	memset(enabled, 0, sizeof(enabled));
	subscriber = NULL;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
				CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	if (!is_current(handle))
		return CUPTI_ERROR_INVALID_PARAMETER;
	enabled[domain][id] = enable;
	return CUPTI_SUCCESS;
}

static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
	CUpti_CallbackFunc callback = subscriber;

	if (callback && enabled[domain][id])
		callback(NULL, domain, id, data);
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc callback)
{
	if (!callback)
		return CUPTI_ERROR_INVALID_PARAMETER;
	timestamp = callback;
	return CUPTI_SUCCESS;
}

static uint64_t now(void)
{
	struct timespec time;

	if (timestamp)
		return timestamp();
	clock_gettime(CLOCK_REALTIME, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

CUptiResult cuptiGetTimestamp(uint64_t *time)
{
	*time = now();
	return CUPTI_SUCCESS;
}

/* A buffer that is being filled stays, and goes to the new callback. */
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
					   CUpti_BuffersCallbackCompleteFunc completed)
{
	pthread_mutex_lock(&lock);
	request = requested;
	complete = completed;
	pthread_mutex_unlock(&lock);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
	if ((kind == CUPTI_ACTIVITY_KIND_KERNEL && kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL]) ||
	    (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kinds[CUPTI_ACTIVITY_KIND_KERNEL]))
		return CUPTI_ERROR_NOT_COMPATIBLE;
	kinds[kind] = true;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
	kinds[kind] = false;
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
	if (!complete || has_given_up)
		return complete ? CUPTI_ERROR_NOT_INITIALIZED : CUPTI_ERROR_INVALID_OPERATION;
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
	*id = stand_in_context();
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id)
{
	*id = STAND_IN_STREAM_ID;
	return CUPTI_SUCCESS;
}

/* The real parser steps by the size that its version writes, which may not be the headers'. */
static size_t size_of(CUpti_ActivityKind kind)
{
	static size_t sizes[MOST_KINDS];

	if (sizes[kind])
		return sizes[kind];

	__typeof__(cuptiActivityGetNextRecord) *next =
		dlsym(RTLD_NEXT, "cuptiActivityGetNextRecord");
	CUpti_Activity records[2 * MOST_RECORD_SIZE / sizeof(CUpti_Activity)], *record = NULL;

	for (size_t i = 0; i < sizeof(records) / sizeof(*records); i++)
		records[i].kind = kind;
	for (int i = 0; i < 2; i++)
		if (next((uint8_t *)records, sizeof(records), &record) != CUPTI_SUCCESS)
			abort();
	return sizes[kind] = (uint8_t *)record - (uint8_t *)records;
}

#define COMMON_FIELDS                                                           \
	.kind = kind, .correlationId = work->id, .contextId = work->context,    \
	.streamId = STAND_IN_STREAM_ID, .graphId = work->graph, .start = start, \
	.end = start ? start + (work->name ? STAND_IN_KERNEL_NS : work->bytes) : 0

/* A kernel has as many registers as its name has letters, and 8 bytes of scratch for each. */
static void write_record(void *at, CUpti_ActivityKind kind, const struct stand_in_work *work,
			 uint64_t start)
{
	memset(at, 0, size_of(kind));
	if (work->name)
		*(CUpti_ActivityKernel9 *)at = (CUpti_ActivityKernel9){
			COMMON_FIELDS,
			.name = work->name,
			.registersPerThread = strlen(work->name),
			.localMemoryPerThread = 8 * strlen(work->name),
			.gridX = (int)work->blocks.x,
			.gridY = (int)work->blocks.y,
			.gridZ = (int)work->blocks.z,
			.blockX = (int)work->threads.x,
			.blockY = (int)work->threads.y,
			.blockZ = (int)work->threads.z,
		};
	else if (kind == CUPTI_ACTIVITY_KIND_MEMCPY)
		*(CUpti_ActivityMemcpy5 *)at =
			(CUpti_ActivityMemcpy5){ COMMON_FIELDS, .bytes = work->bytes,
						 .copyKind = work->direction,
						 .dstKind = work->destination };
	else if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
		*(CUpti_ActivityMemcpyPtoP4 *)at =
			(CUpti_ActivityMemcpyPtoP4){ COMMON_FIELDS, .bytes = work->bytes,
						     .deviceId = 1 };
	else
		*(CUpti_ActivityMemset3 *)at =
			(CUpti_ActivityMemset3){ COMMON_FIELDS, .bytes = work->bytes };
}

static void record(const struct stand_in_work *work)
{
	CUpti_ActivityKind kind = work->name && kinds[CUPTI_ACTIVITY_KIND_KERNEL] ?
					  CUPTI_ACTIVITY_KIND_KERNEL :
					  work->kind;
	size_t most;

	if (work->fate == STAND_IN_IS_DROPPED) {
		__atomic_fetch_add(&dropped, kinds[kind], __ATOMIC_RELAXED);
		return;
	}
	pthread_mutex_lock(&lock);
	if (kinds[kind] && request) {
		if (used + size_of(kind) > size) {
			deliver();
			request(&buffer, &size, &most);
		}
		write_record(buffer + used, kind, work,
			     work->fate == STAND_IN_NEVER_ENDS ? 0 : now());
		used += size_of(kind);
		unfinished |= work->fate == STAND_IN_NEVER_ENDS;
		if (work->fate == STAND_IN_RUNS_AT_ONCE)
			deliver();
	}
	pthread_mutex_unlock(&lock);
}

static void give_up(const char *message)
{
	cuptiActivityFlushAll(0);
	call_back(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR,
		  &(CUpti_StateData){ .notification = { CUPTI_ERROR_OUT_OF_MEMORY, message } });
	memset(enabled, 0, sizeof(enabled));
	memset(kinds, 0, sizeof(kinds));
	has_given_up = true;
}

static void await_flush(void)
{
	for (bool waiting = true; waiting; usleep(1000)) {
		pthread_mutex_lock(&lock);
		waiting = buffer;
		pthread_mutex_unlock(&lock);
	}
}

static int fork_while_busy(void)
{
	pthread_mutex_lock(&lock);

	pid_t child = fork();

	if (child)
		pthread_mutex_unlock(&lock);
	return child;
}

static __attribute__((constructor)) void attach(void)
{
	stand_in_tool.call_back = call_back;
	stand_in_tool.record = record;
	stand_in_tool.give_up = give_up;
	stand_in_tool.await_flush = await_flush;
	stand_in_tool.fork_while_busy = fork_while_busy;
}

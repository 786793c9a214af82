/*
 * A program's own profiler. It makes the calls that PyTorch's Kineto makes, in that order, and
 * prints all that it learns from them.
 */
#include "stand_in.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define BUFFER_SIZE (4 << 20)
#define OWN_EPOCH 1000

void client_subscribe(void), client_set_clock(void), client_look_up(void), client_start(void),
	client_stop(void);

static __typeof__(cuptiActivityRegisterCallbacks) *register_found;
static __typeof__(cuptiActivityEnable) *enable_found;
static uint8_t *lent;
static uint64_t earliest;
static int nr_callbacks, nr_kernels, nr_other_records, nr_wrong_times, nr_unknown_buffers;

static void count_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			   const void *call)
{
	nr_callbacks++;
}

/* Kineto of 2025 does this first, and records no GPU work if it fails. Later ones leave it out. */
void client_subscribe(void)
{
	CUpti_SubscriberHandle handle = NULL;

	printf("subscribe %d\n", cuptiSubscribe(&handle, count_callback, NULL));
	printf("enable %d\n", cuptiEnableCallback(1, handle, CUPTI_CB_DOMAIN_DRIVER_API,
						  CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
}

static uint64_t own_clock(void)
{
	return OWN_EPOCH;
}

/* Kineto gives CUPTI the CPU's cycle counter. Without that it expects the time since 1970. */
void client_set_clock(void)
{
	printf("clock %d\n", cuptiActivityRegisterTimestampCallback(own_clock));
	earliest = OWN_EPOCH;
}

/* Other clients find CUPTI's functions by their names. */
void client_look_up(void)
{
	void *library = dlopen("libcupti-stand-in.so", RTLD_NOW);

	register_found = dlsym(library, "cuptiActivityRegisterCallbacks");
	enable_found = dlsym(library, "cuptiActivityEnable");
}

static void lend(uint8_t **buffer, size_t *size, size_t *most_records)
{
	*buffer = lent = malloc(*size = BUFFER_SIZE);
	*most_records = 0;
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
	CUpti_Activity *record = NULL;

	if (buffer != lent) {
		nr_unknown_buffers++;
		free(buffer);
		return;
	}
	while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
		if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
			nr_other_records++;
			continue;
		}
		nr_kernels++;
		nr_wrong_times +=
			((CUpti_ActivityKernel9 *)record)->start - earliest > 1000 * 1000000000ULL;
	}
	free(buffer);
}

void client_start(void)
{
	earliest = earliest ?: time(NULL) * 1000000000ULL;
	printf("register %d\n", register_found ? register_found(lend, take) :
						 cuptiActivityRegisterCallbacks(lend, take));
	printf("enable %d\n", enable_found ?
				      enable_found(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) :
				      cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

void client_stop(void)
{
	if (!enable_found)
		cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
	cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	printf("%d kernels, %d callbacks, %d other records, %d wrong times, %d unknown buffers\n",
	       nr_kernels, nr_callbacks, nr_other_records, nr_wrong_times, nr_unknown_buffers);
}

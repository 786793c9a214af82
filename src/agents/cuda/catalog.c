#include "agents/cuda/catalog.h"

#include <cupti.h>
#include <stdio.h>
#include <string.h>

#include "gpu/launches.h"

/* CUDA 13.2 has about 840 ids for the driver, and fewer for the runtime. */
#define MOST_IDS 1280

#define SIZED(call, direction, bytes, count)                                               \
	.name = #call, .role = PL_CALL_COPY, .kind = PL_WORK_##direction, .unit = (bytes), \
	.size_at = offsetof(call##_params, count)
#define COPY(call, direction) SIZED(call, direction, 1, ByteCount)
#define FILL(call, bytes) SIZED(call, FILL, bytes, N)

static const struct pl_call_type driver_types[] = {
	{ "cuLaunchKernel", PL_CALL_LAUNCH },
	{ "cuLaunchKernelEx", PL_CALL_CONFIGURED },
	{ "cuLaunchCooperativeKernel", PL_CALL_COOPERATIVE },
	{ "cuGraphLaunch", PL_CALL_GRAPH },
	{ "cuLaunchCooperativeKernelMultiDevice", PL_CALL_BATCH },
	{ "cuLaunch", PL_CALL_BATCH },
	{ "cuLaunchGrid", PL_CALL_BATCH },
	{ "cuLaunchGridAsync", PL_CALL_BATCH },

	{ COPY(cuMemcpyHtoD_v2, TO_DEVICE), .blocks = true },
	{ COPY(cuMemcpyHtoA_v2, TO_DEVICE), .blocks = true },
	{ COPY(cuMemcpyDtoH_v2, TO_HOST), .blocks = true },
	{ COPY(cuMemcpyAtoH_v2, TO_HOST), .blocks = true },
	{ COPY(cuMemcpyDtoD_v2, ON_DEVICE) },
	{ FILL(cuMemsetD8_v2, 1) },
	{ FILL(cuMemsetD16_v2, 2) },
	{ FILL(cuMemsetD32_v2, 4) },
	{ "cuMemcpy", PL_CALL_COPY, true },
	{ "cuMemcpy2D_v2", PL_CALL_COPY, true },
	{ "cuMemcpy2DUnaligned_v2", PL_CALL_COPY, true },
	{ "cuMemcpy3D_v2", PL_CALL_COPY, true },

	{ "cuCtxSynchronize", PL_CALL_WAIT, true },
	{ "cuCtxSynchronize_v2", PL_CALL_WAIT, true },
	{ "cuStreamSynchronize", PL_CALL_WAIT, true },
	{ "cuEventSynchronize", PL_CALL_WAIT, true },
	{ "cuProfilerStart", PL_CALL_START },
	{ "cuProfilerStop", PL_CALL_STOP },
};

/* These serve for failed launches, and to call a wait what the program calls it. */
static const struct pl_call_type runtime_types[] = {
	{ "__cudaLaunchKernel", PL_CALL_OPAQUE },
	{ "cudaLaunchKernel", PL_CALL_LAUNCH },
	{ "cudaLaunchKernelExC", PL_CALL_CONFIGURED },
	{ "cudaLaunchCooperativeKernel", PL_CALL_COOPERATIVE },
	{ "cudaGraphLaunch", PL_CALL_GRAPH },
	{ "cudaDeviceSynchronize", PL_CALL_WAIT, true },
	{ "cudaStreamSynchronize", PL_CALL_WAIT, true },
	{ "cudaEventSynchronize", PL_CALL_WAIT, true },
	{ "cudaMemcpy", PL_CALL_WAIT, true },
	{ "cudaProfilerStart", PL_CALL_START },
	{ "cudaProfilerStop", PL_CALL_STOP },
};

/*
 * Any other copy or fill, among them all that take a stream. Those may be captured into a graph,
 * and then do not run, so their rows are made from the activity records.
 */
static const struct pl_call_type other_copy = { .role = PL_CALL_COPY };

static struct pl_call driver_calls[MOST_IDS], runtime_calls[MOST_IDS];

/* Cuts a name where `mark` starts in it, and says whether it did. */
static bool cut(char *name, const char *mark)
{
	char *at = strstr(name, mark);

	if (at)
		*at = '\0';
	return at;
}

static const struct pl_call_type *find_type(const struct pl_call_type *types, size_t count,
					    const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(types[i].name, name) == 0)
			return &types[i];
	return pl_starts_with(name, "cuMemcpy") || pl_starts_with(name, "cuMemset") ? &other_copy :
										      NULL;
}

/* A name is like cuMemcpyHtoD_v2_ptds in the driver, or cudaMemcpy_ptds_v7000 in the runtime. */
static struct pl_call describe(bool of_driver, const char *whole_name)
{
	struct pl_call call = { 0 };
	char name[128];

	snprintf(name, sizeof(name), "%s", whole_name);
	call.per_thread_stream = cut(name, "_ptsz") || cut(name, "_ptds");
	if (of_driver)
		call.type = find_type(driver_types, ARRAY_SIZE(driver_types), name);
	cut(name, "_v");
	if (!of_driver)
		call.type = find_type(runtime_types, ARRAY_SIZE(runtime_types), name);
	if (call.type && (call.type->blocks || call.type->role == PL_CALL_COPY))
		call.text = pl_launch_text(name);
	return call;
}

static void enable_domain(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
			  struct pl_call *calls)
{
	const char *name;

	for (CUpti_CallbackId id = 1; id < MOST_IDS; id++) {
		if (pl_cupti.GetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name)
			continue;
		calls[id] = describe(calls == driver_calls, name);
		if (calls[id].type)
			pl_cupti.EnableCallback(1, subscriber, domain, id);
	}
}

void pl_catalog_enable(CUpti_SubscriberHandle subscriber)
{
	enable_domain(subscriber, CUPTI_CB_DOMAIN_DRIVER_API, driver_calls);
	enable_domain(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, runtime_calls);
}

const struct pl_call *pl_catalog_find(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	const struct pl_call *calls =
		domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver_calls : runtime_calls;

	return id < MOST_IDS && calls[id].type ? &calls[id] : NULL;
}

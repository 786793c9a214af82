/*
 * Compiles only if the headers of a CUPTI agree with what the agent assumes of every version.
 * KERNEL, COPY, PEER_COPY and FILL name the newest records that those headers have.
 */
#include <stdbool.h>
#include <stddef.h>

#include <cupti.h>

#include "agents/cuda/records.h"

#define SAME(ours, theirs, field)                                                          \
	_Static_assert(offsetof(ours, field) == offsetof(theirs, field) &&                 \
			       sizeof(((ours *)0)->field) == sizeof(((theirs *)0)->field), \
		       #theirs " has moved " #field)

#define SAME_COMMON(ours, theirs)      \
	SAME(ours, theirs, kind);      \
	SAME(ours, theirs, start);     \
	SAME(ours, theirs, end);       \
	SAME(ours, theirs, deviceId);  \
	SAME(ours, theirs, contextId); \
	SAME(ours, theirs, streamId);  \
	SAME(ours, theirs, correlationId)

SAME_COMMON(struct pl_kernel_activity, KERNEL);
SAME(struct pl_kernel_activity, KERNEL, registersPerThread);
SAME(struct pl_kernel_activity, KERNEL, gridX);
SAME(struct pl_kernel_activity, KERNEL, gridY);
SAME(struct pl_kernel_activity, KERNEL, gridZ);
SAME(struct pl_kernel_activity, KERNEL, blockX);
SAME(struct pl_kernel_activity, KERNEL, blockY);
SAME(struct pl_kernel_activity, KERNEL, blockZ);
SAME(struct pl_kernel_activity, KERNEL, staticSharedMemory);
SAME(struct pl_kernel_activity, KERNEL, dynamicSharedMemory);
SAME(struct pl_kernel_activity, KERNEL, localMemoryPerThread);
SAME(struct pl_kernel_activity, KERNEL, name);

SAME_COMMON(struct pl_copy_activity, COPY);
SAME(struct pl_copy_activity, COPY, copyKind);
SAME(struct pl_copy_activity, COPY, dstKind);
SAME(struct pl_copy_activity, COPY, bytes);
SAME(struct pl_copy_activity, COPY, graphId);

SAME_COMMON(struct pl_peer_activity, PEER_COPY);
SAME(struct pl_peer_activity, PEER_COPY, bytes);

SAME_COMMON(struct pl_fill_activity, FILL);
SAME(struct pl_fill_activity, FILL, bytes);

#if CUDA_VERSION >= 12020
_Static_assert(PL_STATE_DOMAIN == CUPTI_CB_DOMAIN_STATE, "the domain of states");
_Static_assert(PL_FATAL_ERROR == CUPTI_CBID_STATE_FATAL_ERROR, "the id of a fatal error");
SAME(struct pl_state_data, CUpti_StateData, notification.result);
SAME(struct pl_state_data, CUpti_StateData, notification.message);
#endif

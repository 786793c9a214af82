// Compiles only if the agent's declarations agree with AMD's.
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

#include <type_traits>

namespace ours
{
#include "agents/hip/api.h"
}
using ours::hip_stream;

template <typename A, typename B>
constexpr bool passed_alike =
	sizeof(A) == sizeof(B) &&
	std::is_pointer_v<A> == std::is_pointer_v<B> &&std::is_class_v<A> == std::is_class_v<B>;

template <typename R, typename... A> struct signature {
	template <typename S, typename... B>
	static constexpr auto fits(S (*)(B...))
		-> std::enable_if_t<passed_alike<R, S> && (passed_alike<A, B> && ...), bool>
	{
		return true;
	}
};
template <typename R, typename... A> signature<R, A...> signature_of(R (*)(A...));

#define SAME(name) static_assert(decltype(signature_of(ours::name))::fits(name));
#define SAME_SIZE(mine, theirs) static_assert(sizeof(ours::mine) == sizeof(theirs))
#define SAME_OFFSET(mine, my_field, theirs, their_field) \
	static_assert(offsetof(ours::mine, my_field) == offsetof(theirs, their_field))

// These have templates beside them, which deduction cannot see past. A cast picks the plain one.
#define PLAIN(name, ...)                                                        \
	namespace amd                                                           \
	{                                                                       \
	constexpr auto name = static_cast<hipError_t (*)(__VA_ARGS__)>(::name); \
	}
PLAIN(hipLaunchCooperativeKernel, const void *, dim3, dim3, void **, unsigned int, hipStream_t)
PLAIN(hipLaunchCooperativeKernelMultiDevice, hipLaunchParams *, int, unsigned int)
PLAIN(hipExtLaunchMultiKernelMultiDevice, hipLaunchParams *, int, unsigned int)
PLAIN(hipMemcpyToSymbol, const void *, const void *, size_t, size_t, hipMemcpyKind)
PLAIN(hipMemcpyFromSymbol, void *, const void *, size_t, size_t, hipMemcpyKind)
PLAIN(hipMemcpyToSymbolAsync, const void *, const void *, size_t, size_t, hipMemcpyKind,
      hipStream_t)
PLAIN(hipMemcpyFromSymbolAsync, void *, const void *, size_t, size_t, hipMemcpyKind, hipStream_t)

namespace amd
{
HIP_USED(SAME)
HIP_OPTIONAL(SAME)
HIP_INTERPOSED(SAME)
} // namespace amd

static_assert(+ours::HIP_SUCCESS == hipSuccess);
static_assert(+ours::HIP_NOT_READY == hipErrorNotReady);
static_assert(+ours::HIP_NOT_SUPPORTED == hipErrorNotSupported);
static_assert(+ours::HIP_CAPTURE_INVALIDATED == hipErrorStreamCaptureInvalidated);
static_assert(+ours::HIP_CAPTURE_UNJOINED == hipErrorStreamCaptureUnjoined);
static_assert(HIP_CAPTURE_NONE == hipStreamCaptureStatusNone);
static_assert(+ours::HIP_INVALID_VALUE == hipErrorInvalidValue);
static_assert(+ours::HIP_HOST_TO_HOST == hipMemcpyHostToHost);
static_assert(+ours::HIP_HOST_TO_DEVICE == hipMemcpyHostToDevice);
static_assert(+ours::HIP_DEVICE_TO_HOST == hipMemcpyDeviceToHost);
static_assert(+ours::HIP_DEVICE_TO_DEVICE == hipMemcpyDeviceToDevice);
static_assert(+ours::HIP_BY_POINTERS == hipMemcpyDefault);

#if HIP_VERSION < HIP_VERSION_6
#define OF_VERSION(name) HIP_5_##name
#define DRIVER_COPY_3D hip_5_driver_copy_3d
#define FIRST_PROPERTIES hipDeviceProp_t
#else
#include <hip/hip_deprecated.h>
#define FIRST_PROPERTIES hipDeviceProp_tR0000
#define OF_VERSION(name) HIP_6_##name
#define DRIVER_COPY_3D hip_6_driver_copy_3d
static_assert(HIP_EVENT_DISABLE_SYSTEM_FENCE == hipEventDisableSystemFence);
#endif
static_assert(+ours::OF_VERSION(HOST_MEMORY) == hipMemoryTypeHost);
static_assert(+ours::OF_VERSION(UNIFIED_MEMORY) == hipMemoryTypeUnified);

SAME_SIZE(hip_launch_params, hipLaunchParams);
SAME_OFFSET(hip_launch_params, kernel, hipLaunchParams, func);
SAME_OFFSET(hip_launch_params, blocks, hipLaunchParams, gridDim);
SAME_OFFSET(hip_launch_params, block, hipLaunchParams, blockDim);
SAME_OFFSET(hip_launch_params, stream, hipLaunchParams, stream);
static_assert(+ours::HIP_KERNEL_SHARED == HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
static_assert(+ours::HIP_KERNEL_SCRATCH == HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
static_assert(+ours::HIP_KERNEL_REGISTERS == HIP_FUNC_ATTRIBUTE_NUM_REGS);
SAME_SIZE(hip_kernel_attributes, hipFuncAttributes);
SAME_OFFSET(hip_kernel_attributes, scratch, hipFuncAttributes, localSizeBytes);
SAME_OFFSET(hip_kernel_attributes, registers, hipFuncAttributes, numRegs);
SAME_OFFSET(hip_kernel_attributes, shared, hipFuncAttributes, sharedSizeBytes);
SAME_SIZE(hip_device_properties, FIRST_PROPERTIES);
SAME_OFFSET(hip_device_properties, target, FIRST_PROPERTIES, gcnArchName);
SAME_SIZE(hip_pointer_attributes, hipPointerAttribute_t);
SAME_OFFSET(hip_pointer_attributes, on_device, hipPointerAttribute_t, devicePointer);
SAME_OFFSET(hip_pointer_attributes, on_host, hipPointerAttribute_t, hostPointer);
SAME_OFFSET(hip_pointer_attributes, is_managed, hipPointerAttribute_t, isManaged);
SAME_OFFSET(hip_copy_3d, from.memory, hipMemcpy3DParms, srcPtr);
SAME_OFFSET(hip_copy_3d, to.array, hipMemcpy3DParms, dstArray);
SAME_OFFSET(hip_copy_3d, extent.depth, hipMemcpy3DParms, extent.depth);
SAME_OFFSET(hip_copy_3d, kind, hipMemcpy3DParms, kind);
SAME_OFFSET(hip_driver_copy_2d, from.place.memory_type, hip_Memcpy2D, srcMemoryType);
SAME_OFFSET(hip_driver_copy_2d, to.place.on_device, hip_Memcpy2D, dstDevice);
SAME_OFFSET(hip_driver_copy_2d, height, hip_Memcpy2D, Height);
SAME_OFFSET(DRIVER_COPY_3D, from.place.memory_type, HIP_MEMCPY3D, srcMemoryType);
SAME_OFFSET(DRIVER_COPY_3D, to.place.on_device, HIP_MEMCPY3D, dstDevice);
SAME_OFFSET(DRIVER_COPY_3D, depth, HIP_MEMCPY3D, Depth);

int main()
{
	return (void *)HIP_STREAM_PER_THREAD != (void *)hipStreamPerThread;
}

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
#define SAME_OFFSET(mine, theirs) \
	static_assert(offsetof(ours::hip_launch_params, mine) == offsetof(hipLaunchParams, theirs))

// These have templates beside them, which deduction cannot see past. A cast picks the plain one.
#define PLAIN(name, ...)                                                        \
	namespace amd                                                           \
	{                                                                       \
	constexpr auto name = static_cast<hipError_t (*)(__VA_ARGS__)>(::name); \
	}
PLAIN(hipLaunchCooperativeKernel, const void *, dim3, dim3, void **, unsigned int, hipStream_t)
PLAIN(hipLaunchCooperativeKernelMultiDevice, hipLaunchParams *, int, unsigned int)
PLAIN(hipExtLaunchMultiKernelMultiDevice, hipLaunchParams *, int, unsigned int)

namespace amd
{
HIP_USED(SAME)
HIP_INTERPOSED(SAME)
} // namespace amd

static_assert(+ours::HIP_SUCCESS == hipSuccess);
static_assert(+ours::HIP_NOT_READY == hipErrorNotReady);
static_assert(+ours::HIP_NOT_SUPPORTED == hipErrorNotSupported);
static_assert(+ours::HIP_CAPTURE_INVALIDATED == hipErrorStreamCaptureInvalidated);
static_assert(+ours::HIP_CAPTURE_UNJOINED == hipErrorStreamCaptureUnjoined);
static_assert(HIP_CAPTURE_NONE == hipStreamCaptureStatusNone);
static_assert(sizeof(ours::hip_launch_params) == sizeof(hipLaunchParams));
SAME_OFFSET(kernel, func);
SAME_OFFSET(blocks, gridDim);
SAME_OFFSET(block, blockDim);
SAME_OFFSET(stream, stream);

int main()
{
	return (void *)HIP_STREAM_PER_THREAD != (void *)hipStreamPerThread;
}

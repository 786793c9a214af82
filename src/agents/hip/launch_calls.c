/* The agent's stand-ins for the calls that launch kernels, or capture them into a graph. */
#include "agents/hip/launch.h"
#include "agents/hip/runtime.h"

/* Configurations nest only if a kernel's arguments launch kernels. */
#define MOST_CONFIGURATIONS 4

#define DIM3(x, y, z) ((struct hip_dim3){ x, y, z })

/* Passes a call on to the runtime, and records it as the launch that `description` gives. */
#define LAUNCH(description, ...)                                             \
	({                                                                   \
		struct pl_hip_launch launch = description;                   \
		bool entered = pl_hip_enter();                               \
		if (entered)                                                 \
			pl_hip_launch_begin(&launch);                        \
		end_launches(entered, &launch, 1, PL_HIP_NEXT(__VA_ARGS__)); \
	})

/* The same for a call that launches a list of kernels, on several devices. */
#define LAUNCH_EACH(name, list, count, flags)                                                   \
	({                                                                                      \
		bool entered = pl_hip_enter();                                                  \
		size_t wanted =                                                                 \
			entered && (list) && (count) > 0 && (count) <= UINT8_MAX ? (count) : 0; \
		struct pl_hip_launch launches[wanted + 1];                                      \
		for (size_t i = 0; i < wanted; i++) {                                           \
			launches[i] =                                                           \
				in_blocks((list)[i].kernel, (list)[i].blocks, (list)[i].block,  \
					  (list)[i].shared, (list)[i].stream);                  \
			pl_hip_launch_begin(&launches[i]);                                      \
		}                                                                               \
		end_launches(entered, launches, wanted, PL_HIP_NEXT(name, list, count, flags)); \
	})

#define BEGIN_CAPTURE(...)                                         \
	({                                                         \
		bool entered = before_capture();                   \
		int error = PL_HIP_NEXT(__VA_ARGS__);              \
		after_capture_call(entered, error != HIP_SUCCESS); \
		error;                                             \
	})

#define END_CAPTURE(name, stream, actual_stream, graph)                        \
	({                                                                     \
		bool entered = pl_hip_enter();                                 \
		bool was_open = entered && is_capturing(actual_stream);        \
		int error = PL_HIP_NEXT(name, stream, graph);                  \
		after_capture_call(entered, was_open &&closes_capture(error)); \
		error;                                                         \
	})

static __thread struct {
	struct configuration {
		struct hip_dim3 blocks, block;
		size_t shared;
		hip_stream stream;
	} items[MOST_CONFIGURATIONS];
	size_t depth;
} configured;

static struct pl_hip_launch in_items(const void *kernel, struct hip_dim3 grid,
				     struct hip_dim3 block, size_t shared, hip_stream stream)
{
	return (struct pl_hip_launch){ .kernel = kernel,
				       .grid = { grid.x, grid.y, grid.z },
				       .block = block,
				       .shared = shared,
				       .stream = stream };
}

static struct pl_hip_launch in_blocks(const void *kernel, struct hip_dim3 blocks,
				      struct hip_dim3 block, size_t shared, hip_stream stream)
{
	struct pl_hip_launch launch = in_items(kernel, blocks, block, shared, stream);

	launch.grid[0] *= block.x;
	launch.grid[1] *= block.y;
	launch.grid[2] *= block.z;
	return launch;
}

/* A graph is timed as one launch, since events between its nodes would change it. */
static struct pl_hip_launch whole_graph(hip_stream stream)
{
	return (struct pl_hip_launch){ .name = "(graph)", .stream = stream };
}

static int end_launches(bool entered, struct pl_hip_launch *launches, size_t count, int error)
{
	if (entered) {
		for (size_t i = 0; i < count; i++)
			pl_hip_launch_end(&launches[i], error);
		pl_hip_leave();
	}
	return error;
}

static bool before_capture(void)
{
	if (!pl_hip_enter())
		return false;
	pl_hip_timers_pause();
	return true;
}

static void after_capture_call(bool entered, bool closed)
{
	if (!entered)
		return;
	if (closed)
		pl_hip_timers_resume();
	pl_hip_leave();
}

static bool is_capturing(hip_stream stream)
{
	PL_HIP_KEEP_ERRORS;
	int status;

	return pl_hip()->hipStreamIsCapturing(stream, &status) == HIP_SUCCESS &&
	       status != HIP_CAPTURE_NONE;
}

static bool closes_capture(int error)
{
	return error == HIP_SUCCESS || error == HIP_CAPTURE_INVALIDATED ||
	       error == HIP_CAPTURE_UNJOINED;
}

/* The first half of <<<...>>>. If it fails, the compiler's code skips the half with the kernel. */
int __hipPushCallConfiguration(struct hip_dim3 blocks, struct hip_dim3 block, size_t shared,
			       hip_stream stream)
{
	int error = PL_HIP_NEXT(__hipPushCallConfiguration, blocks, block, shared, stream);

	if (error != HIP_SUCCESS && pl_hip_enter()) {
		struct pl_hip_launch launch = in_blocks(NULL, blocks, block, shared, stream);

		pl_hip_launch_refused(&launch, error);
		pl_hip_leave();
	}
	return error;
}

int hipConfigureCall(struct hip_dim3 blocks, struct hip_dim3 block, size_t shared,
		     hip_stream stream)
{
	int error = PL_HIP_NEXT(hipConfigureCall, blocks, block, shared, stream);

	if (error == HIP_SUCCESS && configured.depth++ < MOST_CONFIGURATIONS)
		configured.items[configured.depth - 1] =
			(struct configuration){ blocks, block, shared, stream };
	return error;
}

int hipLaunchByPtr(const void *kernel)
{
	struct configuration top = { 0 };
	bool known = configured.depth && --configured.depth < MOST_CONFIGURATIONS;

	if (known)
		top = configured.items[configured.depth];

	struct pl_hip_launch described =
		in_blocks(kernel, top.blocks, top.block, top.shared, top.stream);

	described.unknown_stream = !known;
	return LAUNCH(described, hipLaunchByPtr, kernel);
}

int hipLaunchKernel(const void *kernel, struct hip_dim3 blocks, struct hip_dim3 block, void **args,
		    size_t shared, hip_stream stream)
{
	return LAUNCH(in_blocks(kernel, blocks, block, shared, stream), hipLaunchKernel, kernel,
		      blocks, block, args, shared, stream);
}

int hipLaunchKernel_spt(const void *kernel, struct hip_dim3 blocks, struct hip_dim3 block,
			void **args, size_t shared, hip_stream stream)
{
	return LAUNCH(in_blocks(kernel, blocks, block, shared, pl_hip_per_thread(stream)),
		      hipLaunchKernel_spt, kernel, blocks, block, args, shared, stream);
}

int hipLaunchCooperativeKernel(const void *kernel, struct hip_dim3 blocks, struct hip_dim3 block,
			       void **args, unsigned int shared, hip_stream stream)
{
	return LAUNCH(in_blocks(kernel, blocks, block, shared, stream), hipLaunchCooperativeKernel,
		      kernel, blocks, block, args, shared, stream);
}

int hipLaunchCooperativeKernel_spt(const void *kernel, struct hip_dim3 blocks,
				   struct hip_dim3 block, void **args, unsigned int shared,
				   hip_stream stream)
{
	return LAUNCH(in_blocks(kernel, blocks, block, shared, pl_hip_per_thread(stream)),
		      hipLaunchCooperativeKernel_spt, kernel, blocks, block, args, shared, stream);
}

int hipExtLaunchKernel(const void *kernel, struct hip_dim3 blocks, struct hip_dim3 block,
		       void **args, size_t shared, hip_stream stream, hip_event start,
		       hip_event stop, int flags)
{
	return LAUNCH(in_blocks(kernel, blocks, block, shared, stream), hipExtLaunchKernel, kernel,
		      blocks, block, args, shared, stream, start, stop, flags);
}

int hipModuleLaunchKernel(void *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t block_x,
			  uint32_t block_y, uint32_t block_z, unsigned int shared,
			  hip_stream stream, void **args, void **extra)
{
	return LAUNCH(
		in_blocks(kernel, DIM3(x, y, z), DIM3(block_x, block_y, block_z), shared, stream),
		hipModuleLaunchKernel, kernel, x, y, z, block_x, block_y, block_z, shared, stream,
		args, extra);
}

int hipModuleLaunchCooperativeKernel(void *kernel, uint32_t x, uint32_t y, uint32_t z,
				     uint32_t block_x, uint32_t block_y, uint32_t block_z,
				     unsigned int shared, hip_stream stream, void **args)
{
	return LAUNCH(
		in_blocks(kernel, DIM3(x, y, z), DIM3(block_x, block_y, block_z), shared, stream),
		hipModuleLaunchCooperativeKernel, kernel, x, y, z, block_x, block_y, block_z,
		shared, stream, args);
}

int hipExtModuleLaunchKernel(void *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t block_x,
			     uint32_t block_y, uint32_t block_z, size_t shared, hip_stream stream,
			     void **args, void **extra, hip_event start, hip_event stop,
			     uint32_t flags)
{
	return LAUNCH(
		in_items(kernel, DIM3(x, y, z), DIM3(block_x, block_y, block_z), shared, stream),
		hipExtModuleLaunchKernel, kernel, x, y, z, block_x, block_y, block_z, shared,
		stream, args, extra, start, stop, flags);
}

int hipExtModuleLaunchKernel_cxx(void *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t block_x,
				 uint32_t block_y, uint32_t block_z, size_t shared,
				 hip_stream stream, void **args, void **extra, hip_event start,
				 hip_event stop, uint32_t flags)
{
	return LAUNCH(
		in_items(kernel, DIM3(x, y, z), DIM3(block_x, block_y, block_z), shared, stream),
		hipExtModuleLaunchKernel_cxx, kernel, x, y, z, block_x, block_y, block_z, shared,
		stream, args, extra, start, stop, flags);
}

int hipHccModuleLaunchKernel(void *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t block_x,
			     uint32_t block_y, uint32_t block_z, size_t shared, hip_stream stream,
			     void **args, void **extra, hip_event start, hip_event stop)
{
	return LAUNCH(
		in_items(kernel, DIM3(x, y, z), DIM3(block_x, block_y, block_z), shared, stream),
		hipHccModuleLaunchKernel, kernel, x, y, z, block_x, block_y, block_z, shared,
		stream, args, extra, start, stop);
}

int hipHccModuleLaunchKernel_cxx(void *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t block_x,
				 uint32_t block_y, uint32_t block_z, size_t shared,
				 hip_stream stream, void **args, void **extra, hip_event start,
				 hip_event stop)
{
	return LAUNCH(
		in_items(kernel, DIM3(x, y, z), DIM3(block_x, block_y, block_z), shared, stream),
		hipHccModuleLaunchKernel_cxx, kernel, x, y, z, block_x, block_y, block_z, shared,
		stream, args, extra, start, stop);
}

int hipLaunchKernelExC(const struct hip_launch_config *config, const void *kernel, void **args)
{
	return LAUNCH(config ? in_blocks(kernel, config->blocks, config->block, config->shared,
					 config->stream) :
			       (struct pl_hip_launch){ .kernel = kernel },
		      hipLaunchKernelExC, config, kernel, args);
}

int hipDrvLaunchKernelEx(const struct hip_driver_launch_config *config, void *kernel, void **args,
			 void **extra)
{
	return LAUNCH(config ? in_blocks(kernel, config->blocks, config->block, config->shared,
					 config->stream) :
			       (struct pl_hip_launch){ .kernel = kernel },
		      hipDrvLaunchKernelEx, config, kernel, args, extra);
}

int hipLaunchCooperativeKernelMultiDevice(struct hip_launch_params *list, int count,
					  unsigned int flags)
{
	return LAUNCH_EACH(hipLaunchCooperativeKernelMultiDevice, list, count, flags);
}

int hipExtLaunchMultiKernelMultiDevice(struct hip_launch_params *list, int count,
				       unsigned int flags)
{
	return LAUNCH_EACH(hipExtLaunchMultiKernelMultiDevice, list, count, flags);
}

int hipModuleLaunchCooperativeKernelMultiDevice(struct hip_module_launch_params *list,
						unsigned int count, unsigned int flags)
{
	return LAUNCH_EACH(hipModuleLaunchCooperativeKernelMultiDevice, list, count, flags);
}

int hipGraphLaunch(void *graph, hip_stream stream)
{
	return LAUNCH(whole_graph(stream), hipGraphLaunch, graph, stream);
}

int hipGraphLaunch_spt(void *graph, hip_stream stream)
{
	return LAUNCH(whole_graph(pl_hip_per_thread(stream)), hipGraphLaunch_spt, graph, stream);
}

int hipStreamBeginCapture(hip_stream stream, int mode)
{
	return BEGIN_CAPTURE(hipStreamBeginCapture, stream, mode);
}

int hipStreamBeginCapture_spt(hip_stream stream, int mode)
{
	return BEGIN_CAPTURE(hipStreamBeginCapture_spt, stream, mode);
}

int hipStreamBeginCaptureToGraph(hip_stream stream, void *graph, const void *nodes,
				 const void *edges, size_t count, int mode)
{
	return BEGIN_CAPTURE(hipStreamBeginCaptureToGraph, stream, graph, nodes, edges, count,
			     mode);
}

int hipStreamEndCapture(hip_stream stream, void **graph)
{
	return END_CAPTURE(hipStreamEndCapture, stream, stream, graph);
}

int hipStreamEndCapture_spt(hip_stream stream, void **graph)
{
	return END_CAPTURE(hipStreamEndCapture_spt, stream, pl_hip_per_thread(stream), graph);
}

/* opencl_cases CASE: the ways in which launches can end, and what the program itself sees. */
#include <perfloom.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "opencl.h"

static cl_command_queue queue;
static cl_kernel scale;

static void print_own_times(void)
{
	cl_command_queue timed =
		clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
	PERFLOOM_SCOPE("outer");

	for (int i = 0; i < 20; i++) {
		PERFLOOM_SCOPE("inner");
		cl_ulong start, end;
		cl_event event;

		CHECK(launch_scale(timed, scale, &event) == CL_SUCCESS &&
		      clWaitForEvents(1, &event) == CL_SUCCESS);
		CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(start),
					      &start, NULL) == CL_SUCCESS);
		CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end,
					      NULL) == CL_SUCCESS);
		printf("%llu\n", (unsigned long long)(end - start));
		clReleaseEvent(event);
	}
}

static void print_what_queues_say(void)
{
	cl_command_queue queues[] = {
		queue,
		clCreateCommandQueue(context, device, 0, NULL),
		clCreateCommandQueueWithProperties(
			context, device, (cl_queue_properties[]){ CL_QUEUE_PROPERTIES, 0, 0 },
			NULL),
	};

	for (size_t i = 0; i < 3; i++) {
		cl_queue_properties list[8] = { 0 };
		cl_command_queue_properties flags;
		cl_ulong time;
		cl_event event;
		size_t size;

		clGetCommandQueueInfo(queues[i], CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL);
		clGetCommandQueueInfo(queues[i], CL_QUEUE_PROPERTIES_ARRAY, sizeof(list), list,
				      &size);
		CHECK(launch_scale(queues[i], scale, &event) == CL_SUCCESS &&
		      clFinish(queues[i]) == CL_SUCCESS);
		printf("%d %zu %d %d\n", (int)flags, size, (int)list[1],
		       clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(time), &time,
					       NULL));
	}
}

static void launch_oddly(void)
{
	cl_kernel shift = make_kernel("shift");

	CHECK(clEnqueueNDRangeKernel(queue, scale, 1, NULL, (size_t[]){ 1000 }, (size_t[]){ 64 }, 0,
				     NULL, NULL) == CL_INVALID_WORK_GROUP_SIZE);
	CHECK(clEnqueueNDRangeKernel(queue, shift, 1, NULL, (size_t[]){ 64 }, NULL, 0, NULL,
				     NULL) == CL_SUCCESS);
	CHECK(clEnqueueTask(queue, shift, 0, NULL, NULL) == CL_SUCCESS);
	clFinish(queue);
}

/* The first launch compiles the kernel, which the runtime must not be doing at exit. */
static void exit_without_finish(void)
{
	CHECK(launch_scale(queue, scale, NULL) == CL_SUCCESS && clFinish(queue) == CL_SUCCESS);
	for (int i = 0; i < 499; i++)
		CHECK(launch_scale(queue, scale, NULL) == CL_SUCCESS);
}

static void count_completion(cl_event event, cl_int status, void *count)
{
	__atomic_fetch_add((int *)count, 1, __ATOMIC_RELEASE);
}

/*
 * The runtime may tell a layer of a launch after clFinish() has returned. But it calls an event's
 * callbacks in order, and the gate keeps each launch back until ours is there, after the layer's.
 */
static void run_until_told(int count)
{
	cl_event gate = clCreateUserEvent(context, NULL), event;
	int nr_told = 0;

	clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
	for (int i = 0; i < count; i++)
		CHECK(launch_scale(queue, scale, &event) == CL_SUCCESS &&
		      !clSetEventCallback(event, CL_COMPLETE, count_completion, &nr_told));
	CHECK(!clSetUserEventStatus(gate, CL_COMPLETE) && !clFinish(queue));
	while (__atomic_load_n(&nr_told, __ATOMIC_ACQUIRE) < count)
		usleep(1000);
}

static void block_the_queue(void)
{
	cl_event never = clCreateUserEvent(context, NULL);

	run_until_told(500);
	clEnqueueBarrierWithWaitList(queue, 1, &never, NULL);
	for (int i = 0; i < 7; i++)
		CHECK(launch_scale(queue, scale, NULL) == CL_SUCCESS);
}

static void get_killed(void)
{
	block_the_queue();
	raise(SIGKILL);
}

static void fork_with_launches_pending(void)
{
	block_the_queue();
	if (fork())
		wait(NULL);
}

/* The runtime gives the handle of a released kernel to the next. */
static void change_kernels(void)
{
	const char *source = "kernel void sized(local float *t) { t[get_local_id(0)] = 0; }";
	cl_program other = clCreateProgramWithSource(context, 1, &source, NULL, NULL);

	CHECK(clBuildProgram(other, 1, &device, "", NULL, NULL) == CL_SUCCESS);

	cl_kernel kernel = clCreateKernel(other, "sized", NULL);

	for (size_t size = 256; size <= 512; size *= 2) {
		CHECK(clSetKernelArg(kernel, 0, size, NULL) == CL_SUCCESS);
		CHECK(launch_scale(queue, kernel, NULL) == CL_SUCCESS);
	}
	for (int i = 0; i < 20; i++) {
		clFinish(queue);
		clReleaseKernel(kernel);
		kernel = make_kernel(i % 2 ? "scale" : "shift");
		CHECK((i % 2 ? launch_scale : launch_shift)(queue, kernel, NULL) == CL_SUCCESS);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "times", print_own_times },
		{ "queues", print_what_queues_say },
		{ "odd", launch_oddly },
		{ "exit", exit_without_finish },
		{ "change", change_kernels },
		{ "kill", get_killed },
		{ "fork", fork_with_launches_pending },
	};

	set_up_opencl();
	queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
	scale = make_kernel("scale");
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 99;
}

/*
 * Keeps an OpenCL device from its kernels in four ways, one after the other, and prints for each
 * the time that it has measured itself. The argument is the number of launches that are awaited
 * one by one.
 */
#include <inttypes.h>

#include "opencl.h"

#define STEPS 20
#define COPIED_BYTES (64 << 20)

static cl_command_queue queue;
static cl_kernel kernel;
static uint64_t first_start_ns, last_end_ns, kernel_ns, wait_ns;
static uint64_t queued_ns; /* the time in which prepare_batch() had no CPU */

struct times {
	cl_ulong queued, start, end;
};

static uint64_t now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* Releases the event, which has to be complete. */
static struct times times_of(cl_event event)
{
	static const cl_profiling_info names[] = { CL_PROFILING_COMMAND_QUEUED,
						   CL_PROFILING_COMMAND_START,
						   CL_PROFILING_COMMAND_END };
	cl_ulong ns[3];

	for (int i = 0; i < 3; i++)
		CHECK(clGetEventProfilingInfo(event, names[i], sizeof(*ns), &ns[i], NULL) == 0);
	clReleaseEvent(event);
	first_start_ns = first_start_ns ?: ns[1];
	last_end_ns = ns[2];
	return (struct times){ ns[0], ns[1], ns[2] };
}

static void run_kernel(void)
{
	cl_event event;

	CHECK(launch_scale(queue, kernel, &event) == CL_SUCCESS);

	uint64_t start = now();

	CHECK(clFinish(queue) == CL_SUCCESS);
	wait_ns += now() - start;

	struct times times = times_of(event);

	kernel_ns += times.end - times.start;
}

FRAME static uint64_t prepare_batch(void)
{
	uint64_t start = now(), cpu_start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	while (now() < start + 25000000)
		for (int i = 0; i < 1000000; i++)
			__asm__ volatile("");

	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_start, ns = now() - start;

	queued_ns += ns > cpu_ns ? ns - cpu_ns : 0;
	return ns;
}

FRAME static uint64_t await_input(void)
{
	uint64_t start = now();

	usleep(150000);
	return now() - start;
}

FRAME static uint64_t alternate_with(uint64_t (*host_code)(void), int steps)
{
	uint64_t ns = 0;

	for (int i = 0; i < steps; i++) {
		ns += host_code();
		run_kernel();
	}
	return ns;
}

FRAME static uint64_t copy_in_each_step(cl_mem buffer, const void *bytes)
{
	uint64_t ns = 0;

	for (int i = 0; i < STEPS; i++) {
		uint64_t start = now();
		cl_event event;

		CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, COPIED_BYTES, bytes, 0, NULL,
					   &event) == CL_SUCCESS);
		wait_ns += now() - start;

		struct times times = times_of(event);

		ns += times.end - times.start;
		run_kernel();
	}
	return ns;
}

/*
 * A busy machine also holds the thread up outside the wait, or keeps a launch from starting. That
 * is not the wait's fault, and is told apart as `stalls`.
 */
FRAME static void wait_after_each_launch(int count)
{
	uint64_t gaps_ns = 0, stalls_ns = 0, returned = now();

	for (int i = 0; i < count; i++) {
		uint64_t previous_end_ns = last_end_ns;
		cl_event event;

		CHECK(launch_scale(queue, kernel, &event) == CL_SUCCESS);

		uint64_t start = now(), outside_ns = start - returned;

		CHECK(clWaitForEvents(1, &event) == CL_SUCCESS);
		returned = now();
		wait_ns += returned - start;

		struct times times = times_of(event);
		uint64_t gap_ns = times.start - previous_end_ns;

		kernel_ns += times.end - times.start;
		gaps_ns += gap_ns;
		if (!i || times.start - times.queued > 9000000)
			stalls_ns += gap_ns;
		else if (outside_ns > 45000)
			stalls_ns += outside_ns;
	}
	printf("gaps %" PRIu64 "\nstalls %" PRIu64 "\n", gaps_ns, stalls_ns);
}

int main(int argc, char **argv)
{
	static char bytes[COPIED_BYTES];

	CHECK(argc == 2);
	set_up_opencl();
	queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
	kernel = make_kernel("scale");

	cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, COPIED_BYTES, NULL, NULL);

	run_kernel();
	printf("prepare_batch %" PRIu64 "\n", alternate_with(prepare_batch, STEPS));
	printf("queued %" PRIu64 "\n", queued_ns);
	printf("copies %" PRIu64 "\n", copy_in_each_step(buffer, bytes));
	printf("await_input %" PRIu64 "\n", alternate_with(await_input, 3));
	wait_after_each_launch(number(argv[1]));
	printf("kernels %" PRIu64 "\nwaits %" PRIu64 "\nspan %" PRIu64 "\n", kernel_ns, wait_ns,
	       last_end_ns - first_start_ns);
	return 0;
}

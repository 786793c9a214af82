/*
 * The demo: a galaxy in 24 steps. In each, two threads move the stars, and an OpenCL device draws
 * them. One step stalls, since a third thread holds the stars' lock while it saves a checkpoint.
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <math.h>
#include <perfloom.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	STEPS = 24,
	CHECKPOINT_STEP = 14,
	STARS = 3072,
	SIDE = 768,	 /* of the square picture, in pixels */
	WINDOW = 1 << 15 /* how far back the compressor looks, in bytes */
};

static struct star {
	float x, y, speed_x, speed_y;
} stars[STARS];
static pthread_mutex_t stars_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_threads;
static float picture[SIDE * SIDE];

static void check(int error, const char *what)
{
	if (error) {
		fprintf(stderr, "galaxy: cannot %s (error %d)\n", what, error);
		exit(1);
	}
}

static void place_stars(void)
{
	for (int i = 0; i < STARS; i++) {
		float radius = sqrtf((float)(i + 1) / STARS), angle = 2.4f * (float)i;

		stars[i].x = radius * cosf(angle);
		stars[i].y = radius * sinf(angle);
		stars[i].speed_x = -stars[i].y;
		stars[i].speed_y = stars[i].x;
	}
}

/* The simulation, on the CPU. */

static void add_gravity(struct star *star)
{
	float pull_x = 0, pull_y = 0;

	for (int i = 0; i < STARS; i++) {
		float dx = stars[i].x - star->x, dy = stars[i].y - star->y;
		float squared = dx * dx + dy * dy + 0.01f;
		float strength = 1 / (squared * sqrtf(squared));

		pull_x += strength * dx;
		pull_y += strength * dy;
	}
	star->speed_x += 0.01f * pull_x / STARS;
	star->speed_y += 0.01f * pull_y / STARS;
}

static int count_neighbours(const struct star *star)
{
	int count = 0;

	for (int i = 0; i < STARS; i++) {
		float dx = stars[i].x - star->x, dy = stars[i].y - star->y;

		count += dx * dx + dy * dy < 0.01f;
	}
	return count;
}

static void add_friction(struct star *star)
{
	float kept = 1 - 1e-4f * (float)count_neighbours(star);

	star->speed_x *= kept;
	star->speed_y *= kept;
}

static void compute_forces(int first, int end)
{
	PERFLOOM_SCOPE("forces");

	for (int i = first; i < end; i++) {
		add_gravity(&stars[i]);
		add_friction(&stars[i]);
	}
}

static void *run_worker(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	for (int step = 0; step < STEPS; step++) {
		pthread_barrier_wait(&both_threads);
		compute_forces(STARS / 2, STARS);
		pthread_barrier_wait(&both_threads);
	}
	return NULL;
}

static void lock_stars(void)
{
	PERFLOOM_SCOPE("lock stars");

	pthread_mutex_lock(&stars_lock);
}

static void simulate(void)
{
	lock_stars();
	pthread_barrier_wait(&both_threads);
	compute_forces(0, STARS / 2);
	pthread_barrier_wait(&both_threads);
	for (int i = 0; i < STARS; i++) {
		stars[i].x += 0.01f * stars[i].speed_x;
		stars[i].y += 0.01f * stars[i].speed_y;
	}
	pthread_mutex_unlock(&stars_lock);
}

/* The checkpoint. */

/* Finds the longest earlier copy of the bytes at an offset, and returns its length. */
static int find_repeat(const unsigned char *bytes, int size, int at, int *distance)
{
	int longest = 0;

	for (int from = at > WINDOW ? at - WINDOW : 0; from < at; from++) {
		int length = 0;

		while (at + length < size && bytes[from + length] == bytes[at + length])
			length++;
		if (length > longest) {
			longest = length;
			*distance = at - from;
		}
	}
	return longest;
}

static void compress_stars(FILE *file)
{
	const unsigned char *bytes = (const unsigned char *)stars;

	for (int at = 0; at < (int)sizeof(stars); at++) {
		int distance = 0, length = find_repeat(bytes, sizeof(stars) - 1, at, &distance);

		at += length;
		fprintf(file, "%d %d %d\n", distance, length, bytes[at]);
	}
}

static void *save_checkpoint(void *unused)
{
	pthread_setname_np(pthread_self(), "checkpoint");
	PERFLOOM_SCOPE("checkpoint");
	FILE *file = tmpfile();

	check(!file, "make a temporary file");
	/* This causes the stall. The cure is to copy the stars under the lock, and compress the
	 * copy. */
	pthread_mutex_lock(&stars_lock);
	compress_stars(file);
	pthread_mutex_unlock(&stars_lock);
	check(fclose(file), "write the checkpoint");
	return NULL;
}

/* The picture, on the device. */

static const char *kernels =
	"kernel void draw_stars(global float *to, global const float4 *stars) {"
	"  int2 at = convert_int2((stars[get_global_id(0)].xy + 1.5f) * SIDE / 3);"
	"  if (all(at >= 0) && all(at < SIDE)) to[at.y * SIDE + at.x] = 1;"
	"}"
	"kernel void blur(global float *to, global const float *from) {"
	"  int i = get_global_id(0);"
	"  float sum = 0;"
	"  for (int y = -1; y <= 1; y++)"
	"    for (int x = -1; x <= 1; x++)"
	"      sum += from[clamp(i + y * SIDE + x, 0, SIDE * SIDE - 1)];"
	"  to[i] = sum / 10;"
	"}";

static struct {
	cl_command_queue queue;
	cl_kernel draw_stars, blur;
	cl_mem stars, sharp, blurred;
} device;

static cl_mem make_buffer(cl_context context, size_t size, void *contents)
{
	cl_int error;
	cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, contents, &error);

	check(error, "make a buffer");
	return buffer;
}

static void open_device(void)
{
	PERFLOOM_SCOPE("open device");
	cl_platform_id platform;
	cl_device_id id;
	cl_int error;
	char options[32];

	check(clGetPlatformIDs(1, &platform, NULL), "find an OpenCL platform");
	check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL), "find an OpenCL device");

	cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, &error);

	check(error, "open the device");
	device.queue = clCreateCommandQueueWithProperties(context, id, NULL, &error);
	check(error, "make a queue");

	cl_program program = clCreateProgramWithSource(context, 1, &kernels, NULL, NULL);

	snprintf(options, sizeof(options), "-DSIDE=%d", SIDE);
	check(clBuildProgram(program, 1, &id, options, NULL, NULL), "build the kernels");
	device.draw_stars = clCreateKernel(program, "draw_stars", NULL);
	device.blur = clCreateKernel(program, "blur", NULL);
	device.stars = make_buffer(context, sizeof(stars), stars);
	device.sharp = make_buffer(context, sizeof(picture), picture);
	device.blurred = make_buffer(context, sizeof(picture), picture);
}

static void launch(cl_kernel kernel, size_t items, cl_mem to, cl_mem from)
{
	const size_t group = 256;

	check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &to), "pass a buffer");
	check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &from), "pass a buffer");
	check(clEnqueueNDRangeKernel(device.queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL),
	      "launch a kernel");
}

/* Each picture is drawn over the last, so that the stars leave trails. */
static void render(void)
{
	PERFLOOM_SCOPE("render");

	check(clEnqueueWriteBuffer(device.queue, device.stars, CL_FALSE, 0, sizeof(stars), stars, 0,
				   NULL, NULL),
	      "copy the stars to the device");
	launch(device.draw_stars, STARS, device.sharp, device.stars);
	launch(device.blur, (size_t)SIDE * SIDE, device.blurred, device.sharp);
	launch(device.blur, (size_t)SIDE * SIDE, device.sharp, device.blurred);
	check(clEnqueueReadBuffer(device.queue, device.sharp, CL_TRUE, 0, sizeof(picture), picture,
				  0, NULL, NULL),
	      "copy the picture from the device");
}

int main(void)
{
	pthread_t worker, saver;

	place_stars();
	/* The threads that the OpenCL runtime starts inherit this thread's name. */
	pthread_setname_np(pthread_self(), "opencl");
	open_device();
	pthread_setname_np(pthread_self(), "galaxy");
	pthread_barrier_init(&both_threads, NULL, 2);
	check(pthread_create(&worker, NULL, run_worker, NULL), "start a thread");
	for (int step = 0; step < STEPS; step++) {
		PERFLOOM_SCOPE("step");

		simulate();
		if (step == CHECKPOINT_STEP)
			check(pthread_create(&saver, NULL, save_checkpoint, NULL),
			      "start a thread");
		render();
	}
	pthread_join(saver, NULL);
	pthread_join(worker, NULL);
	return 0;
}

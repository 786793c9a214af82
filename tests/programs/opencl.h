/* Two small kernels on the first OpenCL device, for test programs. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include "work.h"

static cl_device_id device;
static cl_context context;
static cl_program program;

static inline void build_program(const char *source)
{
	cl_platform_id platform;

	CHECK(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
	CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS);
}

static inline void set_up_opencl(void)
{
	static const char *source =
		"kernel void scale(global float *a) { local float t[64]; t[get_local_id(0)] = a[get_global_id(0)];"
		" barrier(CLK_LOCAL_MEM_FENCE); a[get_global_id(0)] = 2 * t[63 - get_local_id(0)]; }"
		"kernel void shift(global float *a) { a[get_global_id(0) + 64 * get_global_id(1)] += 1; }";

	build_program(source);
}

static inline cl_kernel make_kernel(const char *name)
{
	cl_kernel kernel = clCreateKernel(program, name, NULL);
	cl_mem buffer =
		clCreateBuffer(context, CL_MEM_READ_WRITE, 1024 * sizeof(float), NULL, NULL);

	CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer) == CL_SUCCESS);
	return kernel;
}

static inline cl_int launch_scale(cl_command_queue queue, cl_kernel kernel, cl_event *event)
{
	return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){ 1024 }, (size_t[]){ 64 },
				      0, NULL, event);
}

static inline cl_int launch_shift(cl_command_queue queue, cl_kernel kernel, cl_event *event)
{
	return clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){ 64, 4 },
				      (size_t[]){ 8, 2 }, 0, NULL, event);
}

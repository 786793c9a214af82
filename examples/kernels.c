/* The demo's GPU part: a few steps of heat diffusion in OpenCL, each in a region. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <perfloom.h>
#include <stdio.h>

static const char *source =
	"kernel void heat(global float *to) { to[get_global_id(0)] = get_global_id(0) % 64; }"
	"kernel void diffuse(global float *to, global const float *from) {"
	"  size_t i = get_global_id(0), n = get_global_size(0);"
	"  to[i] = (from[(i + n - 1) % n] + from[i] + from[(i + 1) % n]) / 3; }";

int main(void)
{
	const size_t cells = 1 << 18, group = 256;
	cl_platform_id platform;
	cl_device_id device;

	if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
	    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
		fputs("kernels: there is no OpenCL device\n", stderr);
		return 0;
	}
	perfloom_region_begin("compile kernels");

	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	cl_int failed = clBuildProgram(program, 1, &device, "", NULL, NULL);
	cl_kernel heat = clCreateKernel(program, "heat", NULL),
		  diffuse = clCreateKernel(program, "diffuse", NULL);
	cl_mem rods[2];

	perfloom_region_end(NULL);
	for (int i = 0; i < 2; i++)
		rods[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, cells * sizeof(float), NULL,
					 NULL);
	failed |= clSetKernelArg(heat, 0, sizeof(cl_mem), &rods[0]);
	failed |= clEnqueueNDRangeKernel(queue, heat, 1, NULL, &cells, &group, 0, NULL, NULL);
	for (int step = 0; step < 20; step++) {
		PERFLOOM_SCOPE("diffuse");

		failed |= clSetKernelArg(diffuse, 0, sizeof(cl_mem), &rods[1 - step % 2]);
		failed |= clSetKernelArg(diffuse, 1, sizeof(cl_mem), &rods[step % 2]);
		failed |= clEnqueueNDRangeKernel(queue, diffuse, 1, NULL, &cells, &group, 0, NULL,
						 NULL);
		failed |= clFinish(queue);
	}
	return failed != CL_SUCCESS;
}

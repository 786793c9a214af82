/*
 * Hands the stand-in an image of tests/hip/kernels.hip, and launches both kernels on each device
 * with 5 bytes of shared memory. Usage: modules WAY FILE...
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

#define MOST_BYTES (1 << 20)

static const char *const names[] = { "light", "heavy" };
static const struct hip_dim3 one = { 1, 1, 1 };
static char image[MOST_BYTES];

static void read_image(const char *path)
{
	FILE *file = fopen(path, "r");

	if (!file || !fread(image, 1, sizeof(image), file))
		exit(2);
	fclose(file);
}

static void use_fat_binary(const char *path)
{
	struct hip_fat_binary binary = { HIP_FAT_BINARY_MAGIC, 1, image };

	read_image(path);

	void *module = __hipRegisterFatBinary(&binary);

	for (int i = 0; i < 2; i++)
		__hipRegisterFunction(module, &names[i], NULL, names[i], 0, NULL, NULL, NULL, NULL,
				      NULL);
	for (int device = 0; device < 2; device++) {
		hipSetDevice(device);
		for (int i = 0; i < 2; i++)
			hipLaunchKernel(&names[i], one, one, NULL, 5, NULL);
	}
	__hipUnregisterFatBinary(module);
}

/* The image is wiped once it is loaded, as a program may do. */
static void use_module(const char *way, const char *path, int device)
{
	void *module, *kernel;

	hipSetDevice(device);
	if (strcmp(way, "file") == 0) {
		hipModuleLoad(&module, path);
	} else {
		read_image(path);
		hipModuleLoadDataEx(&module, image, 0, NULL, NULL);
		memset(image, 0, sizeof(image));
	}
	for (int i = 0; i < 2; i++) {
		hipModuleGetFunction(&kernel, module, names[i]);
		hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 5, NULL, NULL, NULL);
	}
	hipModuleUnload(module);
}

/* The files are for the devices in turn. */
int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++) {
		if (strcmp(argv[1], "fat") == 0)
			use_fat_binary(argv[i]);
		else
			use_module(argv[1], argv[i], i % 2);
	}
	return 0;
}

/*
 * Reads what kernels take of a device from the metadata of AMD's code objects. A code object is an
 * ELF file for one target. A bundle holds one for each target that the program was built for.
 */
#pragma once

#include "channel/dispatches.h"

/* Each number may be PL_UNKNOWN_SIZE. */
struct pl_hip_needs {
	struct pl_kernel_resources resources;
	uint32_t local_bytes; /* Only the part that the kernel declares with a size. */
};

#define PL_HIP_UNKNOWN_NEEDS                                                            \
	((struct pl_hip_needs){                                                         \
		{ PL_UNKNOWN_SIZE, PL_UNKNOWN_SIZE, PL_UNKNOWN_SIZE, PL_UNKNOWN_SIZE }, \
		PL_UNKNOWN_SIZE })

/* The runtime takes an image in memory without a size, and trusts its headers. */
#define PL_HIP_UNSIZED PTRDIFF_MAX

/* A code object or a bundle. */
struct pl_hip_image {
	const void *bytes;
	size_t size;
};

typedef void pl_hip_kernel_visitor(const char *name, size_t length,
				   const struct pl_hip_needs *needs, void *context);

/*
 * `target` is the device's, such as "gfx90a:sramecc+:xnack-". A compressed bundle gives no kernels,
 * and neither does anything else that is not understood.
 */
void pl_hip_each_kernel(struct pl_hip_image image, const char *target, pl_hip_kernel_visitor *visit,
			void *context);

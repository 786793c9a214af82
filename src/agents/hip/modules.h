/*
 * What the metadata says of the kernels in each module. A module is an image that the program has
 * loaded, or a fat binary: the bundle that the compiler puts into a program or a library.
 * Callers hold PL_LOCK_GPU_AGENT.
 */
#pragma once

#include "agents/hip/code_object.h"

/* A fat binary is read only when one of its kernels is launched, since most never are. */
void pl_hip_add_fat_binary(const void *handle, const void *bundle);

/* This reads the image at once, since the program may free it. */
void pl_hip_add_module(const void *handle, struct pl_hip_image image, const char *target);

void pl_hip_remove_module(const void *handle);

/* False if the metadata is not to be had. */
bool pl_hip_find_in_module(const void *handle, const char *name, const char *target,
			   struct pl_hip_needs *needs);

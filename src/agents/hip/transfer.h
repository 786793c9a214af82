/* Tells a copy's direction and size from its arguments, and keeps the thread's errors. */
#pragma once

#include "agents/hip/api.h"
#include "channel/dispatches.h"

struct pl_hip_transfer {
	enum pl_work_kind kind;
	bool is_on_host; /* It goes from host to host, and so has no `kind`. */
	uint64_t bytes;
};

/* This takes the place of a pointer for a side that is an array or a symbol. */
extern const char pl_hip_on_device[] PL_HIDDEN;

/* `kind` is the program's word for the direction. If it names none, the runtime is asked. */
struct pl_hip_transfer pl_hip_copy(const void *to, const void *from, int kind, uint64_t bytes);

/* `box` may be NULL. */
struct pl_hip_transfer pl_hip_copy_3d(const struct hip_copy_3d *box);
struct pl_hip_transfer pl_hip_driver_copy_2d(const struct hip_driver_copy_2d *box);
struct pl_hip_transfer pl_hip_driver_copy_3d(const void *box);

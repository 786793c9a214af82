/* Reads the size of a launch from the parameters of its call. */
#pragma once

#include "agents/cuda/catalog.h"

/* This one also gives the launch's stream. */
CUstream pl_read_driver_launch(enum pl_call_role role, const void *parameters,
			       struct pl_dispatch *launch);

void pl_read_runtime_launch(enum pl_call_role role, const void *parameters,
			    struct pl_dispatch *launch);

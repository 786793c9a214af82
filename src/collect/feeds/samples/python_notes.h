/* What the reader has to know of Python's frames: what is missing, and where a process has died. */
#pragma once

#include "collect/feeds/samples/sampling.h"

int pl_add_python_notes(struct pl_sampling *sampling);

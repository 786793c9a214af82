/* The type Set: a counter set of the library, which perfloom.Counters wraps. */
#pragma once

#include <Python.h>

extern PyTypeObject set_type;

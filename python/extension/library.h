/* The process's one libperfloom. It is chosen at import, so the extension does not link one. */
#pragma once

#include <Python.h>
#include <perfloom.h>

#include "regions/suspend.h"

#define PUBLIC_VERSION "PERFLOOM_0.1"

#define FOR_EACH_FUNCTION(X)                                     \
	X(last_error, perfloom_last_error, PUBLIC_VERSION)       \
	X(dump_on_crash, perfloom_dump_on_crash, PUBLIC_VERSION) \
	X(begin, perfloom_region_begin, PUBLIC_VERSION)          \
	X(end, perfloom_region_end, PUBLIC_VERSION)              \
	X(set_open, perfloom_set_open, PUBLIC_VERSION)           \
	X(set_close, perfloom_set_close, PUBLIC_VERSION)         \
	X(set_start, perfloom_set_start, PUBLIC_VERSION)         \
	X(set_stop, perfloom_set_stop, PUBLIC_VERSION)           \
	X(set_reset, perfloom_set_reset, PUBLIC_VERSION)         \
	X(set_read, perfloom_set_read, PUBLIC_VERSION)           \
	X(set_size, perfloom_set_size, PUBLIC_VERSION)           \
	X(set_info, perfloom_set_info, PUBLIC_VERSION)           \
	X(depth, pl_region_depth, PL_SUSPEND_VERSION)            \
	X(suspend, pl_call_suspend, PL_SUSPEND_VERSION)          \
	X(resume, pl_call_resume, PL_SUSPEND_VERSION)            \
	X(finish, pl_call_finish, PL_SUSPEND_VERSION)

#define DECLARE_FIELD(field, function, version) __typeof__(function) *(field);
extern struct library {
	FOR_EACH_FUNCTION(DECLARE_FIELD)
} library;

/* The class perfloom.Error. */
extern PyObject *library_error;

/* Fills in `library`. Gives 0, or -1 with ImportError. */
int library_load(void);

/* Turns the result of a function of the library into None, or into an Error with its message. */
PyObject *library_result(int err);

/* The Python types that `with` enters: Region and Flow. */
#pragma once

#include <Python.h>

extern PyTypeObject region_type, flow_type;

/* A callable that takes a function, and a region or None, and gives the decorated function. */
extern PyObject *region_decorate;

/* perfloom.region() */
PyObject *region_make(PyObject *module, PyObject *argument);

/* The two methods of a context manager, for either type. */
PyObject *scope_enter(PyObject *self, PyObject *unused);
PyObject *scope_exit(PyObject *self, PyObject *const *arguments, Py_ssize_t count);

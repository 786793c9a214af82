/* What differs between the versions of CPython. */
#pragma once

#include <Python.h>

/* These lock an object where there is no GIL. Before 3.13 there always is one. */
#ifndef Py_BEGIN_CRITICAL_SECTION
#define Py_BEGIN_CRITICAL_SECTION(object) {
#define Py_END_CRITICAL_SECTION() }
#endif

/* A table of methods has one type for the functions of every calling convention. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* PyVarObject_HEAD_INIT() ends in a comma of its own, which misleads clang-format. */
#define TYPE_HEAD .ob_base = { PyObject_HEAD_INIT(NULL) 0 }

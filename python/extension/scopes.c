#include "scopes.h"

#include "stack.h"

PyObject *scope_enter(PyObject *self, PyObject *unused)
{
	if (stack_enter((struct scope *)self) < 0)
		return NULL;
	Py_RETURN_NONE;
}

PyObject *scope_exit(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
	if (stack_exit((struct scope *)self) < 0)
		return NULL;
	Py_RETURN_NONE;
}

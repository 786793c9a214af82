/* The type Region: a name, which any number of threads and tasks may enter at once. */
#include "compat.h"
#include "scopes.h"
#include "stack.h"

struct region {
	struct scope scope;
	PyObject *name; /* An exact str, which owns the bytes of `scope.name`. */
};

PyObject *region_decorate;

static PyObject *region_named(PyObject *name)
{
	Py_ssize_t size;
	const char *text = PyUnicode_AsUTF8AndSize(name, &size);

	if (!text)
		return NULL;
	if (!size)
		return PyErr_Format(PyExc_ValueError, "a region's name cannot be empty");
	if (strlen(text) != (size_t)size)
		return PyErr_Format(PyExc_ValueError,
				    "a region's name cannot hold a null character: %R", name);

	struct region *region = PyObject_New(struct region, &region_type);

	if (!region)
		return NULL;
	Py_INCREF(name);
	region->name = name;
	region->scope.name = text;
	region->scope.stray_exits = 0;
	return (PyObject *)region;
}

static PyObject *decorate(PyObject *function, PyObject *region)
{
	if (!region_decorate)
		return PyErr_Format(PyExc_RuntimeError, "perfloom is not fully imported");
	return PyObject_CallFunctionObjArgs(region_decorate, function, region, NULL);
}

PyObject *region_make(PyObject *module, PyObject *argument)
{
	if (likely(PyUnicode_CheckExact(argument)))
		return region_named(argument);
	if (!PyUnicode_Check(argument))
		return decorate(argument, Py_None);

	/* An object of a subclass could run code as it is freed, in the middle of a mark. */
	PyObject *exact = PyUnicode_FromObject(argument);
	PyObject *region = exact ? region_named(exact) : NULL;

	Py_XDECREF(exact);
	return region;
}

static void region_free(PyObject *self)
{
	Py_DECREF(((struct region *)self)->name);
	PyObject_Free(self);
}

static PyObject *region_call(PyObject *self, PyObject *arguments, PyObject *keywords)
{
	static char *names[] = { "", NULL };
	PyObject *function;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:region", names, &function))
		return NULL;
	return decorate(function, self);
}

static PyObject *region_repr(PyObject *self)
{
	return PyUnicode_FromFormat("perfloom.region(%R)", ((struct region *)self)->name);
}

/* cloudpickle sends a decorated function by value, with its region. */
static PyObject *region_reduce(PyObject *self, PyObject *unused)
{
	PyObject *package = PyImport_ImportModule("perfloom");
	PyObject *make = package ? PyObject_GetAttrString(package, "region") : NULL;

	Py_XDECREF(package);
	return make ? Py_BuildValue("N(O)", make, ((struct region *)self)->name) : NULL;
}

static PyMethodDef methods[] = {
	{ "__enter__", scope_enter, METH_NOARGS },
	{ "__exit__", AS_METHOD(scope_exit), METH_FASTCALL },
	{ "__reduce__", region_reduce, METH_NOARGS },
	{ NULL },
};

PyTypeObject region_type = {
	TYPE_HEAD,
	.tp_name = "perfloom.Region",
	.tp_doc = "What perfloom.region(name) gives: a context manager, and a decorator.",
	.tp_basicsize = sizeof(struct region),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = region_free,
	.tp_call = region_call,
	.tp_repr = region_repr,
	.tp_methods = methods,
};

/* The module perfloom._native. Its types are in _native.pyi. */
#include "library.h"
#include "scopes.h"
#include "set.h"
#include "stack.h"

#define QUOTE(x) #x
#define TEXT(x) QUOTE(x)
#define VERSION                      \
	TEXT(PERFLOOM_VERSION_MAJOR) \
	"." TEXT(PERFLOOM_VERSION_MINOR) "." TEXT(PERFLOOM_VERSION_PATCH)

static PyObject *connect_helpers(PyObject *module, PyObject *arguments)
{
	PyObject *decorate, *find_task;

	if (!PyArg_ParseTuple(arguments, "OO:connect", &decorate, &find_task))
		return NULL;
	Py_INCREF(decorate);
	Py_INCREF(find_task);
	Py_XSETREF(region_decorate, decorate);
	Py_XSETREF(stack_find_task, find_task);
	Py_RETURN_NONE;
}

static PyObject *switch_task(PyObject *module, PyObject *flow)
{
	if (flow != Py_None && Py_TYPE(flow) != &flow_type)
		return PyErr_Format(PyExc_TypeError, "switch_task() takes a Flow or None");
	if (stack_switch_task(flow == Py_None ? NULL : (struct flow *)flow) < 0)
		return NULL;
	Py_RETURN_NONE;
}

static PyObject *dump_on_crash(PyObject *module, PyObject *unused)
{
	return library_result(library.dump_on_crash());
}

static PyMethodDef functions[] = {
	{ "region", region_make, METH_O,
	  "region(name, /)\n--\n\n"
	  "A named region, for a `with` block or as a decorator.\n\n"
	  "As a bare decorator, it takes the function's qualified name. The regions of a task or\n"
	  "a decorated generator are open only while that runs." },
	{ "dump_on_crash", dump_on_crash, METH_NOARGS,
	  "dump_on_crash()\n--\n\n"
	  "From now on, a crash writes every thread's open regions to stderr." },
	{ "switch_task", switch_task, METH_O },
	{ "connect", connect_helpers, METH_VARARGS },
	{ NULL },
};

static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "perfloom._native",
	.m_size = -1,
	.m_methods = functions,
};

static int fill(PyObject *module)
{
#ifdef Py_GIL_DISABLED
	PL_TRY(PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED));
#endif
	library_error = PyErr_NewExceptionWithDoc(
		"perfloom.Error", "A failure of libperfloom, with its errno and its message.",
		PyExc_OSError, NULL);
	if (!library_error)
		return -1;
	PL_TRY(PyModule_AddType(module, (PyTypeObject *)library_error));
	PL_TRY(PyModule_AddType(module, &region_type));
	PL_TRY(PyModule_AddType(module, &flow_type));
	PL_TRY(PyModule_AddType(module, &set_type));
	return PyModule_AddStringConstant(module, "version", VERSION);
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
	PyObject *module =
		library_load() == 0 && stack_set_up() == 0 ? PyModule_Create(&definition) : NULL;

	if (module && fill(module) < 0)
		Py_CLEAR(module);
	return module;
}

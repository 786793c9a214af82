/* The type Flow: regions that are suspended and resumed together. */
#include "compat.h"
#include "scopes.h"
#include "stack.h"

static PyObject *flow_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
	PyObject *first = NULL;

	if (!PyArg_ParseTuple(arguments, "|O!:Flow", &region_type, &first))
		return NULL;

	struct flow *flow = (struct flow *)type->tp_alloc(type, 0);

	if (!flow)
		return NULL;
	Py_XINCREF(first);
	flow->first = (struct scope *)first;
	return (PyObject *)flow;
}

static void flow_free(PyObject *self)
{
	struct flow *flow = (struct flow *)self;

	stack_drop_suspended(flow, false);
	Py_XDECREF(flow->first);
	Py_TYPE(self)->tp_free(self);
}

static PyObject *flow_finish(PyObject *self, PyObject *unused)
{
	Py_BEGIN_CRITICAL_SECTION(self);
	stack_drop_suspended((struct flow *)self, true);
	Py_END_CRITICAL_SECTION();
	Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
	{ "__enter__", scope_enter, METH_NOARGS },
	{ "__exit__", AS_METHOD(scope_exit), METH_FASTCALL },
	{ "finish", flow_finish, METH_NOARGS, "Ends the calls of the regions that are suspended." },
	{ NULL },
};

PyTypeObject flow_type = {
	TYPE_HEAD,
	.tp_name = "perfloom._native.Flow",
	.tp_doc =
		"Flow([region]): leaving it suspends the regions inside, and entering resumes them.",
	.tp_basicsize = sizeof(struct flow),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_new = flow_new,
	.tp_dealloc = flow_free,
	.tp_methods = methods,
};

#include "set.h"

#include "compat.h"
#include "library.h"

struct set {
	PyObject base;
	struct perfloom_set *set; /* NULL once it is closed */
};

static PyObject *set_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
	unsigned int target, flags;
	const char *events;
	int id;

	if (!PyArg_ParseTuple(arguments, "sIiI:Set", &events, &target, &id, &flags))
		return NULL;

	struct perfloom_set_options options = { sizeof(options), target, id, flags };
	struct set *self = (struct set *)type->tp_alloc(type, 0);

	if (!self)
		return NULL;

	int err = library.set_open(&self->set, events, &options);

	if (!err)
		return (PyObject *)self;
	Py_DECREF(self);
	return library_result(err);
}

static void set_free(PyObject *self)
{
	library.set_close(((struct set *)self)->set);
	Py_TYPE(self)->tp_free(self);
}

static PyObject *fail_closed(void)
{
	return PyErr_Format(PyExc_ValueError, "the counters are closed");
}

static PyObject *act(PyObject *self, int (*action)(struct perfloom_set *))
{
	struct perfloom_set *set;
	int err;

	Py_BEGIN_CRITICAL_SECTION(self);
	set = ((struct set *)self)->set;
	err = set ? action(set) : 0;
	Py_END_CRITICAL_SECTION();
	return set ? library_result(err) : fail_closed();
}

static PyObject *set_start(PyObject *self, PyObject *unused)
{
	return act(self, library.set_start);
}

static PyObject *set_stop(PyObject *self, PyObject *unused)
{
	return act(self, library.set_stop);
}

static PyObject *set_reset(PyObject *self, PyObject *unused)
{
	return act(self, library.set_reset);
}

static PyObject *set_close(PyObject *self, PyObject *unused)
{
	Py_BEGIN_CRITICAL_SECTION(self);
	library.set_close(pl_steal(&((struct set *)self)->set));
	Py_END_CRITICAL_SECTION();
	Py_RETURN_NONE;
}

/* A copy, since making Python objects can run other code, which may close the set. */
struct reading {
	size_t count;
	uint64_t values[PERFLOOM_MAX_EVENTS];
	struct {
		char unit[16];
		uint32_t quality, user_only;
	} events[PERFLOOM_MAX_EVENTS];
};

static int take_reading(struct perfloom_set *set, struct reading *reading)
{
	PL_TRY(library.set_read(set, reading->values));
	reading->count = library.set_size(set);
	for (size_t i = 0; i < reading->count; i++) {
		struct perfloom_event_info info = { sizeof(info) };

		PL_TRY(library.set_info(set, i, &info));
		snprintf(reading->events[i].unit, sizeof(reading->events[i].unit), "%s", info.unit);
		reading->events[i].quality = info.quality;
		reading->events[i].user_only = info.user_only;
	}
	return 0;
}

static PyObject *list_of(const struct reading *reading)
{
	PyObject *list = PyList_New((Py_ssize_t)reading->count);

	for (size_t i = 0; list && i < reading->count; i++) {
		PyObject *value = reading->values[i] == PERFLOOM_UNKNOWN ?
					  Py_BuildValue("") :
					  PyLong_FromUnsignedLongLong(reading->values[i]);
		PyObject *figure = Py_BuildValue("NsIN", value, reading->events[i].unit,
						 reading->events[i].quality,
						 PyBool_FromLong(reading->events[i].user_only));

		if (figure)
			PyList_SET_ITEM(list, (Py_ssize_t)i, figure);
		else
			Py_CLEAR(list);
	}
	return list;
}

static PyObject *set_read(PyObject *self, PyObject *unused)
{
	struct perfloom_set *set;
	struct reading reading;
	int err;

	Py_BEGIN_CRITICAL_SECTION(self);
	set = ((struct set *)self)->set;
	err = set ? take_reading(set, &reading) : 0;
	Py_END_CRITICAL_SECTION();
	if (!set)
		return fail_closed();
	return err ? library_result(err) : list_of(&reading);
}

static PyMethodDef methods[] = {
	{ "start", set_start, METH_NOARGS }, { "stop", set_stop, METH_NOARGS },
	{ "reset", set_reset, METH_NOARGS }, { "read", set_read, METH_NOARGS },
	{ "close", set_close, METH_NOARGS }, { NULL },
};

PyTypeObject set_type = {
	TYPE_HEAD,
	.tp_name = "perfloom._native.Set",
	.tp_doc = "Set(events, target, id, flags), as perfloom_set_open() takes them.",
	.tp_basicsize = sizeof(struct set),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_new = set_new,
	.tp_dealloc = set_free,
	.tp_methods = methods,
};

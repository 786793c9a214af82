/* Checks the table in src/python/layout.c against the headers that this is compiled with. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "python/layout.h"

static int nr_checked, nr_wrong;

static void check(const char *name, size_t ours, size_t theirs)
{
	nr_checked++;
	nr_wrong += ours != theirs;
	if (ours != theirs)
		printf("%s is %zu, but the headers say %zu\n", name, ours, theirs);
}

#define SAME(ours, theirs) check(#ours, ours, theirs)
#define AT(ours, type, member) SAME(layout->ours, offsetof(type, member))

static void check_threads(const struct pl_python_layout *layout)
{
	SAME(layout->lists.are_published, PY_MINOR_VERSION >= 13);
#if PY_MINOR_VERSION >= 13
	SAME(0, offsetof(_PyRuntimeState, debug_offsets));
	AT(lists.first_interpreter, _Py_DebugOffsets, runtime_state.interpreters_head);
	AT(lists.next_interpreter, _Py_DebugOffsets, interpreter_state.next);
	AT(lists.first_thread, _Py_DebugOffsets, interpreter_state.threads_head);
	AT(thread.frame, PyThreadState, current_frame);
#else
	AT(lists.first_interpreter, _PyRuntimeState, interpreters.head);
	AT(lists.next_interpreter, PyInterpreterState, next);
#endif
	SAME(layout->c_frame.exists, PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12);
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
	AT(lists.first_thread, PyInterpreterState, threads.head);
	AT(thread.frame, PyThreadState, cframe);
	AT(c_frame.frame, _PyCFrame, current_frame);
	AT(c_frame.previous, _PyCFrame, previous);
#elif PY_MINOR_VERSION < 11
	AT(lists.first_thread, PyInterpreterState, tstate_head);
	AT(thread.frame, PyThreadState, frame);
	SAME(layout->thread.tid, 0);
#endif
#if PY_MINOR_VERSION >= 11
	AT(thread.tid, PyThreadState, native_thread_id);
#endif
	AT(thread.next, PyThreadState, next);
	AT(thread.pthread, PyThreadState, thread_id);
}

#if PY_MINOR_VERSION < 11
static void check_frames(const struct pl_python_layout *layout)
{
	AT(frame.previous, PyFrameObject, f_back);
	AT(frame.code, PyFrameObject, f_code);
	AT(frame.instruction, PyFrameObject, f_lasti);
	AT(code.name, PyCodeObject, co_name);
#if PY_MINOR_VERSION == 9
	AT(code.line_table, PyCodeObject, co_lnotab);
	AT(frame.state, PyFrameObject, f_executing);
#else
	AT(code.line_table, PyCodeObject, co_linetable);
	AT(frame.state, PyFrameObject, f_state);
	SAME(layout->frame.executing, FRAME_EXECUTING);
#endif
}
#else
static void check_frames(const struct pl_python_layout *layout)
{
	AT(frame.previous, _PyInterpreterFrame, previous);
	AT(frame.owner, _PyInterpreterFrame, owner);
	SAME(PL_GENERATOR_OWNER, FRAME_OWNED_BY_GENERATOR);
#if PY_MINOR_VERSION == 11
	AT(frame.is_entry, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION < 14
	SAME(PL_ENTRY_FRAME_OWNER, FRAME_OWNED_BY_CSTACK);
#else
	SAME(PL_ENTRY_FRAME_OWNER, FRAME_OWNED_BY_INTERPRETER);
#endif
#if PY_MINOR_VERSION < 13
	AT(frame.code, _PyInterpreterFrame, f_code);
	AT(frame.instruction, _PyInterpreterFrame, prev_instr);
#else
	AT(frame.code, _PyInterpreterFrame, f_executable);
	AT(frame.instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION < 14
	/* The highest byte of an int that is -1 while the frame executes. */
	SAME(layout->frame.state, offsetof(_PyInterpreterFrame, stacktop) + sizeof(int) - 1);
#else
	SAME(layout->frame.state, 0);
#endif
#ifdef Py_GIL_DISABLED
	AT(frame.copy_index, _PyInterpreterFrame, tlbc_index);
	AT(code.copies, PyCodeObject, co_tlbc);
	SAME(8, offsetof(_PyCodeArray, entries));
#endif
	AT(code.name, PyCodeObject, co_qualname);
	AT(code.line_table, PyCodeObject, co_linetable);
	AT(code.bytecode, PyCodeObject, co_code_adaptive);
	AT(code.first_traceable, PyCodeObject, _co_firsttraceable);
}
#endif

static void check_objects(const struct pl_python_layout *layout)
{
	PyASCIIObject string = { .state = { .kind = 1, .compact = 1, .ascii = 1 } };
	uint32_t state;

	AT(code.file, PyCodeObject, co_filename);
	AT(code.first_line, PyCodeObject, co_firstlineno);
	AT(object.type, PyObject, ob_type);
	AT(object.size, PyVarObject, ob_size);
	AT(object.size, PyASCIIObject, length);
	AT(object.bytes, PyBytesObject, ob_sval);
	AT(string.state, PyASCIIObject, state);
	SAME(layout->string.ascii_text, sizeof(PyASCIIObject));
	SAME(layout->string.other_text, sizeof(PyCompactUnicodeObject));
	memcpy(&state, &string.state, sizeof(state));
	SAME((1U | 8 | 16) << layout->string.kind_shift, state);
}

int main(void)
{
	struct pl_python_build build = { PY_MINOR_VERSION >= 11 ? PY_VERSION_HEX : 0,
					 PY_MINOR_VERSION >= 10, true };

#ifdef Py_GIL_DISABLED
	build.is_free_threaded = true;
#endif
	const struct pl_python_layout *layout = pl_python_layout_of(build);

	if (!layout)
		return 1;
	SAME(layout->minor, PY_MINOR_VERSION);
	check_threads(layout);
	check_frames(layout);
	check_objects(layout);
	printf("%d checked\n", nr_checked);
	return nr_wrong > 0;
}

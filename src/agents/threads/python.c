#include "agents/threads/python.h"

#include <sys/syscall.h>

#include "agents/threads/sandbox.h"

#define SMALLEST_PAGE 4096

/* The loader binds those that the program has. Only the first is called; it reads a pthread key. */
/* NOLINTBEGIN(bugprone-reserved-identifier): CPython's own names */
extern void *PyGILState_GetThisThreadState(void) __attribute__((weak));
extern const unsigned long Py_Version __attribute__((weak));
extern const char PyCode_Type __attribute__((weak)), PyAIter_Check __attribute__((weak)),
	PyCMethod_New __attribute__((weak)), _Py_DecRefShared __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

static const struct pl_python_layout *layout;

/*
 * Pages that have been found readable: each number plus 1, at its hash. One may have been unmapped
 * since, but then only a dangling pointer leads there. For such, only this sample's finds count.
 */
static uint64_t ever_readable[2048];

struct reader {
	struct pl_python_process process;
	uint64_t readable[64];
};

void pl_python_attach(void)
{
	if (&PyGILState_GetThisThreadState && &PyCode_Type)
		layout = pl_python_layout_of((struct pl_python_build){
			&Py_Version ? (uint32_t)Py_Version : 0, &PyAIter_Check, &PyCMethod_New,
			&_Py_DecRefShared });
}

bool pl_has_python(void)
{
	return layout;
}

/*
 * The kernel reads the set of signals before it finds the request invalid, so its error tells
 * whether the page can be read. That is far cheaper than process_vm_readv().
 */
static bool is_readable(uint64_t page)
{
	return page &&
	       pl_next_syscall(SYS_rt_sigprocmask, -1, page * SMALLEST_PAGE, NULL,
			       sizeof(uint64_t)) < 0 &&
	       errno == EINVAL;
}

/* What a frame refers to stays mapped for as long as its thread is in this handler. */
static const void *view(struct pl_python_process *process, uint64_t address, size_t size)
{
	struct reader *reader = container_of(process, struct reader, process);

	if (!size || address + size < address)
		return NULL;
	for (uint64_t page = address / SMALLEST_PAGE; page <= (address + size - 1) / SMALLEST_PAGE;
	     page++) {
		uint64_t *now = &reader->readable[page % ARRAY_SIZE(reader->readable)];
		uint64_t *ever = &ever_readable[page % ARRAY_SIZE(ever_readable)];

		if (*now == page + 1 || (!process->may_dangle && READ_ONCE(*ever) == page + 1))
			continue;
		if (!is_readable(page))
			return NULL;
		*now = page + 1;
		if (READ_ONCE(*ever) != page + 1)
			WRITE_ONCE(*ever, page + 1);
	}
	return (const void *)address;
}

size_t pl_take_python_stack(struct pl_python_stack *stack, size_t room)
{
	if (!layout || room < sizeof(*stack))
		return 0;

	PL_WITH_LEAVE_FOR(PL_NEEDS_PROBES);
	struct reader reader = { { layout, (uintptr_t)&PyCode_Type, view, .is_own = true } };

	if (!has_leave)
		return 0;
	if (!pl_read_python_stack(&reader.process, (uintptr_t)PyGILState_GetThisThreadState(),
				  stack, room))
		*stack = (struct pl_python_stack){ sizeof(*stack) };
	return stack->size;
}

#include "python/own.h"

#include <sys/syscall.h>

#include "base/map.h"

#define SMALLEST_PAGE 4096

/*
 * A hash checks the pointers of this many inner frames, and takes in their names. Once those have
 * proved the layout, it follows the other live frames unchecked, and takes only addresses.
 */
#define INNER_FRAMES 24

/* The loader binds those that the program has. The two functions read a pthread key, and a flag. */
/* NOLINTBEGIN(bugprone-reserved-identifier): CPython's own names */
extern void *PyGILState_GetThisThreadState(void) __attribute__((weak));
extern int Py_IsInitialized(void) __attribute__((weak));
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
	struct pl_python_build build = { &Py_Version ? (uint32_t)Py_Version : 0, &PyAIter_Check,
					 &PyCMethod_New, &_Py_DecRefShared };

	if (&PyGILState_GetThisThreadState && &Py_IsInitialized && &PyCode_Type && !layout)
		WRITE_ONCE(layout, pl_python_layout_of(build));
}

bool pl_has_python(void)
{
	return layout;
}

bool pl_is_python_running(void)
{
	return layout && Py_IsInitialized();
}

/*
 * The kernel reads the set of signals before it finds the request invalid, so its error tells
 * whether the page can be read. That is far cheaper than process_vm_readv().
 */
static bool is_readable(uint64_t page)
{
	return page &&
	       syscall(SYS_rt_sigprocmask, -1, page * SMALLEST_PAGE, NULL, sizeof(uint64_t)) < 0 &&
	       errno == EINVAL;
}

/* What a frame refers to stays mapped for as long as its thread is in here. */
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

	struct reader reader = { { layout, (uintptr_t)&PyCode_Type, view, .is_own = true } };

	if (!pl_read_python_stack(&reader.process, (uintptr_t)PyGILState_GetThisThreadState(),
				  stack, room))
		*stack = (struct pl_python_stack){ sizeof(*stack) };
	return stack->size;
}

/* Gives NULL if a frame or a code object cannot be read. It seldom has to call view(). */
PL_INLINE const char *view_live(struct reader *reader, uint64_t address, size_t size)
{
	uint64_t page = address / SMALLEST_PAGE;

	if (likely(READ_ONCE(ever_readable[page % ARRAY_SIZE(ever_readable)]) == page + 1 &&
		   address % SMALLEST_PAGE + size <= SMALLEST_PAGE))
		return (const char *)address;
	return view(&reader->process, address, size);
}

PL_INLINE uint64_t word_at(const char *bytes, size_t offset)
{
	uint64_t word;

	memcpy(&word, bytes + offset, sizeof(word));
	return word;
}

/*
 * Hashes the last 16 bytes of a string or a bytes object whose contents begin at `start`. In a
 * short one, some of those are its header. Live code keeps these objects alive, so they need no
 * view().
 */
PL_INLINE uint64_t hash_ending(const struct pl_python_layout *l, const char *object, size_t start)
{
	uint64_t length = word_at(object, l->object.size);

	return pl_hash_mix(word_at(object, start + length - 16),
			   word_at(object, start + length - 8) + length);
}

/* An instance of a subclass of str has its characters elsewhere. */
PL_INLINE uint64_t hash_string(const struct pl_python_layout *l, uint64_t address)
{
	const char *string = (const char *)address;

	return likely(word_at(string, l->string.state) >> l->string.kind_shift &
		      PL_STRING_IS_COMPACT) ?
		       hash_ending(l, string, l->string.ascii_text) :
		       address;
}

/* Its address is not enough: CPython reuses it, as from one cell of a notebook to the next. */
PL_INLINE uint64_t hash_code(const struct pl_python_layout *l, const char *code)
{
	return hash_string(l, word_at(code, l->code.name)) +
	       3 * hash_string(l, word_at(code, l->code.file)) +
	       5 * hash_ending(l, (const char *)word_at(code, l->code.line_table),
			       l->object.bytes) +
	       (uint32_t)word_at(code, l->code.first_line);
}

uint64_t pl_hash_own_python_stack(void)
{
	const struct pl_python_layout *l = layout;
	struct reader reader = { { l, (uintptr_t)&PyCode_Type, view, .is_own = true } };
	uint64_t thread = (uintptr_t)PyGILState_GetThisThreadState(), address, hash = 0;
	size_t frame_size = pl_max(l->frame.instruction + 8, l->frame.owner + 1);

	if (!thread || !pl_read_python_word(&reader.process, thread + l->thread.frame, &address) ||
	    (l->c_frame.exists &&
	     !pl_read_python_word(&reader.process, address + l->c_frame.frame, &address)))
		return 0;
	/* The dummies that mark entries from C are at most as many as the true frames. */
	for (int steps = 0; address && steps < 2 * PL_MOST_PYTHON_FRAMES; steps++) {
		bool is_inner = steps < INNER_FRAMES;
		const char *frame =
			is_inner ? view_live(&reader, address, frame_size) : (const char *)address;

		if (!frame)
			break;
		address = word_at(frame, l->frame.previous);
		if (l->chain == PL_ENTRY_FRAMES &&
		    (uint8_t)frame[l->frame.owner] >= PL_ENTRY_FRAME_OWNER)
			continue;

		uint64_t object = word_at(frame, l->frame.code) & ~PL_PYTHON_POINTER_TAGS;
		const char *code = is_inner ? view_live(&reader, object, l->code.line_table + 8) :
					      (const char *)object;

		if (!code || word_at(code, l->object.type) != (uintptr_t)&PyCode_Type)
			break;

		/* An index has four bytes, and a pointer shows its place in the code by as many. */
		uint64_t place = object + (word_at(frame, l->frame.instruction) << 32);

		place += is_inner ?
				 hash_code(l, code) :
				 3 * word_at(code, l->code.name) + 5 * word_at(code, l->code.file);
		hash = pl_hash_mix(place, hash);
	}
	return hash;
}

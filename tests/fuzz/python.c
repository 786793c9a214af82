/*
 * The first byte chooses a version of Python. The rest is the memory of its process, which starts
 * with a thread's state, and also the text of a source file.
 */
#include "fuzz.h"
#include "python/stack.h"
#include "symbols/python_name.h"

/* Small numbers then make valid pointers. */
#define START 8
#define CODE_TYPE 0x7f

struct memory {
	struct pl_python_process process;
	const uint8_t *bytes;
	size_t size;
};

static const void *view(struct pl_python_process *process, uint64_t address, size_t size)
{
	const struct memory *memory = container_of(process, struct memory, process);
	uint64_t offset = address - START;

	return offset <= memory->size && size <= memory->size - offset ? memory->bytes + offset :
									 NULL;
}

static bool confirm(struct pl_python_process *process, uint64_t code, uint64_t hash)
{
	return hash % 4;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	uint32_t choice = (uint32_t)take_number(&input, 1), minor = 9 + choice % 6;
	struct pl_python_build build = { 0x030000f0 | minor << 16,
					 .is_free_threaded = choice == 11 };
	struct memory memory = { { pl_python_layout_of(build), CODE_TYPE, view,
				   choice & 64 ? NULL : view,
				   .confirm = choice & 32 ? confirm : NULL, .is_own = choice & 64 },
				 input.at,
				 input.left };
	size_t room = choice & 128 ? 2560 : PL_MOST_PYTHON_BYTES;
	pl_autofree struct pl_python_stack *stack = malloc(room);

	REQUIRE(stack && memory.process.layout);
	if (pl_read_python_stack(&memory.process, START, stack, room))
		REQUIRE(stack->size <= room && pl_is_python_stack(stack, stack->size));

	pl_autofree char *name =
		pl_qualify_python_name((const char *)input.at, input.left, "f", 1 + choice % 16);

	REQUIRE(name && name[strlen(name) - 1] == 'f');
	return 0;
}

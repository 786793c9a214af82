/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives the program its arguments and environment. They go below the stack that the core has made,
 * at a round distance from the top. So the addresses of the program's locals, and with them its
 * cache misses, do not depend on the size of its environment or on where perfloom is installed.
 */
#include "exact/launcher/launcher.h"

#include <elf.h>
#include <pub_tool_clientstate.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_machine.h>
#include <pub_tool_vki.h>
#include <pub_tool_vkiscnums.h>
#include <pub_tool_xarray.h>

/* Valgrind's core has these, and its interface for tools does not. */
extern Bool VG_(extend_stack)(ThreadId id, Addr lowest);
extern void VG_(set_SP)(ThreadId id, Addr pointer);
extern SysRes VG_(do_syscall)(UWord number, UWord, UWord, UWord, UWord, UWord, UWord, UWord, UWord);
extern Int VG_(cl_cmdline_fd);

#define STACK_STEP (64 << 10)
#define VECTORS_STEP (8 << 10)
#define USUAL_STACK (8 << 20)

/* A stack that is being filled, upwards from two places. */
struct filling {
	UWord *word;
	HChar *byte;
};

/* Gives the number of strings, and adds their size to `size`. */
static SizeT measure(HChar *const *strings, SizeT *size)
{
	SizeT count = 0;

	for (; strings[count]; count++)
		*size += VG_(strlen)(strings[count]) + 1;
	return count;
}

static void put_bytes(struct filling *stack, const void *bytes, SizeT size)
{
	*stack->word++ = (UWord)VG_(memcpy)(stack->byte, bytes, size);
	stack->byte += size;
}

static void put_strings(struct filling *stack, HChar *const *strings)
{
	for (; *strings; strings++)
		put_bytes(stack, *strings, VG_(strlen)(*strings) + 1);
	*stack->word++ = 0;
}

/* The core answers for /proc/self/cmdline from a file. */
static void show_command_line(const HChar *start, const HChar *end)
{
	VG_(do_syscall)(__NR_ftruncate, (UWord)VG_(cl_cmdline_fd), 0, 0, 0, 0, 0, 0, 0);
	VG_(lseek)(VG_(cl_cmdline_fd), 0, VKI_SEEK_SET);
	VG_(write)(VG_(cl_cmdline_fd), start, (Int)(end - start));
}

void lay_out_stack(ThreadId id)
{
	UWord *old = (UWord *)VG_(get_SP)(id);
	HChar **words = (HChar **)old + 1;
	SizeT nr_words = old[0], text_size = 0, core_text_size = 0, nr_auxiliary = 1;

	/* A script's interpreter comes before its path, and the name is lost in a native run too.
	 */
	if (nr_words == 1 + (SizeT)VG_(sizeXA)(VG_(args_for_client)))
		words[0] = native.name;
	measure(words, &text_size);

	HChar **core_environment = words + nr_words + 1;
	const Elf64_auxv_t *auxiliary =
		(void *)(core_environment + measure(core_environment, &core_text_size) + 1);

	for (const Elf64_auxv_t *each = auxiliary; each->a_type != AT_NULL; each++, nr_auxiliary++)
		if (each->a_type == AT_ENTRY)
			native.entry = each->a_un.a_val;

	SizeT nr_settings = measure(native.environment, &text_size);
	SizeT vectors_size =
		VG_ROUNDUP((1 + nr_words + 1 + nr_settings + 1 + 2 * nr_auxiliary) * sizeof(UWord),
			   VECTORS_STEP);
	Addr top = VG_(thread_get_stack_max)(id) + 1;
	Addr pointer = top - VG_ROUNDUP(top - (Addr)old + vectors_size + text_size, STACK_STEP);
	struct filling stack = { (UWord *)pointer, (HChar *)pointer + vectors_size };

	if (top - pointer + 2 * VKI_PAGE_SIZE > VG_(thread_get_stack_size)(id) ||
	    !VG_(extend_stack)(id, pointer - VG_STACK_REDZONE_SZB)) {
		VG_(printf)("perfloom: cannot run '%s': Argument list too long\n", native.name);
		VG_(exit)(EXIT_NOT_EXECUTABLE);
	}
	/* The core grows the stack at a SIGSEGV, for which a process under ptrace would stop. */
	VG_(extend_stack)
	(id, top - VG_MIN(VG_(thread_get_stack_size)(id) - 2 * VKI_PAGE_SIZE, USUAL_STACK));
	*stack.word++ = nr_words;
	put_strings(&stack, words);
	show_command_line((HChar *)pointer + vectors_size, stack.byte);
	put_strings(&stack, native.environment);
	VG_(memcpy)(stack.word, auxiliary, nr_auxiliary * sizeof(*auxiliary));
	VG_(set_SP)(id, pointer);
}

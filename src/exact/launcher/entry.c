/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tool's entry point. It runs before the core has started, so it cannot allocate. */
#include "exact/launcher/launcher.h"

#include <elf.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_vki.h>

/* Valgrind's core has this, and its interface for tools does not. */
extern Word VG_(clo_main_stacksize);

#define LAUNCHER_SETTING "VALGRIND_LAUNCHER="
#define TMPDIR_SETTING "TMPDIR="
#define NR_CORE_SETTINGS 3
#define LARGEST_STACK (1UL << 30)

struct native_start native;

HChar *value_of(const HChar *text, const HChar *start)
{
	SizeT length = VG_(strlen)(start);

	return VG_(strncmp)(text, start, length) == 0 ? (HChar *)text + length : NULL;
}

/* The core has set VALGRIND_LIB for an exec. `setting` is the program's own, or NULL. */
static void restore_lib(HChar *setting)
{
	HChar **kept = native.environment;

	for (HChar **each = kept; *each; each++) {
		if (!value_of(*each, LIB_SETTING))
			*kept++ = *each;
		else if (setting)
			*kept++ = setting;
	}
	*kept = NULL;
}

/* The core keeps its copies of /proc/self/cmdline and /proc/self/auxv in temporary files. */
static const HChar *temporary_folder(void)
{
	const HChar *own = VG_(getenv)("TMPDIR");

	if (own && VG_(strlen)(own) < VKI_PATH_MAX && VG_(access)(own, False, True, True) == 0)
		return own;
	return VG_(access)("/tmp", False, True, True) == 0 ? "/tmp" : "/dev/shm";
}

/* Left to itself, the core gives the main thread at most 16 MB, whatever `ulimit -s` allows. */
static void size_stack(void)
{
	struct vki_rlimit limit;

	if (VG_(getrlimit)(VKI_RLIMIT_STACK, &limit) == 0)
		VG_(clo_main_stacksize) = (Word)VG_MIN(limit.rlim_cur, LARGEST_STACK);
}

/* The core's own entry point takes the vectors in the form that the kernel puts on a stack. */
static _Noreturn void start_core(HChar **words, SizeT nr_words, const Elf64_auxv_t *auxiliary)
{
	static HChar launcher[sizeof(LAUNCHER_SETTING) + VKI_PATH_MAX] = LAUNCHER_SETTING;
	static HChar folder[sizeof(TMPDIR_SETTING) + VKI_PATH_MAX] = TMPDIR_SETTING;
	/* At an exec, the core takes whatever starts with its VALGRIND_LIB out of LD_LIBRARY_PATH.
	 */
	HChar *settings[NR_CORE_SETTINGS + 1] = { launcher, folder, LIB_SETTING "/dev/null/none" };
	SizeT nr_auxiliary = 1;

	for (const Elf64_auxv_t *each = auxiliary; each->a_type != AT_NULL; each++, nr_auxiliary++)
		if (each->a_type == AT_EXECFN)
			VG_(strcat)(launcher, (const HChar *)each->a_un.a_val);
	VG_(strcat)(folder, temporary_folder());

	UWord stack[1 + nr_words + 1 + NR_CORE_SETTINGS + 1 + 2 * nr_auxiliary];
	UWord *environment = stack + 1 + nr_words + 1;

	stack[0] = nr_words;
	VG_(memcpy)(stack + 1, words, (nr_words + 1) * sizeof(*words));
	VG_(memcpy)(environment, settings, sizeof(settings));
	VG_(memcpy)
	(environment + NR_CORE_SETTINGS + 1, auxiliary, nr_auxiliary * sizeof(*auxiliary));
	__asm__ volatile("mov %0, %%rsp; jmp _start" : : "r"(stack) : "memory");
	__builtin_unreachable();
}

static __attribute__((used)) _Noreturn void enter(UWord *stack)
{
	HChar **words = (HChar **)stack + 1, **kept = words + 1, **word = kept, **end;
	HChar *lib = NULL, *file = NULL;

	VG_(client_envp) = native.environment = words + stack[0] + 1;
	for (end = native.environment; *end;)
		end++;
	for (; stack[0] && *word && VG_(strcmp)(*word, "--") != 0; word++) {
		HChar *value;

		if ((value = value_of(*word, NAME_OPTION)))
			native.name = value;
		else if ((value = value_of(*word, FILE_OPTION)))
			file = value;
		else if ((value = value_of(*word, LIB_OPTION)))
			lib = value - VG_(strlen)(LIB_SETTING);
		else
			*kept++ = *word;
	}
	if (!stack[0] || !word[0] || !word[1]) {
		VG_(printf)("This tool is run by 'perfloom stat --exact'.\n");
		VG_(exit)(2);
	}

	Bool follows_exec = native.name != NULL;

	if (follows_exec)
		restore_lib(lib);
	else
		native.name = word[1];
	word[1] = find_program(file ?: word[1], !follows_exec);
	while (*word)
		*kept++ = *word++;
	*kept = NULL;
	size_stack();
	start_core(words, (SizeT)(kept - words), (const Elf64_auxv_t *)(end + 1));
}

__asm__(".pushsection .text\n"
	".globl launcher_entry\n"
	"launcher_entry:\n"
	"	mov %rsp, %rdi\n"
	"	and $-16, %rsp\n"
	"	call enter\n"
	".popsection\n");

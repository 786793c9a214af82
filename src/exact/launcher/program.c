/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the program's file, and refuses one that the core cannot run. This cannot allocate. */
#include "exact/launcher/launcher.h"

#include <elf.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_vki.h>

#define DEFAULT_PATH "/bin:/usr/bin" /* as execvp() has it */
#define MOST_INTERPRETERS 4	     /* as the kernel has it */

static _Noreturn void refuse(const HChar *name, const HChar *cause, Int status)
{
	VG_(printf)("perfloom: cannot run '%s': %s\n", name, cause);
	VG_(exit)(status);
}

static Bool is_executable(const HChar *path)
{
	struct vg_stat status;

	return !sr_isError(VG_(stat)(path, &status)) && VKI_S_ISREG(status.mode) &&
	       VG_(access)(path, False, False, True) == 0;
}

static HChar *search(const HChar *name, const HChar *folders)
{
	static HChar path[VKI_PATH_MAX];
	Bool exists = False;

	for (const HChar *folder = folders; *name;) {
		SizeT length = VG_(strcspn)(folder, ":");

		if (length + VG_(strlen)(name) + sizeof("./") <= sizeof(path)) {
			VG_(strcpy)(path, ".");
			VG_(memcpy)(path, folder, length);
			VG_(sprintf)(path + VG_MAX(length, 1), "/%s", name);
			if (is_executable(path))
				return path;
			exists |= VG_(access)(path, False, False, False) == 0;
		}
		if (!folder[length])
			break;
		folder += length + 1;
	}
	refuse(name, exists ? "Permission denied" : "command not found",
	       exists ? EXIT_NOT_EXECUTABLE : EXIT_NOT_FOUND);
}

/* The core would hand some programs for other machines to the shell, as if they were scripts. */
static void check_machine(const HChar *path)
{
	union {
		Elf64_Ehdr elf;
		HChar text[256];
	} head;
	const HChar *file = path;

	for (int depth = 0; depth <= MOST_INTERPRETERS; depth++) {
		Int fd = VG_(fd_open)(file, VKI_O_RDONLY | VKI_O_NONBLOCK, 0);

		if (fd < 0)
			return;
		VG_(memset)(&head, 0, sizeof(head));
		VG_(read)(fd, &head, sizeof(head) - 1);
		VG_(close)(fd);
		if (VG_(memcmp)(head.text, ELFMAG, SELFMAG) == 0 &&
		    (head.elf.e_ident[EI_CLASS] != ELFCLASS64 || head.elf.e_machine != EM_X86_64))
			refuse(path, "--exact runs only 64-bit x86 programs", EXIT_NOT_EXECUTABLE);
		if (VG_(memcmp)(head.text, "#!", 2) != 0)
			return;

		HChar *interpreter = head.text + 2 + VG_(strspn)(head.text + 2, " \t");

		interpreter[VG_(strcspn)(interpreter, " \t\n")] = '\0';
		file = interpreter;
	}
}

HChar *find_program(HChar *name, Bool searches_path)
{
	HChar *path = name;

	if (!VG_(strchr)(name, '/'))
		path = search(name, searches_path ? VG_(getenv)("PATH") ?: DEFAULT_PATH : ".");
	check_machine(path);
	return path;
}

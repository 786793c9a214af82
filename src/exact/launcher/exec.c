/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Passes on to the next program what the core loses at an exec. */
#include "exact/launcher/launcher.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_clientstate.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_tooliface.h>
#include <pub_tool_vki.h>
#include <pub_tool_vkiscnums.h>
#include <pub_tool_xarray.h>

/* How many options at the end of the core's list are for an exec that has not succeeded yet. */
static Word nr_added;

static Bool is_readable(const void *start, SizeT size)
{
	return VG_(am_is_valid_for_client)((Addr)start, size, VKI_PROT_READ);
}

/* Gives a string of the program's, or NULL for a bad pointer. */
static const HChar *readable_string(const HChar *start)
{
	for (const HChar *at = start;; at++) {
		if ((at == start || VG_IS_PAGE_ALIGNED(at)) && !is_readable(at, 1))
			return NULL;
		if (!*at)
			return start;
	}
}

/* Gives a string of one of the program's vectors, or NULL at its end. */
static const HChar *string_at(const HChar *const *slot)
{
	return is_readable(slot, sizeof(*slot)) ? readable_string(*slot) : NULL;
}

static void add_option(const HChar *name, const HChar *value)
{
	HChar *option = VG_(malloc)("perfloom.option", VG_(strlen)(name) + VG_(strlen)(value) + 1);

	VG_(sprintf)(option, "%s%s", name, value);
	VG_(addToXA)(VG_(args_for_valgrind), &option);
	nr_added++;
}

static void drop_added_options(void)
{
	XArray *options = VG_(args_for_valgrind);

	for (; nr_added; nr_added--) {
		VG_(free)(*(HChar **)VG_(indexXA)(options, VG_(sizeXA)(options) - 1));
		VG_(dropTailXA)(options, 1);
	}
}

static void add_own_file(const HChar *path)
{
	const NSegment *segment = VG_(am_find_nsegment)(native.entry);
	const HChar *own = segment ? VG_(am_get_filename)(segment) : NULL;

	if (path && own && VG_(strcmp)(path, "/proc/self/exe") == 0)
		add_option(FILE_OPTION, own);
}

static void before_system_call(ThreadId id, UInt number, UWord *arguments, UInt nr_arguments)
{
	if (number != __NR_execve && number != __NR_execveat)
		return;

	const HChar *const *path = (const HChar *const *)arguments + (number == __NR_execveat);
	const HChar *const *const *vectors = (const HChar *const *const *)path + 1;
	const HChar *setting;

	drop_added_options();
	add_own_file(readable_string(*path));
	add_option(NAME_OPTION, string_at(vectors[0]) ?: "");
	for (const HChar *const *slot = vectors[1]; (setting = string_at(slot)); slot++)
		if ((setting = value_of(setting, LIB_SETTING)))
			add_option(LIB_OPTION, setting);
	add_option("--", "");
}

static void before_first_instruction(ThreadId id)
{
	static Bool has_started;

	if (!has_started)
		lay_out_stack(id);
	has_started = True;
}

void launcher_register(system_call_hook *after_system_call)
{
	VG_(needs_syscall_wrapper)(before_system_call, after_system_call);
	VG_(track_pre_thread_first_insn)(before_first_instruction);
}

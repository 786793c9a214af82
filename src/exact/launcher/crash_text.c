/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Mends the text that the core prints when the program crashes, through the linker's --wrap. */
#include <pub_tool_aspacemgr.h>
#include <pub_tool_basics.h>
#include <pub_tool_execontext.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_machine.h>
#include <pub_tool_threadstate.h>

void print_crash_place(ExeContext *stack) __asm__("__wrap_vgPlain_pp_ExeContext");
UInt print_message(const HChar *format, ...) __asm__("__wrap_vgPlain_umsg") PRINTF_CHECK(1, 2);

/* The callers in a crash's stack would be guesses, as the core has no unwind tables. */
void print_crash_place(ExeContext *stack)
{
	Addr place = VG_(get_IP)(VG_(get_running_tid)());
	const NSegment *segment = VG_(am_find_nsegment)(place);
	const HChar *path = segment ? VG_(am_get_filename)(segment) : NULL;

	if (path)
		VG_(umsg)
	("   at %#lx, offset %#lx of %s\n", place, place - segment->start + (Addr)segment->offset,
	 path);
	else VG_(umsg)("   at %#lx\n", place);
}

/* The core's advice on a stack overflow names an option that perfloom's users cannot give. */
UInt print_message(const HChar *format, ...)
{
	va_list values;

	if (VG_(strstr)(format, "using the --main-stacksize= flag"))
		return VG_(message)(Vg_UserMsg, " main thread stack with 'ulimit -s'.\n");
	va_start(values, format);

	UInt length = VG_(vmessage)(Vg_UserMsg, format, values);

	va_end(values);
	return length;
}

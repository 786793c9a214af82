/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps the core from reading symbols and debug information, which the tool does not need. That
 * takes most of the time of a start, and a core gives up on DWARF that is newer than itself.
 *
 * The linker's --wrap sends the core's calls here. It misses those within a core that was built
 * with link-time optimisation, which then only starts more slowly.
 */
#include <pub_tool_basics.h>

ULong skip_debug_info(Addr start, Bool is_own, Int fd) __asm__("__wrap_vgPlain_di_notify_mmap");

ULong skip_debug_info(Addr start, Bool is_own, Int fd)
{
	return 0;
}

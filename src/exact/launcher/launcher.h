/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Starts a program under the tool, with no part of an installed Valgrind. The tool is its own
 * launcher, which perfloom runs first and Valgrind's core runs again at each exec:
 *
 *     TOOL OPTION... -- PROGRAM ARGUMENT...
 *
 * The core gets a small environment of its own. The program gets the one that the tool was given,
 * without the library that the core would preload.
 */
#pragma once

#include <pub_tool_basics.h>

/* Valgrind's core has this, and its interface for tools does not. */
extern Int VG_(access)(const HChar *path, Bool reads, Bool writes, Bool executes);

/* At an exec the core drops argv[0] and overwrites VALGRIND_LIB, so these options carry them. */
#define NAME_OPTION "--exec-name="
#define LIB_SETTING "VALGRIND_LIB="
#define LIB_OPTION "--exec-" LIB_SETTING
/* The file to run in place of /proc/self/exe, which is the tool. */
#define FILE_OPTION "--exec-file="

#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127

/* What the program would have started with in a native run. */
extern struct native_start {
	HChar *name; /* argv[0] */
	HChar **environment;
	Addr entry; /* in the program's own file, and not in its loader */
} native;

typedef void system_call_hook(ThreadId id, UInt number, UWord *arguments, UInt nr_arguments,
			      SysRes result);

/* The tool calls this before its options. It takes the hooks for system calls and first runs. */
void launcher_register(system_call_hook *after_system_call);

/* Gives what follows the start of an option or a setting, or NULL if it starts otherwise. */
HChar *value_of(const HChar *text, const HChar *start);

/* Gives the file that execvp() or execve() would run. It exits if the core cannot run that. */
HChar *find_program(HChar *name, Bool searches_path);

void lay_out_stack(ThreadId id);

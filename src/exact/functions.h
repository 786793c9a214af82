/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <pub_tool_basics.h>

struct function {
	Addr start;
	SizeT size;
};

/*
 * The function that holds an address, by the index of its file's unwinding rules, which stripped
 * files have too. It is all zeros where there is no such index, or no rule.
 */
struct function function_at(Addr address);

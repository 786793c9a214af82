/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <pub_tool_basics.h>

/*
 * The start of the function that holds an address, by the index of its file's unwinding rules,
 * which stripped files have too. It is 0 where there is no such index.
 */
Addr function_at(Addr address);

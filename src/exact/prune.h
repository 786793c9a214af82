/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "exact/tool.h"

/*
 * Drops the writes to registers that are written again before anything can see them. The loads that
 * have fed them stay in the block, where they can be counted, until Valgrind tidies up after us.
 */
void drop_overwritten_registers(IRSB *block);

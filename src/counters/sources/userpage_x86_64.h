/* The x86-64 part of counters/sources/userpage.h. */
#pragma once

#include "base/util.h"

#define PL_USER_READ_CONFIG1 0

PL_INLINE uint64_t pl_read_pmc(uint32_t counter)
{
	return __builtin_ia32_rdpmc((int)counter);
}

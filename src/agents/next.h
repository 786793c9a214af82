/* The function that a preloaded one stands in front of. */
#pragma once

#include <dlfcn.h>

#include "base/util.h"

#define PL_NEXT(function)                                              \
	({                                                             \
		static __typeof__(function) *next;                     \
		if (!READ_ONCE(next))                                  \
			WRITE_ONCE(next, dlsym(RTLD_NEXT, #function)); \
		READ_ONCE(next);                                       \
	})

/* Finds the function that a preloaded one of the same name hides, so as to pass a call on. */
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

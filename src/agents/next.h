/* Finds the function that a preloaded one of the same name hides, so as to pass a call on. */
#pragma once

#include <dlfcn.h>

#include "base/util.h"

/*
 * At file scope, before PL_NEXT(). dlsym() takes the loader's lock and clears dlerror(), so it is
 * called at the start. Only a call from an earlier constructor has to look the function up itself.
 */
#define PL_DECLARE_NEXT(function) PL_DECLARE_NEXT_BY(dlsym, function)

/* The same, with a function of dlsym()'s type to look it up. */
#define PL_DECLARE_NEXT_BY(look_up, function)                                       \
	static __typeof__(function) *next_##function;                               \
	__attribute__((constructor(101))) static void find_next_##function(void)    \
	{                                                                           \
		if (!READ_ONCE(next_##function))                                    \
			WRITE_ONCE(next_##function, look_up(RTLD_NEXT, #function)); \
	}                                                                           \
	static __typeof__(function) *next_##function

#define PL_NEXT(function) (find_next_##function(), READ_ONCE(next_##function))

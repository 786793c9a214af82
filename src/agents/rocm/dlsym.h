/*
 * A lookup on a library's handle goes past all preloaded libraries. Triton, ctypes and the
 * runtime's own hipGetProcAddress() find HIP's functions in this way, so the stub also stands in
 * for dlsym().
 *
 * libc tells who calls dlsym() by the return address, and RTLD_NEXT and RTLD_DEFAULT depend on
 * that. So our dlsym() is written in assembly: it asks pl_choose_dlsym(), and jumps to the answer.
 */
#pragma once

#include "base/util.h"

typedef void *pl_dlsym_function(void *handle, const char *name);

PL_HIDDEN pl_dlsym_function *pl_choose_dlsym(void *handle, const char *name);

/* The dlsym() that ours hides. */
PL_HIDDEN pl_dlsym_function *pl_next_dlsym(void);

/* A symbol version of dlsym() that every glibc for this CPU has. */
extern const char pl_dlsym_version[] PL_HIDDEN;

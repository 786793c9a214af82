/*
 * ROCm has no hook for tools, so its functions have to be hidden by a preloaded library, in every
 * process that might call them. That library is this stub, which does nothing until the first call
 * of HIP or roctx, and only then loads the agent for it.
 */
#pragma once

/*
 * dlsym(RTLD_NEXT) from the stub's place in the search order, which a loaded agent does not have.
 */
void *pl_find_after_stub(const char *name);

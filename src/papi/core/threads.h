/* The threads that PAPI_list_threads() knows of. Counting needs none of this. */
#pragma once

#include "papi/core/internal.h"

/* Adds the calling thread, if it is new. Gives PAPI's error code. */
int pl_papi_register(void);

void pl_papi_forget_threads(void);

/* Whether PAPI_thread_init() has been called. */
bool pl_papi_names_threads(void);

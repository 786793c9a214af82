/* What all parts of libpapi share. */
#pragma once

#include <papi.h>

#include "base/util.h"

/* Records an error code, and reports it as PAPI_set_debug() has asked. */
void pl_papi_report_error(int code);

/* Gives the code back, after that if it is an error. */
static inline int pl_papi_error(int code)
{
	if (code < 0)
		pl_papi_report_error(code);
	return code;
}

/* Whether PAPI_library_init() has been called, and PAPI_shutdown() not since. */
bool pl_papi_ready(void);

/* For PAPI_is_initialized(). */
void pl_papi_note_high_level(void);

/* The CPU's nominal cycles in a second. */
uint64_t pl_papi_hz(void);

bool pl_papi_is_estimate(int event_code);

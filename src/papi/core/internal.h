/* What all parts of libpapi share. */
#pragma once

#include <papi.h>

#include "base/util.h"

/* Copies a text into one of the arrays of PAPI's structs. */
#define PL_PAPI_COPY(field, text) snprintf(field, sizeof(field), "%s", text)

/* The calling thread's last error code, for PAPI_perror(). */
extern PL_TLS int pl_papi_last_error PL_HIDDEN;

/* Records an error code, and reports it as PAPI_set_debug() has asked. */
void pl_papi_report_error(int code);

/* Gives the code back, and records it first if it is an error. */
static inline int pl_papi_error(int code)
{
	if (code < 0)
		pl_papi_report_error(code);
	return code;
}

/* Turns one of libperfloom's errors into PAPI's code. It sets errno for PAPI_ESYS. */
int pl_papi_translate(int err);

/* Whether PAPI_library_init() has been called, and PAPI_shutdown() not since. */
bool pl_papi_ready(void);

/* Has PAPI_is_initialized() say that a high-level call has been made. */
void pl_papi_note_high_level(void);

/* The CPU's nominal cycles in a second. */
uint64_t pl_papi_hz(void);

bool pl_papi_is_estimate(int event_code);

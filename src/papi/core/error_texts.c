/* PAPI's error codes: their texts, and the ways to print them. */
#include <stdio.h>

#include "papi/core/options.h"

static const struct {
	const char *symbol;
	const char *text;
} errors[] = {
#define ERROR(code, text) [-(code)] = { #code, text }
	ERROR(PAPI_OK, "No error"),
	ERROR(PAPI_EINVAL, "Invalid argument"),
	ERROR(PAPI_ENOMEM, "Out of memory"),
	ERROR(PAPI_ESYS, "A system call failed"),
	ERROR(PAPI_ECMP, "The component does not support this"),
	ERROR(PAPI_ECLOST, "The counters are no longer within reach"),
	ERROR(PAPI_EBUG, "Internal error"),
	ERROR(PAPI_ENOEVNT, "Event does not exist"),
	ERROR(PAPI_ECNFLCT, "The event does not fit beside the others"),
	ERROR(PAPI_ENOTRUN, "The event set is not running"),
	ERROR(PAPI_EISRUN, "An event set is running"),
	ERROR(PAPI_ENOEVST, "There is no such event set"),
	ERROR(PAPI_ENOTPRESET, "The event is not a preset"),
	ERROR(PAPI_ENOCNTR, "The hardware has no counters"),
	ERROR(PAPI_EMISC, "Unknown error"),
	ERROR(PAPI_EPERM, "Permission denied"),
	ERROR(PAPI_ENOINIT, "The library is not initialized"),
	ERROR(PAPI_ENOCMP, "No component is assigned, or there is no such component"),
	ERROR(PAPI_ENOSUPP, "Not supported"),
	ERROR(PAPI_ENOIMPL, "Not implemented"),
	ERROR(PAPI_EBUF, "The buffer is too small"),
	ERROR(PAPI_EINVAL_DOM, "The event set's domain does not allow this"),
	ERROR(PAPI_EATTR, "The event has wrong or missing attributes"),
	ERROR(PAPI_ECOUNT, "Too many events or attributes"),
	ERROR(PAPI_ECOMBO, "These features do not go together"),
	ERROR(PAPI_ECMP_DISABLED, "The event's component is disabled"),
	ERROR(PAPI_EDELAY_INIT, "The component is not initialized yet"),
	ERROR(PAPI_EMULPASS, "The event takes several passes"),
#undef ERROR
};

char *PAPI_strerror(int code)
{
	return code <= 0 && code > -(int)ARRAY_SIZE(errors) ? (char *)errors[-code].text : NULL;
}

void PAPI_perror(const char *message)
{
	const char *text = PAPI_strerror(pl_papi_last_error);

	fprintf(stderr, "%s%s%s\n", message ? message : "", message && *message ? ": " : "",
		text ? text : "");
}

int pl_papi_default_debug_handler(int code)
{
	int level = READ_ONCE(pl_papi_defaults.debug_level);

	if (level != PAPI_QUIET && PAPI_strerror(code))
		fprintf(stderr, "PAPI Error: Error Code %d,%s,%s\n", code, errors[-code].symbol,
			errors[-code].text);
	if (level == PAPI_VERB_ESTOP)
		exit(-code);
	return code;
}

/* Recording PAPI's error codes, and translating ours to them. Async-signal-safe. */
#include "papi/core/options.h"

PL_TLS int pl_papi_last_error;

void pl_papi_report_error(int code)
{
	PAPI_debug_handler_t handler = READ_ONCE(pl_papi_defaults.debug_handler);

	pl_papi_last_error = code;
	if (handler && READ_ONCE(pl_papi_defaults.debug_level) != PAPI_QUIET)
		handler(code);
}

int pl_papi_translate(int err)
{
	switch (-err) {
	case 0:
		return PAPI_OK;
	case ENOENT:
	case ELIBACC:
		return PAPI_ENOEVNT;
	case EINVAL:
		return PAPI_EINVAL;
	case ENOMEM:
		return PAPI_ENOMEM;
	case EACCES:
	case EPERM:
		return PAPI_EPERM;
	case ENOSPC:
		return PAPI_ECNFLCT;
	case E2BIG:
		return PAPI_ECOUNT;
	case ESTALE:
		return PAPI_ENOEVST;
	case EBADF:
		return PAPI_ECLOST;
	default:
		errno = -err;
		return PAPI_ESYS;
	}
}

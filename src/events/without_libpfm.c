/* Takes the place of events/native.c on a machine that lacks libpfm4's headers. */
#include "base/error.h"
#include "events/native.h"

int pl_native_encode(const char *name, struct pl_counter *counter)
{
	return pl_fail(ELIBACC, "the CPU's own events need libpfm4, and this copy of libperfloom "
				"was built without its headers (libpfm4-dev)");
}

int pl_native_list_all(pl_native_list *list)
{
	return pl_native_encode(NULL, NULL);
}

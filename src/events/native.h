/* The CPU's own events, by libpfm4. The library is loaded when the first name needs it. */
#pragma once

#include "events/event.h"

/* Gives -ESRCH, with no message, if libpfm4 does not know the event, and -ELIBACC without it. */
int pl_native_encode(const char *name, struct pl_counter *counter);

/* The strings last as long as the process. */
struct pl_native_event {
	const char *pmu;
	const char *name;
	const char *umask; /* It is NULL for the event itself, which precedes its unit masks. */
	const char *description;
};

typedef PL_VEC(struct pl_native_event) pl_native_list;

/* Lists the events of this machine's core PMUs. */
int pl_native_list_all(pl_native_list *list);

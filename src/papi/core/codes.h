/* PAPI's event codes. A preset's holds its index, and a native event's its place in a list of
 * names. */
#pragma once

#include "events/preset.h"
#include "papi/core/internal.h"

/* These give PAPI's error codes, and do not record them. */

/* The preset's index, or -1 if the code is not a preset's. */
int pl_papi_preset_index(int code);

/* Whether the code has a name, on this machine or not. */
int pl_papi_check_code(int code);

int pl_papi_code_of(const char *name, int *code);

int pl_papi_resolve(int code, struct pl_event *event);

/* Whether the event opens here. `estimate` may be NULL. */
int pl_papi_try(int code, bool *estimate);

/* Has the event count in `domain`, unless its name says otherwise. */
void pl_papi_apply_domain(struct pl_event *event, int domain);

/* The strings last as long as the process. */
struct pl_papi_native {
	const char *name;
	const char *description;
	bool listed;   /* and not merely named by the program */
	bool is_umask; /* of the last listed event before it that is not */
};

/* False if there is none. With `list`, this machine's events are put in the list first. */
bool pl_papi_native_at(size_t index, bool list, struct pl_papi_native *native);

/* From one of the core's errors. It sets errno for PAPI_ESYS. */
int pl_papi_translate(int err);

/* Whether PAPI_disable_component() has turned the one component off. */
bool pl_papi_disabled(void);

/* PAPI's event codes. A code holds the index of a preset, a native event or a sensor. */
#pragma once

#include "counters/plan.h"
#include "events/preset.h"
#include "papi/components/component.h"

/* These give PAPI's error codes, and do not record them. */

/* The preset's index, or -1 if the code is not a preset's. */
int pl_papi_preset_index(int code);

/* Gives PAPI_OK if the code stands for an event, even one that this machine cannot count. */
int pl_papi_check_code(int code);

int pl_papi_code_of(const char *name, int *code);

int pl_papi_resolve(int code, struct pl_event *event);

/* Gives PAPI_OK if the event opens, and PAPI_EPERM if that is denied. `formula` may be NULL. */
int pl_papi_try(int code, struct pl_formula *formula);

/* Has the event count in `domain`, unless its name says otherwise. */
void pl_papi_apply_domain(struct pl_event *event, int domain);

/* The strings last as long as the process. */
struct pl_papi_native {
	const char *name;
	const char *description;
	bool listed;   /* Enumeration shows it. The others are names that the program has used. */
	bool is_umask; /* It is a unit mask of the nearest event before it in the list. */
};

/* False past the end. With `list`, this machine's events are put in the list first. */
bool pl_papi_native_at(size_t index, bool list, struct pl_papi_native *native);

/* The kernel's tracepoints, named "SYSTEM:EVENT". Only tracefs knows their numbers. */
#pragma once

#include "events/event.h"

/* Where tracefs may be mounted, up to a NULL. It is a variable so that tests can make one up. */
extern const char *pl_tracefs_folders[] PL_HIDDEN;

/* Gives false, and sets no message, unless the name is that of a tracepoint that we may read. */
bool pl_tracepoint_encode(const char *name, struct pl_counter *counter);

/* Fails, with the reason and the remedy, if a name that is unknown looks like a tracepoint's. */
int pl_tracepoint_explain(const char *name);

/* Adds the tracepoints that match a shell pattern, or says why tracefs cannot be read. */
int pl_tracepoint_list(const char *pattern, pl_strings *names);

/* What the parser of lists needs from the parser of single events. */
#pragma once

#include "base/error.h"
#include "events/event.h"

#define PL_MODIFIERS "ukUKpP"

struct pl_modifiers {
	enum pl_mode mode;
	uint8_t precise;
};

/* Adds what letters such as "upp" ask for, or says which of them is no modifier. */
int pl_modifiers_add(struct pl_modifiers *modifiers, const char *letters, size_t length);

/* pl_event_parse() for a member of a group, whose modifiers add to the event's own. */
int pl_event_parse_with(const char *name, struct pl_modifiers modifiers, struct pl_event *event);

static inline int pl_fail_long_name(const char *name)
{
	return pl_fail(EINVAL, "the event name '%.32s...' is longer than %d bytes", name,
		       PL_MAX_EVENT_NAME - 1);
}

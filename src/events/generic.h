/* The kernel's generic events, under perf's names. */
#pragma once

#include "events/event.h"

struct pl_generic_event {
	const char *name;
	const char *alias; /* A second name, or NULL. */
	uint32_t type;
	uint64_t config;
	const char *description;
};

/* Walks the events. Gives NULL past the last. */
const struct pl_generic_event *pl_generic_at(size_t index);

/* Finds an event by name or alias, in any letter case and with '_' for '-'. Or gives NULL. */
const struct pl_generic_event *pl_generic_find(const char *name);

const struct pl_generic_event *pl_generic_by_encoding(uint32_t type, uint64_t config);

/* Whether the name is one of perf's raw codes, such as "r00c0". */
bool pl_is_raw_code(const char *name, uint64_t *code);

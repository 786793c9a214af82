/* The kernel's generic events, under perf's names. */
#pragma once

#include "events/event.h"

struct pl_generic_event {
	const char *name;
	const char *alias; /* or NULL */
	uint32_t type;
	uint64_t config;
	const char *description;
};

/* NULL past the last. */
const struct pl_generic_event *pl_generic_at(size_t index);

/* By name or alias, in any letter case, with '_' for '-'. NULL if there is none. */
const struct pl_generic_event *pl_generic_find(const char *name);

const struct pl_generic_event *pl_generic_by_encoding(uint32_t type, uint64_t config);

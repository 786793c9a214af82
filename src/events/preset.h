/* PAPI's preset events: portable names for sums of the CPU's own events. */
#pragma once

#include "events/event.h"

/* PAPI 7.3 added the last two presets. A libpapi for an older header must not show them. */
#if defined(PERFLOOM_PAPI_ABI) && PERFLOOM_PAPI_ABI < 73
#define PL_NR_PRESETS 108
#else
#define PL_NR_PRESETS 110
#endif

enum pl_preset_kind {
	PL_PRESET_MISC = 1 << 0,
	PL_PRESET_INSTRUCTIONS = 1 << 1,
	PL_PRESET_IDLE = 1 << 2,
	PL_PRESET_BRANCH = 1 << 3,
	PL_PRESET_CONDITIONAL = 1 << 4,
	PL_PRESET_MEMORY = 1 << 5,
	PL_PRESET_CACHE = 1 << 6,
	PL_PRESET_L1 = 1 << 7,
	PL_PRESET_L2 = 1 << 8,
	PL_PRESET_L3 = 1 << 9,
	PL_PRESET_TLB = 1 << 10,
	PL_PRESET_FLOAT = 1 << 11,
};

struct pl_preset {
	const char *name;  /* PAPI's name, such as "PAPI_TOT_CYC". */
	const char *label; /* A description in a few words. */
	const char *description;
	unsigned int kinds; /* A mask of enum pl_preset_kind. */
};

/* The index is PAPI's code without the preset bit. NULL past the last. */
const struct pl_preset *pl_preset_at(size_t index);

/* Finds a preset by its name, in any letter case. Gives the index, or -1. */
int pl_preset_find(const char *name);

#define PL_NOTE_SIMULATED "Simulated: it comes from a model of the CPU, in user mode."

/* How this CPU counts a preset. */
struct pl_preset_recipe {
	struct pl_event event; /* It has the preset's name, or perf's if it is one generic event. */
	char term_names[PL_MAX_TERMS][PL_MAX_EVENT_NAME]; /* pl_event_parse() accepts each. */
	const char *note;				  /* A caveat for the user, or "". */
};

/* Gives -ENOENT, with a message, if this CPU's tables lack the preset. The kernel is not asked. */
int pl_preset_resolve(size_t index, struct pl_preset_recipe *recipe);

/* The metrics that -M offers, and the ways in which a machine may give each. */
#pragma once

#include "events/preset_table.h"

#define PL_MAX_RECIPES 8

struct pl_metric_recipe {
	const char *formula; /* as in metrics/formula.h, with any name of an event that parses */
	const struct pl_preset_cpu *cpus[2]; /* If it names any, it is only for those. */
};

struct pl_metric {
	const char *name;
	const char *unit;    /* "fraction" for a part of a whole, and empty for any other ratio */
	const char *aliases; /* Other tools' names for it, with blanks between them. */
	const char *sets;    /* The names that choose it along with others, in the same form. */
	const char *description;
	const char *needs; /* What a machine must have, for the message that it does not. */
	struct pl_metric_recipe recipes[PL_MAX_RECIPES]; /* The first whose events open is taken. */
};

/* Walks the metrics. Gives NULL past the last. */
const struct pl_metric *pl_metric_at(size_t index);

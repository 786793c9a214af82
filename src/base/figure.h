/* A number that says what it is. */
#pragma once

#include <perfloom.h>

#include "base/util.h"

struct pl_figure {
	uint64_t value; /* or PERFLOOM_UNKNOWN */
	enum perfloom_quality quality;
};

#define PL_NO_FIGURE ((struct pl_figure){ PERFLOOM_UNKNOWN, PERFLOOM_PARTIAL })
#define PL_NR_QUALITIES (PERFLOOM_PARTIAL + 1)

static inline bool pl_known(struct pl_figure figure)
{
	return figure.value != PERFLOOM_UNKNOWN;
}

static inline struct pl_figure pl_measured(uint64_t value)
{
	return (struct pl_figure){ value, PERFLOOM_MEASURED };
}

static inline enum perfloom_quality pl_worse(enum perfloom_quality a, enum perfloom_quality b)
{
	return a > b ? a : b;
}

/* If just one of the two is unknown, the sum is a lower bound. */
static inline struct pl_figure pl_figure_add(struct pl_figure a, struct pl_figure b)
{
	if (!pl_known(a) || !pl_known(b))
		return (struct pl_figure){ pl_min(a.value, b.value), PERFLOOM_PARTIAL };
	return (struct pl_figure){ a.value + b.value, pl_worse(a.quality, b.quality) };
}

/* The word for a quality, in profiles and in all output. */
static inline const char *pl_quality_name(enum perfloom_quality quality)
{
	static const char *const names[PL_NR_QUALITIES] = { "exact", "measured", "scaled",
							    "estimated", "partial" };

	return names[quality];
}

/* What goes in front of a number for people. */
static inline const char *pl_quality_mark(enum perfloom_quality quality)
{
	static const char *const marks[PL_NR_QUALITIES] = { "", "", "*", "~", ">" };

	return marks[quality];
}

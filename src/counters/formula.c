/* From readings to the values of events. Async-signal-safe. */
#include "base/clock.h"
#include "counters/plan.h"
#include "events/exact.h"

struct pl_figure pl_reading_scale(struct pl_reading reading, const struct pl_counter *counter)
{
	/* A hybrid CPU's parts are enabled and read in turn, so their times never quite agree. */
	uint64_t skew = counter->nr_parts > 1 ? 20 * NS_PER_US + reading.enabled / 1000 : 0;

	if (reading.running + skew >= reading.enabled)
		return (struct pl_figure){ reading.value, pl_counter_quality(counter) };
	if (!reading.running)
		return PL_NO_FIGURE;
	/* What one core type counted says nothing about the time on another. */
	if (counter->misses_cores)
		return (struct pl_figure){ reading.value, PERFLOOM_PARTIAL };
	return (struct pl_figure){ pl_mul_div(reading.value, reading.enabled, reading.running),
				   PERFLOOM_SCALED };
}

struct pl_figure pl_formula_apply(const struct pl_formula *formula, const struct pl_figure *figures)
{
	enum perfloom_quality quality = formula->rate ? PERFLOOM_ESTIMATED : PERFLOOM_EXACT;
	int64_t sum = 0;

	for (unsigned int i = 0; i < formula->nr_terms; i++) {
		struct pl_figure term = figures[formula->terms[i].slot];

		if (term.value == PERFLOOM_UNKNOWN)
			return PL_NO_FIGURE;
		sum += (int64_t)(term.value * (uint64_t)formula->terms[i].factor);
		quality = pl_worse(quality, term.quality);
	}

	uint64_t value = sum < 0 ? 0 : (uint64_t)sum, factor = formula->rate ?: formula->scale;

	return (struct pl_figure){ factor ? pl_mul_q32(value, factor) : value, quality };
}

/* Async-signal-safe. */
#include "base/clock.h"

#define SETTLED_AFTER_NS (100 * NS_PER_MS)

struct pl_tick_state pl_tick_state;

struct pl_instant pl_instant_now(void)
{
	struct pl_instant best = { 0 };
	uint64_t narrowest = UINT64_MAX;

	/* An interrupt or a cache miss widens the bracket, so keep the narrowest of a few. */
	for (int i = 0; i < 3; i++) {
		uint64_t before = pl_ticks();
		uint64_t ns = pl_now_ns();
		uint64_t width = pl_ticks() - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct pl_instant){ before + width / 2, ns };
		}
	}
	return best;
}

uint64_t pl_tick_scale(void)
{
	struct pl_tick_state *state = &pl_tick_state;
	uint64_t scale = READ_ONCE(state->scale);

	if (READ_ONCE(state->settled))
		return scale;

	struct pl_instant now = pl_instant_now();
	uint64_t better = pl_scale_between(state->origin, now);

	/* A result that is far off means that the machine was suspended in between. */
	if (better > scale - scale / 16 && better < scale + scale / 16)
		scale = better;

	PUBLISH(state->scale, scale);
	if (now.ns - state->origin.ns > SETTLED_AFTER_NS)
		PUBLISH(state->settled, true);
	return scale;
}

/* Finds out how fast ticks and cycles pass. */
#include "base/calibrate.h"

void pl_ticks_init(void)
{
	if (!READ_ONCE(pl_tick_state.scale))
		pl_arch_calibrate(&pl_tick_state);
}

uint64_t pl_nominal_hz(void)
{
	const uint64_t step = 10000000; /* coarse, so that every run gets the same */
	static uint64_t hz;

	if (!hz)
		hz = pl_max((pl_arch_measure_hz() + step / 2) / step, 1) * step;
	return hz;
}

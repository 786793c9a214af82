/* What each architecture provides for pl_ticks_init() and pl_nominal_hz(). */
#pragma once

#include "base/clock.h"

void pl_arch_calibrate(struct pl_tick_state *state);
uint64_t pl_arch_measure_hz(void);

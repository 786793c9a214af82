/* Histograms of addresses, as profil(3) keeps them. */
#pragma once

#include "papi/core/internal.h"

/* Adds to the histogram that starts closest below `pc`. Async-signal-safe. */
void pl_histograms_add(const PAPI_sprofil_t *histograms, int count, int flags, const void *pc,
		       uint64_t samples);

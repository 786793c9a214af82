#include "base/progress.h"

#include <stdio.h>

#include "base/clock.h"

#define CLEAR_LINE "\r\033[K"

static uint64_t next_ns; /* 0: off */
static bool shown;

void pl_progress_begin(void)
{
	next_ns = isatty(STDERR_FILENO) ? pl_now_ns() + NS_PER_S : 0;
}

void pl_progress(const char *what, uint64_t done, uint64_t total)
{
	if (!next_ns || pl_clock_ns(CLOCK_MONOTONIC_COARSE) < next_ns)
		return;
	next_ns = pl_now_ns() + NS_PER_S / 10;
	shown = true;
	if (total)
		dprintf(STDERR_FILENO, CLEAR_LINE "perfloom: %s, %d%%", what,
			(int)pl_mul_div(done, 100, total));
	else
		dprintf(STDERR_FILENO, CLEAR_LINE "perfloom: %s", what);
}

void pl_progress_end(void)
{
	if (shown)
		dprintf(STDERR_FILENO, CLEAR_LINE);
	shown = false;
	next_ns = 0;
}

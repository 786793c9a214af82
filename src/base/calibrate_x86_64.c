/* How fast ticks and cycles pass on x86-64. */
#include <stdio.h>
#include <string.h>

#include "base/calibrate.h"
#include "base/file.h"

#define CALIBRATION_NS (20 * NS_PER_US)

static bool lists_source(const char *file, const char *source)
{
	char path[96], text[256] = "";

	snprintf(path, sizeof(path), "/sys/devices/system/clocksource/clocksource0/%s", file);
	pl_read_text(path, text, sizeof(text));
	for (char *rest = text, *word; (word = strsep(&rest, " "));)
		if (strcmp(word, source) == 0)
			return true;
	return false;
}

/*
 * The kernel tests the TSC on all CPUs, and stops offering one that fails. A guest often prefers
 * its hypervisor's clock all the same. Any other choice is a sign of distrust.
 */
static bool kernel_trusts_tsc(void)
{
	static const char *const of_guests[] = { "kvm-clock", "hyperv_clocksource_tsc_page",
						 "xen" };

	if (lists_source("current_clocksource", "tsc"))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(of_guests); i++)
		if (lists_source("current_clocksource", of_guests[i]))
			return lists_source("available_clocksource", "tsc");
	return false;
}

void pl_arch_calibrate(struct pl_tick_state *state)
{
	struct pl_instant end;

	state->from_cpu = kernel_trusts_tsc();
	if (!state->from_cpu) {
		state->scale = 1ULL << 32;
		state->settled = true;
		return;
	}
	state->origin = pl_instant_now();
	do
		end = pl_instant_now();
	while (end.ns - state->origin.ns < CALIBRATION_NS);
	state->scale = pl_scale_between(state->origin, end);
}

/* The TSC runs at the nominal frequency. */
uint64_t pl_arch_measure_hz(void)
{
	uint64_t counted = pl_cpu_counter();
	uint64_t start = pl_now_ns();

	pl_ticks_init();
	while (pl_now_ns() - start < 10 * CALIBRATION_NS)
		;
	if (pl_tick_state.from_cpu)
		return pl_mul_div(NS_PER_S, 1ULL << 32, pl_tick_scale());
	return pl_mul_div(pl_cpu_counter() - counted, NS_PER_S, pl_now_ns() - start);
}

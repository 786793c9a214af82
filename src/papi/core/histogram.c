/* Adds samples to the histograms of PAPI_profil(). Async-signal-safe. */
#include "papi/core/histogram.h"

#include "base/clock.h"

/* With offset 0, this scale makes one bucket for all that no other histogram has. */
#define CATCH_ALL_SCALE 2

static uint64_t roll_dice(void)
{
	return (pl_cpu_counter() * 0x9e3779b97f4a7c15) >> 32;
}

/* PAPI_PROFIL_WEIGHTED changes nothing, since a sample always weighs its number of periods. */
static uint64_t increase(uint64_t value, uint64_t samples, int flags, uint64_t most)
{
	if ((flags & PAPI_PROFIL_RANDOM) && roll_dice() % 4 == 0)
		return value;
	/* The fuller a bucket is, the fewer samples it takes. */
	if ((flags & PAPI_PROFIL_COMPRESS) && roll_dice() % (UINT16_MAX + 1) < value)
		return value;
	return value + pl_min(samples, most - value);
}

static bool add_to(const PAPI_sprofil_t *histogram, int flags, uintptr_t pc, uint64_t samples)
{
	size_t width = flags & PAPI_PROFIL_BUCKET_64 ? 8 : flags & PAPI_PROFIL_BUCKET_32 ? 4 : 2;
	bool catches_all = !histogram->pr_off && histogram->pr_scale == CATCH_ALL_SCALE;
	/* A scale of 65536 gives a bucket to every two bytes. */
	uint64_t index = catches_all ? 0 :
				       pl_mul_div(pc - (uintptr_t)histogram->pr_off,
						  histogram->pr_scale, 1 << 17);

	if (index >= histogram->pr_size / width)
		return false;
	if (width == 8)
		((uint64_t *)histogram->pr_base)[index] = increase(
			((uint64_t *)histogram->pr_base)[index], samples, flags, UINT64_MAX);
	else if (width == 4)
		((uint32_t *)histogram->pr_base)[index] = (uint32_t)increase(
			((uint32_t *)histogram->pr_base)[index], samples, flags, UINT32_MAX);
	else
		((uint16_t *)histogram->pr_base)[index] = (uint16_t)increase(
			((uint16_t *)histogram->pr_base)[index], samples, flags, UINT16_MAX);
	return true;
}

void pl_histograms_add(const PAPI_sprofil_t *histograms, int count, int flags, const void *pc,
		       uint64_t samples)
{
	const PAPI_sprofil_t *closest = NULL, *catch_all = NULL;

	for (const PAPI_sprofil_t *each = histograms; each < histograms + count; each++) {
		if (!each->pr_off && each->pr_scale == CATCH_ALL_SCALE)
			catch_all = each;
		else if ((uintptr_t)each->pr_off <= (uintptr_t)pc &&
			 (!closest || (uintptr_t)each->pr_off > (uintptr_t)closest->pr_off))
			closest = each;
	}
	if (!(closest && add_to(closest, flags, (uintptr_t)pc, samples)) && catch_all)
		add_to(catch_all, flags, (uintptr_t)pc, samples);
}

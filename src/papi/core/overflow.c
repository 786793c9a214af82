/* Setting up overflow handlers, and the histograms of PAPI_profil(). */
#include <string.h>

#include "counters/set.h"
#include "papi/core/codes.h"
#include "papi/core/eventset.h"
#include "papi/core/options.h"

#define BUCKET_FOR_EACH_BYTE 0x20000 /* This is the largest scale of a histogram. */

int pl_papi_watch(struct pl_papi_set *set, struct perfloom_set *counters, size_t position)
{
	const struct pl_papi_slot *slot = &set->slots.items[position];
	struct pl_watch watch = { (uint64_t)slot->threshold, pl_papi_on_overflow, set,
				  slot->in_software };

	return pl_papi_translate(pl_set_watch(counters, position, &watch, PL_PAPI_SIGNAL));
}

static int find_slot(int handle, int code, int threshold, struct pl_papi_set **set,
		     struct pl_papi_slot **slot)
{
	PL_TRY(pl_papi_stopped_set(handle, set));
	if (!(*set)->settings.has_component)
		return PAPI_ENOCMP;
	if (pl_papi_has_sensors(*set))
		return PAPI_ENOSUPP;
	if ((*set)->settings.attached || (*set)->settings.on_cpu)
		return PAPI_EINVAL;

	int position = pl_papi_position(*set, code);

	if (position < 0)
		return PAPI_ENOEVNT;
	*slot = &(*set)->slots.items[position];
	return threshold < 0 || (!threshold && !(*slot)->threshold) ? PAPI_EINVAL : PAPI_OK;
}

/* Replaces a slot. It takes over the histograms of `changed`, whether it succeeds or not. */
static int change_slot(struct pl_papi_set *set, struct pl_papi_slot *slot,
		       struct pl_papi_slot changed)
{
	struct pl_papi_slot earlier = *slot;

	*slot = changed;

	int err = set->counters && set->user == gettid() ?
			  pl_papi_watch(set, set->counters, (size_t)(slot - set->slots.items)) :
			  pl_papi_connect(set);

	free(err ? changed.histograms : earlier.histograms);
	if (err)
		*slot = earlier;
	return err;
}

int PAPI_overflow(int handle, int code, int threshold, int flags, PAPI_overflow_handler_t handler)
{
	struct pl_papi_slot *slot;
	struct pl_papi_set *set;
	struct pl_papi_slot changed = { code, threshold, flags & PAPI_OVERFLOW_FORCE_SW };

	PL_TRY(pl_papi_error(find_slot(handle, code, threshold, &set, &slot)));
	if (threshold && !handler)
		return pl_papi_error(PAPI_EINVAL);
	PL_TRY(pl_papi_error(change_slot(set, slot, changed)));
	if (threshold)
		set->handler = handler;
	return PAPI_OK;
}

int PAPI_get_overflow_event_index(int handle, long long vector, int *positions, int *count)
{
	const struct pl_papi_set *set = pl_papi_set(handle);
	int found = 0;

	if (!vector || !positions || !count || *count < 1)
		return pl_papi_error(PAPI_EINVAL);
	if (!set || !set->slots.count)
		return pl_papi_error(set ? PAPI_EINVAL : PAPI_ENOEVST);
	for (size_t i = 0; i < set->slots.count && found < *count; i++)
		if ((unsigned long long)vector >> i & 1)
			positions[found++] = (int)i;
	*count = found;
	return PAPI_OK;
}

static int check_histograms(const PAPI_sprofil_t *histograms, int count, int flags)
{
	int buckets = flags & PAPI_PROFIL_BUCKETS;

	if (flags & (PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR))
		return PAPI_ENOSUPP;
	if (!histograms || count < 1 || (buckets & (buckets - 1)) ||
	    (flags & ~(PAPI_PROFIL_RANDOM | PAPI_PROFIL_WEIGHTED | PAPI_PROFIL_COMPRESS |
		       PAPI_PROFIL_BUCKETS | PAPI_PROFIL_FORCE_SW)))
		return PAPI_EINVAL;
	for (int i = 0; i < count; i++)
		if (!histograms[i].pr_base || histograms[i].pr_scale < 2 ||
		    histograms[i].pr_scale > BUCKET_FOR_EACH_BYTE)
			return PAPI_EINVAL;
	return PAPI_OK;
}

int PAPI_sprofil(PAPI_sprofil_t *histograms, int count, int handle, int code, int threshold,
		 int flags)
{
	struct pl_papi_slot changed = { code, threshold, flags & PAPI_PROFIL_FORCE_SW, flags },
			    *slot;
	struct pl_papi_set *set;

	PL_TRY(pl_papi_error(find_slot(handle, code, threshold, &set, &slot)));
	if (threshold) {
		PL_TRY(pl_papi_error(check_histograms(histograms, count, flags)));
		changed.nr_histograms = count;
		changed.histograms = calloc((size_t)count, sizeof(*histograms));
		if (!changed.histograms)
			return pl_papi_error(PAPI_ENOMEM);
		memcpy(changed.histograms, histograms, (size_t)count * sizeof(*histograms));
	}
	return pl_papi_error(change_slot(set, slot, changed));
}

int PAPI_profil(void *buffer, unsigned int size, vptr_t offset, unsigned int scale, int handle,
		int code, int threshold, int flags)
{
	return PAPI_sprofil(&(PAPI_sprofil_t){ buffer, size, offset, scale }, 1, handle, code,
			    threshold, flags);
}

/* Overflow handlers, and the histograms of PAPI_profil(). */
#include <string.h>

#include "base/clock.h"
#include "base/exact.h"
#include "counters/set.h"
#include "papi/core/codes.h"
#include "papi/core/eventset.h"
#include "papi/core/histogram.h"
#include "papi/core/options.h"

#define BUCKET_FOR_EACH_BYTE 0x20000 /* the largest scale */

/* The longest tick of any kernel, in the units of effort(). */
#define MOST_CATCH_UP (10 * NS_PER_MS)

/* The thread's CPU time; under --exact, where time says little, the sum of its counts. */
static uint64_t effort(void)
{
	uint64_t counts[PL_NR_EXACT] = { 0 }, sum = 0;

	if (!pl_exact_request(PL_EXACT_READ, (uintptr_t)counts))
		return pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (size_t i = 0; i < PL_NR_EXACT; i++)
		sum += counts[i];
	return sum;
}

/*
 * A handler counts its calls, so it gets one for each period that the signal stands for. But a slow
 * one makes periods pass itself, so those calls may take only as long as the program has just run.
 */
static void call_handler(const struct pl_papi_set *set, const struct perfloom_overflow *overflow)
{
	static PL_TLS uint64_t returned, deadline;
	uint64_t now = effort();
	/* The events of one signal share a deadline. */
	uint64_t allowed = pl_max(now - returned, pl_minus(deadline, now));

	deadline = now + pl_min(allowed, MOST_CATCH_UP);
	for (uint64_t call = 1; call <= overflow->periods && set->running; call++) {
		set->handler(set->handle, overflow->pc, (long long)(1ULL << overflow->index),
			     overflow->context);
		if (__builtin_popcountll(call) == 1 && call < overflow->periods &&
		    effort() > deadline)
			break;
	}
	returned = effort();
}

static void on_overflow(const struct perfloom_overflow *overflow, void *data)
{
	const struct pl_papi_set *set = data;
	const struct pl_papi_slot *slot = &set->slots.items[overflow->index];

	if (!READ_ONCE(set->in_use))
		return;
	if (slot->nr_histograms)
		pl_histograms_add(slot->histograms, slot->nr_histograms, slot->profile_flags,
				  overflow->pc, overflow->periods);
	else
		call_handler(set, overflow);
}

int pl_papi_watch(struct pl_papi_set *set, struct perfloom_set *counters, size_t position)
{
	const struct pl_papi_slot *slot = &set->slots.items[position];
	struct pl_watch watch = { (uint64_t)slot->threshold, on_overflow, set, slot->in_software };

	return pl_papi_translate(pl_set_watch(counters, position, &watch, PL_PAPI_SIGNAL));
}

static int find_slot(int handle, int code, int threshold, struct pl_papi_set **set,
		     struct pl_papi_slot **slot)
{
	int err = pl_papi_stopped_set(handle, set);

	if (err)
		return err;
	if (!(*set)->settings.has_component)
		return PAPI_ENOCMP;
	if ((*set)->settings.attached || (*set)->settings.on_cpu)
		return PAPI_EINVAL;

	int position = pl_papi_position(*set, code);

	if (position < 0)
		return PAPI_ENOEVNT;
	*slot = &(*set)->slots.items[position];
	return threshold < 0 || (!threshold && !(*slot)->threshold) ? PAPI_EINVAL : PAPI_OK;
}

/* It takes over the histograms of `changed`, whether it succeeds or not. */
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
	int err = find_slot(handle, code, threshold, &set, &slot);

	if (!err && threshold && !handler)
		err = PAPI_EINVAL;
	if (!err)
		err = change_slot(
			set, slot,
			(struct pl_papi_slot){ code, threshold, flags & PAPI_OVERFLOW_FORCE_SW });
	if (!err && threshold)
		set->handler = handler;
	return pl_papi_error(err);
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
	int err = find_slot(handle, code, threshold, &set, &slot);

	if (!err && threshold)
		err = check_histograms(histograms, count, flags);
	if (err)
		return pl_papi_error(err);
	if (threshold) {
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

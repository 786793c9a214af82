#include "views/gpu/periods.h"

int pl_periods_add(pl_periods *set, struct pl_period period)
{
	struct pl_period *last = set->count ? &set->items[set->count - 1] : NULL;

	if (!pl_period_length(period))
		return 0;
	if (!last || period.start_ns > last->end_ns)
		return pl_vec_push(set, period);
	last->end_ns = pl_max(last->end_ns, period.end_ns);
	return 0;
}

static int earliest_first(const void *left, const void *right)
{
	const struct pl_period *a = left, *b = right;

	return pl_compare(a->start_ns, b->start_ns);
}

/* Gives the set its new periods, and leaves the old ones in `from` to be freed. */
static void replace(pl_periods *set, pl_periods *from)
{
	pl_periods old = *set;

	*set = *from;
	*from = old;
}

int pl_periods_unite(pl_periods *list)
{
	pl_autovec pl_periods set = { 0 };

	pl_vec_sort(list, earliest_first);
	pl_vec_for_each(period, list)
		PL_TRY(pl_periods_add(&set, *period));
	replace(list, &set);
	return 0;
}

int pl_periods_remove(pl_periods *set, const pl_periods *removed)
{
	pl_autovec pl_periods rest = { 0 };
	size_t next = 0;

	pl_vec_for_each(period, set) {
		uint64_t from_ns = period->start_ns;

		for (; next < removed->count && removed->items[next].start_ns < period->end_ns;
		     next++) {
			struct pl_period hole = removed->items[next];

			PL_TRY(pl_periods_add(&rest, (struct pl_period){ from_ns, hole.start_ns }));
			from_ns = pl_max(from_ns, hole.end_ns);
			if (hole.end_ns > period->end_ns)
				break;
		}
		PL_TRY(pl_periods_add(&rest, (struct pl_period){ from_ns, period->end_ns }));
	}
	replace(set, &rest);
	return 0;
}

uint64_t pl_periods_length(const pl_periods *set)
{
	uint64_t ns = 0;

	pl_vec_for_each(period, set)
		ns += pl_period_length(*period);
	return ns;
}

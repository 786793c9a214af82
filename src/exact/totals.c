/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exact/totals.h"

#include <pub_tool_mallocfree.h>

#include "exact/records.h"

struct columns columns;

static PL_MAP(struct known_total {
	uint64_t key; /* the hash of its owner and its function */
	struct total *total;
}) known_totals;

void choose_columns(void)
{
	for (int counter = 0; counter < PL_NR_EXACT; counter++) {
		if (!(tallied_counters & BIT(counter)))
			continue;
		columns.of_counter[counter] = (UChar)columns.count;
		columns.counters[columns.count++] = (UChar)counter;
		columns.nr_effects += counter < PL_NR_EXACT_EFFECTS;
	}
}

struct total *total_of(const struct totals *totals, struct site *function)
{
	struct known_total *known =
		pl_map_get(&known_totals, pl_hash_mix(totals->owner.key, (Addr)function));

	if (!known->total) {
		SizeT size = sizeof(*known->total) + columns.count * sizeof(*known->total->columns);

		known->total = memset(VG_(perm_malloc)(size, vg_alignof(struct total)), 0, size);
		known->total->function = function;
		known->total->owner = totals->owner;
	}
	return known->total;
}

static void publish(struct total *total, unsigned int column, uint64_t sum)
{
	struct pl_exact_tally **record = &total->columns[column].record;

	if (!*record)
		*record =
			add_record(PL_EXACT_TALLIES,
				   &(struct pl_exact_tally){ .owner = record_owner(&total->owner),
							     .code = record_site(total->function),
							     .counter = columns.counters[column] });
	(*record)->count = sum;
}

void publish_totals(struct totals *totals)
{
	for (SizeT at = totals->changed.count; at--;) {
		struct total *total = totals->changed.items[at];

		for (unsigned int i = 0; i < columns.count; i++) {
			uint64_t sum =
				total->columns[i].sum + (total->is_open ? totals->running[i] : 0);

			if (sum)
				publish(total, i, sum);
		}
		total->has_changed = total->is_open;
		if (!total->is_open)
			pl_vec_drop(&totals->changed, at);
	}
}

void forget_totals(struct totals *totals)
{
	totals->changed.count = 0;
	pl_map_free(&known_totals);
}

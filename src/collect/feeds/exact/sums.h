/* The rows of `sample`, `sample_count` and `function_total` that exact counts add up to. */
#pragma once

#include "base/map.h"
#include "channel/exact.h"
#include "counters/plan.h"
#include "profile/build.h"

struct pl_exact_subject {
	uint32_t task_id, region_id;
	uint32_t id; /* of a stack or of a function */
};

struct pl_exact_sums {
	const struct pl_plan *plan;
	size_t first_event; /* the index of the first that the tool counts */
	/* The tool's counters that the plan has. */
	struct pl_exact_column {
		enum pl_exact_counter counter;
		unsigned int slot;
	} columns[PL_NR_EXACT];
	size_t nr_columns;

	struct pl_exact_table {
		PL_MAP(struct pl_exact_row {
			struct pl_exact_subject key;
			uint32_t place; /* where a function starts; UINT32_MAX if it has several
					   copies */
			bool has_changed;
		})
		rows;
		PL_VEC(uint64_t) counts; /* for each row, one for each column */
	} stacks, totals;
};

/* Starts one that is all zeros. The plan has to last, and to have an exact event. */
void pl_exact_sums_init(struct pl_exact_sums *sums, const struct pl_plan *plan);
void pl_exact_sums_free(struct pl_exact_sums *sums);

/* Both give the counts of a row, which last until the next call, or NULL if there is no memory. */
uint64_t *pl_exact_change_stack(struct pl_exact_sums *sums, struct pl_exact_subject stack);
uint64_t *pl_exact_change_total(struct pl_exact_sums *sums, struct pl_exact_subject function,
				uint32_t place);

/* Adds a tally's part for one instruction, which has these effects. */
void pl_exact_add_tally(const struct pl_exact_sums *sums, uint64_t *counts,
			const struct pl_exact_tally *tally, const struct pl_exact_effects *effects);

/* Writes the rows that have changed, and that of `sampling`. Gives the sum of the first event. */
uint64_t pl_exact_sums_write(struct pl_exact_sums *sums, struct pl_profile *profile,
			     bool is_thinned);

#include "collect/feeds/exact/sums.h"

#include "events/exact.h"

#define SEVERAL_PLACES UINT32_MAX

void pl_exact_sums_init(struct pl_exact_sums *sums, const struct pl_plan *plan)
{
	sums->plan = plan;
	while (!plan->formulas.items[sums->first_event].exact)
		sums->first_event++;
	for (unsigned int slot = 0; slot < plan->counters.count; slot++) {
		const struct pl_counter *counter = &plan->counters.items[slot];

		if (pl_counter_is_exact(counter) && sums->nr_columns < PL_NR_EXACT)
			sums->columns[sums->nr_columns++] = (struct pl_exact_column){
				(enum pl_exact_counter)counter->parts[0].config, slot
			};
	}
}

void pl_exact_sums_free(struct pl_exact_sums *sums)
{
	pl_map_free(&sums->stacks.rows);
	pl_vec_free(&sums->stacks.counts);
	pl_map_free(&sums->totals.rows);
	pl_vec_free(&sums->totals.counts);
}

static uint64_t *change(const struct pl_exact_sums *sums, struct pl_exact_table *table,
			struct pl_exact_subject subject, uint32_t place)
{
	static const uint64_t zeros[PL_NR_EXACT];
	struct pl_exact_row *row = pl_map_get(&table->rows, subject);

	if (!row)
		return NULL;

	size_t first = (pl_map_id(&table->rows, row) - 1) * sums->nr_columns;

	row->has_changed = true;
	row->place = !row->place || row->place == place ? place : SEVERAL_PLACES;
	if (first == table->counts.count &&
	    pl_vec_append(&table->counts, zeros, sums->nr_columns) != 0)
		return NULL;
	return table->counts.items + first;
}

uint64_t *pl_exact_change_stack(struct pl_exact_sums *sums, struct pl_exact_subject stack)
{
	return change(sums, &sums->stacks, stack, 0);
}

uint64_t *pl_exact_change_total(struct pl_exact_sums *sums, struct pl_exact_subject function,
				uint32_t place)
{
	return change(sums, &sums->totals, function, place);
}

void pl_exact_add_tally(const struct pl_exact_sums *sums, uint64_t *counts,
			const struct pl_exact_tally *tally, const struct pl_exact_effects *effects)
{
	for (size_t i = 0; i < sums->nr_columns; i++) {
		enum pl_exact_counter counter = sums->columns[i].counter;

		if (tally->counter == counter)
			counts[i] += tally->count;
		else if (tally->counter == PL_EXACT_RUNS && counter < PL_NR_EXACT_EFFECTS)
			counts[i] += tally->count * effects->counts[counter];
	}
}

/* A row, with its counts in the slots of the plan. */
struct loaded_row {
	uint32_t id;
	struct pl_exact_row row;
	struct pl_figure figures[PL_MAX_COUNTERS];
};

static void load(const struct pl_exact_sums *sums, struct pl_exact_table *table,
		 struct pl_exact_row *row, struct loaded_row *loaded)
{
	loaded->id = pl_map_id(&table->rows, row);
	loaded->row = *row;
	row->has_changed = false;
	for (size_t i = 0; i < sums->nr_columns; i++)
		loaded->figures[sums->columns[i].slot] = (struct pl_figure){
			table->counts.items[(loaded->id - 1) * sums->nr_columns + i]
		};
}

/* Gives false if an event needs no row. A difference that is 0 now may have one from before. */
static bool value_of(const struct pl_formula *formula, const struct loaded_row *loaded,
		     uint64_t *value)
{
	if (!formula->exact)
		return false;
	*value = pl_formula_apply(formula, loaded->figures).value;
	return *value || loaded->figures[formula->terms[0].slot].value;
}

static void write_stack(const struct pl_exact_sums *sums, struct pl_profile *profile,
			const struct loaded_row *loaded, uint64_t first)
{
	struct pl_exact_subject key = loaded->row.key;

	pl_profile_put(profile, PL_ROW(sample, &(pl_sample_row){ loaded->id, key.task_id, key.id,
								 key.region_id, first, first }));
	for (size_t i = sums->first_event + 1; i < sums->plan->formulas.count; i++) {
		pl_sample_count_row count = { loaded->id, i + 1 };

		if (value_of(&sums->plan->formulas.items[i], loaded, &count.figure.value))
			pl_profile_put(profile, PL_ROW(sample_count, &count));
	}
}

static void write_total(const struct pl_exact_sums *sums, struct pl_profile *profile,
			const struct loaded_row *loaded)
{
	struct pl_exact_subject key = loaded->row.key;
	size_t nr_events = sums->plan->formulas.count;

	for (uint32_t i = 0; i < nr_events; i++) {
		pl_function_total_row total = { (loaded->id - 1) * nr_events + i + 1, key.task_id,
						key.region_id, key.id, i + 1 };

		if (!value_of(&sums->plan->formulas.items[i], loaded, &total.value))
			continue;
		if (loaded->row.place == SEVERAL_PLACES)
			total.value = PERFLOOM_UNKNOWN;
		pl_profile_put(profile, PL_ROW(function_total, &total));
	}
}

uint64_t pl_exact_sums_write(struct pl_exact_sums *sums, struct pl_profile *profile,
			     bool is_thinned)
{
	const struct pl_formula *first = &sums->plan->formulas.items[sums->first_event];
	pl_sampling_row sampling = { .event = first->name,
				     .unit = first->unit,
				     .sampler = "exact",
				     .user_only = true,
				     .thinned = is_thinned,
				     .has_regions = true,
				     .has_callers = true };
	struct loaded_row loaded;

	pl_vec_for_each(row, &sums->stacks.rows) {
		load(sums, &sums->stacks, row, &loaded);

		uint64_t count = pl_formula_apply(first, loaded.figures).value;

		sampling.count += count;
		if (loaded.row.has_changed)
			write_stack(sums, profile, &loaded, count);
	}
	pl_vec_for_each(row, &sums->totals.rows) {
		load(sums, &sums->totals, row, &loaded);
		if (loaded.row.has_changed)
			write_total(sums, profile, &loaded);
	}
	pl_profile_clear(profile, PL_TABLE_sampling);
	pl_profile_put(profile, PL_ROW(sampling, &sampling));
	return sampling.count;
}

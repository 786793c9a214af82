#include "collect/feeds/samples/timeline.h"

#include "base/error.h"
#include "base/map.h"

#define NEW_PART 16	   /* New cells get sorted in when they are one part in this many. */
#define FEWEST_SLICES 2048 /* Slices get wider only while at least so many are left. */

void pl_timeline_free(struct pl_timeline *timeline)
{
	pl_vec_free(&timeline->cells);
}

static uint64_t order_of(const struct pl_cell *cell)
{
	return (uint64_t)cell->slice << 32 | cell->sample_id;
}

static int compare_cells(const void *a, const void *b)
{
	return pl_compare(order_of(a), order_of(b));
}

/* Makes one cell of equal neighbours. Gives how many are left. */
static size_t unite(struct pl_cell *cells, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (!kept || order_of(&cells[kept - 1]) != order_of(&cells[i])) {
			cells[kept++] = cells[i];
			continue;
		}
		cells[kept - 1].count += cells[i].count;
		cells[kept - 1].weight += cells[i].weight;
		cells[kept - 1].is_written = false;
	}
	return kept;
}

/*
 * Thins the cells of one slice into `to`, which is not after them, by systematic sampling: it lines
 * up the light cells by weight, and sets marks at equal distances from a random start. A cell gets
 * an equal share of their total for each mark in it, and is dropped if it has none.
 */
static size_t thin_slice(struct pl_timeline *timeline, const struct pl_cell *cells, size_t count,
			 struct pl_cell *to)
{
	uint64_t least = timeline->least_weight, light = 0, passed = 0, hit = 0;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		light += cells[i].weight < least ? cells[i].weight : 0;

	uint64_t marks = pl_max(light / least, 1);
	uint64_t start = pl_hash_mix(++timeline->nr_draws, light) % pl_max(light, 1);

	for (size_t i = 0; i < count; i++) {
		struct pl_cell cell = cells[i];

		if (cell.weight && cell.weight < least) {
			uint64_t before = hit;

			passed += cell.weight;
			hit = (uint64_t)(((unsigned __int128)passed * marks + start) / light);
			cell.weight =
				pl_mul_div(light, hit, marks) - pl_mul_div(light, before, marks);
			cell.count =
				(pl_mul_div(2 * cell.count, cell.weight, cells[i].weight) + 1) / 2;
		}
		if (cell.weight)
			to[kept++] = cell;
	}
	return kept;
}

/* Gives how many cells are left. They have to be in order. */
static size_t thin(struct pl_timeline *timeline, struct pl_cell *cells, size_t count)
{
	size_t kept = 0;

	if (!timeline->least_weight)
		return count;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && cells[end].slice == cells[first].slice)
			end++;
		kept += thin_slice(timeline, cells + first, end - first, cells + kept);
	}
	return kept;
}

/* The new cells are nearly all later than the old, so merging from the end touches few of those. */
static int sort_in_new_cells(struct pl_timeline *timeline)
{
	size_t old = timeline->nr_sorted, count = timeline->cells.count - old;

	if (!count)
		return 0;

	struct pl_cell *cells = timeline->cells.items;
	pl_autofree struct pl_cell *new = malloc(count * sizeof(*new));

	if (!new)
		return pl_fail_memory();
	qsort(memcpy(new, cells + old, count * sizeof(*new)), count, sizeof(*new), compare_cells);
	count = thin(timeline, new, unite(new, count));

	size_t end = old + count;

	while (count) {
		size_t to = old + count - 1;

		cells[to] = old && order_of(&cells[old - 1]) >= order_of(&new[count - 1]) ?
				    cells[--old] :
				    new[--count];
	}
	timeline->cells.count = timeline->nr_sorted = old + unite(cells + old, end - old);
	return 0;
}

static void widen_slices(struct pl_timeline *timeline)
{
	struct pl_cell *cells = timeline->cells.items;

	timeline->slice_ns *= 2;
	pl_vec_for_each(cell, &timeline->cells)
		cell->slice /= 2;
	for (size_t first = 0, end = 0; first < timeline->cells.count; first = end) {
		while (end < timeline->cells.count && cells[end].slice == cells[first].slice)
			end++;
		qsort(cells + first, end - first, sizeof(*cells), compare_cells);
	}
	timeline->cells.count = unite(cells, timeline->cells.count);
}

static void thin_more(struct pl_timeline *timeline)
{
	uint64_t weight = 0;

	pl_vec_for_each(cell, &timeline->cells)
		weight += cell->weight;
	timeline->least_weight = pl_max(timeline->least_weight + timeline->least_weight / 2,
					weight / timeline->cells.count + 2);
	timeline->cells.count = thin(timeline, timeline->cells.items, timeline->cells.count);
}

/* Thinning leaves a cell for each slice, so there must be clearly fewer slices than cells. */
static void compact(struct pl_timeline *timeline)
{
	size_t fewest_slices = pl_min(FEWEST_SLICES, timeline->most_cells / 16);

	while (timeline->cells.count > timeline->most_cells / 3 * 2) {
		if (timeline->cells.items[timeline->cells.count - 1].slice >= 2 * fewest_slices)
			widen_slices(timeline);
		else
			thin_more(timeline);
	}
	timeline->nr_sorted = timeline->cells.count;
	timeline->was_compacted = true;
}

static int tidy(struct pl_timeline *timeline)
{
	PL_TRY(sort_in_new_cells(timeline));
	if (timeline->cells.count > timeline->most_cells - timeline->most_cells / NEW_PART)
		compact(timeline);
	return 0;
}

int pl_timeline_add(struct pl_timeline *timeline, uint64_t time_ns, uint32_t sample_id,
		    uint64_t count, uint64_t weight)
{
	uint32_t slice = (uint32_t)pl_min(time_ns / timeline->slice_ns, UINT32_MAX);

	PL_TRY(pl_vec_push(&timeline->cells,
			   (struct pl_cell){ slice, sample_id, false, count, weight }));
	if (timeline->cells.count - timeline->nr_sorted < timeline->most_cells / NEW_PART)
		return 0;
	return tidy(timeline);
}

int pl_timeline_forget(struct pl_timeline *timeline, uint64_t time_ns)
{
	size_t kept = 0;

	PL_TRY(tidy(timeline));
	pl_vec_for_each(cell, &timeline->cells)
		if (cell->slice >= time_ns / timeline->slice_ns)
			timeline->cells.items[kept++] = *cell;
	timeline->was_compacted |= kept < timeline->cells.count;
	timeline->cells.count = timeline->nr_sorted = kept;
	return 0;
}

int pl_timeline_write(struct pl_timeline *timeline, struct pl_profile *profile)
{
	PL_TRY(tidy(timeline));
	if (timeline->was_compacted)
		pl_profile_clear(profile, timeline->table);
	pl_vec_for_each(cell, &timeline->cells) {
		if (cell->is_written && !timeline->was_compacted)
			continue;
		cell->is_written = true;
		pl_profile_put(profile, timeline->table,
			       &(struct pl_slice_record){
				       cell->slice * timeline->slice_ns + timeline->slice_ns / 2,
				       cell->sample_id, cell->count, cell->weight });
	}
	timeline->was_compacted = false;
	return 0;
}

#include "views/html/thinning.h"

#include <math.h>

/* The columns that say of which family a row is. The first column of text is the last of them. */
enum trait {
	THREAD,
	REGION,
	DEVICE,
	QUEUE,
	NAME,
	NR_TRAITS
};

struct thinning {
	struct pl_page_table *table;
	size_t limit, nr_kept;
	bool *is_kept;	    /* by row */
	uint32_t *families; /* an index for each row */
	PL_MAP(struct family {
		struct family_key {
			uint32_t traits[NR_TRAITS];
		} key;
		size_t highest, lowest; /* 1 plus a row, for the column at hand */
	})
	family_map;
	PL_MAP(struct run {
		struct {
			uint32_t family, period;
		} key;
		double start_ns, end_ns, busy_ns;
		uint64_t count;
	})
	runs;
};

static void free_thinning(struct thinning *t)
{
	free(t->is_kept);
	free(t->families);
	pl_map_free(&t->family_map);
	pl_map_free(&t->runs);
}

static const struct pl_page_column *column_named(const struct pl_page_table *table,
						 const char *name)
{
	pl_vec_for_each(column, &table->columns)
		if (name ? strcmp(column->name, name) == 0 :
			   column->kind == PL_TEXT && strcmp(column->name, "host") != 0)
			return column;
	return NULL;
}

/* Each trait in turn splits the families so far, so that only one column is unpacked at a time. */
static int split_families(struct thinning *t, enum trait trait, const struct pl_page_column *column)
{
	pl_autofree double *cells = pl_unpack(&column->cells);
	pl_autofree struct family *old = calloc(t->family_map.count, sizeof(*old));

	if (!cells || !old)
		return pl_fail_memory();
	memcpy(old, t->family_map.items, t->family_map.count * sizeof(*old));
	pl_map_clear(&t->family_map);
	for (size_t row = 0; row < t->table->nr_rows; row++) {
		struct family_key key = old[t->families[row]].key;

		key.traits[trait] = cells[row] <= UINT32_MAX ? (uint32_t)cells[row] : 0;

		struct family *family = pl_map_get(&t->family_map, key);

		if (!family)
			return -ENOMEM;
		t->families[row] = pl_map_id(&t->family_map, family) - 1;
	}
	return 0;
}

static int find_families(struct thinning *t)
{
	static const char *const names[NR_TRAITS] = { "thread_id", "region_id", "device_id",
						      "queue" };

	if (!pl_map_get(&t->family_map, (struct family_key){ 0 }))
		return -ENOMEM;
	for (enum trait trait = 0; trait < NR_TRAITS; trait++)
		if (column_named(t->table, names[trait]))
			PL_TRY(split_families(t, trait, column_named(t->table, names[trait])));
	return 0;
}

static void keep(struct thinning *t, size_t row)
{
	t->nr_kept += !t->is_kept[row];
	t->is_kept[row] = true;
}

/* Gives bits that are the lower, the nearer the top the number would be. */
static uint64_t rank_of(double number, bool falling)
{
	uint64_t bits;

	memcpy(&bits, &number, sizeof(bits));
	bits = bits >> 63 ? ~bits : bits | 1ULL << 63;
	return isnan(number) ? UINT64_MAX : falling ? ~bits : bits;
}

/* Finds the rank of the last row to keep byte by byte. Among equals the first rows win, as on the
 * page. */
static void keep_top(struct thinning *t, const double *cells, bool falling, size_t wanted)
{
	uint64_t last = 0, known_bits = 0;

	for (int shift = 56; shift >= 0; shift -= 8) {
		size_t counts[256] = { 0 };
		uint64_t byte = 0;

		for (size_t row = 0; row < t->table->nr_rows; row++) {
			uint64_t rank = rank_of(cells[row], falling);

			if ((rank & known_bits) == last)
				counts[rank >> shift & 0xff]++;
		}
		for (; counts[byte] < wanted; byte++)
			wanted -= counts[byte];
		last |= byte << shift;
		known_bits |= 0xffULL << shift;
	}
	for (size_t row = 0; row < t->table->nr_rows; row++) {
		uint64_t rank = rank_of(cells[row], falling);

		if (rank < last || (rank == last && wanted && wanted--))
			keep(t, row);
	}
}

static void keep_tops_of_families(struct thinning *t, const double *cells)
{
	pl_vec_for_each(family, &t->family_map)
		family->highest = family->lowest = 0;
	for (size_t row = 0; row < t->table->nr_rows; row++) {
		struct family *family = &t->family_map.items[t->families[row]];

		if (isnan(cells[row]))
			continue;
		if (!family->highest || cells[row] > cells[family->highest - 1])
			family->highest = row + 1;
		if (!family->lowest || cells[row] < cells[family->lowest - 1])
			family->lowest = row + 1;
	}
	pl_vec_for_each(family, &t->family_map) {
		if (!family->highest)
			continue;
		keep(t, family->highest - 1);
		keep(t, family->lowest - 1);
	}
}

/* The tops of columns get half of the limit. Families are all kept, or none. */
static int choose_rows(struct thinning *t)
{
	size_t nr_sortable = 0;

	pl_vec_for_each(column, &t->table->columns)
		nr_sortable += column->is_for_people && column->kind != PL_TEXT;

	size_t each = pl_max(t->limit / 4 / pl_max(nr_sortable, 1), 1);
	bool has_families = 2 * t->family_map.count <= t->limit / 2;

	pl_vec_for_each(column, &t->table->columns) {
		if (!column->is_for_people || column->kind == PL_TEXT)
			continue;

		pl_autofree double *cells =
			pl_unpack(column->kind == PL_WORDED ? &column->values : &column->cells);

		if (!cells)
			return pl_fail_memory();
		keep_top(t, cells, true, each);
		keep_top(t, cells, false, each);
		if (has_families)
			keep_tops_of_families(t, cells);
	}
	return pl_json_set(
		t->table->described, "thinned",
		json_pack("{sI sb}", "top", (json_int_t)each, "hasFamilies", has_families));
}

static int gather_runs(struct thinning *t, const double *starts, const double *ends)
{
	double first = INFINITY, last = 0;
	size_t nr_periods = pl_max(t->limit / 4 / t->family_map.count, 1);

	for (size_t row = 0; row < t->table->nr_rows; row++) {
		first = fmin(first, starts[row]);
		last = fmax(last, starts[row]);
	}
	for (size_t row = 0; row < t->table->nr_rows; row++) {
		/* A call that never ended, or a launch with no times, has no place in a run. */
		if (t->is_kept[row] || !(starts[row] <= ends[row]))
			continue;

		double period = (starts[row] - first) / (last - first + 1) * (double)nr_periods;
		struct run *run = pl_map_get(&t->runs, { t->families[row], (uint32_t)period });

		if (!run)
			return -ENOMEM;
		run->start_ns = run->count++ ? fmin(run->start_ns, starts[row]) : starts[row];
		run->end_ns = fmax(run->end_ns, ends[row]);
		run->busy_ns += ends[row] - starts[row];
	}
	return 0;
}

static int add_runs(struct thinning *t)
{
	pl_autolist struct pl_list list = { { "thread", "region", "device", "queue", "name",
					      "start", "end", "count", "busy" } };
	pl_autofree double *starts = pl_unpack(&column_named(t->table, "start_ns")->cells);
	pl_autofree double *ends = pl_unpack(&column_named(t->table, "end_ns")->cells);

	if (!starts || !ends)
		return pl_fail_memory();
	/* These are few, and a crash is what one looks for. */
	for (size_t row = 0; row < t->table->nr_rows && t->nr_kept < t->limit; row++)
		if (!isnan(starts[row]) && isnan(ends[row]))
			keep(t, row);
	PL_TRY(gather_runs(t, starts, ends));
	pl_vec_for_each(run, &t->runs) {
		const uint32_t *traits = t->family_map.items[run->key.family].key.traits;

		pl_list_add(&list, traits[THREAD], traits[REGION], traits[DEVICE], traits[QUEUE],
			    traits[NAME], (uint64_t)run->start_ns, (uint64_t)run->end_ns,
			    run->count, (uint64_t)fmin(run->busy_ns, 0x1p63));
	}
	return pl_document_take_list(t->table->document, t->table->described, "runs", &list);
}

static int drop_cells(const struct thinning *t, struct pl_packed *column)
{
	pl_autofree double *cells = pl_unpack(column);
	size_t count = column->count;

	if (!cells)
		return pl_fail_memory();
	pl_packed_free(column);
	for (size_t row = 0; row < count; row++)
		if (t->is_kept[row])
			pl_pack_real(column, cells[row]);
	return 0;
}

int pl_thin_page_table(struct pl_page_table *table)
{
	pl_cleanup(free_thinning) struct thinning t = {
		table, table->document->limit, 0, calloc(table->nr_rows, sizeof(*t.is_kept)),
		calloc(table->nr_rows, sizeof(*t.families))
	};

	if (!t.is_kept || !t.families)
		return pl_fail_memory();
	pl_vec_for_each(column, &table->columns)
		if (column->cells.line.lacked_memory || column->values.line.lacked_memory)
			return pl_fail_memory();
	PL_TRY(find_families(&t));
	PL_TRY(choose_rows(&t));
	if (column_named(table, "start_ns") && column_named(table, "thread_id"))
		PL_TRY(add_runs(&t));
	pl_vec_for_each(column, &table->columns) {
		PL_TRY(drop_cells(&t, &column->cells));
		PL_TRY(drop_cells(&t, &column->qualities));
		PL_TRY(drop_cells(&t, &column->values));
	}
	table->nr_rows = t.nr_kept;
	return 0;
}

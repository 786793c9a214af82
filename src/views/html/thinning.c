#include "views/html/thinning.h"

#include <math.h>

/* The columns that say of which family a row is. Its name is in the first column of text. */
enum trait {
	NAME,
	THREAD,
	REGION,
	DEVICE,
	QUEUE,
	NR_TRAITS
};

/* A call that never ended, or a launch with no times, lies in no period. */
#define NO_PERIOD UINT32_MAX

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
		double start_ns, end_ns, busy_ns, shortest_ns, longest_ns;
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
static int split_families(struct thinning *t, enum trait trait)
{
	static const char *const names[NR_TRAITS] = { NULL, "thread_id", "region_id", "device_id",
						      "queue" };
	const struct pl_page_column *column = column_named(t->table, names[trait]);

	if (!column)
		return 0;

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

/* Finds the rank of the last row to keep byte by byte. Among equals the first rows win. */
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

static int compare_texts(const void *left, const void *right, void *texts)
{
	return strcmp(pl_names_text(texts, *(const uint32_t *)left),
		      pl_names_text(texts, *(const uint32_t *)right));
}

/* Replaces each text with its place in the order of the column's texts. An empty one has none. */
static int rank_texts(struct thinning *t, double *cells)
{
	struct pl_names *texts = &t->table->document->texts;
	pl_autofree uint32_t *places = calloc(pl_names_count(texts) + 1, sizeof(*places));
	pl_autovec PL_VEC(uint32_t) used = { 0 };

	if (!places)
		return pl_fail_memory();
	for (size_t row = 0; row < t->table->nr_rows; row++) {
		uint32_t id = (uint32_t)cells[row];

		if (id && !places[id] && *pl_names_text(texts, id)) {
			places[id] = 1;
			PL_TRY(pl_vec_push(&used, id));
		}
	}
	if (used.count)
		qsort_r(used.items, used.count, sizeof(*used.items), compare_texts, texts);
	for (uint32_t i = 0; i < used.count; i++)
		places[used.items[i]] = i + 1;
	for (size_t row = 0; row < t->table->nr_rows; row++)
		cells[row] = (double)places[(uint32_t)cells[row]] ?: NAN;
	return 0;
}

/* Gives what a column is sorted by, for the caller to free in any case. */
static int load_keys(struct thinning *t, const struct pl_page_column *column, double **keys)
{
	*keys = pl_unpack(column->kind == PL_WORDED ? &column->values : &column->cells);
	if (!*keys)
		return pl_fail_memory();
	return column->kind == PL_TEXT ? rank_texts(t, *keys) : 0;
}

/* The tops of columns get half of the limit. Gives how many rows each has at either end. */
static int keep_tops(struct thinning *t, size_t *each)
{
	size_t nr_sortable = 0;

	pl_vec_for_each(column, &t->table->columns)
		nr_sortable += column->is_for_people;
	*each = pl_max(t->limit / 4 / pl_max(nr_sortable, 1), 1);
	pl_vec_for_each(column, &t->table->columns) {
		pl_autofree double *keys = NULL;

		if (!column->is_for_people)
			continue;
		PL_TRY(load_keys(t, column, &keys));
		keep_top(t, keys, true, *each);
		keep_top(t, keys, false, *each);
	}
	return 0;
}

static void mark_tops_of_families(struct thinning *t, const double *keys, bool *marks)
{
	pl_vec_for_each(family, &t->family_map)
		family->highest = family->lowest = 0;
	for (size_t row = 0; row < t->table->nr_rows; row++) {
		struct family *family = &t->family_map.items[t->families[row]];

		if (isnan(keys[row]))
			continue;
		if (!family->highest || keys[row] > keys[family->highest - 1])
			family->highest = row + 1;
		if (!family->lowest || keys[row] < keys[family->lowest - 1])
			family->lowest = row + 1;
	}
	pl_vec_for_each(family, &t->family_map)
		if (family->highest)
			marks[family->highest - 1] = marks[family->lowest - 1] = true;
}

/* Keeps the tops of all families and gives 1, or gives 0 if there is no room for all. */
static int keep_tops_of_families(struct thinning *t)
{
	pl_autofree bool *marks = calloc(t->table->nr_rows, sizeof(*marks));
	size_t nr_wanted = t->nr_kept;

	if (!marks)
		return pl_fail_memory();
	pl_vec_for_each(column, &t->table->columns) {
		pl_autofree double *keys = NULL;

		if (!column->is_for_people)
			continue;
		PL_TRY(load_keys(t, column, &keys));
		mark_tops_of_families(t, keys, marks);
	}
	for (size_t row = 0; row < t->table->nr_rows; row++)
		nr_wanted += marks[row] && !t->is_kept[row];
	if (nr_wanted > t->limit)
		return 0;
	for (size_t row = 0; row < t->table->nr_rows; row++)
		if (marks[row])
			keep(t, row);
	return 1;
}

static int choose_rows(struct thinning *t)
{
	size_t each;
	int of_names, of_threads = 0;

	if (!pl_map_get(&t->family_map, (struct family_key){ 0 }))
		return -ENOMEM;
	PL_TRY(keep_tops(t, &each));
	PL_TRY(split_families(t, NAME));
	PL_TRY(of_names = keep_tops_of_families(t));
	for (enum trait trait = NAME + 1; trait < NR_TRAITS; trait++)
		PL_TRY(split_families(t, trait));
	if (of_names && column_named(t->table, "thread_id"))
		PL_TRY(of_threads = keep_tops_of_families(t));
	return pl_json_set(t->table->described, "thinned",
			   json_pack("{sI sb sb}", "top", (json_int_t)each, "ofNames", of_names,
				     "ofThreads", of_threads));
}

static void add_to_run(struct run *run, double start_ns, double end_ns)
{
	/* fmin() and fmax() pass over what is unknown. */
	if (!run->count++)
		run->start_ns = run->end_ns = run->shortest_ns = run->longest_ns = NAN;
	if (run->key.period == NO_PERIOD)
		return;
	run->start_ns = fmin(run->start_ns, start_ns);
	run->end_ns = fmax(run->end_ns, end_ns);
	run->busy_ns += end_ns - start_ns;
	run->shortest_ns = fmin(run->shortest_ns, end_ns - start_ns);
	run->longest_ns = fmax(run->longest_ns, end_ns - start_ns);
}

/* The runs get a quarter of the limit, but each family needs at least one. */
static int gather_runs(struct thinning *t, const double *starts, const double *ends)
{
	double first = INFINITY, last = 0;
	size_t nr_periods = pl_max(t->limit / 4 / t->family_map.count, 1);

	for (size_t row = 0; row < t->table->nr_rows; row++) {
		first = fmin(first, starts[row]);
		last = fmax(last, starts[row]);
	}

	double periods_per_ns = (double)nr_periods / (last - first + 1);

	for (size_t row = 0; row < t->table->nr_rows; row++) {
		if (t->is_kept[row])
			continue;

		uint32_t period = starts[row] <= ends[row] ?
					  (uint32_t)((starts[row] - first) * periods_per_ns) :
					  NO_PERIOD;
		struct run *run = pl_map_get(&t->runs, { t->families[row], period });

		if (!run)
			return -ENOMEM;
		add_to_run(run, starts[row], ends[row]);
	}
	return 0;
}

/* Gives PERFLOOM_UNKNOWN for NAN, and for what is too large to be a time. */
static uint64_t whole_ns(double ns)
{
	return ns < 0x1p64 ? (uint64_t)ns : PERFLOOM_UNKNOWN;
}

static int add_runs(struct thinning *t, const struct pl_packed *start_column,
		    const struct pl_packed *end_column)
{
	pl_autolist struct pl_list list = { { "thread", "region", "device", "queue", "name",
					      "start", "end", "count", "busy", "shortest",
					      "longest" } };
	pl_autofree double *starts = pl_unpack(start_column);
	pl_autofree double *ends = pl_unpack(end_column);

	if (!starts || !ends)
		return pl_fail_memory();
	/* Calls that never ended are few, and a crash is what one looks for. */
	for (size_t row = 0; row < t->table->nr_rows && t->nr_kept < t->limit; row++)
		if (!isnan(starts[row]) && isnan(ends[row]))
			keep(t, row);
	PL_TRY(gather_runs(t, starts, ends));
	pl_vec_for_each(run, &t->runs) {
		const uint32_t *traits = t->family_map.items[run->key.family].key.traits;

		pl_list_add(&list, traits[THREAD], traits[REGION], traits[DEVICE], traits[QUEUE],
			    traits[NAME], whole_ns(run->start_ns), whole_ns(run->end_ns),
			    run->count, whole_ns(run->busy_ns), whole_ns(run->shortest_ns),
			    whole_ns(run->longest_ns));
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
	PL_TRY(choose_rows(&t));

	const struct pl_page_column *starts = column_named(table, "start_ns");
	const struct pl_page_column *ends = column_named(table, "end_ns");

	if (starts && ends && column_named(table, "thread_id"))
		PL_TRY(add_runs(&t, &starts->cells, &ends->cells));
	pl_vec_for_each(column, &table->columns) {
		PL_TRY(drop_cells(&t, &column->cells));
		PL_TRY(drop_cells(&t, &column->qualities));
		PL_TRY(drop_cells(&t, &column->values));
	}
	table->nr_rows = t.nr_kept;
	return 0;
}

#include "views/diff/lines.h"

#include "base/error.h"
#include "symbols/source.h"

static struct pl_diff_line_key key_of(const struct pl_diff_row *row, int side, uint32_t number)
{
	return (struct pl_diff_line_key){ row->name, row->file, (uint32_t)side, number };
}

static struct pl_diff_row *find_row(const struct pl_comparison *cmp, struct pl_diff_line_key key)
{
	const struct pl_diff_line_index *index = pl_map_find(&cmp->lines, key);

	return index ? &cmp->rows.items[index->row] : NULL;
}

static const char *keep(struct pl_comparison *cmp, const char *text)
{
	uint32_t id = pl_names_add(&cmp->row_names, text, strlen(text));

	return id ? pl_names_text(&cmp->row_names, id) : NULL;
}

/* The two builds may lie in different folders, so only the file's own name counts. */
struct pl_diff_row *pl_add_diff_line(struct pl_comparison *cmp, int side, const char *function,
				     const char *file, uint32_t number, uint32_t checksum)
{
	struct pl_diff_row added = { keep(cmp, function), keep(cmp, basename(file)), checksum };
	struct pl_diff_row *row = find_row(cmp, key_of(&added, side, number));

	if (row || !added.name || !added.file)
		return row;

	struct pl_diff_line_index *index = pl_map_get(&cmp->lines, key_of(&added, side, number));

	added.sides[side].line = number;
	if (!index || pl_vec_push(&cmp->rows, added) != 0)
		return NULL;
	index->row = cmp->rows.count - 1;
	return &cmp->rows.items[index->row];
}

static bool is_only_in(const struct pl_diff_row *row, int side)
{
	return row && row->sides[side].present && !row->sides[!side].present;
}

static void join(struct pl_diff_row *old, struct pl_diff_row *new)
{
	old->sides[PL_NEW] = new->sides[PL_NEW];
	memset(&new->sides[PL_NEW], 0, sizeof(new->sides[PL_NEW]));
}

typedef PL_MAP(struct same_text {
	struct pl_diff_line_key key;
	size_t counts[PL_NR_SIDES];
	struct pl_diff_row *rows[PL_NR_SIDES];
}) same_texts;

static void free_same_texts(same_texts *texts)
{
	pl_map_free(texts);
}

/* Joins the rows that are alone, on both sides, in having these bits of their checksum. */
static int join_by_text(const struct pl_comparison *cmp, uint32_t bits)
{
	pl_cleanup(free_same_texts) same_texts texts = { 0 };

	pl_vec_for_each(row, &cmp->rows) {
		int side = row->sides[PL_NEW].present ? PL_NEW : PL_OLD;

		if (!row->checksum || !is_only_in(row, side))
			continue;

		struct same_text *text = pl_map_get(&texts, key_of(row, 0, row->checksum & bits));

		if (!text)
			return -ENOMEM;
		text->counts[side]++;
		text->rows[side] = row;
	}
	pl_vec_for_each(text, &texts)
		if (text->counts[PL_OLD] == 1 && text->counts[PL_NEW] == 1)
			join(text->rows[PL_OLD], text->rows[PL_NEW]);
	return 0;
}

static int compare_new_lines(const void *left, const void *right)
{
	const struct pl_diff_row *a = *(struct pl_diff_row *const *)left,
				 *b = *(struct pl_diff_row *const *)right;

	return pl_compare((uintptr_t)a->name, (uintptr_t)b->name)	  ?:
		       pl_compare((uintptr_t)a->file, (uintptr_t)b->file) ?:
		       pl_compare(a->sides[PL_NEW].line, b->sides[PL_NEW].line);
}

static bool is_same_function(const struct pl_diff_row *a, const struct pl_diff_row *b)
{
	return a->name == b->name && a->file == b->file;
}

/*
 * The rows are those of one function. Lines before its first pair go by that one, and with no pair
 * at all by `shift`.
 */
static void join_by_distance(const struct pl_comparison *cmp, struct pl_diff_row **rows,
			     size_t count, uint32_t shift)
{
	for (size_t i = count; i--;)
		if (rows[i]->sides[PL_OLD].present)
			shift = rows[i]->sides[PL_OLD].line - rows[i]->sides[PL_NEW].line;
	for (size_t i = 0; i < count; i++) {
		uint32_t number = rows[i]->sides[PL_NEW].line;
		struct pl_diff_row *old =
			find_row(cmp, key_of(rows[i], PL_OLD, number ? number + shift : 0));

		if (rows[i]->sides[PL_OLD].present)
			shift = rows[i]->sides[PL_OLD].line - number;
		else if (is_only_in(old, PL_OLD))
			join(old, rows[i]);
	}
}

typedef PL_MAP(struct function_start {
	struct pl_diff_line_key key;
	uint32_t numbers[PL_NR_SIDES];
}) function_starts;

static void free_starts(function_starts *starts)
{
	pl_map_free(starts);
}

/* Where no line that ran is missing, a function's first one shows how far it has moved. */
static int find_starts(const struct pl_comparison *cmp, function_starts *starts)
{
	pl_vec_for_each(row, &cmp->rows) {
		struct function_start *start = pl_map_get(starts, key_of(row, 0, 0));

		if (!start)
			return -ENOMEM;
		for (int side = 0; side < PL_NR_SIDES; side++)
			if (row->sides[side].line)
				start->numbers[side] = pl_min(start->numbers[side] ?: UINT32_MAX,
							      row->sides[side].line);
	}
	return 0;
}

int pl_match_diff_lines(struct pl_comparison *cmp)
{
	pl_cleanup(free_starts) function_starts starts = { 0 };
	pl_autovec PL_VEC(struct pl_diff_row *) rows = { 0 };
	size_t kept = 0;

	if (cmp->has_all_lines)
		PL_TRY(find_starts(cmp, &starts));
	/* Equal lines with equal neighbours can be told apart only if they have not moved. */
	pl_vec_for_each(row, &cmp->rows) {
		struct pl_diff_row *old =
			find_row(cmp, key_of(row, PL_OLD, row->sides[PL_NEW].line));

		if (is_only_in(row, PL_NEW) && old && row->checksum &&
		    old->checksum == row->checksum)
			join(old, row);
	}
	PL_TRY(join_by_text(cmp, UINT32_MAX));
	PL_TRY(join_by_text(cmp, PL_OWN_TEXT_BITS));
	pl_vec_for_each(row, &cmp->rows)
		if (row->sides[PL_NEW].present)
			PL_TRY(pl_vec_push(&rows, row));
	pl_vec_sort(&rows, compare_new_lines);
	for (size_t first = 0, end = 0; first < rows.count; first = end) {
		while (end < rows.count && is_same_function(rows.items[end], rows.items[first]))
			end++;

		const struct function_start *start =
			pl_map_find(&starts, key_of(rows.items[first], 0, 0));

		join_by_distance(cmp, rows.items + first, end - first,
				 start ? start->numbers[PL_OLD] - start->numbers[PL_NEW] : 0);
	}
	pl_vec_for_each(row, &cmp->rows)
		if (row->sides[PL_OLD].present || row->sides[PL_NEW].present)
			cmp->rows.items[kept++] = *row;
	cmp->rows.count = kept;
	return 0;
}

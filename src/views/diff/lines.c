#include "views/diff/lines.h"

#include "base/error.h"

/* Gives the row at a key, or NULL. */
static struct pl_diff_row *find_row(const struct pl_comparison *cmp, struct pl_diff_line_key key)
{
	const struct pl_diff_line_index *index = pl_map_find(&cmp->lines, key);

	return index ? &cmp->rows.items[index->row] : NULL;
}

static bool list_row(struct pl_comparison *cmp, struct pl_diff_line_key key, size_t row)
{
	struct pl_diff_line_index *index = pl_map_get(&cmp->lines, key);

	if (index)
		index->row = row;
	return index;
}

static struct pl_diff_line_key by_number(const struct pl_diff_row *row, int side, uint64_t number)
{
	return (struct pl_diff_line_key){ row->name, row->file, (uint32_t)side, (uint32_t)number };
}

static const char *keep(struct pl_comparison *cmp, const char *text)
{
	uint32_t id = pl_names_add(&cmp->row_names, text, strlen(text));

	return id ? pl_names_text(&cmp->row_names, id) : NULL;
}

/* The two builds may lie in different folders, so only the file's own name counts. */
struct pl_diff_row *pl_match_line(struct pl_comparison *cmp, int side, const char *function,
				  const char *file, uint32_t number, uint32_t checksum)
{
	struct pl_diff_row added = { keep(cmp, function), keep(cmp, basename(file)) };
	struct pl_diff_line_key by_text = { added.name, added.file, PL_NR_SIDES, checksum };
	struct pl_diff_row *row = find_row(cmp, by_number(&added, side, number));

	if (row || !added.name || !added.file)
		return row;
	/* The same number comes first, since a function may have a line twice. */
	if (side == PL_NEW && checksum) {
		row = find_row(cmp, by_number(&added, PL_OLD, number));
		row = row && row->checksum == checksum ? row : find_row(cmp, by_text);
	}
	if (!row || row->sides[side].present) {
		added.checksum = checksum;
		if (pl_vec_push(&cmp->rows, added) != 0 ||
		    (side == PL_OLD && !list_row(cmp, by_text, cmp->rows.count - 1)))
			return NULL;
		row = &cmp->rows.items[cmp->rows.count - 1];
	}
	row->sides[side].line = number;
	return list_row(cmp, by_number(row, side, number), (size_t)(row - cmp->rows.items)) ? row :
											      NULL;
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

/* `anchor` is a row of the same function that both sides have, or NULL. */
static void join(const struct pl_comparison *cmp, struct pl_diff_row *row,
		 const struct pl_diff_row *anchor)
{
	uint32_t number = row->sides[PL_NEW].line;

	if (anchor && number)
		number += anchor->sides[PL_OLD].line - anchor->sides[PL_NEW].line;

	struct pl_diff_row *old = find_row(cmp, by_number(row, PL_OLD, number));

	if (!old || old->sides[PL_NEW].present)
		return;
	old->sides[PL_NEW] = row->sides[PL_NEW];
	memset(&row->sides[PL_NEW], 0, sizeof(row->sides[PL_NEW]));
}

/* The rows are those of one function. Lines before its first match go by that one. */
static void join_function(const struct pl_comparison *cmp, struct pl_diff_row **rows, size_t count)
{
	const struct pl_diff_row *anchor = NULL;

	for (size_t i = count; i--;)
		anchor = rows[i]->sides[PL_OLD].present ? rows[i] : anchor;
	for (size_t i = 0; i < count; i++) {
		if (rows[i]->sides[PL_OLD].present)
			anchor = rows[i];
		else
			join(cmp, rows[i], anchor);
	}
}

int pl_match_edited_lines(struct pl_comparison *cmp)
{
	pl_autovec PL_VEC(struct pl_diff_row *) rows = { 0 };
	size_t kept = 0;

	pl_vec_for_each(row, &cmp->rows)
		if (row->sides[PL_NEW].present)
			PL_TRY(pl_vec_push(&rows, row));
	pl_vec_sort(&rows, compare_new_lines);
	for (size_t first = 0, end = 0; first < rows.count; first = end) {
		while (end < rows.count && is_same_function(rows.items[end], rows.items[first]))
			end++;
		join_function(cmp, rows.items + first, end - first);
	}
	pl_vec_for_each(row, &cmp->rows)
		if (row->sides[PL_OLD].present || row->sides[PL_NEW].present)
			cmp->rows.items[kept++] = *row;
	cmp->rows.count = kept;
	return 0;
}

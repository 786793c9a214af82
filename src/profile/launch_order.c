/*
 * Launches mostly differ only in their id and times. So each row is held as those, and as the
 * number of its pattern, which is the rest of its record.
 */
#include "profile/launch_order.h"

#include "base/error.h"
#include "base/names.h"

enum own_column {
	ID,
	LAUNCH,
	START,
	END,
	NR_OWN_COLUMNS
};

#define MOST_TEXT_COLUMNS 4

struct held_launch {
	uint64_t own[NR_OWN_COLUMNS];
	uint32_t pattern;
};

struct launch_list {
	const struct pl_schema_column *own[NR_OWN_COLUMNS], *text_columns[MOST_TEXT_COLUMNS + 1];
	size_t pattern_size;
	struct pl_names patterns, texts;
	PL_VEC(struct held_launch) launches;
};

static void free_list(struct launch_list *list)
{
	pl_names_free(&list->patterns);
	pl_names_free(&list->texts);
	pl_vec_free(&list->launches);
}

static void find_columns(struct launch_list *list, const struct pl_schema_table *table)
{
	static const char *const names[NR_OWN_COLUMNS] = { "id", "launch_ns", "start_ns",
							   "end_ns" };
	size_t nr_texts = 0;

	pl_for_each_column(column, table) {
		list->pattern_size = pl_max(list->pattern_size, column->offset + column->size);
		if (column->type == PL_SQL_TEXT && nr_texts < MOST_TEXT_COLUMNS)
			list->text_columns[nr_texts++] = column;
		for (int i = 0; i < NR_OWN_COLUMNS; i++)
			if (strcmp(column->name, names[i]) == 0)
				list->own[i] = column;
	}
}

static int hold(struct pl_profile *profile, void *record, void *data)
{
	struct launch_list *list = data;
	struct held_launch launch;

	for (int i = 0; i < NR_OWN_COLUMNS; i++) {
		launch.own[i] = pl_member_number(record, list->own[i]);
		pl_set_member_number(record, list->own[i], 0);
	}
	for (size_t i = 0; list->text_columns[i]; i++) {
		const char **text = pl_member(record, list->text_columns[i]);
		uint32_t id = pl_names_add(&list->texts, *text, strlen(*text));

		if (!id)
			return -ENOMEM;
		*text = pl_names_text(&list->texts, id);
	}
	launch.pattern = pl_names_add(&list->patterns, record, list->pattern_size);
	return launch.pattern ? pl_vec_push(&list->launches, launch) : -ENOMEM;
}

/* An unknown time wraps round to 0, and so comes first. */
static int earliest_first(const void *left, const void *right)
{
	const struct held_launch *a = left, *b = right;

	return pl_compare(a->own[LAUNCH] + 1, b->own[LAUNCH] + 1) ?:
		       pl_compare(a->own[ID], b->own[ID]);
}

/* One more than the duration, or 0 if that is unknown. */
static uint64_t length_of(const struct held_launch *launch)
{
	return launch->own[END] == PERFLOOM_UNKNOWN ?
		       0 :
		       pl_minus(launch->own[END] + 1, launch->own[START]);
}

static int longest_first(const void *left, const void *right)
{
	return pl_compare(length_of(right), length_of(left)) ?: earliest_first(left, right);
}

int pl_profile_each_launch(struct pl_profile *profile, enum pl_table_id table, enum pl_order order,
			   pl_row_visitor *visit, void *data)
{
	pl_cleanup(free_list) struct launch_list list = { 0 };
	union pl_row record;

	find_columns(&list, &pl_schema[table]);
	PL_TRY(pl_profile_each_row(profile, table, "", 0, hold, &list));
	pl_vec_sort(&list.launches, order == PL_BY_TIME ? earliest_first : longest_first);
	pl_vec_for_each(launch, &list.launches) {
		memset(&record, 0, pl_schema[table].record_size);
		memcpy(&record, pl_names_text(&list.patterns, launch->pattern), list.pattern_size);
		for (int i = 0; i < NR_OWN_COLUMNS; i++)
			pl_set_member_number(&record, list.own[i], launch->own[i]);

		int result = visit(profile, &record, data);

		if (result)
			return result;
	}
	return 0;
}

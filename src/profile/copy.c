#include "profile/copy.h"

#include "base/error.h"
#include "base/names.h"
#include "profile/build.h"

/* How the ids of one table in the file at hand become those of the new profile. */
struct numbering {
	/* If equal rows become one: what identifies each, and the new id by the old one, less 1. */
	struct pl_names identities;
	PL_VEC(uint32_t) new_ids;
	uint64_t shift; /* Otherwise this is added, to get past the ids of earlier files. */
};

struct pl_copier {
	struct pl_profile *to;
	struct numbering numberings[PL_NR_TABLES];
	PL_VEC(char) identity;
	enum pl_table_id table; /* the one being copied */
	uint64_t rank, delay_ns;
};

static bool unites_rows(enum pl_table_id table)
{
	pl_for_each_column(column, &pl_schema[table])
		if (column->identifies)
			return true;
	return false;
}

static uint64_t new_id(const struct pl_copier *copier, enum pl_table_id table, uint64_t id)
{
	const struct numbering *numbering = &copier->numberings[table];

	if (!id)
		return 0;
	return id <= numbering->new_ids.count ? numbering->new_ids.items[id - 1] :
						numbering->shift + id;
}

/* Gives the row's id in the new profile, which is that of an equal row if there is one. */
static uint32_t identify(struct pl_copier *copier, const void *record)
{
	copier->identity.count = 0;
	pl_for_each_column(column, &pl_schema[copier->table]) {
		const char *member = pl_member(record, column);
		const char *bytes = column->type == PL_SQL_TEXT ? *(char *const *)member : member;
		size_t size = column->type == PL_SQL_TEXT ? strlen(bytes) + 1 : column->size;

		if (column->identifies && pl_vec_append(&copier->identity, bytes, size) != 0)
			return 0;
	}
	return pl_names_add(&copier->numberings[copier->table].identities, copier->identity.items,
			    copier->identity.count);
}

static int copy_united_row(struct pl_copier *copier, struct pl_profile *from, void *record)
{
	const struct pl_schema_column *id_column = pl_id_column(&pl_schema[copier->table]);
	struct numbering *numbering = &copier->numberings[copier->table];
	size_t known = pl_names_count(&numbering->identities);
	uint32_t id = identify(copier, record);

	if (!id)
		return -ENOMEM;
	if (pl_member_number(record, id_column) != numbering->new_ids.count + 1)
		return pl_profile_fail_damaged(from, copier->table);
	pl_set_member_number(record, id_column, id);
	if (id > known)
		pl_profile_put(copier->to, copier->table, record);
	return pl_vec_push(&numbering->new_ids, id);
}

static int copy_row(struct pl_profile *from, void *record, void *data)
{
	struct pl_copier *copier = data;
	bool unites = unites_rows(copier->table);

	pl_for_each_column(column, &pl_schema[copier->table]) {
		uint64_t *time = pl_member(record, column);

		if (column->type == PL_SQL_TIME && *time != PERFLOOM_UNKNOWN)
			*time += copier->delay_ns;
		else if (column->type == PL_SQL_REFERENCE || (column->type == PL_SQL_ID && !unites))
			pl_set_member_number(
				record, column,
				new_id(copier,
				       column->type == PL_SQL_ID ? copier->table : column->target,
				       pl_member_number(record, column)));
	}
	if (unites)
		return copy_united_row(copier, from, record);
	if (copier->table == PL_TABLE_process)
		((pl_process_row *)record)->rank = copier->rank;
	pl_profile_put(copier->to, copier->table, record);
	return 0;
}

/* Slices are many, and only a window, a timeline and the gaps of a GPU need them. */
static int copy_slices(struct pl_copier *copier, struct pl_profile *from)
{
	struct pl_window window = copier->to->overview.window;

	if ((!pl_window_is_set(window) && !window.needs_slices && !from->overview.nr_devices) ||
	    (window.to_ns && window.to_ns <= copier->delay_ns))
		return 0;
	from->overview.window = (struct pl_window){ pl_minus(window.from_ns, copier->delay_ns),
						    pl_minus(window.to_ns, copier->delay_ns) };
	return pl_profile_each_row(from, copier->table, PL_SLICES_IN_WINDOW,
				   pl_window_margin(&from->overview), copy_row, copier);
}

static int copy_table(struct pl_copier *copier, struct pl_profile *from)
{
	switch (copier->table) {
	case PL_TABLE_run:
	case PL_TABLE_sampling:
	case PL_TABLE_note:
		return 0;
	case PL_TABLE_sample_time:
	case PL_TABLE_wait_time:
		return copy_slices(copier, from);
	default:
		return pl_profile_each_row(
			from, copier->table,
			pl_schema[copier->table].keyed_by_pair ? "" : "ORDER BY x.rowid", 0,
			copy_row, copier);
	}
}

int pl_copy_profile(struct pl_copier *copier, struct pl_profile *from, uint64_t rank,
		    uint64_t delay_ns)
{
	copier->rank = rank;
	copier->delay_ns = delay_ns;
	for (copier->table = 0; copier->table < PL_NR_TABLES; copier->table++)
		PL_TRY(copy_table(copier, from));
	for (int table = 0; table < PL_NR_TABLES; table++) {
		copier->numberings[table].shift += from->last_ids[table];
		copier->numberings[table].new_ids.count = 0;
	}
	return 0;
}

struct pl_copier *pl_copier_create(struct pl_profile *to)
{
	struct pl_copier *copier = calloc(1, sizeof(*copier));

	if (copier)
		copier->to = to;
	return copier;
}

void pl_copier_destroy(struct pl_copier *copier)
{
	if (!copier)
		return;
	for (int table = 0; table < PL_NR_TABLES; table++) {
		pl_names_free(&copier->numberings[table].identities);
		pl_vec_free(&copier->numberings[table].new_ids);
	}
	pl_vec_free(&copier->identity);
	free(copier);
}

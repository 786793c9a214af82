#include "profile/copy.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "profile/insert.h"

#define MOST_COLUMNS 18

/*
 * A letter for each column: '.' is copied, '#' is the row's id, '+' a time, '!' the rank, and any
 * other refers to the table that has it as its own letter. Rows that agree in the first `key`
 * columns after the id are one row; with no key, all are kept.
 */
static const struct table {
	const char *name;
	char letter;
	const char *columns;
	int key;
} tables[] = {
	{ "event", 'e', "#.", 1 },
	{ "process", 'p', "#...++!." },
	{ "thread", 't', "#p..++" },
	{ "process_count", 0, "pe.." },
	{ "thread_count", 0, "te.." },
	{ "region", 'r', "#r.", 2 },
	{ "region_event", 'v', "#...", 1 },
	{ "region_use", 'u', "#rt...." },
	{ "region_count", 0, "uv..." },
	{ "span", 0, "tr++" },
	{ "last_region", 0, "tr..." },
	{ "kernel", 'k', "#..", 2 },
	{ "device", 'g', "#..", 2 },
	{ "gpu_counter", 'c', "#.", 1 },
	{ "dispatch", 'd', "#tkgr...+++......." },
	{ "dispatch_count", 0, "dc." },
	{ "module", 'm', "#..", 2 },
	{ "function", 'f', "#m..", 3 },
	{ "location", 'l', "#f...", 4 },
	{ "stack", 's', "#sl", 2 },
	{ "sample", 0, "tsr.." },
};

#define EVENTS (&tables[0])

struct ids {
	struct pl_paths keys;
	PL_VEC(uint32_t) renumbered; /* of a table with a key: by the id in this file, less 1 */
	uint64_t earlier;	     /* of one without: the rows of earlier files, */
	uint64_t count;		     /* and those of this one */
};

struct pl_copier {
	struct pl_profile *to;
	struct ids ids[ARRAY_SIZE(tables)];
	PL_VEC(char) key;
	const struct table *table; /* in hand */
	uint64_t rank, delay_ns;
};

static struct ids *ids_of(struct pl_copier *copier, char letter)
{
	size_t i = 0;

	while (tables[i].letter != letter)
		i++;
	return &copier->ids[i];
}

/* Gives the node for the key, whose id is the row's; NULL if there is no memory. */
static struct pl_path *find_key(struct pl_copier *copier, struct ids *ids,
				const struct pl_field *fields, int count)
{
	copier->key.count = 0;
	for (int i = 0; i < count; i++) {
		const void *bytes =
			fields[i].text ? (const void *)fields[i].text : &fields[i].number;
		size_t size =
			fields[i].text ? strlen(fields[i].text) + 1 : sizeof(fields[i].number);

		if (!pl_vec_reserve(&copier->key.items, &copier->key.capacity,
				    copier->key.count + size, 1))
			return NULL;
		memcpy(copier->key.items + copier->key.count, bytes, size);
		copier->key.count += size;
	}
	return pl_paths_add(&ids->keys, 0, copier->key.items, copier->key.count);
}

/* False for a reference that leads nowhere. */
static bool translate(struct pl_copier *copier, struct pl_profile *from, sqlite3_stmt *row,
		      int column, struct pl_field *field)
{
	char letter = copier->table->columns[column];
	int type = sqlite3_column_type(row, column);
	uint64_t number = pl_column_number(row, column);

	*field = PL_NUMBER(letter == '!' ? copier->rank : number);
	if (letter == '.' && type == SQLITE_TEXT)
		*field = PL_STRING(pl_column_text(from, row, column));
	else if (letter == '.' && type != SQLITE_NULL && number == PERFLOOM_UNKNOWN)
		*field = PL_REAL(sqlite3_column_double(row, column));
	if (number == PERFLOOM_UNKNOWN || strchr(".#!", letter))
		return true;
	if (letter == '+') {
		field->number += copier->delay_ns;
		return true;
	}

	const struct ids *ids = ids_of(copier, letter);

	if (number - 1 >= ids->count)
		return false;
	field->number =
		ids->renumbered.count ? ids->renumbered.items[number - 1] : ids->earlier + number;
	return true;
}

static int copy_row(struct pl_profile *from, sqlite3_stmt *row, void *data)
{
	struct pl_copier *copier = data;
	const struct table *table = copier->table;
	struct ids *ids = &copier->ids[table - tables];
	struct pl_field fields[MOST_COLUMNS] = { 0 };
	int count = (int)strlen(table->columns);
	bool sound = true, is_new = true;

	for (int i = 0; i < count; i++)
		sound &= translate(copier, from, row, i, &fields[i]);
	if (!sound || (table->letter && fields[0].number != ids->count + 1))
		return pl_fail(EINVAL, "%s is damaged: its table '%s' does not fit the others",
			       from->path, table->name);
	if (table->key) {
		size_t known = ids->keys.nodes.count;
		const struct pl_path *path = find_key(copier, ids, fields + 1, table->key);

		if (!path || pl_vec_push(&ids->renumbered, (uint32_t)path->id) != 0)
			return pl_fail_memory();
		fields[0].number = path->id;
		is_new = path->id > known;
	} else if (table->letter) {
		fields[0].number += ids->earlier;
	}
	ids->count++;
	if (is_new && table != EVENTS)
		pl_profile_insert(copier->to, table->name, fields, (size_t)count);
	return 0;
}

int pl_copy_profile(struct pl_copier *copier, struct pl_profile *from, uint64_t rank,
		    uint64_t delay_ns)
{
	int err = 0;

	copier->rank = rank;
	copier->delay_ns = delay_ns;
	for (size_t i = 0; !err && i < ARRAY_SIZE(tables); i++) {
		struct ids *ids = &copier->ids[i];
		char sql[64];

		ids->earlier += ids->count;
		ids->count = ids->renumbered.count = 0;
		copier->table = &tables[i];
		snprintf(sql, sizeof(sql), "SELECT * FROM %s%s", tables[i].name,
			 tables[i].letter ? " ORDER BY id" : "");
		err = pl_profile_query(from, sql, copy_row, copier);
	}
	return err;
}

struct pl_copier *pl_copier_create(struct pl_profile *to, const pl_event_records *events)
{
	struct pl_copier *copier = calloc(1, sizeof(*copier));

	if (!copier)
		return NULL;
	copier->to = to;
	pl_vec_for_each(event, events) {
		if (!find_key(copier, ids_of(copier, EVENTS->letter), &PL_STRING(event->name), 1)) {
			pl_copier_destroy(copier);
			return NULL;
		}
	}
	return copier;
}

void pl_copier_destroy(struct pl_copier *copier)
{
	for (size_t i = 0; copier && i < ARRAY_SIZE(tables); i++) {
		pl_paths_free(&copier->ids[i].keys);
		pl_vec_free(&copier->ids[i].renumbered);
	}
	if (copier)
		pl_vec_free(&copier->key);
	free(copier);
}

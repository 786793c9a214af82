/*
 * Two bytes choose a reader and its options, and the rest is damage to a profile in
 * tests/fixtures. Random bytes would only try SQLite, so most of it is to values: each edit has a
 * kind, a column and a row in 1 byte each, and a value in 8.
 */
#include <fcntl.h>
#include <sqlite3.h>

#include "base/error.h"
#include "export/export.h"
#include "fuzz.h"
#include "profile/merge.h"
#include "views/annotate/annotate.h"
#include "views/diff/diff.h"
#include "views/html/html.h"

#define NR_READERS 24

enum edit {
	SMALL,
	INTEGER,
	REAL,
	TEXT,
	BLOB,
	NO_VALUE,
	DELETE,
	RAW_BYTE,
	NR_EDITS
};

static char path[] = P_tmpdir "/perfloom-fuzz-XXXXXX";
static int fd = -1;

static struct fixture {
	char *path;
	struct pl_profile *sound;
	void *bytes;
	sqlite3_int64 size;
	PL_VEC(char *) columns; /* each after its table */
} fixtures[] = { { FIXTURES "/profile-v1.db" }, { FIXTURES "/profile-v2.db" } }, *fixture;

static int note_column(void *unused, int count, char **values, char **names)
{
	return pl_vec_push(&fixture->columns, strdup(values[0])) ||
	       pl_vec_push(&fixture->columns, strdup(values[1]));
}

static void remove_file(void)
{
	unlink(path);
}

static void prepare(void)
{
	sqlite3 *db;

	if (fd < 0) {
		fd = mkstemp(path);
		REQUIRE(fd >= 0 && atexit(remove_file) == 0);
	}
	REQUIRE(pl_profile_open(fixture->path, &fixture->sound) == 0);
	REQUIRE(sqlite3_open_v2(fixture->path, &db, SQLITE_OPEN_READONLY, "unix-none") ==
		SQLITE_OK);
	REQUIRE(sqlite3_exec(
			db,
			"SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c "
			"ORDER BY t.rowid, c.cid",
			note_column, NULL, NULL) == SQLITE_OK);
	fixture->bytes = sqlite3_serialize(db, "main", &fixture->size, 0);
	sqlite3_close(db);
}

static void edit_value(sqlite3 *db, enum edit edit, size_t column, int row, uint64_t value)
{
	const char *table = fixture->columns.items[2 * column],
		   *name = fixture->columns.items[2 * column + 1];
	char *change = edit == DELETE ?
			       sqlite3_mprintf("DELETE FROM %s", table) :
			       sqlite3_mprintf("UPDATE OR IGNORE %s SET %s = ?1", table, name);
	char *sql = sqlite3_mprintf(
		"%z WHERE %s IS (SELECT %s FROM %s LIMIT 1 OFFSET %d %% max(1, (SELECT count(*) FROM %s)))",
		change, name, name, table, row, table);
	sqlite3_stmt *statement = NULL;
	double real;

	REQUIRE(sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK);
	memcpy(&real, &value, sizeof(real));
	if (edit == SMALL || edit == INTEGER)
		sqlite3_bind_int64(statement, 1, edit == SMALL ? (int8_t)value : (int64_t)value);
	else if (edit == REAL)
		sqlite3_bind_double(statement, 1, real);
	else if (edit == TEXT)
		sqlite3_bind_text(statement, 1, (char *)&value, sizeof(value), SQLITE_STATIC);
	else if (edit == BLOB)
		sqlite3_bind_blob(statement, 1, &value, sizeof(value), SQLITE_STATIC);
	sqlite3_step(statement);
	sqlite3_finalize(statement);
	sqlite3_free(sql);
}

static void write_damaged(struct input input)
{
	unsigned char *bytes =
		memcpy(sqlite3_malloc64(fixture->size), fixture->bytes, fixture->size);
	sqlite3_int64 size;
	sqlite3 *db;

	REQUIRE(sqlite3_open(":memory:", &db) == SQLITE_OK);
	REQUIRE(sqlite3_deserialize(db, "main", bytes, fixture->size, fixture->size,
				    SQLITE_DESERIALIZE_FREEONCLOSE |
					    SQLITE_DESERIALIZE_RESIZEABLE) == SQLITE_OK);

	uint64_t raw = 0;

	while (input.left) {
		enum edit edit = take_number(&input, 1) % NR_EDITS;
		size_t column = take_number(&input, 1) % (fixture->columns.count / 2);
		int row = (int)take_number(&input, 1);
		uint64_t value = take_number(&input, 8);

		if (edit == RAW_BYTE)
			raw = value;
		else
			edit_value(db, edit, column, row, value);
	}
	bytes = sqlite3_serialize(db, "main", &size, SQLITE_SERIALIZE_NOCOPY);
	REQUIRE(ftruncate(fd, size) == 0 && pwrite(fd, bytes, size, 0) == size);
	REQUIRE(!raw || pwrite(fd, &raw, 1, (off_t)((raw >> 8) % size)) == 1);
	sqlite3_close(db);
}

/* Under the low limits, all that cuts a page down is at work too. */
static int export_page(struct pl_profile *profile, struct pl_profile *sound, unsigned int choice)
{
	struct pl_page_request request = { .limit = (size_t[]){ 0, 1, 3, 40 }[choice / 3 % 4] };

	if (choice % 3 == 2)
		return pl_write_diff_page(
			&(struct pl_diff_request){ { "old", sound }, { "new", profile } },
			nowhere());
	if (choice % 3 == 1)
		request.sources = (pl_source_folders){ (const char *[]){ FIXTURES }, 1 };
	return pl_write_page(profile, &request, nowhere());
}

/* A reader that fails has to say why. One at a time keeps the fuzzer fast. */
static int read_with(size_t reader, struct pl_profile *profile, struct pl_profile *sound,
		     unsigned int choice)
{
	static __typeof__(pl_export_pprof) *const exports[] = { pl_export_pprof, pl_export_trace,
								pl_export_folded };
	static const struct pl_view *const compared[] = { &pl_process_view, &pl_region_view,
							  &pl_kernel_view, &pl_function_view };
	struct pl_outlet outlet = { nowhere(), pl_formats[choice % 3] };
	struct pl_query query = { .per = choice / 3 % 4 };
	struct pl_outlet remarks = { nowhere(), &pl_text_format };
	bool of_lines = choice / 12 % 4 == 3, regressed;

	if (!reader--)
		return export_page(profile, sound, choice);
	if (reader < ARRAY_SIZE(exports))
		return exports[reader](profile, &query, nowhere());
	reader -= ARRAY_SIZE(exports);
	if (reader < ARRAY_SIZE(compared))
		return pl_diff(&(struct pl_diff_request){ { "old", sound },
							  { "new", profile },
							  { of_lines ? &pl_line_view :
								       compared[reader] } },
			       &outlet, &remarks, &regressed);
	reader -= ARRAY_SIZE(compared);
	/* Past the last view comes the summary. */
	for (size_t i = 0; (query.view = pl_views[i]) && i < reader; i++)
		continue;
	if (of_lines && query.view == &pl_line_view)
		return pl_annotate(profile,
				   &(struct pl_annotate_request){ { "a", .takes = PL_ALL_MATCHES },
								  .context = 3 },
				   &outlet, &remarks);
	return pl_report(profile, &query, &outlet);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	size_t first = take_number(&input, 1), reader = first % NR_READERS;
	unsigned int choice = (unsigned int)take_number(&input, 1);
	struct pl_window window = { .to_ns = first >= 192 ? 100000000 : 0 };
	struct pl_profile *profile = NULL;

	fixture = &fixtures[first >= 128];
	if (!fixture->sound)
		prepare();
	write_damaged(input);
	pl_set_error("%s", "");

	int err = pl_profile_open_all((char *[]){ path, fixture->path }, choice < 128 ? 1 : 2,
				      choice & 64, window, &profile);

	REQUIRE(!err || input.left);
	if (!err)
		err = read_with(reader, profile, fixture->sound, choice);
	REQUIRE(err >= 0 || *perfloom_last_error());
	pl_profile_close(profile);
	return 0;
}

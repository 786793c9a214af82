#include "views/annotate/find_source.h"

#include <fts.h>

#include "base/error.h"

#define MOST_ENTRIES 200000 /* that are looked at below one folder */

/* The fit of a path that the user or the run has given, and not a search. */
#define GIVEN SIZE_MAX

struct source_search {
	const char *path;
	const pl_source_records *records;
	struct pl_found_source *best;
	size_t best_fit;
};

void pl_found_source_free(struct pl_found_source *source)
{
	free(source->path);
	free(source->rival);
	pl_vec_free(&source->lines);
	pl_file_bytes_close(&source->file);
}

/* The ranks of a job may have seen different files. */
static enum pl_source_state judge(const struct source_search *search, uint32_t checksum)
{
	enum pl_source_state state = PL_SOURCE_SAME;
	bool is_known = false;

	pl_vec_for_each(record, search->records) {
		if (strcmp(record->path, search->path) != 0)
			continue;
		if (record->checksum != checksum)
			return PL_SOURCE_CHANGED;
		state = record->is_newer ? PL_SOURCE_NEWER : state;
		is_known = true;
	}
	return is_known ? state : PL_SOURCE_UNCHECKED;
}

static bool is_settled(const struct source_search *search)
{
	return search->best->state > PL_SOURCE_UNCHECKED ||
	       (search->best->state == PL_SOURCE_UNCHECKED && search->best_fit == GIVEN);
}

/* The number of parts, from the end, in which two paths agree. */
static size_t fit_of(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b), fit = 0;

	for (; i && j && a[i - 1] == b[j - 1]; i--, j--)
		fit += (i == 1 || a[i - 2] == '/') && (j == 1 || b[j - 2] == '/');
	return fit;
}

/* The state decides, and then the fit. Of two given paths that are equally good, the first stays.
 */
static int try_file(struct source_search *search, const char *folder, const char *rest, size_t fit)
{
	pl_cleanup(pl_found_source_free) struct pl_found_source found = { 0 };
	struct pl_found_source *best = search->best;

	if (is_settled(search))
		return 0;
	if (asprintf(&found.path, "%s%s%s", folder, *folder && *rest ? "/" : "", rest) < 0) {
		found.path = NULL;
		return pl_fail_memory();
	}
	if (!pl_file_bytes_open(&found.file, found.path, 0) || found.file.size > PL_LARGEST_SOURCE)
		return 0;
	PL_TRY(pl_split_source(&found.file, &found.lines));

	uint32_t checksum = pl_source_checksum(&found.lines);

	found.state = judge(search, checksum);

	int order = pl_compare(found.state, best->state) ?: pl_compare(fit, search->best_fit);

	if (order > 0) {
		pl_found_source_free(best);
		*best = found;
		memset(&found, 0, sizeof(found));
		search->best_fit = fit;
	} else if (!order && fit != GIVEN && !best->rival &&
		   checksum != pl_source_checksum(&best->lines)) {
		best->rival = pl_steal(&found.path);
	}
	return 0;
}

/* The folder may stand for any start of the path. */
static int try_endings(struct source_search *search, const char *folder)
{
	for (const char *rest = search->path; rest; rest = strchr(rest, '/')) {
		rest += strspn(rest, "/");
		PL_TRY(try_file(search, folder, rest, GIVEN));
	}
	return 0;
}

/* The top may also be the file itself, under any name. */
static int try_all_below(struct source_search *search, const char *top)
{
	/* Besides the wasted work, glibc can leak a walk that is closed before its first read. */
	if (is_settled(search))
		return 0;

	FTS *walk = fts_open((char *[]){ (char *)top, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	int err = walk ? 0 : pl_fail_memory();
	FTSENT *entry;

	for (int i = 0; !err && !is_settled(search) && i < MOST_ENTRIES && (entry = fts_read(walk));
	     i++) {
		size_t fit = entry->fts_level ? fit_of(entry->fts_path, search->path) : GIVEN;

		if (fit)
			err = try_file(search, entry->fts_path, "", fit);
	}
	if (walk)
		fts_close(walk);
	return err;
}

int pl_find_source(const pl_source_records *records, const char *path,
		   const pl_source_folders *folders, struct pl_found_source *source)
{
	struct source_search search = { path, records, source };

	pl_vec_for_each(folder, folders)
		PL_TRY(try_endings(&search, *folder));
	pl_vec_for_each(folder, folders)
		PL_TRY(try_all_below(&search, *folder));
	PL_TRY(try_file(&search, "", path, 0));
	if (source->rival) {
		source->state = PL_SOURCE_MISSING;
		source->lines.count = 0;
	}
	return 0;
}

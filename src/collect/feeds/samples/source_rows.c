#include "collect/feeds/samples/source_rows.h"

static int open_source(struct pl_source_rows *rows, struct pl_profile *profile,
		       const struct pl_code *code, const char *path, struct pl_seen_source *source)
{
	struct pl_file_bytes *file = &source->file;

	source->is_open = true;
	if (!pl_file_bytes_openf(file, 0, "%s%s", code->root ?: "", path) ||
	    file->size > PL_LARGEST_SOURCE)
		return 0;
	PL_TRY(pl_split_source(file, &source->lines));

	pl_source_row row = { rows->nr_rows + 1, path, pl_source_checksum(&source->lines),
			      file->modified_ns >
				      (code->file.modified_ns ?: rows->started_unix_ns) };

	if (!source->is_written) {
		pl_profile_put(profile, PL_ROW(source, &row));
		rows->nr_rows++;
		source->is_written = true;
		source->checksum = (uint32_t)row.checksum;
	}
	/* If it has been edited since, its lines are no longer those that run. */
	if (row.checksum != source->checksum)
		source->lines.count = 0;
	return 0;
}

int pl_source_rows_use(struct pl_source_rows *rows, struct pl_profile *profile,
		       const struct pl_code *code, const char *path, uint32_t line)
{
	/* A relative path counts from a folder that is unknown. */
	if (!line || path[0] != '/')
		return 0;

	uint32_t id = pl_names_add(&rows->paths, path, strlen(path));

	if (!id || (id > rows->files.count &&
		    pl_vec_push(&rows->files, (struct pl_seen_source){ 0 }) != 0))
		return -ENOMEM;

	struct pl_seen_source *source = &rows->files.items[id - 1];

	if (!source->is_open)
		PL_TRY(open_source(rows, profile, code, path, source));
	return (int)pl_line_checksum(&source->lines, line);
}

void pl_source_rows_rest(struct pl_source_rows *rows)
{
	pl_vec_for_each(source, &rows->files) {
		source->is_open = false;
		pl_vec_free(&source->lines);
		pl_file_bytes_close(&source->file);
	}
}

void pl_source_rows_free(struct pl_source_rows *rows)
{
	pl_source_rows_rest(rows);
	pl_vec_free(&rows->files);
	pl_names_free(&rows->paths);
}

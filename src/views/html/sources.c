#include "views/html/sources.h"

#include <limits.h>

#include "profile/text.h"
#include "views/annotate/find_source.h"

#define CONTEXT 2
#define WIDEST_LINE 300
/* A file that is not where the run saw it takes a walk through the folders. */
#define MOST_SEARCHES 50

struct source_file {
	uint32_t key; /* the text of its path */
	uint64_t weight;
	PL_VEC(uint32_t) numbers;
};

struct gathering {
	struct pl_document *document;
	const pl_source_folders *folders;
	pl_strings real_folders;
	pl_source_records records;
	PL_MAP(struct source_file) files;
	size_t nr_searches;
	int nr_with_text;
};

static void free_gathering(struct gathering *g)
{
	pl_strings_free(&g->real_folders);
	pl_vec_free(&g->records);
	pl_vec_for_each(file, &g->files)
		pl_vec_free(&file->numbers);
	pl_map_free(&g->files);
}

static int compare_weights(const void *left, const void *right)
{
	const struct source_file *a = left, *b = right;

	return pl_compare(b->weight, a->weight) ?: pl_compare(a->key, b->key);
}

/* This sorts the files in place, after which their map can no longer be searched. */
static int find_files(struct gathering *g, const struct pl_page_samples *samples)
{
	const struct pl_call_tree *tree = &samples->tree;

	pl_vec_for_each(line, &tree->lines) {
		if (!line->key.file || !line->key.number)
			continue;

		struct source_file *file = pl_map_get(&g->files, line->key.file);

		PL_TRY(file ? pl_vec_push(&file->numbers, line->key.number) : -ENOMEM);
	}
	pl_vec_for_each(sum, &samples->sums) {
		struct source_file *file =
			pl_map_find(&g->files, tree->lines.items[sum->key.line_id - 1].key.file);

		if (file)
			file->weight += sum->weight;
	}
	pl_vec_sort(&g->files, compare_weights);
	return 0;
}

/* A link may lead out of the folders, so real paths are compared. */
static bool is_inside(const struct gathering *g, const char *path)
{
	char real[PATH_MAX];

	if (!realpath(path, real))
		return false;
	pl_vec_for_each(folder, &g->real_folders) {
		size_t length = strcmp(*folder, "/") == 0 ? 0 : strlen(*folder);

		if (strncmp(real, *folder, length) == 0 && (real[length] == '/' || !real[length]))
			return true;
	}
	return false;
}

static bool is_usable(const struct gathering *g, const struct pl_found_source *source)
{
	return source->state > PL_SOURCE_CHANGED && is_inside(g, source->path);
}

static int find_text(struct gathering *g, const char *path, struct pl_found_source *source)
{
	PL_TRY(pl_find_source(&g->records, path, &(pl_source_folders){ 0 }, source));
	if (is_usable(g, source) || g->nr_searches++ >= MOST_SEARCHES)
		return 0;
	pl_found_source_free(source);
	*source = (struct pl_found_source){ 0 };
	return pl_find_source(&g->records, path, g->folders, source);
}

static int add_line(json_t *lines, uint64_t number, const struct pl_source_line *line)
{
	size_t length = pl_min(line->length, WIDEST_LINE);
	char key[24];

	/* The cut must not fall inside a character. */
	while (length && length < line->length && (line->text[length] & 0xc0) == 0x80)
		length--;

	pl_autofree char *bytes = strndup(line->text, length);
	pl_autofree char *text = bytes ? pl_valid_text(bytes) : NULL;

	snprintf(key, sizeof(key), "%llu", (unsigned long long)number);
	return pl_json_set(lines, key, text ? json_string(text) : NULL);
}

static int add_file(struct gathering *g, const struct source_file *file, json_t *sources)
{
	static const char *const states[] = { [PL_SOURCE_CHANGED] = "changed",
					      [PL_SOURCE_UNCHECKED] = "unchecked",
					      [PL_SOURCE_NEWER] = "newer",
					      [PL_SOURCE_SAME] = "same" };
	pl_cleanup(pl_found_source_free) struct pl_found_source source = { 0 };

	PL_TRY(find_text(g, pl_names_text(&g->document->texts, file->key), &source));
	if (source.state == PL_SOURCE_MISSING || !is_inside(g, source.path))
		return 0;

	json_t *described = json_pack("{sI ss s{}}", "file", (json_int_t)file->key, "state",
				      states[source.state], "lines");

	PL_TRY(pl_json_append(sources, described));
	if (source.state == PL_SOURCE_CHANGED)
		return 0;
	g->nr_with_text++;
	pl_vec_for_each(number, &file->numbers)
		for (uint64_t n = pl_minus(*number, CONTEXT) ?: 1;
		     n <= pl_min((uint64_t)*number + CONTEXT, source.lines.count); n++)
			PL_TRY(add_line(json_object_get(described, "lines"), n,
					&source.lines.items[n - 1]));
	return 0;
}

int pl_add_page_sources(const struct pl_page_samples *samples, struct pl_profile *profile,
			const pl_source_folders *folders)
{
	pl_cleanup(free_gathering) struct gathering g = { samples->tree.document, folders };
	json_t *sources = json_array();

	PL_TRY(pl_json_set(g.document->root, "sources", sources));
	pl_vec_for_each(folder, folders) {
		char *real = realpath(*folder, NULL);

		if (!real)
			return pl_fail_errno("cannot read '%s', which --source names", *folder);
		PL_TRY(pl_strings_add(&g.real_folders, real));
	}
	PL_TRY(pl_profile_load_sources(profile, &g.records));
	PL_TRY(find_files(&g, samples));
	pl_vec_for_each(file, &g.files)
		PL_TRY(add_file(&g, file, sources));
	return g.nr_with_text;
}

/* Folded stacks: "COMMAND;OUTER;INNER NUMBER", one line for each path of names. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "export/export.h"
#include "export/stacks.h"

struct line {
	const char *command;
	size_t path_id;
	uint64_t value;
};

struct folding {
	struct pl_export_source source;
	bool by_weight;
	struct pl_paths paths;	 /* stacks that differ only in their lines are one */
	PL_VEC(size_t) path_ids; /* by stack id */
	PL_VEC(struct line) lines;
};

static int merge_stacks(struct folding *f)
{
	const struct pl_samples *s = &f->source.samples;
	int err = pl_vec_push(&f->path_ids, 0);

	for (uint32_t id = 1; !err && id <= s->stacks.count; id++) {
		const char *name = s->functions.items[pl_stack_function(s, id) - 1].name;
		size_t parent = f->path_ids.items[s->stacks.items[id - 1].parent_id];
		const struct pl_path *path = pl_paths_add(&f->paths, parent, name, strlen(name));

		err = path ? pl_vec_push(&f->path_ids, path->id) : -ENOMEM;
	}
	return err;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;
	int order = strcmp(a->command, b->command);

	return order ? order : pl_compare(a->path_id, b->path_id);
}

static int list_lines(struct folding *f)
{
	const struct pl_samples *s = &f->source.samples;

	pl_vec_for_each(sample, &s->samples) {
		struct line line = { s->threads.items[sample->thread_id - 1].command,
				     f->path_ids.items[sample->stack_id],
				     f->by_weight ? sample->weight : sample->count };

		if (line.value && pl_vec_push(&f->lines, line) != 0)
			return pl_fail_memory();
	}
	pl_vec_sort(&f->lines, compare_lines);
	return 0;
}

/* Readers take a number at the end of a name for the first of two counts. */
static bool is_before_number(const char *at)
{
	return *at == ' ' && !at[1 + strspn(at + 1, "0123456789.")];
}

/* The format has no quoting, so what would end a frame or a line is spelt out. */
static void put_name(FILE *out, const char *name)
{
	if (!*name)
		fputs("[unnamed]", out);
	for (; *name; name++) {
		if (*name == ';' || (unsigned char)*name < ' ' || is_before_number(name))
			fprintf(out, "\\x%02x", (unsigned char)*name);
		else
			fputc_unlocked(*name, out);
	}
}

static int put_lines(const struct folding *f, FILE *out)
{
	pl_autofree const char **names = calloc(f->paths.nodes.count + 1, sizeof(*names));
	uint64_t sum = 0;

	if (!names)
		return pl_fail_memory();
	for (size_t i = 0; i < f->lines.count; i++) {
		const struct line *line = &f->lines.items[i];
		size_t depth = 0;

		sum += line->value;
		if (i + 1 < f->lines.count && compare_lines(line, line + 1) == 0)
			continue;
		for (size_t id = line->path_id; id; id = f->paths.nodes.items[id - 1]->parent)
			names[depth++] = f->paths.nodes.items[id - 1]->name;
		put_name(out, line->command);
		while (depth) {
			fputc(';', out);
			put_name(out, names[--depth]);
		}
		fprintf(out, " %" PRIu64 "\n", sum);
		sum = 0;
	}
	return 0;
}

int pl_export_folded(struct pl_profile *profile, const struct pl_query *query, FILE *out)
{
	struct folding f = { 0 };
	int err = pl_export_load_stacks(profile, &query->filter, &f.source);

	/* Counts are in proportion only if all samples stand for the same amount. */
	f.by_weight = f.source.of_regions || !pl_profile_overview(profile)->sampling.period;
	if (!err)
		err = merge_stacks(&f);
	if (!err)
		err = list_lines(&f);
	if (!err)
		err = put_lines(&f, out);
	pl_vec_free(&f.lines);
	pl_vec_free(&f.path_ids);
	pl_paths_free(&f.paths);
	pl_export_source_free(&f.source);
	return !err && f.source.of_regions ? PL_EXPORT_FELL_BACK : err;
}

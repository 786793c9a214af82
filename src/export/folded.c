/* Folded stacks: "COMMAND;OUTER;INNER NUMBER", one line for each path of names. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "export/export.h"
#include "export/stacks.h"

struct folded_line {
	const char *command;
	size_t path_id;
	uint64_t value;
};

struct folding {
	struct pl_export_stacks stacks;
	uint64_t period; /* The weight of one sample. If it is 0, lines show weights, not counts. */
	struct pl_paths paths;	 /* Stacks that differ only in their source lines share a path. */
	PL_VEC(size_t) path_ids; /* Indexed by stack id. */
	PL_VEC(struct folded_line) lines;
};

static void free_folding(struct folding *f)
{
	pl_export_stacks_free(&f->stacks);
	pl_paths_free(&f->paths);
	pl_vec_free(&f->path_ids);
	pl_vec_free(&f->lines);
}

static int merge_stacks(struct folding *f)
{
	const struct pl_samples *s = &f->stacks.samples;

	PL_TRY(pl_vec_push(&f->path_ids, 0));
	for (uint32_t id = 1; id <= s->stacks.count; id++) {
		const char *name = s->functions.items[pl_stack_function(s, id) - 1].name;
		size_t parent = f->path_ids.items[s->stacks.items[id - 1].parent_id];
		const struct pl_path *path = pl_paths_add(&f->paths, parent, name, strlen(name));

		PL_TRY(path ? pl_vec_push(&f->path_ids, path->id) : -ENOMEM);
	}
	return 0;
}

static int compare_lines(const void *left, const void *right)
{
	const struct folded_line *a = left, *b = right;
	int order = strcmp(a->command, b->command);

	return order ? order : pl_compare(a->path_id, b->path_id);
}

/* Time that no sample stands for gets the samples that it would have had. */
static uint64_t value_of(const struct folding *f, const struct pl_sample_record *sample)
{
	return f->period && sample->count ? sample->count * f->period : sample->weight;
}

static int list_lines(struct folding *f)
{
	const struct pl_samples *s = &f->stacks.samples;

	pl_vec_for_each(sample, &s->samples) {
		struct folded_line line = { s->threads.items[sample->thread_id - 1].command,
					    f->path_ids.items[sample->stack_id],
					    value_of(f, sample) };

		if (line.value)
			PL_TRY(pl_vec_push(&f->lines, line));
	}
	pl_vec_sort(&f->lines, compare_lines);
	return 0;
}

/* A line may end with two counts, so readers would take a number that ends a name for one. */
static bool is_before_number(const char *at)
{
	return *at == ' ' && !at[1 + strspn(at + 1, "0123456789.")];
}

/* The format has no quoting, so characters that would end a frame or a line are escaped. */
static void put_frame_name(FILE *out, const char *name)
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
		const struct folded_line *line = &f->lines.items[i];
		size_t depth = 0;

		sum += line->value;
		if (i + 1 < f->lines.count && compare_lines(line, line + 1) == 0)
			continue;
		sum = f->period ? (sum + f->period / 2) / f->period : sum;
		if (!sum)
			continue;
		for (size_t id = line->path_id; id; id = f->paths.nodes.items[id - 1]->parent)
			names[depth++] = f->paths.nodes.items[id - 1]->name;
		put_frame_name(out, line->command);
		while (depth) {
			fputc(';', out);
			put_frame_name(out, names[--depth]);
		}
		fprintf(out, " %" PRIu64 "\n", sum);
		sum = 0;
	}
	return 0;
}

int pl_export_folded(struct pl_profile *profile, const struct pl_query *query, FILE *out)
{
	pl_cleanup(free_folding) struct folding f = { 0 };

	PL_TRY(pl_export_stacks_load(profile, &query->filter, &f.stacks));
	/* Counts are in proportion only if all samples stand for the same amount. */
	f.period = f.stacks.of_regions || !pl_time_is_of_event(query->filter.time) ?
			   0 :
			   pl_profile_overview(profile)->sampling.period;
	PL_TRY(merge_stacks(&f));
	PL_TRY(list_lines(&f));
	PL_TRY(put_lines(&f, out));
	return f.stacks.of_regions ? PL_EXPORT_FELL_BACK : 0;
}

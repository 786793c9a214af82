/* The view by function: all of them, or the callers or callees of one. */
#include <string.h>

#include "base/error.h"
#include "base/spelling.h"
#include "views/filter.h"
#include "views/view.h"

struct amount {
	uint64_t count, weight;
};

struct tally {
	uint32_t function_id;
	uint32_t counted_for; /* the last stack, so that recursion counts once */
	bool chosen;
	struct amount self, total;
};

struct counting {
	const struct pl_query *query;
	struct pl_samples samples;
	struct tally *tallies; /* by function id */
};

static void add(struct amount *to, struct amount amount)
{
	to->count += amount.count;
	to->weight += amount.weight;
}

static struct tally *tally_of(const struct counting *c, uint32_t stack_id)
{
	return &c->tallies[stack_id ? pl_stack_function(&c->samples, stack_id) : 0];
}

/* Among callers, "self" is what the chosen function itself has used when it was called from there.
 */
static void count_stack(struct counting *c, uint32_t leaf, struct amount amount)
{
	for (uint32_t id = leaf, parent; id; id = parent) {
		parent = c->samples.stacks.items[id - 1].parent_id;

		struct tally *own = tally_of(c, id), *caller = tally_of(c, parent);
		struct tally *tally = c->query->callers ? caller : own;

		if ((c->query->callers && !own->chosen) || (c->query->callees && !caller->chosen))
			continue;
		if (id == leaf)
			add(&tally->self, amount);
		if (tally->counted_for != leaf)
			add(&tally->total, amount);
		tally->counted_for = leaf;
	}
}

static int count_all(struct counting *c)
{
	pl_autofree struct amount *by_stack =
		calloc(c->samples.stacks.count + 1, sizeof(*by_stack));

	if (!by_stack)
		return pl_fail_memory();
	pl_vec_for_each(sample, &c->samples.samples)
		add(&by_stack[sample->stack_id], (struct amount){ sample->count, sample->weight });
	for (uint32_t id = 1; id <= c->samples.stacks.count; id++)
		if (by_stack[id].count)
			count_stack(c, id, by_stack[id]);
	return 0;
}

/* A C++ function can be named without its parameters. */
static int choose(struct counting *c, const char *name)
{
	struct pl_suggestion suggestion = { .typed = name };
	size_t length = strlen(name);
	bool any = false;

	for (size_t i = 0; i < c->samples.functions.count; i++) {
		const char *own = c->samples.functions.items[i].name;

		c->tallies[i + 1].chosen =
			strncmp(own, name, length) == 0 && (!own[length] || own[length] == '(');
		any |= c->tallies[i + 1].chosen;
		pl_suggestion_offer(&suggestion, own);
	}
	if (any)
		return 0;
	if (suggestion.best)
		return pl_fail(ENOENT, "no sample has the function '%s'; did you mean '%s'?", name,
			       suggestion.best);
	return pl_fail(ENOENT, "no sample has the function '%s'", name);
}

static int compare_totals(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return a->total.weight != b->total.weight ? pl_compare(b->total.weight, a->total.weight) :
						    pl_compare(a->function_id, b->function_id);
}

static int compare_selves(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return a->self.weight != b->self.weight ? pl_compare(b->self.weight, a->self.weight) :
						  compare_totals(a, b);
}

static void put_rows(struct counting *c, struct pl_table *table)
{
	size_t count = c->samples.functions.count;
	struct pl_figure all = pl_measured(c->samples.weight);
	/* --exact counts where instructions run, and not who has called. */
	bool exact = strcmp(table->overview->sampling.sampler, "exact") == 0;
	enum perfloom_quality of_counts = exact ? PERFLOOM_EXACT : PERFLOOM_MEASURED,
			      of_weights = exact ? PERFLOOM_EXACT : PERFLOOM_ESTIMATED;

	for (size_t id = 1; id <= count; id++)
		c->tallies[id].function_id = (uint32_t)id;
	qsort(c->tallies + 1, count, sizeof(*c->tallies),
	      c->query->callers || c->query->callees ? compare_totals : compare_selves);
	for (const struct tally *tally = c->tallies + 1; tally <= c->tallies + count; tally++) {
		const struct pl_function_record *function =
			&c->samples.functions.items[tally->function_id - 1];

		struct amount total =
			exact ? (struct amount){ PERFLOOM_UNKNOWN, PERFLOOM_UNKNOWN } :
				tally->total;

		if (!tally->total.count)
			continue;
		pl_table_figure(table, pl_ratio(pl_measured(tally->self.weight), all));
		pl_table_figure(table, pl_ratio(pl_measured(total.weight), all));
		pl_table_text(table, function->name);
		pl_table_text(table, pl_function_module(&c->samples, tally->function_id));
		pl_table_figure(table, (struct pl_figure){ tally->self.count, of_counts });
		pl_table_figure(table, (struct pl_figure){ total.count, of_counts });
		pl_table_text(table, *function->file ? function->file : NULL);
		pl_table_figure(table, (struct pl_figure){ tally->self.weight, of_weights });
		pl_table_figure(table, (struct pl_figure){ total.weight, of_weights });
		pl_table_end_row(table);
	}
}

static int fill(struct pl_profile *profile, struct pl_table *table)
{
	enum {
		SELF_COLUMN = 4
	};
	static const struct pl_column columns[] = {
		{ "self_share", PL_PERCENT, PL_FOR_PEOPLE, "self" },
		{ "total_share", PL_PERCENT, PL_FOR_PEOPLE, "total" },
		{ "function", PL_TEXT },
		{ "module", PL_TEXT },
		{ "self", PL_COUNT, PL_FOR_ALL, "samples" },
		{ "total", PL_COUNT, PL_FOR_PROGRAMS },
		{ "file", PL_TEXT, PL_FOR_PROGRAMS },
	};
	const struct pl_sampling_record *sampling = &table->overview->sampling;
	const struct pl_query *query = table->query;
	enum pl_column_kind kind = sampling->unit && *sampling->unit ? PL_TIME : PL_COUNT;
	struct counting c = { query };

	if (!sampling->event)
		return pl_fail(ENOENT,
			       "this profile has no call stacks; 'perfloom record' takes them");

	bool exact = strcmp(sampling->sampler, "exact") == 0;

	if (exact && (query->callers || query->callees))
		return pl_fail(ENOENT,
			       "counts from --exact know no callers or callees; record without it");
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	if (!table->error && exact)
		table->columns.items[SELF_COLUMN].heading = sampling->event;
	pl_table_column(table, (struct pl_column){ pl_table_keep(table, "self_%s", sampling->event),
						   kind, PL_FOR_PROGRAMS });
	pl_table_column(table, (struct pl_column){ sampling->event, kind, PL_FOR_PROGRAMS });

	int err = pl_filter_samples(profile, &query->filter, &c.samples);
	pl_autofree struct tally *tallies = c.tallies =
		calloc(c.samples.functions.count + 1, sizeof(*tallies));

	if (!err && !tallies)
		err = pl_fail_memory();
	if (!err && (query->callers || query->callees))
		err = choose(&c, query->callers ? query->callers : query->callees);
	if (!err)
		err = count_all(&c);
	if (!err)
		put_rows(&c, table);
	pl_samples_free(&c.samples);
	return err;
}

const struct pl_view pl_function_view = { "function", fill };

/* The view by function: all of them, or the callers or callees of one. */
#include <string.h>

#include "base/error.h"
#include "base/spelling.h"
#include "views/filter.h"
#include "views/view.h"
#include "views/window.h"

struct amount {
	uint64_t count, weight;
};

struct function_tally {
	uint32_t function_id;
	uint32_t counted_for; /* The last stack added to `total`, so that recursion counts once. */
	bool chosen;	      /* --callers or --callees names it. */
	struct amount self, total;
};

struct counting {
	const struct pl_query *query;
	struct pl_samples samples;
	struct function_tally *tallies; /* Indexed by function id. */
};

static void free_counting(struct counting *c)
{
	pl_samples_free(&c->samples);
	free(c->tallies);
}

static void add_amount(struct amount *to, struct amount amount)
{
	to->count += amount.count;
	to->weight += amount.weight;
}

static struct function_tally *tally_of(const struct counting *c, uint32_t stack_id)
{
	return &c->tallies[stack_id ? pl_stack_function(&c->samples, stack_id) : 0];
}

/* With --callers, "self" is what the chosen function itself used when called from that caller. */
static void count_stack(struct counting *c, uint32_t leaf, struct amount amount)
{
	for (uint32_t id = leaf, parent; id; id = parent) {
		parent = c->samples.stacks.items[id - 1].parent_id;

		struct function_tally *own = tally_of(c, id), *caller = tally_of(c, parent);
		struct function_tally *tally = c->query->callers ? caller : own;

		if ((c->query->callers && !own->chosen) || (c->query->callees && !caller->chosen))
			continue;
		if (id == leaf)
			add_amount(&tally->self, amount);
		if (tally->counted_for != leaf)
			add_amount(&tally->total, amount);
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
		add_amount(&by_stack[sample->stack_id],
			   (struct amount){ sample->count, sample->weight });
	for (uint32_t id = 1; id <= c->samples.stacks.count; id++)
		if (by_stack[id].count || by_stack[id].weight)
			count_stack(c, id, by_stack[id]);
	return 0;
}

/* Marks the functions with this name. A C++ function can be named without its parameters. */
static int choose_function(struct counting *c, const char *name)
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
	const struct function_tally *a = left, *b = right;

	return a->total.weight != b->total.weight ? pl_compare(b->total.weight, a->total.weight) :
						    pl_compare(a->function_id, b->function_id);
}

static int compare_selves(const void *left, const void *right)
{
	const struct function_tally *a = left, *b = right;

	return a->self.weight != b->self.weight ? pl_compare(b->self.weight, a->self.weight) :
						  compare_totals(a, b);
}

static void put_function_rows(struct counting *c, struct pl_table *table)
{
	const struct pl_overview *overview = table->overview;
	size_t count = c->samples.functions.count;
	struct pl_figure all = pl_measured(c->samples.weight);
	bool exact = pl_has_exact_samples(overview);
	bool drawn = overview->sampling.thinned && pl_window_is_set(overview->window);
	enum perfloom_quality of_counts = pl_quality_of_sums(overview, exact ? PERFLOOM_EXACT :
								       drawn ? PERFLOOM_ESTIMATED :
									       PERFLOOM_MEASURED);
	enum perfloom_quality of_weights =
		pl_quality_of_sums(overview, exact ? PERFLOOM_EXACT : PERFLOOM_ESTIMATED);

	for (size_t id = 1; id <= count; id++)
		c->tallies[id].function_id = (uint32_t)id;
	qsort(c->tallies + 1, count, sizeof(*c->tallies),
	      c->query->callers || c->query->callees ? compare_totals : compare_selves);
	for (const struct function_tally *tally = c->tallies + 1; tally <= c->tallies + count;
	     tally++) {
		const struct pl_function_record *function =
			&c->samples.functions.items[tally->function_id - 1];

		struct amount total =
			exact ? (struct amount){ PERFLOOM_UNKNOWN, PERFLOOM_UNKNOWN } :
				tally->total;

		if (!tally->total.count && !tally->total.weight)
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

static int fill_functions(struct pl_profile *profile, struct pl_table *table)
{
	const struct pl_sampling_record *sampling = &table->overview->sampling;
	const char *chosen = table->query->callers ?: table->query->callees;
	bool exact = pl_has_exact_samples(table->overview);
	pl_cleanup(free_counting) struct counting c = { table->query };

	if (!sampling->event)
		return pl_fail(ENOENT,
			       "this profile has no call stacks; 'perfloom record' takes them");
	if (exact && chosen)
		return pl_fail(ENOENT,
			       "counts from --exact know no callers or callees; record without it");

	enum pl_column_kind kind = sampling->unit && *sampling->unit ? PL_TIME : PL_COUNT;
	const struct pl_column columns[] = {
		{ "self_share", PL_PERCENT, PL_FOR_PEOPLE, "self" },
		{ "total_share", PL_PERCENT, PL_FOR_PEOPLE, "total" },
		{ "function", PL_TEXT },
		{ "module", PL_TEXT },
		{ "self", PL_COUNT, PL_FOR_ALL, exact ? sampling->event : "samples" },
		{ "total", PL_COUNT, PL_FOR_PROGRAMS },
		{ "file", PL_TEXT, PL_FOR_PROGRAMS },
		{ pl_table_keep(table, "self_%s", sampling->event), kind, PL_FOR_PROGRAMS },
		{ sampling->event, kind, PL_FOR_PROGRAMS },
	};

	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	PL_TRY(pl_filter_samples(profile, &c.query->filter, &c.samples));
	c.tallies = calloc(c.samples.functions.count + 1, sizeof(*c.tallies));
	if (!c.tallies)
		return pl_fail_memory();
	if (chosen)
		PL_TRY(choose_function(&c, chosen));
	PL_TRY(count_all(&c));
	put_function_rows(&c, table);
	return 0;
}

const struct pl_view pl_function_view = { "function", fill_functions, .knows_time = true };

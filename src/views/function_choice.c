#include "views/function_choice.h"

#include <ctype.h>

#include "base/error.h"
#include "base/file.h"
#include "base/spelling.h"
#include "views/human.h"
#include "views/recursion.h"

#define MOST_SHOWN 15
#define WIDEST_NAME 200

/* How well a name fits. Only the best that there are count. */
enum fit {
	NO_FIT,
	IN_OUTLINED_BODY, /* whose name has that of its parent */
	SOMEWHERE,	  /* in any letter case */
	PARENT_OF_BODY,	  /* which has no frame if the construct is its last statement */
	LAST_PARTS,	  /* sweep for solver::sweep(int) or Solver.sweep */
	PLAIN_NAME,	  /* all but the parameters */
	WHOLE_NAME,
};

struct candidate {
	uint32_t id;
	enum fit fit;
	double share; /* of the samples that have it in their stack, or of the waits if that is more
		       */
};

struct choice {
	const struct pl_function_wish *wish;
	const struct pl_samples *samples;
	struct candidate *all; /* the best first, once they are sorted */
	size_t nr_best;
};

/* The parameters are in the last parentheses; a template's arguments may have others. */
size_t pl_plain_name_length(const char *name)
{
	const char *at = strrchr(name, ')');

	if (!at || at[1] == '.' || at[1] == ':' || at[1] == '>')
		return strlen(name);
	for (int depth = 0; at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth)
			return (size_t)(at - name);
	}
	return strlen(name);
}

bool pl_is_outlined(const char *name)
{
	return strstr(name, "._omp_fn.") || strstr(name, ".omp_outlined");
}

/*
 * Compares from the end. With `skips_arguments` it passes over <templates> and [tags] of the name.
 */
static bool ends_in(const char *name, size_t length, const char *typed, bool skips_arguments)
{
	size_t left = strlen(typed);

	for (int depth = 0; length && left; length--) {
		char c = name[length - 1];

		depth += skips_arguments && (c == '>' || c == ']');
		if (!depth && c != typed[--left])
			return false;
		depth -= depth && (c == '<' || c == '[');
	}
	return !left && (!length || strchr(":. /", name[length - 1]));
}

size_t pl_parent_name_length(const char *name)
{
	const char *suffix = strstr(name, "._omp_fn.") ?: strstr(name, ".omp_outlined");

	if (!suffix)
		return strlen(name);
	suffix = strstr(name, " [clone ") ?: suffix;
	return (size_t)(suffix - name);
}

static enum fit fit_of(const char *name, const char *typed)
{
	size_t plain = pl_min(pl_plain_name_length(name), pl_parent_name_length(name));
	bool is_last_parts =
		ends_in(name, plain, typed, false) || ends_in(name, plain, typed, true);

	if (strcmp(name, typed) == 0)
		return WHOLE_NAME;
	if (pl_is_outlined(name))
		return is_last_parts	       ? PARENT_OF_BODY :
		       strcasestr(name, typed) ? IN_OUTLINED_BODY :
						 NO_FIT;
	if (plain == strlen(typed) && strncmp(name, typed, plain) == 0)
		return PLAIN_NAME;
	return is_last_parts ? LAST_PARTS : strcasestr(name, typed) ? SOMEWHERE : NO_FIT;
}

static const struct pl_function_record *function_of(const struct choice *c, size_t index)
{
	return &c->samples->functions.items[c->all[index].id - 1];
}

static bool is_within(const struct choice *c, const struct pl_function_record *function)
{
	const char *part = c->wish->within;

	return !part || strstr(function->file, part) ||
	       (function->module_id &&
		strstr(c->samples->modules.items[function->module_id - 1].path, part));
}

static int find_shares(struct choice *c, const struct pl_samples *samples)
{
	uint32_t count = (uint32_t)samples->stacks.count;
	pl_autofree uint32_t *function_ids = calloc((size_t)count + 1, sizeof(*function_ids));
	pl_autofree uint64_t *of_stacks = calloc((size_t)count + 1, sizeof(*of_stacks));
	pl_autofree uint64_t *totals = calloc(samples->functions.count + 1, sizeof(*totals));

	if (!function_ids || !of_stacks || !totals)
		return pl_fail_memory();
	for (uint32_t id = 1; id <= count; id++)
		function_ids[id] = pl_stack_function(samples, id);

	pl_autofree bool *is_outermost =
		pl_find_outermost(samples, function_ids, samples->functions.count);

	if (!is_outermost)
		return pl_fail_memory();
	pl_vec_for_each(sample, &samples->samples)
		of_stacks[sample->stack_id] += sample->weight;
	for (uint32_t id = count; id; id--) {
		of_stacks[samples->stacks.items[id - 1].parent_id] += of_stacks[id];
		totals[function_ids[id]] += is_outermost[id] ? of_stacks[id] : 0;
	}
	for (size_t i = 0; i < samples->functions.count; i++) {
		double share = (double)totals[i + 1] / (double)pl_max(samples->weight, 1);

		if (share > c->all[i].share && samples->functions.items[i].module_id)
			c->all[i].share = share;
	}
	return 0;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return pl_compare(b->fit, a->fit)			     ?:
		       (a->share < b->share) - (a->share > b->share) ?:
								       pl_compare(a->id, b->id);
}

static void rank(struct choice *c, const char *typed)
{
	size_t count = c->samples->functions.count;

	for (size_t i = 0; i < count; i++) {
		c->all[i].id = (uint32_t)i + 1;

		const struct pl_function_record *function = function_of(c, i);
		enum fit fit = is_within(c, function) ? fit_of(function->name, typed) : NO_FIT;

		if (fit == WHOLE_NAME && c->wish->takes != PL_ONE_FUNCTION)
			fit = PLAIN_NAME;
		/* A function that the filter leaves no sample of is found only by its name. */
		c->all[i].fit = c->all[i].share > 0 || fit >= PLAIN_NAME ? fit : NO_FIT;
	}
	qsort(c->all, count, sizeof(*c->all), compare_candidates);
	while (c->nr_best < count && c->all[c->nr_best].fit &&
	       c->all[c->nr_best].fit == c->all->fit)
		c->nr_best++;
}

/* A function has a row for each module that it is inlined in, and for each of its OpenMP bodies. */
static bool is_one(const struct choice *c)
{
	bool takes_namesakes = c->wish->takes == PL_NAMESAKES;
	size_t (*length_of)(const char *) =
		takes_namesakes ? pl_plain_name_length : pl_parent_name_length;
	const struct pl_function_record *first = function_of(c, 0);

	for (size_t i = 1; i < c->nr_best; i++) {
		const struct pl_function_record *other = function_of(c, i);

		if (length_of(other->name) != length_of(first->name) ||
		    strncmp(other->name, first->name, length_of(first->name)) != 0 ||
		    (!takes_namesakes && strcmp(other->file, first->file) != 0))
			return false;
	}
	return true;
}

static void show_candidates(const struct choice *c, const char *heading, size_t count)
{
	struct pl_outlet outlet = { .file = stderr };

	fprintf(stderr, "%s\n", heading);
	for (size_t i = 0; i < pl_min(count, MOST_SHOWN); i++) {
		const struct pl_function_record *function = function_of(c, i);
		const char *place = *function->file ? function->file :
						      pl_function_module(c->samples, c->all[i].id);

		fprintf(stderr, "  %5.1f%%  ", 100 * c->all[i].share);
		pl_put_printable(&outlet, function->name, WIDEST_NAME);
		fputs(*place ? "  in " : "", stderr);
		pl_put_printable(&outlet, place, WIDEST_NAME);
		fputc('\n', stderr);
	}
	if (count > MOST_SHOWN)
		fprintf(stderr, "  ... and %s more\n", pl_human_count(count - MOST_SHOWN).text);
}

static int fail_none(const struct choice *c, const char *typed)
{
	struct pl_suggestion suggestion = { .typed = typed };
	size_t count = 0;

	while (count < pl_min(c->samples->functions.count, MOST_SHOWN) && c->all[count].share > 0)
		count++;
	if (count)
		show_candidates(c, "These functions are in the most samples or waits:", count);
	if (c->wish->within)
		return pl_fail(ENOENT, "no sample has the function '%s' in '%s'", typed,
			       c->wish->within);
	pl_vec_for_each(function, &c->samples->functions) {
		const char *last = function->name;

		for (const char *at = last; *at; at++)
			last = *at == ':' || *at == '.' ? at + 1 : last;
		pl_suggestion_offer(&suggestion, function->name);
		pl_suggestion_offer(&suggestion, last);
	}
	if (suggestion.best)
		return pl_fail(ENOENT, "no sample has the function '%s'; did you mean '%s'?", typed,
			       suggestion.best);
	return pl_fail(ENOENT, "no sample has the function '%s'", typed);
}

int pl_choose_functions(const struct pl_function_wish *wish, const struct pl_samples *samples,
			const struct pl_samples *more, bool *chosen)
{
	pl_autofree struct candidate *all = calloc(samples->functions.count + 1, sizeof(*all));
	pl_autofree char *copy = strdup(wish->name);
	struct choice c = { wish, samples, all };

	if (!all || !copy)
		return pl_fail_memory();

	char *typed = pl_trim(copy);

	if (!*typed)
		return pl_fail(EINVAL, "the name of the function is empty");
	PL_TRY(find_shares(&c, samples));
	if (more)
		PL_TRY(find_shares(&c, more));
	rank(&c, typed);
	/* People write main() for any function of that name. */
	if (!c.nr_best && strlen(typed) > 2 && strcmp(typed + strlen(typed) - 2, "()") == 0) {
		typed[strlen(typed) - 2] = '\0';
		return pl_choose_functions(&(struct pl_function_wish){ typed, wish->within,
								       wish->takes, wish->advice },
					   samples, more, chosen);
	}
	if (!c.nr_best)
		return fail_none(&c, typed);
	if (wish->takes != PL_ALL_MATCHES && !is_one(&c)) {
		show_candidates(&c,
				"These functions match, with their share of the samples or waits:",
				c.nr_best);
		return pl_fail(EINVAL, "'%s' matches %zu functions; %s", typed, c.nr_best,
			       wish->advice);
	}
	for (size_t i = 0; i < c.nr_best; i++)
		chosen[all[i].id] = true;
	return 0;
}

#include "metrics/formula.h"

#include <math.h>

#include "base/clock.h"

/* A profile can hold any text. */
#define MOST_PARENTHESES 16

struct reader {
	const char *word; /* the next one, up to a blank */
	unsigned int depth;
	const pl_event_records *events;
	const struct pl_figure *figures;
	uint64_t wall_ns;
	bool has_exact_events;
	struct pl_metric_value *result;
};

struct operand {
	double number;
	enum perfloom_quality quality;
};

static const struct operand unknown = { NAN, PERFLOOM_PARTIAL };

bool pl_formula_word_is_event(const char *word)
{
	return !strchr("0123456789+-*/()", *word) && strcmp(word, PL_SECONDS) != 0;
}

/* Moves past the next word if it is this one. */
static bool take(struct reader *r, const char *word)
{
	size_t length = strlen(word);

	if (strncmp(r->word, word, length) != 0 || !strchr(" ", r->word[length]))
		return false;
	r->word += length + strspn(r->word + length, " ");
	return true;
}

static struct operand read_event(struct reader *r)
{
	for (size_t i = 0; i < r->events->count; i++) {
		const struct pl_event_record *event = &r->events->items[i];
		struct pl_figure figure = r->figures ? r->figures[i] : event->total;

		if (!take(r, event->name))
			continue;
		r->result->user_only |= event->user_only;
		r->result->of_cpus |= event->of_cpus;
		r->has_exact_events |= figure.quality == PERFLOOM_EXACT;
		return pl_known(figure) ? (struct operand){ (double)figure.value, figure.quality } :
					  unknown;
	}
	return unknown;
}

static struct operand read_sum(struct reader *r);

/* NOLINTBEGIN(misc-no-recursion): MOST_PARENTHESES bounds it. */
static struct operand read_factor(struct reader *r)
{
	if (*r->word >= '0' && *r->word <= '9') {
		char *end;
		double number = (double)strtoull(r->word, &end, 10);

		r->word = end + strspn(end, " ");
		return (struct operand){ number, PERFLOOM_EXACT };
	}
	if (take(r, PL_SECONDS)) {
		r->result->is_rate = true;
		return r->wall_ns == PERFLOOM_UNKNOWN ?
			       unknown :
			       (struct operand){ (double)r->wall_ns / NS_PER_S, PERFLOOM_MEASURED };
	}
	if (r->depth == MOST_PARENTHESES || !take(r, "("))
		return read_event(r);
	r->depth++;

	struct operand inner = read_sum(r);

	r->depth--;
	return take(r, ")") ? inner : unknown;
}

static struct operand read_product(struct reader *r)
{
	struct operand left = read_factor(r);

	for (bool divides; (divides = take(r, "/")) || take(r, "*");) {
		struct operand right = read_factor(r);

		if (divides && (right.number == 0 || right.quality == PERFLOOM_PARTIAL))
			right = unknown;
		left.number = divides ? left.number / right.number : left.number * right.number;
		left.quality = pl_worse(left.quality, right.quality);
	}
	return left;
}

static struct operand read_sum(struct reader *r)
{
	struct operand left = read_product(r);

	for (bool subtracts; (subtracts = take(r, "-")) || take(r, "+");) {
		struct operand right = read_product(r);

		if (subtracts && right.quality == PERFLOOM_PARTIAL)
			right = unknown;
		left.number += subtracts ? -right.number : right.number;
		left.quality = pl_worse(left.quality, right.quality);
	}
	return left;
}
/* NOLINTEND(misc-no-recursion) */

struct pl_metric_value pl_metric_evaluate(const char *formula, const pl_event_records *events,
					  const struct pl_figure *figures, uint64_t wall_ns)
{
	struct pl_metric_value result = { 0 };
	struct reader r = { formula, 0, events, figures, wall_ns, .result = &result };
	struct operand value = read_sum(&r);

	if (*r.word || !isfinite(value.number))
		value = unknown;
	/* Counts that were scaled one by one can make a small difference negative. */
	result.number = value.number < 0 ? 0 : value.number;
	/* Exact counts come from Valgrind, under which the program takes much longer. */
	result.quality = result.is_rate && r.has_exact_events ?
				 pl_worse(value.quality, PERFLOOM_ESTIMATED) :
				 value.quality;
	return result;
}

#include "events/exact.h"

#include <stdio.h>
#include <string.h>

#include "base/spelling.h"

/* clang-format off */
static const struct pl_exact_event events[] = {
	{ "instructions", "PAPI_TOT_INS", "instructions, with each round of a REP", PL_EXACT_INSTRUCTIONS },
	{ "retired-instructions", "PAPI_TOT_INS", "instructions, as a CPU counts them: a REP is one", PL_EXACT_RETIRED },
	{ "branches", "PAPI_BR_INS", "jumps, calls and returns", PL_EXACT_CONDITIONAL, 1, PL_EXACT_UNCONDITIONAL },
	{ "conditional-branches", "PAPI_BR_CN", "branches that test something", PL_EXACT_CONDITIONAL },
	{ "unconditional-branches", "PAPI_BR_UCN", "all other branches", PL_EXACT_UNCONDITIONAL },
	{ "taken-branches", "PAPI_BR_TKN", "conditional branches that were taken", PL_EXACT_TAKEN },
	{ "not-taken-branches", "PAPI_BR_NTK", "conditional branches that were not", PL_EXACT_CONDITIONAL, -1, PL_EXACT_TAKEN },
	{ "loads", "PAPI_LD_INS", "instructions that read memory", PL_EXACT_LOADS },
	{ "stores", "PAPI_SR_INS", "instructions that write memory", PL_EXACT_STORES },
	{ "loads-and-stores", "PAPI_LST_INS", "the sum of the two", PL_EXACT_LOADS, 1, PL_EXACT_STORES },
	{ "fp-instructions", "PAPI_FP_INS", "floating-point arithmetic instructions", PL_EXACT_FP_INSTRUCTIONS },
	{ "fp-operations", "PAPI_FP_OPS", "their operations: one a lane, two for FMA", PL_EXACT_SINGLE, 1, PL_EXACT_DOUBLE },
	{ "sp-operations", "PAPI_SP_OPS", "those in single precision", PL_EXACT_SINGLE },
	{ "dp-operations", "PAPI_DP_OPS", "those in double precision or on the x87", PL_EXACT_DOUBLE },
};
/* clang-format on */

static bool chosen;

const struct pl_exact_event *pl_exact_at(size_t index)
{
	return index < ARRAY_SIZE(events) ? &events[index] : NULL;
}

const struct pl_exact_event *pl_exact_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (pl_same_name(name, events[i].name) || pl_same_name(name, events[i].preset))
			return &events[i];
	return NULL;
}

const struct pl_exact_event *pl_exact_for_papi(const char *preset)
{
	return pl_exact_find(strcmp(preset, "PAPI_TOT_INS") == 0 ? "retired-instructions" : preset);
}

void pl_exact_encode(const struct pl_exact_event *exact, struct pl_event *event)
{
	*event = (struct pl_event){
		.nr_terms = exact->factor ? 2 : 1,
		.terms = { { 1,
			     { .mode = PL_MODE_USER,
			       .nr_parts = 1,
			       .parts = { { PL_TYPE_EXACT, exact->first } } } },
			   { exact->factor,
			     { .mode = PL_MODE_USER,
			       .nr_parts = 1,
			       .parts = { { PL_TYPE_EXACT, exact->second } } } } },
	};
	snprintf(event->name, sizeof(event->name), "%s", exact->name);
}

const char *pl_exact_name(enum pl_exact_counter counter)
{
	const struct pl_exact_event *event = events;

	while (event->factor || event->first != counter)
		event++;
	return event->name;
}

bool pl_exact_mode(void)
{
	return chosen || pl_exact_request(PL_EXACT_HELLO, 0);
}

void pl_exact_choose(void)
{
	chosen = true;
}

const char *pl_exact_hint(const char *name)
{
	char bare[PL_MAX_EVENT_NAME];

	snprintf(bare, sizeof(bare), "%.*s", (int)strcspn(name, ":"), name);
	return pl_exact_find(bare) && !pl_exact_mode() ?
		       "; 'perfloom stat --exact' counts without the hardware" :
		       "";
}

/* From a preset to the counters that give it on this machine. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "events/cores.h"
#include "events/exact.h"
#include "events/preset_table.h"

#define BIG_CORES_ONLY "Counts only while the thread runs on a performance core."

static const struct pl_preset_row *find_in(const struct pl_preset_row *table, size_t index)
{
	for (; table->note; table++)
		if (table->preset == index)
			return table;
	return NULL;
}

static const struct pl_preset_row *find_for(const struct pl_preset_cpu *cpu, size_t index)
{
	const struct pl_preset_row *row = NULL;

	for (size_t i = 0; !row && i < PL_MAX_CPU_TABLES && cpu->tables[i]; i++)
		row = find_in(cpu->tables[i], index);
	return row;
}

static unsigned int count_terms(const struct pl_preset_row *row)
{
	unsigned int count = 0;

	while (count < PL_MAX_TERMS && row->terms[count].factor)
		count++;
	return count;
}

static const struct pl_table_event *find_twin(const struct pl_preset_cpu *cpu,
					      const struct pl_table_event *big)
{
	for (const struct pl_twin *twin = cpu->twins; twin && twin->big; twin++)
		if (twin->big == big)
			return &twin->small;
	return NULL;
}

/* The small cores must count every term or none: a sum over different cores would mean nothing. */
static bool small_cores_can_count(const struct pl_preset_cpu *cpu, const struct pl_preset_row *row)
{
	for (unsigned int i = 0; i < count_terms(row); i++)
		if (row->terms[i].event->code && !find_twin(cpu, row->terms[i].event))
			return false;
	return true;
}

/* Writes a name that parses without libpfm4. */
static void spell_term(const struct pl_preset_cpu *cpu, const struct pl_preset_row *row,
		       unsigned int term, char name[PL_MAX_EVENT_NAME])
{
	const struct pl_table_event *event = row->terms[term].event;
	const struct pl_table_event *twin = find_twin(cpu, event);

	if (!event->code)
		snprintf(name, PL_MAX_EVENT_NAME, "%s", event->name);
	else if (!cpu->twins || !pl_core_types_find().count)
		snprintf(name, PL_MAX_EVENT_NAME, "r%" PRIx64, event->code);
	else if (twin && small_cores_can_count(cpu, row))
		snprintf(name, PL_MAX_EVENT_NAME, "cpu_core/r%" PRIx64 "/+cpu_atom/r%" PRIx64 "/",
			 event->code, twin->code);
	else
		snprintf(name, PL_MAX_EVENT_NAME, "cpu_core/r%" PRIx64 "/", event->code);
}

static int follow(const struct pl_preset_cpu *cpu, const struct pl_preset_row *row,
		  struct pl_preset_recipe *recipe)
{
	struct pl_event *event = &recipe->event;

	*recipe = (struct pl_preset_recipe){ .note = row->note };
	event->nr_terms = count_terms(row);
	for (unsigned int i = 0; i < event->nr_terms; i++) {
		struct pl_event term;

		spell_term(cpu, row, i, recipe->term_names[i]);
		PL_TRY(pl_event_parse(recipe->term_names[i], &term));
		event->terms[i].factor = row->terms[i].factor;
		event->terms[i].counter = term.terms[0].counter;
		if (event->terms[i].counter.misses_cores)
			recipe->note = BIG_CORES_ONLY;
	}

	const struct pl_table_event *first = row->terms[0].event;
	bool is_generic = event->nr_terms == 1 && !first->code;

	snprintf(event->name, sizeof(event->name), "%s",
		 is_generic ? first->name : pl_preset_at(row->preset)->name);
	return 0;
}

/* Gives NULL, with a message, if this CPU's tables lack the preset. */
static const struct pl_preset_row *look_up(size_t index, const struct pl_preset_cpu **cpu)
{
	const struct pl_preset_row *row = find_in(pl_universal_presets, index);

	*cpu = row ? &pl_generic_cpu : pl_preset_cpu_find();
	if (!row)
		row = find_for(*cpu, index);
	if (!row && index >= PL_NR_PRESETS)
		pl_set_error("there is no preset number %zu", index);
	else if (!row && pl_exact_mode())
		pl_exact_fail_lacking(pl_preset_at(index)->name);
	else if (!row)
		pl_set_error("no event of this CPU gives %s; 'perfloom list PAPI' shows what opens",
			     pl_preset_at(index)->name);
	return row;
}

int pl_preset_event(size_t index, struct pl_event *event)
{
	const struct pl_preset_cpu *cpu;
	const struct pl_preset_row *row = look_up(index, &cpu);
	struct pl_preset_recipe recipe;

	PL_TRY(row ? follow(cpu, row, &recipe) : -ENOENT);
	*event = recipe.event;
	return 0;
}

static const struct pl_table_event *find_term(const struct pl_preset_row *table, const char *name)
{
	for (const struct pl_preset_row *row = table; row->note; row++)
		for (unsigned int i = 0; i < PL_MAX_TERMS && row->terms[i].factor; i++)
			if (row->terms[i].event->code &&
			    strcasecmp(row->terms[i].event->name, name) == 0)
				return row->terms[i].event;
	return NULL;
}

bool pl_preset_term_find(const char *name, uint64_t *code)
{
	const struct pl_preset_cpu *cpu = pl_preset_cpu_find();
	const struct pl_table_event *event = NULL;

	for (size_t i = 0; !event && i < PL_MAX_CPU_TABLES && cpu->tables[i]; i++)
		event = find_term(cpu->tables[i], name);
	/* On a hybrid CPU a name has a code for each core type, which only libpfm4 knows. */
	if (!event || (cpu->twins && pl_core_types_find().count))
		return false;
	*code = event->code;
	return true;
}

/* A name tells more than a raw code, but on a hybrid CPU it may stand for other core types. */
static bool name_gives(const struct pl_table_event *event, const struct pl_counter *counter)
{
	struct pl_event named;

	return event->code && pl_event_lookup(event->name, &named) == 0 &&
	       pl_counter_equal(&named.terms[0].counter, counter);
}

static void follow_exact(const struct pl_exact_event *exact, struct pl_preset_recipe *recipe)
{
	*recipe = (struct pl_preset_recipe){
		.note = pl_exact_event_is_simulated(exact) ?
				PL_NOTE_SIMULATED :
				"Exact: counted by instrumentation, in user mode."
	};
	pl_exact_encode(exact, &recipe->event);
	for (unsigned int i = 0; i < recipe->event.nr_terms; i++) {
		uint64_t counter = recipe->event.terms[i].counter.parts[0].config;

		snprintf(recipe->term_names[i], PL_MAX_EVENT_NAME, "%s",
			 pl_exact_name((enum pl_exact_counter)counter));
	}
}

int pl_preset_resolve(size_t index, struct pl_preset_recipe *recipe)
{
	const struct pl_exact_event *exact = pl_preset_at(index) && pl_exact_mode() ?
						     pl_exact_for_papi(pl_preset_at(index)->name) :
						     NULL;

	if (exact) {
		follow_exact(exact, recipe);
		return 0;
	}

	const struct pl_preset_cpu *cpu;
	const struct pl_preset_row *row = look_up(index, &cpu);

	PL_TRY(row ? follow(cpu, row, recipe) : -ENOENT);
	for (unsigned int i = 0; i < recipe->event.nr_terms; i++)
		if (name_gives(row->terms[i].event, &recipe->event.terms[i].counter))
			snprintf(recipe->term_names[i], PL_MAX_EVENT_NAME, "%s",
				 row->terms[i].event->name);
	return 0;
}

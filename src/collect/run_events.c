#include "collect/run_events.h"

#include <stdio.h>

#include "base/error.h"
#include "counters/perf.h"
#include "events/exact.h"

#define DEFAULT_EVENTS "context-switches,page-faults,cycles,instructions"

static bool is_planned(const struct pl_plan *plan, const char *name)
{
	pl_vec_for_each(formula, &plan->formulas)
		if (strcasecmp(formula->name, name) == 0)
			return true;
	return false;
}

/* What this machine lacks of the default events is left out. */
static int plan_defaults(struct pl_run *run)
{
	pl_autovec pl_event_list defaults = { 0 };
	struct pl_plan *plan = &run->plan;
	bool with_hardware = !run->perf_denial;

	PL_TRY(pl_event_list_parse(run->options->cpus.count ? "cpu-clock," DEFAULT_EVENTS :
							      "task-clock," DEFAULT_EVENTS,
				   &defaults));
	pl_vec_for_each(event, &defaults)
		if ((with_hardware || !pl_counter_is_hardware(&event->terms[0].counter)) &&
		    pl_plan_add(plan, event, PL_ESTIMATES_REFUSED) == -ENOMEM)
			return -ENOMEM;
	return plan->formulas.count ? 0 : pl_fail_memory();
}

/* CPU time scales hardware counts and completes open regions, so it is always counted. */
static int find_or_add_clock(struct pl_plan *plan)
{
	for (size_t slot = 0; slot < plan->counters.count; slot++)
		if (pl_counter_is_time(&plan->counters.items[slot]) &&
		    !plan->counters.items[slot].busy_only)
			return (int)slot;
	if (plan->counters.count == PL_MAX_COUNTERS)
		return pl_fail(E2BIG, "the events need more than %d counters", PL_MAX_COUNTERS - 1);
	PL_TRY(pl_vec_push(&plan->counters, pl_software_counter(PERF_COUNT_SW_TASK_CLOCK)));
	return (int)plan->counters.count - 1;
}

/* Gives 0, or fails with the reason why the event cannot be counted. It is never estimated. */
static int try_event(const struct pl_run *run, const struct pl_event *event)
{
	for (unsigned int i = 0; i < event->nr_terms; i++) {
		struct pl_counter counter = event->terms[i].counter;

		if (pl_counter_usage_field(&counter) != PL_USAGE_NONE ||
		    pl_counter_is_exact(&counter))
			continue;
		if (run->perf_denial)
			return pl_fail(EACCES, "cannot count '%s': %s", event->name,
				       run->perf_denial);

		int err = pl_perf_probe(&counter);

		if (err)
			return pl_perf_explain_probe(event->name, &counter, err);
	}
	return 0;
}

/* The reason is the last error's, without its start, which names the event. */
static int add_lacking(struct pl_run *run, const char *name)
{
	const char *error = perfloom_last_error(), *colon = strstr(error, ": ");
	pl_autofree char *reason = strdup(colon ? colon + 2 : error);
	struct pl_lacking_event event = { .place = run->plan.formulas.count, .reason = reason };

	snprintf(event.name, sizeof(event.name), "%s", name);
	if (!reason || pl_vec_push(&run->lacking, event) != 0)
		return pl_fail_memory();
	reason = NULL;
	return 0;
}

static int plan_wishes(struct pl_run *run)
{
	pl_autofree char *names = strdup(run->options->wished_events);
	struct pl_event event;

	if (!names)
		return pl_fail_memory();
	for (char *rest = names, *name; (name = strsep(&rest, ","));) {
		if (is_planned(&run->plan, name))
			continue;
		if (run->plan.formulas.count + run->lacking.count == PERFLOOM_MAX_EVENTS)
			return pl_fail(E2BIG, "more than %d events", PERFLOOM_MAX_EVENTS);

		int err = pl_event_lookup(name, &event) ?: try_event(run, &event);

		if (err == -ENOMEM || err == -EMFILE)
			return err;
		PL_TRY(err ? add_lacking(run, name) :
			     pl_plan_add(&run->plan, &event, PL_ESTIMATES_REFUSED));
	}
	return 0;
}

int pl_plan_run(struct pl_run *run)
{
	const struct pl_collect_options *options = run->options;

	pl_vec_for_each(event, &options->events)
		if (!is_planned(&run->plan, event->name))
			PL_TRY(pl_plan_add(&run->plan, event,
					   options->cpus.count ? PL_ESTIMATES_OF_CPU :
								 PL_ESTIMATES_ALLOWED));
	if (options->wished_events)
		PL_TRY(plan_wishes(run));
	else if (!options->events.count)
		PL_TRY(plan_defaults(run));

	int clock_slot = find_or_add_clock(&run->plan);

	PL_TRY(clock_slot);
	run->clock_slot = (size_t)clock_slot;
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		const struct pl_counter *counter = &run->plan.counters.items[slot];

		run->fields[slot] = pl_counter_usage_field(counter);
		if (run->perf_denial && run->fields[slot] == PL_USAGE_NONE &&
		    !pl_counter_is_exact(counter) && pl_counter_is_of_task(counter))
			return pl_fail(EACCES, "%s", run->perf_denial);
	}
	return 0;
}

static struct pl_event_record lacking_record(const struct pl_run *run, size_t index)
{
	return (struct pl_event_record){ .name = run->lacking.items[index].name,
					 .unit = "",
					 .total = PL_NO_FIGURE,
					 .id = run->plan.formulas.count + index + 1 };
}

/* One note names all events that lack for the same reason. The first of them adds it. */
static void note_lacking(struct pl_run *run, const struct pl_lacking_event *event)
{
	char names[640] = "";

	pl_vec_for_each(other, &run->lacking) {
		if (strcmp(other->reason, event->reason) != 0)
			continue;
		if (other < event)
			return;
		snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
			 *names ? ", " : "", other->name);
	}
	pl_run_note(run, "lacking-events", "There is no count of %s: %s.", names, event->reason);
}

void pl_write_lacking_events(struct pl_run *run)
{
	for (size_t i = 0; i < run->lacking.count; i++) {
		struct pl_event_record record = lacking_record(run, i);

		pl_writer_put(run->writer, PL_ROW(event, &record));
		note_lacking(run, &run->lacking.items[i]);
	}
}

static struct pl_event_record event_record(const struct pl_run *run, size_t index)
{
	const struct pl_formula *formula = &run->plan.formulas.items[index];

	return (struct pl_event_record){
		.name = formula->name,
		.unit = formula->unit,
		.user_only = run->fields[formula->terms[0].slot] == PL_USAGE_NONE &&
			     pl_plan_user_only(&run->plan, index),
		.total = pl_formula_apply(formula, run->totals),
		.id = index + 1,
	};
}

/* An event that is worked out from several counters has the coverage of the least covered. */
static struct pl_coverage coverage_of(const struct pl_run *run, const struct pl_formula *formula)
{
	uint64_t cpu_ns = run->totals[run->clock_slot].value;
	struct pl_coverage least = { .enabled_ns = cpu_ns, .running_ns = cpu_ns };

	for (unsigned int i = 0; i < formula->nr_terms; i++) {
		unsigned int slot = formula->terms[i].slot;
		struct pl_reading reading = run->readings[slot];

		if (!reading.enabled && run->totals[slot].quality == PERFLOOM_SCALED)
			return (struct pl_coverage){ .enabled_ns = PERFLOOM_UNKNOWN };
		/* A clock has run for as long as it says, also where accounting has raised it. */
		if (reading.enabled && slot != run->clock_slot &&
		    (!i || reading.running < least.running_ns))
			least = (struct pl_coverage){ false, reading.enabled, reading.running };
	}
	return least;
}

void pl_run_totals(const struct pl_run *run, const struct pl_overview *overview,
		   struct pl_totals *totals)
{
	size_t counted = 0, lacking = 0;

	totals->wall_ns = pl_run_time(run, run->end_ns);
	totals->metrics = run->options->metrics.metrics;
	totals->of_cpus = run->options->cpus.count;
	totals->count = run->plan.formulas.count + run->lacking.count;
	for (size_t i = 0; i < totals->count; i++) {
		if (lacking < run->lacking.count && run->lacking.items[lacking].place == counted) {
			totals->events[i] = lacking_record(run, lacking++);
			totals->coverage[i] = (struct pl_coverage){ .is_lacking = true };
			continue;
		}
		totals->events[i] =
			overview ? overview->events.items[counted] : event_record(run, counted);
		totals->coverage[i] = coverage_of(run, &run->plan.formulas.items[counted++]);
	}
}

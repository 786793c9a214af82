#include "counters/plan.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/fork.h"
#include "counters/perf.h"
#include "events/exact.h"
#include "events/topdown.h"

/* Gives the counter's slot, which is a new one unless the plan has its equal; or an error. */
static int add_counter(struct pl_plan *plan, const struct pl_counter *counter)
{
	unsigned int slot = 0;

	while (slot < plan->counters.count &&
	       !pl_counter_equal(&plan->counters.items[slot], counter))
		slot++;
	if (slot == PL_MAX_COUNTERS)
		return pl_fail(E2BIG, "the events need more than %d counters", PL_MAX_COUNTERS);
	if (slot == plan->counters.count)
		PL_TRY(pl_vec_push(&plan->counters, *counter));
	return (int)slot;
}

static bool has_group(const struct pl_plan *plan, uint8_t group)
{
	pl_vec_for_each(counter, &plan->counters)
		if (counter->group == group && counter->led_by_slots)
			return true;
	return false;
}

static int add_term(struct pl_plan *plan, struct pl_formula *formula, int factor,
		    const struct pl_counter *counter)
{
	size_t known = plan->counters.count;

	if (counter->led_by_slots && !has_group(plan, counter->group)) {
		struct pl_counter leader = pl_topdown_leader(counter);

		PL_TRY(add_counter(plan, &leader));
	}

	int slot = add_counter(plan, counter);

	PL_TRY(slot);
	formula->quality = pl_worse(formula->quality, pl_counter_quality(counter));
	formula->terms[formula->nr_terms].factor = factor;
	formula->terms[formula->nr_terms++].slot = (unsigned int)slot;

	int err = counter->group && (size_t)slot >= known ?
			  pl_perf_probe_group(plan->counters.items, (size_t)slot) :
			  0;

	return err ? pl_perf_explain_group(formula->name, err) : 0;
}

/* Only cycles can be estimated from CPU time, and only on a machine that has no PMU at all. */
static bool can_estimate(const struct pl_event *event)
{
	const struct pl_counter *counter = &event->terms[0].counter;

	return event->nr_terms == 1 && pl_counter_is_cycles(counter) &&
	       counter->mode != PL_MODE_KERNEL && !pl_have_pmu();
}

static int add_estimate(struct pl_plan *plan, struct pl_formula *formula, bool of_cpu)
{
	struct pl_counter clock = pl_software_counter(PERF_COUNT_SW_TASK_CLOCK);

	clock.busy_only = of_cpu;
	formula->rate = pl_mul_div(pl_nominal_hz(), 1ULL << 32, NS_PER_S);
	formula->quality = PERFLOOM_ESTIMATED;
	return add_term(plan, formula, 1, &clock);
}

static int add_terms(struct pl_plan *plan, struct pl_formula *formula, const struct pl_event *event,
		     enum pl_estimates estimates)
{
	for (unsigned int i = 0; i < event->nr_terms; i++) {
		struct pl_counter counter = event->terms[i].counter;
		bool needs_perf = pl_counter_usage_field(&counter) == PL_USAGE_NONE &&
				  !pl_counter_is_exact(&counter);
		int err = needs_perf ? pl_perf_probe(&counter) : 0;

		if (!err) {
			PL_TRY(add_term(plan, formula, event->terms[i].factor, &counter));
			continue;
		}
		if (err == -EMFILE || estimates == PL_ESTIMATES_NEVER || !can_estimate(event)) {
			err = pl_perf_explain_probe(event->name, &counter, err);
			return pl_fail(
				-err, "%s%s", perfloom_last_error(),
				estimates == PL_ESTIMATES_NEVER ? "" : pl_exact_hint(event->name));
		}
		if (estimates != PL_ESTIMATES_REFUSED && !pl_env_flag("PERFLOOM_STRICT"))
			return add_estimate(plan, formula, estimates == PL_ESTIMATES_OF_CPU);
		err = pl_perf_explain_probe(event->name, &counter, err);
		return pl_fail(-err, "%s; strict mode (PERFLOOM_STRICT) refuses an estimate",
			       perfloom_last_error());
	}
	return 0;
}

static int add_formula(struct pl_plan *plan, const struct pl_event *event,
		       enum pl_estimates estimates)
{
	const struct pl_counter *first = &event->terms[0].counter;
	struct pl_formula formula = { .exact = pl_counter_is_exact(first), .scale = event->scale };

	snprintf(formula.unit, sizeof(formula.unit), "%s",
		 pl_counter_is_time(first) ? "ns" : event->unit);
	memcpy(formula.name, event->name, sizeof(formula.name));
	PL_TRY(add_terms(plan, &formula, event, estimates));
	return pl_vec_push(&plan->formulas, formula);
}

int pl_plan_add(struct pl_plan *plan, const struct pl_event *event, enum pl_estimates estimates)
{
	size_t nr_counters = plan->counters.count;
	/* pl_nominal_hz() needs the lock, and no forked child may inherit a probe's descriptor. */
	PL_GUARD(PL_LOCK_THREADS);
	int err = add_formula(plan, event, estimates);

	if (err)
		plan->counters.count = nr_counters;
	return err;
}

void pl_plan_free(struct pl_plan *plan)
{
	pl_vec_free(&plan->counters);
	pl_vec_free(&plan->formulas);
}

bool pl_plan_leader(const struct pl_plan *plan, struct pl_plan_part member,
		    struct pl_plan_part *leader)
{
	const struct pl_counter *counters = plan->counters.items;

	for (size_t slot = 0; slot < member.slot; slot++) {
		int part = pl_counter_leading_part(&counters[slot], &counters[member.slot],
						   member.part);

		if (part >= 0) {
			*leader = (struct pl_plan_part){ slot, (unsigned int)part };
			return true;
		}
	}
	return false;
}

bool pl_plan_user_only(const struct pl_plan *plan, size_t index)
{
	return plan->counters.items[plan->formulas.items[index].terms[0].slot].mode == PL_MODE_USER;
}

#include "counters/plan.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/fork.h"
#include "counters/perf.h"
#include "events/exact.h"

static int add_term(struct pl_plan *plan, struct pl_formula *formula, int factor,
		    const struct pl_counter *counter)
{
	unsigned int slot = 0;

	while (slot < plan->counters.count &&
	       !pl_counter_equal(&plan->counters.items[slot], counter))
		slot++;
	if (slot == PL_MAX_COUNTERS)
		return pl_fail(E2BIG, "the events need more than %d counters", PL_MAX_COUNTERS);
	formula->terms[formula->nr_terms].factor = factor;
	formula->terms[formula->nr_terms++].slot = slot;
	return slot < plan->counters.count ? 0 : pl_vec_push(&plan->counters, *counter);
}

/* Only cycles follow from CPU time. Where there is a PMU, a cycle event that it lacks is an error.
 */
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
	return add_term(plan, formula, 1, &clock);
}

static int add_terms(struct pl_plan *plan, struct pl_formula *formula, const struct pl_event *event,
		     enum pl_estimates estimates)
{
	for (unsigned int i = 0; i < event->nr_terms; i++) {
		struct pl_counter counter = event->terms[i].counter;
		bool accounted = pl_counter_usage_field(&counter) != PL_USAGE_NONE ||
				 pl_counter_is_exact(&counter);
		int err = accounted ? 0 : pl_perf_probe(&counter);

		if (!err) {
			err = add_term(plan, formula, event->terms[i].factor, &counter);
			if (err)
				return err;
			continue;
		}
		if (err == -EMFILE || !can_estimate(event)) {
			err = pl_perf_explain_probe(event->name, &counter, err);
			return pl_fail(-err, "%s%s", perfloom_last_error(),
				       pl_exact_hint(event->name));
		}
		if (estimates != PL_ESTIMATES_REFUSED && !pl_env_flag("PERFLOOM_STRICT"))
			return add_estimate(plan, formula, estimates == PL_ESTIMATES_OF_CPU);
		err = pl_perf_explain_probe(event->name, &counter, err);
		return pl_fail(-err, "%s; strict mode (PERFLOOM_STRICT) refuses an estimate",
			       perfloom_last_error());
	}
	return 0;
}

int pl_plan_add(struct pl_plan *plan, const struct pl_event *event, enum pl_estimates estimates)
{
	struct pl_formula formula = { .unit = pl_counter_is_time(&event->terms[0].counter) ? "ns" :
											     "" };
	size_t nr_counters = plan->counters.count;
	/* For pl_nominal_hz(), and so that no forked child inherits the descriptor of a probe. */
	PL_GUARD(PL_LOCK_THREADS);

	memcpy(formula.name, event->name, sizeof(formula.name));

	formula.exact = pl_counter_is_exact(&event->terms[0].counter);

	int err = add_terms(plan, &formula, event, estimates);

	if (!err)
		err = pl_vec_push(&plan->formulas, formula);
	if (err)
		plan->counters.count = nr_counters;
	return err;
}

void pl_plan_free(struct pl_plan *plan)
{
	pl_vec_free(&plan->counters);
	pl_vec_free(&plan->formulas);
}

bool pl_plan_user_only(const struct pl_plan *plan, size_t index)
{
	return plan->counters.items[plan->formulas.items[index].terms[0].slot].mode == PL_MODE_USER;
}

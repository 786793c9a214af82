/* The feed of what readers need in order to work with the totals: formulas, and scopes. */
#include "collect/feeds/feed.h"

/* The feed of tasks has written every event as one of tasks, which may leave it partial. */
static void write_events_of_cpus(struct pl_run *run)
{
	for (size_t i = 0; i < run->plan.formulas.count; i++) {
		const struct pl_formula *formula = &run->plan.formulas.items[i];
		pl_event_row row = { formula->name,
				     formula->unit,
				     pl_plan_user_only(&run->plan, i),
				     pl_formula_apply(formula, run->totals),
				     i + 1,
				     true };

		if (!run->finished)
			row.total.quality = PERFLOOM_PARTIAL;
		if (run->options->cpus.count ||
		    run->plan.counters.items[formula->terms[0].slot].of_cpus)
			pl_writer_put(run->writer, PL_ROW(event, &row));
	}
}

static int checkpoint(struct pl_feed *feed)
{
	struct pl_run *run = feed->run;
	const struct pl_metric_choice *choice = &run->options->metrics;

	write_events_of_cpus(run);
	pl_vec_for_each(metric, &choice->metrics)
		pl_writer_put(run->writer, PL_ROW(metric, metric));
	pl_vec_for_each(reason, &choice->left_out)
		pl_run_note(run, "lacking-metrics", "perfloom %s.", *reason);
	return 0;
}

const struct pl_feed_kind pl_metrics_feed = { sizeof(struct pl_feed), .checkpoint = checkpoint };

#include "base/clock.h"
#include "collect/sampling.h"
#include "fuzz.h"
#include "views/view.h"

FILE *nowhere(void)
{
	static FILE *file;

	if (!file)
		file = fopen("/dev/null", "we");
	REQUIRE(file);
	return file;
}

void start_run(struct pl_run *run, const struct pl_collect_options *options)
{
	pl_event_list events = { 0 };

	*run = (struct pl_run){ .options = options, .start_ns = 1, .end_ns = 1000000 * NS_PER_S };
	pl_ticks_init();
	REQUIRE(pl_event_list_parse("task-clock,context-switches,page-faults", &events) == 0);
	pl_vec_for_each(event, &events)
		REQUIRE(pl_plan_add(&run->plan, event, PL_ESTIMATES_ALLOWED) == 0);
	pl_vec_free(&events);
	for (size_t i = 0; i < run->plan.counters.count; i++)
		run->fields[i] = pl_counter_usage_field(&run->plan.counters.items[i]);
	REQUIRE(pl_tree_init(&run->tree, run->plan.counters.count) == 0);
	REQUIRE(pl_profile_create(&run->profile) == 0);
	REQUIRE(pl_sampling_start(run, true) == 0);
	pl_unwinder_destroy(run->sampling->unwinder);
	REQUIRE(pl_unwinder_create(&run->sampling->unwinder, false) == 0);
}

void end_run(struct pl_run *run)
{
	REQUIRE(pl_run_store(run, "fuzz") == 0);
	REQUIRE(pl_report(run->profile, &(struct pl_query){ 0 },
			  &(struct pl_outlet){ nowhere(), &pl_text_format }) == 0);
	pl_profile_close(run->profile);
	pl_run_free(run);
}

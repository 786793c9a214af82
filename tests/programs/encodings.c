/* Prints, as CSV, the attributes with which each counter of a list of events would be opened. */
#include <stdio.h>

#include "base/error.h"
#include "counters/perf.h"
#include "events/pmu.h"

static int print_counter(const struct pl_counter *counter)
{
	struct perf_event_attr attr = pl_perf_attr(counter, 0);
	pl_autovec pl_place_list places = { 0 };

	PL_TRY(counter->of_cpus ? pl_counter_places(counter, &places) :
				  pl_vec_push(&places, (struct pl_place){ attr.type, -1 }));
	pl_vec_for_each(place, &places)
		printf("%u,%llu,%llu,%d,%d,%d\n", place->type, attr.config, attr.config1,
		       (int)attr.exclude_user, (int)attr.exclude_kernel, counter->precise);
	return 0;
}

int main(int argc, char **argv)
{
	pl_autovec pl_event_list events = { 0 };
	int err = pl_event_list_parse(argc > 1 ? argv[1] : "", &events);

	puts("type,config,config1,exclude_user,exclude_kernel,precise_ip");
	pl_vec_for_each(event, &events)
		err = err ?: print_counter(&event->terms[0].counter);
	if (err)
		fprintf(stderr, "%s\n", perfloom_last_error());
	return err != 0;
}

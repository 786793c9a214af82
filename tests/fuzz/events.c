/* The input is a list of events, as after -e, and a list of GPU counters, as after --pmc. */
#include "base/error.h"
#include "collect/pmc.h"
#include "events/event.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pl_autofree char *text = strndup(size ? (const char *)data : "", size);
	pl_event_list events = { 0 };
	pl_pmc_list counters = { 0 };

	pl_set_error("%s", "");
	REQUIRE(pl_event_list_parse(text, &events) == 0 || *perfloom_last_error());
	/* Its name is how an event reaches the program's regions. */
	pl_vec_for_each(event, &events) {
		struct pl_event again;

		REQUIRE(pl_event_parse(event->name, &again) == 0);
		REQUIRE(again.nr_terms == event->nr_terms);
		for (unsigned int i = 0; i < again.nr_terms; i++)
			REQUIRE(pl_counter_equal(&again.terms[i].counter,
						 &event->terms[i].counter));
	}
	pl_vec_free(&events);

	pl_set_error("%s", "");
	REQUIRE(pl_pmc_parse(text, &counters) == 0 || *perfloom_last_error());
	pl_strings_free(&counters);
	return 0;
}

/* The input is a list of events, as after -e, and a list of GPU counters, as after --pmc. */
#include "base/error.h"
#include "collect/pmc.h"
#include "events/event.h"
#include "fuzz.h"

/* Its spelling is how a list reaches the program's regions. */
static void check_spelling(const pl_event_list *events)
{
	pl_autofree char *text = pl_event_list_spell(events);
	pl_autovec pl_event_list again = { 0 };

	REQUIRE(pl_event_list_parse(text, &again) == 0 && again.count == events->count);
	for (size_t i = 0; i < again.count; i++) {
		const struct pl_event *a = &events->items[i], *b = &again.items[i];

		REQUIRE(strcmp(a->name, b->name) == 0 && a->nr_terms == b->nr_terms);
		for (unsigned int term = 0; term < a->nr_terms; term++)
			REQUIRE(pl_counter_equal(&a->terms[term].counter, &b->terms[term].counter));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pl_autofree char *text = strndup(size ? (const char *)data : "", size);
	pl_event_list events = { 0 };
	pl_pmc_list counters = { 0 };

	pl_set_error("%s", "");

	int err = pl_event_list_parse(text, &events);

	REQUIRE(!err || *perfloom_last_error());
	if (!err)
		check_spelling(&events);
	pl_vec_free(&events);

	pl_set_error("%s", "");
	REQUIRE(pl_pmc_parse(text, &counters) == 0 || *perfloom_last_error());
	pl_strings_free(&counters);
	return 0;
}

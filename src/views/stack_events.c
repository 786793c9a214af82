#include "views/stack_events.h"

#include <stdio.h>

#include "base/error.h"
#include "base/spelling.h"
#include "events/exact.h"
#include "events/generic.h"
#include "views/window.h"

/* The name of an event without its mode, such as ":u". */
struct bare_name {
	char text[PL_MAX_EVENT_NAME];
};

static struct bare_name strip_mode(const char *name)
{
	const char *colon = strrchr(name, ':');
	size_t length = colon && !colon[1 + strspn(colon + 1, "uk")] ? (size_t)(colon - name) :
								       strlen(name);
	struct bare_name bare;

	snprintf(bare.text, sizeof(bare.text), "%.*s", (int)pl_min(length, sizeof(bare.text)),
		 name);
	return bare;
}

static const struct pl_exact_event *find_exact(const char *name)
{
	struct bare_name bare = strip_mode(name);
	const struct pl_generic_event *generic = pl_generic_find(bare.text);

	return pl_exact_find(bare.text) ?: generic ? pl_exact_find(generic->name) : NULL;
}

bool pl_is_exact_event(const char *name)
{
	return find_exact(name);
}

const char *pl_model_of(const struct pl_overview *overview, const char *event)
{
	const struct pl_exact_event *exact = find_exact(event);

	return exact && pl_exact_event_is_simulated(exact) ? overview->run.model : "";
}

static struct pl_event_record rate_event(const struct pl_overview *overview,
					 struct pl_event_record event)
{
	enum perfloom_quality quality = !pl_has_exact_samples(overview)	   ? PERFLOOM_ESTIMATED :
					pl_known(event.total)		   ? event.total.quality :
					*pl_model_of(overview, event.name) ? PERFLOOM_ESTIMATED :
									     PERFLOOM_EXACT;

	event.total = (struct pl_figure){ 0, pl_quality_of_sums(overview, quality) };
	return event;
}

void pl_list_stack_events(const struct pl_overview *overview, struct pl_stack_events *events)
{
	const struct pl_sampling_record *sampling = &overview->sampling;
	bool has_others = pl_has_exact_samples(overview) && sampling->has_callers;

	events->count = sampling->event ? 1 : 0;
	if (!sampling->event)
		return;
	events->items[0] =
		rate_event(overview, (struct pl_event_record){ sampling->event, sampling->unit,
							       sampling->user_only, PL_NO_FIGURE });
	pl_vec_for_each(event, &overview->events) {
		if (strcmp(event->name, sampling->event) == 0)
			events->items[0] = rate_event(overview, *event);
		else if (has_others && pl_is_exact_event(event->name))
			events->items[events->count++] = rate_event(overview, *event);
	}
}

static bool is_alias(const char *typed, const char *name)
{
	const struct pl_generic_event *generic = pl_generic_find(strip_mode(typed).text);
	const struct pl_exact_event *exact = find_exact(typed);

	return pl_same_name(strip_mode(typed).text, strip_mode(name).text) ||
	       (generic && generic == pl_generic_find(strip_mode(name).text)) ||
	       (exact && exact == find_exact(name));
}

const struct pl_event_record *pl_find_stack_event(const struct pl_stack_events *events,
						  const char *typed)
{
	for (size_t i = 0; i < events->count; i++)
		if (pl_same_name(typed, events->items[i].name))
			return &events->items[i];
	for (size_t i = 0; i < events->count; i++)
		if (is_alias(typed, events->items[i].name))
			return &events->items[i];
	return NULL;
}

int pl_choose_stack_event(struct pl_profile *profile, const char *typed)
{
	struct pl_stack_events events;
	char all[512] = "";

	pl_list_stack_events(pl_profile_overview(profile), &events);

	const struct pl_event_record *event = pl_find_stack_event(&events, typed);

	if (event) {
		pl_profile_weigh_by(profile, event);
		return 0;
	}
	if (!events.count)
		return pl_fail(ENOENT,
			       "this profile has no call stacks; 'perfloom record' takes them");
	for (size_t i = 0; i < events.count; i++)
		snprintf(all + strlen(all), sizeof(all) - strlen(all), "%s%s", i ? ", " : "",
			 events.items[i].name);
	return pl_fail(ENOENT, "the call stacks of this profile have no '%s'; they have %s", typed,
		       all);
}

struct pl_figure pl_figure_of_calls(const struct pl_overview *overview, uint64_t value,
				    enum perfloom_quality quality)
{
	if (!pl_knows_callers(overview))
		return PL_NO_FIGURE;
	return (struct pl_figure){ value, pl_has_drawn_callers(overview) ?
						  pl_worse(quality, PERFLOOM_ESTIMATED) :
						  quality };
}

/* The counts of an exact profile's samples: one event's in `sample`, the rest in `sample_count`. */
#include "base/error.h"
#include "profile/database.h"
#include "profile/samples.h"

struct count_loader {
	struct pl_samples *samples;
	size_t next; /* Both tables are read in the order of the samples' ids. */
	/* By the id of an event: 1 plus its index among those to load, or 0. */
	size_t places[PERFLOOM_MAX_EVENTS + 1];
};

void pl_profile_weigh_by(struct pl_profile *profile, const struct pl_event_record *event)
{
	profile->overview.sampling.event = event->name;
}

static void set_value(struct pl_samples *samples, struct pl_sample_record *sample, size_t event,
		      uint64_t value)
{
	if (event)
		samples->other_counts[(sample->counts_id - 1) * samples->nr_other_events + event -
				      1] = value;
	else
		sample->count = sample->weight = value;
}

static int take_count(struct pl_profile *profile, void *record, void *data)
{
	const struct pl_count_record *count = record;
	struct count_loader *loader = data;
	struct pl_samples *samples = loader->samples;
	size_t place = loader->places[count->event_id];

	if (!pl_known(count->figure))
		return pl_profile_fail_damaged(profile, PL_TABLE_sample_count);
	while (loader->next < samples->samples.count &&
	       samples->samples.items[loader->next].id < count->owner_id)
		loader->next++;
	if (place && loader->next < samples->samples.count &&
	    samples->samples.items[loader->next].id == count->owner_id)
		set_value(samples, &samples->samples.items[loader->next], place - 1,
			  count->figure.value);
	return 0;
}

int pl_profile_load_counts(struct pl_profile *profile, const struct pl_stack_events *events,
			   struct pl_samples *samples)
{
	struct count_loader loader = { samples };
	size_t stored = 0;

	while (stored < events->count &&
	       strcmp(events->items[stored].name, profile->stored_event) != 0)
		stored++;
	if (events->count && stored == events->count)
		return pl_profile_fail_damaged(profile, PL_TABLE_sampling);
	if (events->count < 2)
		return 0;
	samples->nr_other_events = events->count - 1;
	samples->other_counts =
		calloc(samples->samples.count + 1, samples->nr_other_events * sizeof(uint64_t));
	if (!samples->other_counts)
		return pl_fail_memory();
	for (size_t i = 0; i < events->count; i++)
		loader.places[events->items[i].id] = i == stored ? 0 : i + 1;
	pl_vec_for_each(sample, &samples->samples) {
		uint64_t value = sample->weight;

		sample->counts_id = (uint32_t)(sample - samples->samples.items) + 1;
		set_value(samples, sample, 0, 0);
		set_value(samples, sample, stored, value);
	}
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_sample_count, "ORDER BY sample_id", 0,
				   take_count, &loader));
	samples->weight = 0;
	pl_vec_for_each(sample, &samples->samples)
		samples->weight += sample->weight;
	samples->count = samples->weight;
	return 0;
}

#include "collect/feeds/samples/store.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "collect/feeds/samples/launch_rows.h"
#include "collect/feeds/samples/name_notes.h"
#include "collect/feeds/samples/tallies.h"
#include "profile/samples.h"

struct pl_sample_store {
	struct pl_stack_rows stacks;
	struct pl_tallies running, waiting;
	struct pl_launch_rows launches;
	uint64_t count, cut;
	char *causes_of_cuts;
};

struct pl_sample_store *pl_sample_store_create(void)
{
	struct pl_sample_store *store = calloc(1, sizeof(*store));

	if (store) {
		store->stacks.sources.started_unix_ns = pl_clock_ns(CLOCK_REALTIME);
		store->running = pl_tallies_for(false);
		store->waiting = pl_tallies_for(true);
	}
	return store;
}

void pl_sample_store_destroy(struct pl_sample_store *store)
{
	if (!store)
		return;
	pl_stack_rows_free(&store->stacks);
	pl_tallies_free(&store->running);
	pl_tallies_free(&store->waiting);
	pl_launch_rows_free(&store->launches);
	free(store->causes_of_cuts);
	free(store);
}

static int add_sites(struct pl_profile *profile, void *context, const void *sites, size_t size)
{
	return pl_stack_rows_add_sites(context, sites, size / sizeof(struct pl_trie_site));
}

static int add_nodes(struct pl_profile *profile, void *context, const void *nodes, size_t size)
{
	return pl_stack_rows_add_nodes(context, nodes, size / sizeof(struct pl_stack_node));
}

static int add_sample(struct pl_sample_store *store, const struct pl_sample *sample)
{
	bool is_whole = pl_stack_rows_use(&store->stacks, sample->node,
					  sample->reason == PL_RUNNING ? sample->count : 0);

	if (sample->reason != PL_RUNNING)
		return pl_tallies_add(&store->waiting, sample);
	store->count += sample->count;
	store->cut += is_whole ? 0 : sample->count;
	return pl_tallies_add(&store->running, sample);
}

static int add_samples(struct pl_profile *profile, void *store, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size / sizeof(struct pl_sample); i++)
		PL_TRY(add_sample(store, (const struct pl_sample *)bytes + i));
	return 0;
}

void pl_sample_store_add(struct pl_sample_store *store, struct pl_writer *writer,
			 const struct pl_trie *news, const struct pl_sample *samples, size_t count)
{
	pl_writer_call(writer, add_sites, &store->stacks, news->sites.items,
		       news->sites.count * sizeof(*news->sites.items));
	pl_writer_call(writer, add_nodes, &store->stacks, news->nodes.items,
		       news->nodes.count * sizeof(*news->nodes.items));
	pl_writer_call(writer, add_samples, store, samples, count * sizeof(*samples));
}

static int add_launch_stacks(struct pl_profile *profile, void *context, const void *bytes,
			     size_t size)
{
	struct pl_sample_store *store = context;
	const struct pl_launch_stack *stacks = bytes;

	for (size_t i = 0; i < size / sizeof(*stacks); i++)
		PL_TRY(pl_launch_rows_add_stack(&store->launches, &store->stacks, stacks[i]));
	return 0;
}

void pl_sample_store_add_launch_stacks(struct pl_sample_store *store, struct pl_writer *writer,
				       const struct pl_launch_stack *stacks, size_t count)
{
	pl_writer_call(writer, add_launch_stacks, store, stacks, count * sizeof(*stacks));
}

static int put_launch(struct pl_profile *profile, void *context, const void *launch, size_t size)
{
	struct pl_sample_store *store = context;

	return pl_launch_rows_put(&store->launches, &store->stacks, profile,
				  *(const struct pl_launch_row *)launch);
}

void pl_sample_store_put_launch(struct pl_sample_store *store, struct pl_writer *writer,
				const struct pl_launch_row *launch)
{
	pl_writer_call(writer, put_launch, store, launch, sizeof(*launch));
}

static int keep_causes(struct pl_profile *profile, void *context, const void *text, size_t size)
{
	struct pl_sample_store *store = context;

	free(store->causes_of_cuts);
	store->causes_of_cuts = strdup(text);
	return store->causes_of_cuts ? 0 : pl_fail_memory();
}

void pl_sample_store_explain_cuts(struct pl_sample_store *store, struct pl_writer *writer,
				  const char *causes)
{
	pl_writer_call(writer, keep_causes, store, causes, strlen(causes) + 1);
}

static void note_cuts(const struct pl_sample_store *store, struct pl_profile *profile)
{
	char text[4096];

	snprintf(text, sizeof(text),
		 "%" PRIu64 " of %" PRIu64
		 " stacks lack their outer frames, and stand under " PL_CUT_FUNCTION ".%s",
		 store->cut, store->count, store->causes_of_cuts ?: "");
	if (store->cut)
		pl_profile_put(profile, PL_ROW(note, &(pl_note_row){ "outer-frames", true,
								     store->cut, text }));
}

struct write_order {
	struct pl_sampling_record sampling;
	bool is_last;
	uint64_t needed_from_ns;
};

static int write_rows(struct pl_profile *profile, void *context, const void *bytes, size_t size)
{
	struct write_order order = *(const struct write_order *)bytes;
	struct pl_sample_store *store = context;

	PL_TRY(pl_stack_rows_write(&store->stacks, profile, order.is_last ? PL_NAME_LAST : 0));
	PL_TRY(pl_launch_rows_update(&store->launches, &store->stacks, profile));
	if (order.needed_from_ns) {
		PL_TRY(pl_timeline_forget(&store->running.timeline, order.needed_from_ns));
		PL_TRY(pl_timeline_forget(&store->waiting.timeline, order.needed_from_ns));
	}
	PL_TRY(pl_tallies_write(&store->running, &store->stacks, profile));
	PL_TRY(pl_tallies_write(&store->waiting, &store->stacks, profile));
	order.sampling.count = store->count;
	order.sampling.cut = store->cut;
	order.sampling.slice_ns =
		pl_max(store->running.timeline.slice_ns, store->waiting.timeline.slice_ns);
	order.sampling.thinned =
		store->running.timeline.least_weight || store->waiting.timeline.least_weight;
	pl_profile_clear(profile, PL_TABLE_sampling);
	pl_profile_put(profile, PL_ROW(sampling, &order.sampling));
	note_cuts(store, profile);
	return pl_note_missing_names(&store->stacks, "samples", profile);
}

void pl_sample_store_write(struct pl_sample_store *store, struct pl_writer *writer,
			   struct pl_sampling_record sampling, bool is_last,
			   uint64_t needed_from_ns)
{
	pl_writer_call(writer, write_rows, store,
		       &(struct write_order){ sampling, is_last, needed_from_ns },
		       sizeof(struct write_order));
}

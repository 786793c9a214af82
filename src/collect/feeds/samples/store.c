#include "collect/feeds/samples/store.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "collect/feeds/samples/tallies.h"
#include "profile/samples.h"

/* Inflating glibc's DWARF would take longer than a run with so few samples did. */
#define FEW_SAMPLES 50

struct pl_sample_store {
	struct pl_stack_rows stacks;
	struct pl_tallies running, waiting;
	uint64_t count, cut;
	char *causes_of_cuts;
	uint64_t nr_writes;
};

struct pl_sample_store *pl_sample_store_create(bool keeps_time)
{
	struct pl_sample_store *store = calloc(1, sizeof(*store));

	if (store) {
		store->running = pl_tallies_for(false, keeps_time);
		store->waiting = pl_tallies_for(true, keeps_time);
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
	bool is_whole = pl_stack_rows_use(&store->stacks, sample->node);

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

static void put_loss(struct pl_profile *profile, const char *topic, uint64_t count,
		     const char *text)
{
	if (count)
		pl_profile_put(profile, PL_ROW(note, &(pl_note_row){ topic, true, count, text }));
}

static void put_losses(const struct pl_sample_store *store, struct pl_profile *profile)
{
	const char *module = "";
	size_t nr_failures =
		store->stacks.namer ? pl_namer_failures(store->stacks.namer, &module) : 0;
	char text[4096];

	snprintf(text, sizeof(text),
		 "%" PRIu64 " of %" PRIu64
		 " stacks lack their outer frames, and stand under " PL_CUT_FUNCTION ".%s",
		 store->cut, store->count, store->causes_of_cuts ?: "");
	put_loss(profile, "outer-frames", store->cut, text);
	snprintf(
		text, sizeof(text),
		"Lines and inlined functions are missing in %.800s%s: reading the debug information failed, as it does for lack of memory or of processes.",
		module, nr_failures > 1 ? " and other modules" : "");
	put_loss(profile, "debug-information", nr_failures, text);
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
	bool is_brief = order.is_last && !store->nr_writes && store->count < FEW_SAMPLES;

	store->nr_writes += store->running.rows.count > 0;
	PL_TRY(pl_stack_rows_write(&store->stacks, profile,
				   (order.is_last ? PL_NAME_LAST : 0) |
					   (is_brief ? PL_NAME_QUICKLY : 0)));
	if (order.needed_from_ns) {
		PL_TRY(pl_timeline_forget(&store->running.timeline, order.needed_from_ns));
		PL_TRY(pl_timeline_forget(&store->waiting.timeline, order.needed_from_ns));
	}
	PL_TRY(pl_tallies_write(&store->running, &store->stacks, profile));
	PL_TRY(pl_tallies_write(&store->waiting, &store->stacks, profile));
	order.sampling.count = store->count;
	order.sampling.cut = store->cut;
	if (store->running.keeps_time)
		order.sampling.slice_ns =
			pl_max(store->running.timeline.slice_ns, store->waiting.timeline.slice_ns);
	order.sampling.thinned =
		store->running.timeline.least_weight || store->waiting.timeline.least_weight;
	pl_profile_clear(profile, PL_TABLE_sampling);
	pl_profile_put(profile, PL_ROW(sampling, &order.sampling));
	put_losses(store, profile);
	return 0;
}

void pl_sample_store_write(struct pl_sample_store *store, struct pl_writer *writer,
			   struct pl_sampling_record sampling, bool is_last,
			   uint64_t needed_from_ns)
{
	pl_writer_call(writer, write_rows, store,
		       &(struct write_order){ sampling, is_last, needed_from_ns },
		       sizeof(struct write_order));
}

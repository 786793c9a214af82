#include "agents/cuda/pending.h"

#include <string.h>

#include "base/fork.h"
#include "base/map.h"

/* This is far more than a driver lets be in flight. Beyond it, the oldest batch is forgotten. */
#define MOST_BATCHES (1 << 16)

struct entry {
	uint32_t key;
	bool returned; /* The call that launched it has returned. */
	bool ran;      /* Its activity record has come. */
	struct pl_dispatch *record;
};

struct batch {
	uint32_t key;
	struct pl_launch_site site;
};

/* Under PL_LOCK_GPU_AGENT. */
static PL_MAP(struct entry) launches;
static PL_MAP(struct batch) batches;
static uint32_t batch_ids[MOST_BATCHES]; /* A ring, in the order of the calls. */
static size_t nr_batches;

static void end(struct entry *entry, enum pl_dispatch_state state)
{
	pl_launch_end(entry->record, state);
	pl_map_remove(&launches, entry);
}

static enum pl_dispatch_state state_of(const struct pl_dispatch *record)
{
	return record && record->end_ns ? PL_DISPATCH_TIMED : PL_DISPATCH_UNTIMED;
}

bool pl_pending_add(uint32_t id, struct pl_dispatch *record)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct entry *entry = pl_map_find(&launches, id) ? NULL : pl_map_get(&launches, id);

	if (entry)
		entry->record = record;
	return entry;
}

void pl_pending_returned(uint32_t id, enum pl_dispatch_state state)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct entry *entry = pl_map_find(&launches, id);

	if (!entry)
		return;
	entry->returned = true;
	if (state != PL_DISPATCH_LAUNCHED)
		end(entry, state);
	else if (entry->ran)
		end(entry, state_of(entry->record));
}

void pl_pending_add_batch(uint32_t id, struct pl_launch_site site)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	uint32_t *oldest = &batch_ids[nr_batches % MOST_BATCHES];
	struct batch *batch = nr_batches++ < MOST_BATCHES ? NULL : pl_map_find(&batches, *oldest);

	if (batch)
		pl_map_remove(&batches, batch);
	*oldest = id;
	batch = pl_map_get(&batches, id);
	if (batch)
		batch->site = site;
}

static void fill(struct pl_dispatch *record, const struct pl_dispatch *ran)
{
	record->name = ran->name ? ran->name : record->name;
	record->device = ran->device ? ran->device : record->device;
	record->queue = ran->queue;
	memcpy(record->grid, ran->grid, sizeof(ran->grid));
	memcpy(record->group, ran->group, sizeof(ran->group));
	record->local_bytes = ran->local_bytes;
	record->start_ns = ran->start_ns;
	record->end_ns = ran->end_ns;
}

static void add_row(const struct pl_dispatch *ran, struct pl_launch_site site)
{
	struct pl_dispatch row = *ran;

	row.site = site;
	pl_launch_end(pl_launch_begin(&row), state_of(&row));
}

static bool same_kernel(const struct pl_dispatch *record, const struct pl_dispatch *ran)
{
	return !record || record->name == ran->name ||
	       memcmp(record->grid, ran->grid, sizeof(ran->grid)) == 0;
}

void pl_pending_ran(uint32_t id, const struct pl_dispatch *ran, bool replayed)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct entry *entry = pl_map_find(&launches, id);
	const struct batch *batch = entry ? NULL : pl_map_find(&batches, id);

	if (batch) {
		add_row(ran, batch->site);
	} else if (entry && !entry->ran && (!replayed || same_kernel(entry->record, ran))) {
		entry->ran = true;
		if (entry->record)
			fill(entry->record, ran);
		if (entry->returned)
			end(entry, state_of(entry->record));
	} else if (!replayed) {
		/* No call that we saw has launched it, so it has no thread. */
		add_row(ran, ran->site);
	}
}

size_t pl_pending_count(void)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);

	return launches.count;
}

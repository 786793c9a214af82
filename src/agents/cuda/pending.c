#include "agents/cuda/pending.h"

#include <string.h>

#include "base/fork.h"

/* Ids are consecutive, so their low bits spread them well. */
#define BUCKETS (1 << 14)

/* Far more than a driver lets be in flight. The oldest is forgotten. */
#define MOST_BATCHES (1 << 16)

struct entry {
	struct entry *next;
	uint32_t id;
	bool batch;
	bool returned;
	bool ran;
	struct pl_dispatch *record;
	struct pl_launch_site site; /* of a batch */
};

/* Under PL_LOCK_GPU_AGENT. */
static struct entry *buckets[BUCKETS];
static struct entry batches[MOST_BATCHES];
static size_t nr_batches, nr_launches;

static void insert(struct entry *entry)
{
	entry->next = buckets[entry->id % BUCKETS];
	buckets[entry->id % BUCKETS] = entry;
}

static struct entry *find(uint32_t id)
{
	struct entry *entry = buckets[id % BUCKETS];

	while (entry && entry->id != id)
		entry = entry->next;
	return entry;
}

static void unlink_entry(const struct entry *entry)
{
	struct entry **link = &buckets[entry->id % BUCKETS];

	while (*link != entry)
		link = &(*link)->next;
	*link = entry->next;
}

static void end(struct entry *entry, enum pl_dispatch_state state)
{
	pl_launch_end(entry->record, state);
	unlink_entry(entry);
	nr_launches--;
	free(entry);
}

static enum pl_dispatch_state state_of(const struct pl_dispatch *record)
{
	return record && record->end_ns ? PL_DISPATCH_TIMED : PL_DISPATCH_UNTIMED;
}

bool pl_pending_add(uint32_t id, struct pl_dispatch *record)
{
	struct entry *entry = malloc(sizeof(*entry));

	if (!entry)
		return false;
	*entry = (struct entry){ .id = id, .record = record };

	PL_GUARD(PL_LOCK_GPU_AGENT);

	insert(entry);
	nr_launches++;
	return true;
}

void pl_pending_returned(uint32_t id, enum pl_dispatch_state state)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct entry *entry = find(id);

	if (!entry || entry->batch)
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
	struct entry *entry = &batches[nr_batches++ % MOST_BATCHES];

	if (entry->batch)
		unlink_entry(entry);
	*entry = (struct entry){ .id = id, .batch = true, .site = site };
	insert(entry);
}

static void fill(struct pl_dispatch *record, const struct pl_dispatch *ran)
{
	record->kernel = ran->kernel ? ran->kernel : record->kernel;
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
	return !record || record->kernel == ran->kernel ||
	       memcmp(record->grid, ran->grid, sizeof(ran->grid)) == 0;
}

void pl_pending_ran(uint32_t id, const struct pl_dispatch *ran, bool replayed)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct entry *entry = find(id);

	if (entry && entry->batch) {
		add_row(ran, entry->site);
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

	return nr_launches;
}

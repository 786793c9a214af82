#include "gpu/launches.h"

#include "base/paths.h"
#include "channel/writer.h"
#include "regions/tracer.h"

/* With half a million launches in flight or unread, further ones are dropped. */
#define MOST_BLOCKS 2048
#define SLOTS_TO_TRY 8

/* Under PL_LOCK_LAUNCHES. */
static struct {
	unsigned int generation;
	PL_VEC(struct pl_dispatch_block *) blocks;
	size_t next_slot; /* over all blocks, round and round */
	struct pl_paths texts;
} own;

/* The parent's lists are left behind, since a thread may have been changing them. */
static void settle(void)
{
	if (own.generation == pl_generation())
		return;
	memset(&own, 0, sizeof(own));
	own.generation = pl_generation();
	own.texts.data_size = sizeof(uint64_t);
}

bool pl_launches_wanted(void)
{
	return pl_channel_attach();
}

uint64_t pl_launch_text(const char *text)
{
	PL_KEEP_ERRNO;
	size_t length = strnlen(text, PL_MAX_TEXT);
	PL_GUARD(PL_LOCK_LAUNCHES);

	settle();

	struct pl_path *known = pl_paths_add(&own.texts, 0, text, length);

	if (!known || *(uint64_t *)known->data)
		return known ? *(uint64_t *)known->data : 0;

	struct pl_block block = pl_arena_take(sizeof(struct pl_text) + length);
	struct pl_text *stored = (struct pl_text *)block.memory;

	if (stored) {
		stored->length = length;
		memcpy(stored->bytes, text, length);
	}
	return *(uint64_t *)known->data = block.offset;
}

static bool add_block(void)
{
	struct pl_block taken = own.blocks.count < MOST_BLOCKS ?
					pl_arena_take(sizeof(struct pl_dispatch_block)) :
					(struct pl_block){ 0 };
	struct pl_dispatch_block *block = (struct pl_dispatch_block *)taken.memory;

	/* The collector could not get past a block in private memory to those of other processes.
	 */
	if (!block || !pl_arena_extents.items[pl_arena_extents.count - 1].shared ||
	    pl_vec_push(&own.blocks, block) != 0)
		return false;
	block->magic = PL_DISPATCH_MAGIC;
	block->pid = pl_proc_own_id("/proc/self", getpid());

	uint64_t newest = PL_FOLLOW(pl_arena_channel->header.dispatches);

	do
		block->next = newest;
	while (!__atomic_compare_exchange_n(&pl_arena_channel->header.dispatches, &newest,
					    taken.offset, true, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED));
	own.next_slot = (own.blocks.count - 1) * PL_BLOCK_SLOTS;
	return true;
}

static struct pl_dispatch *find_free_slot(void)
{
	for (int i = 0; own.blocks.count && i < SLOTS_TO_TRY; i++) {
		size_t index = own.next_slot++ % (own.blocks.count * PL_BLOCK_SLOTS);
		struct pl_dispatch *slot =
			&own.blocks.items[index / PL_BLOCK_SLOTS]->slots[index % PL_BLOCK_SLOTS];

		if (PL_FOLLOW(slot->state) == PL_DISPATCH_FREE) {
			WRITE_ONCE(slot->state, PL_DISPATCH_CLAIMED);
			return slot;
		}
	}
	return NULL;
}

static struct pl_dispatch *claim_slot(void)
{
	PL_GUARD(PL_LOCK_LAUNCHES);

	settle();

	struct pl_dispatch *slot = find_free_slot();

	return slot || !add_block() ? slot : find_free_slot();
}

struct pl_dispatch *pl_launch_begin(const struct pl_dispatch *launch)
{
	PL_KEEP_ERRNO;
	struct pl_dispatch *slot = claim_slot();
	size_t kept = offsetof(struct pl_dispatch, backend);

	if (!slot) {
		pl_launches_dropped(1);
		return NULL;
	}
	memcpy((char *)slot + kept, (const char *)launch + kept, sizeof(*slot) - kept);
	PL_LINK(slot->state, PL_DISPATCH_LAUNCHED);
	return slot;
}

void pl_launch_counters(struct pl_dispatch *record, const uint64_t *names, const double *values,
			size_t count)
{
	size_t size =
		sizeof(struct pl_dispatch_counters) + count * sizeof(struct pl_dispatch_counter);
	struct pl_block block = record ? pl_arena_take(size) : (struct pl_block){ 0 };
	struct pl_dispatch_counters *counters = (struct pl_dispatch_counters *)block.memory;

	if (!counters)
		return;
	counters->count = count;
	for (size_t i = 0; i < count; i++)
		counters->items[i] = (struct pl_dispatch_counter){ names[i], values[i] };
	PL_LINK(record->counters, block.offset);
}

void pl_launch_end(struct pl_dispatch *record, enum pl_dispatch_state state)
{
	if (record)
		PL_LINK(record->state, state);
}

void pl_launches_dropped(uint64_t count)
{
	struct pl_channel *channel = pl_channel_attach();

	if (channel)
		__atomic_fetch_add(&channel->header.launches_dropped, count, __ATOMIC_RELAXED);
}

void pl_launches_note(const char *sentence)
{
	pl_launch_end(pl_launch_begin(&(struct pl_dispatch){ .kernel = pl_launch_text(sentence) }),
		      PL_DISPATCH_NOTE);
}

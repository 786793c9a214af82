#include "gpu/launches.h"

#include <stdio.h>

#include "base/fork.h"
#include "base/names.h"
#include "channel/arena.h"
#include "channel/writer.h"
#include "gpu/stacks.h"
#include "regions/position.h"

/* With half a million launches in flight or unread, further ones are dropped. */
#define MOST_BLOCKS 2048
#define SLOTS_TO_TRY 8

/* Under PL_LOCK_LAUNCHES. */
static struct {
	unsigned int generation;
	PL_VEC(struct pl_dispatch_block *) blocks;
	size_t next_slot; /* over all blocks, round and round */
	struct pl_names texts;
	PL_MAP(struct sent_text {
		uint32_t key; /* its id among `texts` */
		bool is_noted;
		uint64_t offset;
	})
	sent;
} own;

/* The parent's lists are left behind, since a thread may have been changing them. */
static void settle(void)
{
	if (own.generation == pl_generation())
		return;
	memset(&own, 0, sizeof(own));
	own.generation = pl_generation();
}

bool pl_launches_wanted(void)
{
	return pl_channel_attach();
}

/* Under PL_LOCK_LAUNCHES. NULL if there is no room. */
static struct sent_text *send_text(const char *text)
{
	size_t length = strnlen(text, PL_MAX_TEXT);

	settle();

	uint32_t id = pl_names_add(&own.texts, text, length);
	struct sent_text *sent = id ? pl_map_get(&own.sent, id) : NULL;

	if (!sent || sent->offset)
		return sent;

	struct pl_block block = pl_arena_take(sizeof(struct pl_text) + length);
	struct pl_text *stored = (struct pl_text *)block.memory;

	if (!stored)
		return NULL;
	stored->length = length;
	memcpy(stored->bytes, text, length);
	sent->offset = block.offset;
	return sent;
}

uint64_t pl_launch_text(const char *text)
{
	PL_KEEP_ERRNO;
	PL_GUARD(PL_LOCK_LAUNCHES);
	const struct sent_text *sent = send_text(text);

	return sent ? sent->offset : 0;
}

uint64_t pl_launch_device(const char *name, const char *address)
{
	char text[512];

	snprintf(text, sizeof(text), "%.400s\n%s", name, address);
	return pl_launch_text(text);
}

static bool add_block(void)
{
	struct pl_block taken = own.blocks.count < MOST_BLOCKS ?
					pl_arena_take(sizeof(struct pl_dispatch_block)) :
					(struct pl_block){ 0 };
	struct pl_dispatch_block *block = (struct pl_dispatch_block *)taken.memory;

	if (!block || pl_vec_push(&own.blocks, block) != 0)
		return false;
	block->magic = PL_DISPATCH_MAGIC;
	block->pid = pl_own_ids().pid;
	if (!pl_arena_publish(&pl_arena_channel->dispatches, &block->next, taken.offset)) {
		own.blocks.count--;
		return false;
	}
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
	pl_make_up_launch_stack(slot);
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
	struct pl_channel_header *channel = pl_channel_attach();

	if (channel)
		__atomic_fetch_add(&channel->launches_dropped, count, __ATOMIC_RELAXED);
}

void pl_launches_note(const char *sentence)
{
	PL_KEEP_ERRNO;
	PL_GUARD(PL_LOCK_LAUNCHES);
	struct sent_text *sent = send_text(sentence);

	if (!sent || sent->is_noted)
		return;

	struct pl_block block = pl_arena_take(sizeof(struct pl_agent_note));
	struct pl_agent_note *note = (struct pl_agent_note *)block.memory;

	if (!note)
		return;
	note->text = sent->offset;
	sent->is_noted = true;
	pl_arena_publish(&pl_arena_channel->notes, &note->next, block.offset);
}

struct pl_launch_site pl_launch_site(void)
{
	struct pl_launch_site site = pl_bare_site();

	pl_take_launch_stack(&site);
	return site;
}

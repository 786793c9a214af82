#include "collect/feeds/samples/launch_stacks.h"

#include "base/error.h"
#include "channel/launch_stacks.h"
#include "python/stack.h"

#define DRAIN_NS (10 * NS_PER_MS)

struct pl_launch_reader {
	struct pl_sampling *sampling;
	struct pl_launch_stacks *shared; /* NULL until a process has launched something */
	struct pl_queue queue;
	pl_return_places places;

	/* The slots that were ready at some point of this round, in order of time. */
	struct ready {
		uint64_t time_ns;
		uint32_t id;
		const struct pl_launch_slot *slot;
	} ready[PL_LAUNCH_SLOTS];
	size_t nr_ready, nr_taken;
	bool has_listed;

	union {
		struct pl_python_stack stack;
		char bytes[PL_MOST_PYTHON_BYTES];
	} python;
};

static bool find_queue(struct pl_launch_reader *self)
{
	struct pl_channel_reader *channel = &self->sampling->feed.run->channel;
	uint64_t offset = READ_ONCE(channel->header->launch_stacks), size = pl_launch_stacks_size();

	if (!self->shared && offset && offset % sizeof(uint64_t) == 0 &&
	    size <= pl_minus(channel->size, offset)) {
		self->shared = pl_extents_at(&channel->extents, offset, size);
		if (self->shared)
			self->queue = pl_launch_queue(self->shared);
	}
	return self->shared;
}

static void answer(const struct pl_launch_reader *self, const struct pl_launch_slot *slot)
{
	struct pl_launch_answer *answer = &self->shared->answers[slot->id % PL_LAUNCH_ANSWERS];
	uint16_t count = 0;

	WRITE_ONCE(answer->id, 0);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	pl_vec_for_each(address, &self->places)
		if (*address >= slot->base && self->places.count <= ARRAY_SIZE(answer->places))
			answer->places[count++] = (uint16_t)((*address - slot->base) / 8);
	answer->count = count;
	PL_LINK(answer->id, slot->id);
}

/* Checks the sizes of the parts of a slot, and a copy of its Python frames. */
static bool is_sound(struct pl_launch_reader *self, const struct pl_launch_slot *slot,
		     const char *bytes)
{
	if (!pl_is_pid(slot->pid) || !pl_is_pid(slot->tid) || slot->size > PL_LAUNCH_SLOT_ROOM ||
	    slot->python_size > pl_min(slot->size, sizeof(self->python)))
		return false;
	memcpy(&self->python, bytes, slot->python_size);
	return !slot->python_size || pl_is_python_stack(&self->python.stack, slot->python_size);
}

static int take(struct pl_launch_reader *self, const struct pl_launch_slot *shared)
{
	struct pl_sampling *sampling = self->sampling;
	/* Check a copy, which nobody can change afterwards. */
	struct pl_launch_slot slot = *shared;

	if (!is_sound(self, &slot, shared->bytes)) {
		sampling->feed.run->channel.damaged = true;
		return 0;
	}
	if (!slot.id) {
		pl_unwinder_add_maps(sampling->unwinder, slot.pid, shared->bytes, slot.size);
		return 0;
	}

	struct pl_capture capture = { &slot.registers,
				      shared->bytes + slot.python_size,
				      slot.size - slot.python_size,
				      .tid = slot.tid,
				      .python = slot.python_size ? &self->python.stack : NULL,
				      .time_ns = slot.time_ns };
	uint32_t node = pl_unwind_launch(sampling->unwinder, slot.pid, &capture, &self->places);

	if (!node)
		return pl_fail_memory();
	answer(self, &slot);
	return pl_vec_push(&sampling->new_launch_stacks, (struct pl_launch_stack){ slot.id, node });
}

/* Mappings go before a stack of the same time. */
static int compare_ready(const void *left, const void *right)
{
	const struct ready *a = left, *b = right;

	return pl_compare(a->time_ns, b->time_ns) ?: pl_compare(a->id, b->id);
}

static void list_ready(struct pl_launch_reader *self)
{
	uint64_t now = pl_now_ns();

	self->nr_ready = self->nr_taken = 0;
	self->has_listed = true;
	if (!find_queue(self))
		return;
	for (size_t i = 0; i < PL_LAUNCH_SLOTS; i++) {
		i = pl_queue_skip_free(&self->queue, i);
		if (!pl_queue_is_ready(&self->queue, i))
			continue;

		const struct pl_launch_slot *slot = pl_queue_slot(&self->queue, i);
		uint64_t time_ns = READ_ONCE(slot->time_ns);

		/* A time far ahead is that of another time namespace, and would never come. */
		self->ready[self->nr_ready++] =
			(struct ready){ time_ns > now + NS_PER_S ? 0 : time_ns, READ_ONCE(slot->id),
					slot };
	}
	qsort(self->ready, self->nr_ready, sizeof(self->ready[0]), compare_ready);
}

int pl_launch_stacks_catch_up(struct pl_launch_reader *self, uint64_t until_ns)
{
	if (!self)
		return 0;
	if (!self->has_listed)
		list_ready(self);
	while (self->nr_taken < self->nr_ready && self->ready[self->nr_taken].time_ns <= until_ns) {
		const struct pl_launch_slot *slot = self->ready[self->nr_taken++].slot;

		PL_TRY(take(self, slot));
		pl_queue_mark(&self->queue, slot, PL_SLOT_FREE);
	}
	return 0;
}

int pl_launch_stacks_drain(struct pl_launch_reader *self, uint64_t until_ns)
{
	if (!self)
		return 0;
	PL_TRY(pl_launch_stacks_catch_up(self, until_ns));
	self->has_listed = false;
	if (self->shared)
		pl_run_wake_within(self->sampling->feed.run, DRAIN_NS);
	return 0;
}

static int catch_up_with_rings(void *self, uint64_t until_ns)
{
	return pl_launch_stacks_catch_up(self, until_ns);
}

int pl_start_launch_stacks(struct pl_sampling *sampling)
{
	struct pl_run *run = sampling->feed.run;

	if (!run->channel.header)
		return 0;

	struct pl_launch_reader *self = calloc(1, sizeof(*self));

	if (!self)
		return pl_fail_memory();
	self->sampling = sampling;
	sampling->launch_stacks = self;
	run->channel.header->wants_launch_stacks = true;
	/* The signal sampler may take this place, and then calls us in turn. */
	run->rings.catch_up = catch_up_with_rings;
	run->rings.catch_up_data = self;
	return 0;
}

void pl_launch_stacks_destroy(struct pl_launch_reader *self)
{
	if (self)
		pl_vec_free(&self->places);
	free(self);
}

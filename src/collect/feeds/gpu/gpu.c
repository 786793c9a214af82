/*
 * The feed of GPU kernels, copies and waits. It empties the channel's slots as the program runs, so
 * they are no limit.
 */
#include <inttypes.h>

#include "base/error.h"
#include "collect/feeds/gpu/state.h"

static struct pl_gpu_state *self_of(struct pl_feed *feed)
{
	return container_of(feed, struct pl_gpu_state, feed);
}

/* Takes the launches from before a time whose state is in a range. */
static int take_launches(struct pl_gpu_state *self, uint8_t first_state, uint8_t last_state,
			 uint64_t until_ns)
{
	pl_vec_for_each(block, &self->blocks) {
		for (struct pl_dispatch *slot = block->slots; slot < block->slots + PL_BLOCK_SLOTS;
		     slot++) {
			uint8_t state = PL_FOLLOW(slot->state);

			if (state < first_state || state > last_state)
				continue;

			struct pl_dispatch copy = *slot;

			copy.state = state;
			if (copy.site.time_ns > until_ns)
				continue;
			PL_TRY(pl_gpu_write_row(self, block->pid, slot, &copy));
			if (state != PL_DISPATCH_LAUNCHED)
				PL_LINK(slot->state, PL_DISPATCH_FREE);
		}
	}
	return 0;
}

static bool is_empty(const struct block *block)
{
	for (size_t i = 0; i < PL_BLOCK_SLOTS; i++)
		if (READ_ONCE(block->slots[i].state) != PL_DISPATCH_FREE)
			return false;
	return true;
}

/* The tree has to be newer than a block, or it might know only an earlier process with that pid. */
static void forget_spent_blocks(struct pl_gpu_state *self, uint64_t until_ns)
{
	for (size_t i = self->blocks.count; i--;) {
		const struct block *block = &self->blocks.items[i];
		const struct pl_process *owner = pl_tree_process(&self->feed.run->tree, block->pid);

		if (block->found_ns < until_ns && owner && owner->end_ns && is_empty(block))
			pl_vec_drop(&self->blocks, i);
	}
}

static int find_new_blocks(struct pl_gpu_state *self, const struct pl_channel_header *header)
{
	uint64_t known = self->newest_block;

	self->newest_block = PL_FOLLOW(header->dispatches);
	for (uint64_t at = self->newest_block; at != known;) {
		struct pl_dispatch_block *block =
			pl_cursor_take_sparse(&self->cursor, at, sizeof(*block), 4096);
		pid_t pid = block ? READ_ONCE(block->pid) : 0;

		if (!pl_is_pid(pid) || block->magic != PL_DISPATCH_MAGIC) {
			pl_cursor_fail(&self->cursor);
			break;
		}
		PL_TRY(pl_vec_push(&self->blocks,
				   (struct block){ block->slots, pid, pl_now_ns() }));
		at = READ_ONCE(block->next);
	}
	return 0;
}

static int take_new_notes(struct pl_gpu_state *self, const struct pl_channel_header *header)
{
	pl_autovec PL_VEC(uint64_t) texts = { 0 };
	uint64_t known = self->newest_note;
	const struct pl_agent_note *note;

	self->newest_note = PL_FOLLOW(header->notes);
	for (uint64_t at = self->newest_note;
	     at != known && (note = pl_cursor_take(&self->cursor, at, sizeof(*note)));
	     at = READ_ONCE(note->next))
		PL_TRY(pl_vec_push(&texts, READ_ONCE(note->text)));
	while (texts.count)
		PL_TRY(pl_gpu_text_id_at(self, PL_TEXT_NOTE, texts.items[--texts.count], 0));
	return 0;
}

static int prepare(struct pl_feed *feed)
{
	struct pl_channel_header *header = feed->run->channel.header;

	if (header)
		header->gpu_capture = feed->run->options->gpu_capture;
	return 0;
}

/* While the writer is behind, launches wait in the channel, which has room for many. */
static int drain(struct pl_feed *feed, uint64_t until_ns)
{
	struct pl_gpu_state *self = self_of(feed);
	struct pl_run *run = feed->run;
	const struct pl_channel_header *header = run->channel.header;

	if (!header || !(READ_ONCE(header->dispatches) || READ_ONCE(header->notes)) ||
	    (!run->finished && pl_writer_backlog(run->writer) > PL_MOST_BACKLOG / 2))
		return 0;
	/* A counter that never gets a value has its column all the same. */
	pl_vec_for_each(name, &run->options->pmc)
		if (!pl_pmc_is_common(*name))
			PL_TRY(pl_gpu_text_id(self, PL_TEXT_COUNTER, *name, 0));
	self->cursor = pl_channel_cursor(&run->channel);
	forget_spent_blocks(self, until_ns);
	PL_TRY(find_new_blocks(self, header));
	PL_TRY(take_new_notes(self, header));
	return take_launches(self, PL_DISPATCH_TIMED, UINT8_MAX, until_ns);
}

static int checkpoint(struct pl_feed *feed)
{
	struct pl_gpu_state *self = self_of(feed);
	struct pl_run *run = feed->run;
	uint64_t dropped =
		run->channel.header ? READ_ONCE(run->channel.header->launches_dropped) : 0;

	/* A process that outlives the command may have completed launches since the last drain. */
	PL_TRY(run->finished ? take_launches(self, PL_DISPATCH_LAUNCHED, UINT8_MAX, UINT64_MAX) :
			       take_launches(self, PL_DISPATCH_LAUNCHED, PL_DISPATCH_LAUNCHED,
					     run->end_ns));
	pl_gpu_note_losses(self);
	if (dropped)
		pl_run_loss(run, "launches", dropped,
			    "%" PRIu64 " kernel launches were dropped, since a buffer ran full.",
			    dropped);
	return 0;
}

static int finish(struct pl_feed *feed)
{
	const struct pl_gpu_state *self = self_of(feed);
	uint64_t count = self->nr_untimed;

	if (feed->run->options->gpu_capture == PL_GPU_CAPTURE_STARTED &&
	    !self->nr_rows[PL_TABLE_dispatch] && !self->nr_rows[PL_TABLE_copy])
		pl_run_note(
			feed->run, "gpu-capture",
			"No GPU work was kept: none came after a call such as cudaProfilerStart() or roctxProfilerResume().");
	if (count)
		pl_run_loss(
			feed->run, "launch-times", count,
			"%" PRIu64
			" kernel launches have no times: their process ended first, or the runtime gave none.",
			count);
	return 0;
}

static void destroy(struct pl_feed *feed)
{
	struct pl_gpu_state *self = self_of(feed);

	pl_vec_free(&self->blocks);
	for (int kind = 0; kind < PL_NR_TEXT_KINDS; kind++)
		pl_names_free(&self->texts[kind]);
	pl_map_free(&self->text_ids);
	pl_map_free(&self->queues);
	pl_map_free(&self->nr_queues);
	pl_map_free(&self->early_rows);
	pl_map_free(&self->cessations);
}

const struct pl_feed_kind pl_gpu_feed = {
	sizeof(struct pl_gpu_state), prepare, drain, checkpoint, finish, destroy
};

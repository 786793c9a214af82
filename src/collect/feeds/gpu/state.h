/* What the files of the GPU's feed share. */
#pragma once

#include "channel/dispatches.h"
#include "collect/feeds/feed.h"

/* What a text in the channel stands for depends on the field that leads to it. */
enum pl_gpu_text_kind {
	PL_TEXT_KERNEL,
	PL_TEXT_DEVICE,
	PL_TEXT_CALL,
	PL_TEXT_COUNTER,
	PL_TEXT_NOTE,
	PL_TEXT_REASON,
	PL_NR_TEXT_KINDS
};

struct pl_gpu_state {
	struct pl_feed feed;
	struct pl_cursor cursor;
	uint64_t newest_block, newest_note;
	PL_VEC(struct block {
		struct pl_dispatch *slots;
		pid_t pid;
		uint64_t found_ns;
	})
	blocks;

	struct pl_names texts[PL_NR_TEXT_KINDS]; /* Their ids are those of the profile's rows. */
	PL_MAP(struct text_id {
		struct {
			uint64_t offset;
			uint32_t kind, backend;
		} key;
		uint32_t id;
	})
	text_ids;
	PL_MAP(struct queue {
		struct {
			uint64_t process_id, queue;
		} key;
		uint64_t number;
	})
	queues;
	PL_MAP(struct queue_count {
		uint64_t key; /* the id of a process */
		uint64_t count;
	})
	nr_queues;
	/* The launches that a checkpoint has written before they were complete. */
	PL_MAP(struct early_row {
		const void *key; /* the slot */
		enum pl_table_id table;
		uint64_t id;
	})
	early_rows;
	/* The processes whose agent has ceased, by the reason. The earliest of each is named. */
	PL_MAP(struct cessation {
		uint32_t key; /* the id of the reason */
		pid_t pid;
		uint64_t since_ns, count;
	})
	cessations;
	uint64_t nr_rows[PL_NR_TABLES];
	uint64_t nr_untimed, nr_timed, nr_without_stack;
};

/* These two give a text's id, 0 past the limit of counters, or an error. A new text gets its row.
 */
int pl_gpu_text_id(struct pl_gpu_state *self, enum pl_gpu_text_kind kind, const char *text,
		   uint8_t backend);
int pl_gpu_text_id_at(struct pl_gpu_state *self, enum pl_gpu_text_kind kind, uint64_t offset,
		      uint8_t backend);

/*
 * `d` is a copy of `slot`. Work that is not complete gets a row with no times, which is replaced
 * when it is.
 */
int pl_gpu_write_row(struct pl_gpu_state *self, pid_t pid, const void *slot,
		     const struct pl_dispatch *d);

/* Says what the rows so far lack. */
void pl_gpu_note_losses(struct pl_gpu_state *self);

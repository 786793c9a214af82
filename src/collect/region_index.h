/* The regions in the channel: an id for each path of names, and which one a thread was in when. */
#pragma once

#include "base/paths.h"
#include "channel/reader.h"
#include "collect/tree.h"

struct pl_known_image {
	struct pl_image *copy; /* checked, and without the events */
	const struct pl_image *live;
	const struct pl_track *last_track;
};

struct pl_known_track {
	uint64_t offset;
	struct pl_track *live;
	uint32_t image;	  /* its index */
	uint32_t earlier; /* the id of another track that has the same pid and tid, or 0 */
	pid_t tid;
	uint64_t began_ns;
	uint64_t nr_spent; /* of its logged intervals */
};

/* Set `channel` and `paths`; the rest starts as zeros. Lists only grow, and ids count from 1. */
struct pl_region_index {
	struct pl_channel_reader *channel;
	struct pl_paths *paths; /* A region's id is that of its path. All channels share them. */
	PL_VEC(struct pl_known_image) images;
	PL_VEC(struct pl_known_track) tracks;
	uint64_t nr_misses; /* questions that came after the interval was overwritten */
	bool out_of_memory;

	/* The rest is private. */
	PL_MAP(struct pl_node_id {
		uint64_t key; /* the offset of a node */
		uint32_t id;
	})
	ids;
	PL_MAP(struct pl_thread_tracks {
		struct {
			pid_t pid, tid;
		} key;
		uint32_t latest;
	})
	by_thread;
	uint64_t newest_image;
	bool has_adopted;
	PL_VEC(uint32_t) live_images, live_tracks; /* indexes of those that may still grow */
	struct pl_cursor cursor;
	struct pl_instant instants[3]; /* of the latest look, and of two earlier ones */
};

void pl_region_index_free(struct pl_region_index *index);

/* For another process's channel: makes the image at an offset the only one, and that of `pid`. */
int pl_region_index_adopt(struct pl_region_index *index, uint64_t offset, pid_t pid);

/* Looks for new images and tracks, also in processes that seem to have ended. */
void pl_region_index_refresh(struct pl_region_index *index);

/* The region of the node at an offset in the channel. Gives 0 for none, and for nonsense. */
uint32_t pl_region_of_node(struct pl_region_index *index, uint64_t offset);

/* The innermost region of a thread at a time when it was interrupted or in the kernel, or 0. */
uint32_t pl_region_at_time(struct pl_region_index *index, const struct pl_task *task,
			   uint64_t time_ns);

/* The one that it is in now. `now_ns` is a time that was taken a moment ago. */
uint32_t pl_present_region(struct pl_region_index *index, const struct pl_task *task,
			   uint64_t now_ns);

/* Lets the threads reuse their logs up to a time, before which no more questions will come. */
void pl_region_index_release(struct pl_region_index *index, const struct pl_tree *tree,
			     uint64_t time_ns);

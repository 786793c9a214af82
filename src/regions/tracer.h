/* A tracer is how a thread writes its track. Its open regions lead from `current` to the root. */
#pragma once

#include <string.h>

#include "base/exact.h"
#include "base/map.h"
#include "channel/arena.h"
#include "channel/regions.h"
#include "counters/thread.h"

/* No process has this generation, and neither is it the 0 of a child that has none yet. */
#define PL_NOT_FAST UINT32_MAX

struct pl_tracer {
	/* The generation while a mark has only the clock to read, and otherwise PL_NOT_FAST. */
	unsigned int fast_generation;
	struct pl_node *current;
	struct pl_track *track;
	uint64_t long_ticks; /* PL_LONG_INTERVAL_NS in ticks */
	PL_MAP(struct pl_child {
		uint64_t key; /* the hash of its name, plus the address of its parent */
		struct pl_node *node;
	})
	children; /* of all nodes. It lies in the arena, since an allocator may make marks. */

	struct pl_cputime *clock;
	uint64_t clock_synced; /* when the clock had last asked the kernel, as the track knows it */
	struct pl_interval_log *log;
	uint64_t most_intervals;

	unsigned int generation;
	bool needs_review;
	uint64_t unrecorded; /* as in the track, which a forked child shares with its parent */
	size_t team_depth;   /* of the regions that it has entered as one of an OpenMP team */
	struct pl_block spare;
	uint64_t bytes_taken;
	struct pl_node *last_node;
	struct perfloom_set *events; /* NULL if there are none, or they did not open */
	size_t nr_events;
	bool on_timeline;
	struct pl_span_block *spans;
	uint64_t spans_left; /* in that block */
	void *signal_stack;
	struct pl_link link;
};

/* Never NULL: until the thread's first mark it is an idle one, which is never fast. */
extern PL_TLS struct pl_tracer *pl_tracer PL_HIDDEN;

/* The regions of this process. It changes under PL_LOCK_REGIONS. */
extern struct pl_process_regions {
	unsigned int generation;
	uint64_t offset; /* of the image */
	struct pl_image *image;
	struct pl_track *last_track;
	struct pl_link *live;  /* tracers */
	struct pl_link *spare; /* those of ended threads, for new ones to go on with */
	size_t nr_tracks;
	bool dumps_on_crash;
} pl_regions PL_HIDDEN;

/* The image's offset, or 0 if this process has made no mark. Async-signal-safe. */
static inline uint64_t pl_own_image(void)
{
	return PL_FOLLOW(pl_regions.generation) == pl_generation() ? pl_regions.offset : 0;
}

/* The calling thread's tracer, made or renewed as needed. NULL if that fails. Keeps errno. */
struct pl_tracer *pl_tracer_get(void);

/* Renews the thread's tracer after a fork, if it has one. */
void pl_tracer_settle(void);

void pl_set_unrecorded(struct pl_tracer *tracer, uint64_t count);

/* Makes the image. Under PL_LOCK_REGIONS. */
bool pl_image_start(void);

/*
 * The image's events for the calling thread, running; NULL if there are none or they fail. Only the
 * main thread gets those of whole CPUs, which come last.
 */
struct perfloom_set *pl_image_open_events(void);

/* Gives the calling thread a stack for crash handlers, unless it has one. NULL if it made none. */
void *pl_signal_stack_make(void);
void pl_signal_stack_free(void *stack);

/* The tree of regions. */

struct pl_name {
	const char *text;
	size_t length;
	uint64_t hash;
};

PL_INLINE struct pl_name pl_name_of(const char *text)
{
	size_t length = strlen(text);

	/* The lowest bit is set, so that no hash is 0. Detached ranges clear it to stand apart. */
	return (struct pl_name){ text, length, pl_hash(text, length) | 1 };
}

/* The node may be another tracer's. */
static inline struct pl_name pl_name_of_node(const struct pl_node *node)
{
	return (struct pl_name){ node->name, (size_t)node->length + node->cut, node->hash };
}

/* Names are the same if their 63-bit hashes are. NULL if the parent has no such child yet. */
PL_INLINE struct pl_child *pl_find_child(const struct pl_tracer *tracer,
					 const struct pl_node *parent, uint64_t hash)
{
	return pl_map_find(&tracer->children, hash + (uintptr_t)parent);
}

/* Gives the tracer a new track with an empty tree. Under PL_LOCK_REGIONS. */
bool pl_tree_start(struct pl_tracer *tracer);

/* Finds or adds a child. Past a limit it counts the mishap, and gives NULL. */
struct pl_node *pl_get_child(struct pl_tracer *tracer, struct pl_node *parent, struct pl_name name);

/* NULL if the timeline is full, which it counts. */
struct pl_span *pl_add_span(struct pl_tracer *tracer, const struct pl_node *node, uint64_t begin);

static inline void pl_count_mishap(struct pl_tracer *tracer, enum pl_mishap mishap)
{
	WRITE_ONCE(tracer->track->mishaps[mishap], tracer->track->mishaps[mishap] + 1);
}

/* Gives zeroed memory in the arena, or a block with none. `size` is a multiple of 8. */
struct pl_block pl_tracer_take(struct pl_tracer *tracer, uint64_t size);

/* Starts the first interval of the calling thread, and its log if the collector wants one. */
void pl_start_intervals(struct pl_tracer *tracer);

/* Accounts for a long interval that has ended at `ticks`. Gives the time for the mark. */
uint64_t pl_end_long_interval(struct pl_tracer *tracer, uint64_t ticks);

/* Adds a call that has ended to a node. The rare cases are branches, which cost less than moves. */
PL_INLINE void pl_add_call(struct pl_node *node, uint64_t total)
{
	uint64_t length = total - node->wall.total;

	WRITE_ONCE(node->wall.total, total);
	if (unlikely(length < node->shortest))
		WRITE_ONCE(node->shortest, length);
	if (unlikely(length > node->longest))
		WRITE_ONCE(node->longest, length);
}

/* How a thread comes into a region. */
enum pl_entry {
	PL_CALLED,
	PL_INHERITED, /* in a fork */
	PL_RESUMED,   /* in a call that was suspended */
	PL_JOINED,    /* as one of an OpenMP team */
};

/* Enters the regions from the top down to a node of another tracer. Gives how many found room. */
size_t pl_enter_path(struct pl_tracer *tracer, const struct pl_node *last, enum pl_entry entry);

/* Entering and leaving in full, with events and the timeline. */
void pl_enter(struct pl_tracer *tracer, struct pl_node *node, enum pl_entry entry);
void pl_leave(struct pl_tracer *tracer);

/*
 * The ring buffers in which the kernel writes perf records, read as one stream in order of time.
 *
 * A ring holds some 60 samples with their stacks, which is less than the collector may have to wait
 * for a CPU beside a busy job. So threads that do nothing else, the movers, copy the records into
 * chunks of our own. Among hundreds of busy threads, the share of one mover is too small even for
 * that. But a ring that goes on filling wakes the next mover, and they copy with no lock held.
 */
#pragma once

#include <linux/perf_event.h>
#include <pthread.h>

#include "base/vec.h"

#define PL_MOST_MOVERS 8

/*
 * When the reader falls behind, a random choice of the samples with a stack is thinned: each
 * becomes a record of this type, with only the first words of the sample. They cost little to
 * visit.
 */
#define PL_RECORD_THINNED 0x10000
#define PL_THINNED_WORDS 4

static inline bool pl_is_sample(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_SAMPLE || record->type == PL_RECORD_THINNED;
}

struct pl_ring;

/* The record lasts for the call. A visitor that gives an error ends the replay. */
typedef int pl_record_visitor(const struct pl_ring *ring, const struct perf_event_header *record,
			      uint64_t time_ns);

/* The events of a ring have to give the thread's ids and the time first, and in all records. */
struct pl_ring {
	pl_record_visitor *visit;
	void *data;
	size_t size; /* of its data, a power of two */
	/*
	 * If its samples end with a copy of the stack: its size. Visitors get only the used part.
	 */
	size_t stack_size;

	uint64_t lost; /* records, as the kernel has told so far */
	bool was_full; /* More may be lost, since the kernel tells only with the next record. */

	/* The rest is private. */
	struct perf_event_mmap_page *page;
	struct pl_chunk *first, **last_link; /* copied, and not yet taken for a replay */
	struct pl_chunk *pending;	     /* taken, and not yet wholly visited */
	size_t nr_visited;		     /* bytes of the first of those */
};

struct pl_rings {
	PL_VEC(struct pl_ring *) all;
	uint64_t last_full_ns; /* Records up to this time may have neighbours that were lost. */
	/* If set, it comes before each record, to merge another stream with this one. */
	int (*catch_up)(void *data, uint64_t time_ns);
	void *catch_up_data;

	/* The rest is private. */
	pthread_rwlock_t all_lock; /* for `all` */
	pthread_mutex_t lock;  /* for each ring's tail and copied chunks; held only for moments */
	size_t chunk_bytes;    /* of all rings */
	uint64_t full_copy_ns; /* when a sample last filled all its room for the stack */
	bool fell_behind;
	size_t nr_movers;
	pthread_t movers[PL_MOST_MOVERS];
	int epoll_fd, mover_epoll_fd, stop_fd, news_fd;
};

/* `epoll_fd` is woken when a replay is due. Free the rings in any case. */
void pl_rings_init(struct pl_rings *rings, int epoll_fd);
void pl_rings_free(struct pl_rings *rings);

/* For a run with samples. Call it before any event is open, or the threads would inherit it. */
void pl_rings_start_movers(struct pl_rings *rings);

/*
 * Maps the ring of an event, with the first members of `settings`. Gives 0 or -errno, and sets no
 * message. -EPERM is the limit on locked memory.
 */
int pl_rings_add(struct pl_rings *rings, int fd, struct pl_ring settings, struct pl_ring **ring);

/* Makes an event that writes into a ring wake its reader. */
int pl_rings_watch(struct pl_rings *rings, const struct pl_ring *ring, int fd);

/* Unmaps a ring, and drops what has not been visited. Not for a visitor. */
void pl_rings_remove(struct pl_rings *rings, struct pl_ring *ring);

/* Has a descriptor wake the loop each time that it gets news. Gives 0 or -errno. */
int pl_wake_by_edge(int epoll_fd, int fd);

/*
 * Visits the records up to a time that was taken before the call. Whatever has led to one of them
 * has been written by then, on whichever CPU. Later records wait for the next call.
 */
int pl_rings_replay(struct pl_rings *rings, uint64_t until_ns);

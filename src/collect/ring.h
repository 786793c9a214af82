/* A ring buffer in which the kernel writes perf records. */
#pragma once

#include <linux/perf_event.h>

#include "base/util.h"

struct pl_ring {
	struct perf_event_mmap_page *page; /* NULL if not mapped */
	size_t size;			   /* of the data, a power of two */
	size_t longest;			   /* of its records, if that is more than a few words */
	uint64_t lost;			   /* records, as the kernel has told so far */
	bool was_full; /* so more may be lost: it tells only with the next record */
};

/* Gives 0 or -errno, and sets no message. -EPERM is the limit on locked memory. */
int pl_ring_map(struct pl_ring *ring, int fd, size_t size);
void pl_ring_unmap(struct pl_ring *ring);

/* The record is in one piece, and lasts for the call. A visitor that gives an error ends the walk.
 */
typedef int pl_record_visitor(const struct perf_event_header *record, void *data);

/* From a visitor: this record, and all after it, stay for the next time. */
#define PL_RING_NOT_YET 1

/* Takes all records out. It deals with PERF_RECORD_LOST itself. */
int pl_ring_drain(struct pl_ring *ring, pl_record_visitor *visit, void *data);

/*
 * Many small reads of another process, in few system calls. A thread's Python frames lie where they
 * lay the last time, mostly. So all that the last round has read is fetched again in one call,
 * which also keeps the reads close together in time.
 */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "unwind/memory.h"

/* What a round has read, in its order. */
typedef PL_VEC(struct pl_memory_range) pl_peek_plan;

/* All zeros is an idle one. */
struct pl_peeks {
	pid_t tid;
	pl_peek_plan *plan;
	int error; /* the errno value of a failure that is not down to the address, or 0 */
	PL_MAP(struct pl_peeked {
		uint64_t key; /* the address */
		size_t offset, size;
		size_t planned; /* its place in the plan, counted from 1; or 0 */
	})
	known;
	PL_VEC(char) bytes;
};

/* Fetches what the plan lists. The round then writes the plan anew. */
void pl_peeks_begin(struct pl_peeks *peeks, pid_t tid, pl_peek_plan *plan);

/* The bytes last until the next call. NULL if they cannot be read. */
const void *pl_peek(struct pl_peeks *peeks, uint64_t address, size_t size);

void pl_peeks_free(struct pl_peeks *peeks);

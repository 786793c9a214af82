/*
 * Many small reads of another process, in few system calls. A thread's Python frames mostly lie in
 * the pages that they lay in the last time. So those are fetched again in one call, which also
 * keeps the reads close together in time.
 */
#pragma once

#include <sys/types.h>

#include "base/map.h"

/* The addresses of the pages that a round has read, in its order. */
typedef PL_VEC(uint64_t) pl_peek_plan;

/* All zeros is an idle one. */
struct pl_peeks {
	pid_t tid;
	pl_peek_plan *plan;
	int error; /* the errno value of a failure that is not down to the address, or 0 */
	/* The bytes of the page with id n are the nth of `bytes`. */
	PL_MAP(struct pl_peeked_page {
		uint64_t key; /* its address */
		bool is_planned;
	})
	pages;
	PL_VEC(char) bytes, joined;
};

/* Fetches what the plan lists. The round then writes the plan anew. */
void pl_peeks_begin(struct pl_peeks *peeks, pid_t tid, pl_peek_plan *plan);

/* The bytes last until the next call. NULL if they cannot be read. */
const void *pl_peek(struct pl_peeks *peeks, uint64_t address, size_t size);

/*
 * A round can copy one page an extra time, before all others: the page that the round before has
 * asked for here. NULL if the bytes do not lie in it. Earlier results of pl_peek() stay valid.
 */
const void *pl_peek_earlier(struct pl_peeks *peeks, uint64_t address, size_t size);

void pl_peeks_free(struct pl_peeks *peeks);

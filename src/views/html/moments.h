/* When a page's samples were taken. Past a limit, their slices of time double in width. */
#pragma once

#include "views/html/document.h"

/* The part of one of the page's sums that lies in one slice of time, or in one exact period. */
struct pl_moment {
	uint64_t start_ns;  /* for a slice, its middle */
	uint64_t length_ns; /* for a slice, 0 */
	uint64_t count, weight;
	uint32_t thread_id, sum; /* the second is an index */
};

struct pl_moments {
	uint64_t slice_ns, wall_ns;
	size_t limit;
	size_t nr_merged; /* how many were left when they were last merged */
	bool is_widened;
	PL_VEC(struct pl_moment) list;
};

int pl_moments_add(struct pl_moments *moments, struct pl_moment moment);

/* Adds them to `object`, by thread and then by time. */
int pl_moments_write(struct pl_moments *moments, struct pl_document *document, json_t *object,
		     const char *key);

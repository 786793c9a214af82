/* The parts of a channel that are mapped in this process, and the one way to get at them. */
#pragma once

#include "base/util.h"

#define PL_MAX_EXTENTS 48

struct pl_extents {
	unsigned int count;
	struct pl_extent {
		uint64_t offset;
		uint64_t size;
		char *memory;
		bool shared;
	} items[PL_MAX_EXTENTS];
	/* For a reader outside the program: adds an extent that reaches from 0 to `end`. */
	bool (*map_more)(struct pl_extents *extents, uint64_t end);
};

/* NULL unless the bytes are mapped and aligned. Async-signal-safe without `map_more`. */
static inline void *pl_extents_at(struct pl_extents *extents, uint64_t offset, uint64_t size)
{
	if (!offset || offset % 8 || offset + size < offset)
		return NULL;
	for (unsigned int i = __atomic_load_n(&extents->count, __ATOMIC_ACQUIRE); i--;) {
		const struct pl_extent *extent = &extents->items[i];

		if (offset >= extent->offset && offset + size <= extent->offset + extent->size)
			return extent->memory + (offset - extent->offset);
	}
	return extents->map_more && extents->map_more(extents, offset + size) ?
		       extents->items[extents->count - 1].memory + offset :
		       NULL;
}

/* Follows a link that another thread or process may be setting. */
#define PL_FOLLOW(link) __atomic_load_n(&(link), __ATOMIC_ACQUIRE)

/* Sets a link, once what it leads to is whole. */
#define PL_LINK(link, offset) __atomic_store_n(&(link), (offset), __ATOMIC_RELEASE)

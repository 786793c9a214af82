/* The parts of a channel that are mapped in this process, and the one way to read them. */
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
	uint64_t written; /* bytes, which can be far fewer than are mapped; 0 if unknown */
};

/* NULL unless the bytes are mapped and aligned. Async-signal-safe. */
static inline const void *pl_extents_at(const struct pl_extents *extents, uint64_t offset,
					uint64_t size)
{
	unsigned int count = __atomic_load_n(&extents->count, __ATOMIC_ACQUIRE);

	for (unsigned int i = 0; offset && offset % 8 == 0 && i < count; i++) {
		const struct pl_extent *extent = &extents->items[i];

		if (offset - extent->offset < extent->size &&
		    size <= extent->size - (offset - extent->offset))
			return extent->memory + (offset - extent->offset);
	}
	return NULL;
}

/* Follows a link that another thread or process may be setting. */
#define PL_FOLLOW(link) __atomic_load_n(&(link), __ATOMIC_ACQUIRE)

/* Sets one, once what it leads to is whole. */
#define PL_LINK(link, offset) __atomic_store_n(&(link), (offset), __ATOMIC_RELEASE)

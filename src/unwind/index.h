/* A hash index of an array whose items have the ids 1, 2, 3... It holds the ids alone. */
#pragma once

#include "base/util.h"

/* All zeros is an empty one. */
struct pl_index {
	uint32_t *slots; /* 0 where free */
	uint32_t mask;
};

typedef uint32_t pl_item_hash(const void *items, uint32_t id);

static inline uint32_t pl_hash(uint64_t key)
{
	key *= 0x9e3779b97f4a7c15;
	return (uint32_t)(((key ^ key >> 32) * 0x9e3779b97f4a7c15) >> 32);
}

bool pl_index_grow(struct pl_index *index, const void *items, size_t count, pl_item_hash *hash);

/* Makes room for one more than `count` items. A search may start only after this. */
static inline bool pl_index_reserve(struct pl_index *index, const void *items, size_t count,
				    pl_item_hash *hash)
{
	return likely(count < index->mask - index->mask / 4) ||
	       pl_index_grow(index, items, count, hash);
}

static inline uint32_t *pl_index_first(const struct pl_index *index, uint32_t hash)
{
	return &index->slots[hash & index->mask];
}

/* A search ends at a free slot, which is where a new id belongs. */
static inline uint32_t *pl_index_next(const struct pl_index *index, const uint32_t *slot)
{
	return pl_index_first(index, (uint32_t)(slot - index->slots) + 1);
}

static inline void pl_index_free(struct pl_index *index)
{
	free(index->slots);
	*index = (struct pl_index){ 0 };
}

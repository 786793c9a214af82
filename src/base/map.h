/*
 * The one hash map. Its items lie in an array in the order of their arrival, so pl_vec_for_each()
 * walks them, and an item's place can serve as its id. All zeros is an empty map.
 *
 * An item is a struct whose first member is `key`. Keys are compared as bytes, so they must have no
 * padding. A pointer to an item lasts until the map next changes.
 */
#pragma once

#include <string.h>

#include "base/vec.h"

struct pl_map_index {
	char *items;
	size_t count;
	size_t capacity;
	uint32_t *slots; /* Each holds an item's id, or 0. At most half of them are taken. */
	size_t mask;
};

#define PL_MAP(...)                                     \
	union {                                         \
		struct {                                \
			__typeof__(__VA_ARGS__) *items; \
			size_t count;                   \
		};                                      \
		struct pl_map_index index;              \
	}

/* Gives the item with this key, or NULL. */
#define pl_map_find(map, ...) PL_MAP_CALL(pl_map_index_find, map, __VA_ARGS__)

/* The same, but adds an item of zeros for a new key. NULL if there is no memory. */
#define pl_map_get(map, ...) PL_MAP_CALL(pl_map_index_get, map, __VA_ARGS__)

/* Removes an item, whose place the last item then takes. */
#define pl_map_remove(map, item) \
	pl_map_index_remove(&(map)->index, item, sizeof((item)->key), sizeof(*(item)))

/* Ids count from 1. */
#define pl_map_id(map, item) ((uint32_t)((item) - (map)->items) + 1)

/*
 * For code that must not call malloc(): moves the map into zeroed memory of the caller's, with
 * pl_map_bytes() for `capacity` items, a power of two. It takes that many, and is never freed.
 */
#define pl_map_move(map, memory, capacity)                                            \
	pl_map_index_move(&(map)->index, memory, capacity, sizeof((map)->items->key), \
			  sizeof(*(map)->items))
#define pl_map_bytes(map, capacity) ((capacity) * (sizeof(*(map)->items) + 2 * sizeof(uint32_t)))

/* Removes all items, and keeps their memory. */
#define pl_map_clear(map) pl_map_index_clear(&(map)->index)

/* Leaves it empty. */
#define pl_map_free(map) pl_map_index_free(&(map)->index)

PL_INLINE uint64_t pl_hash_mix(uint64_t a, uint64_t b)
{
	unsigned __int128 product =
		(unsigned __int128)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

PL_INLINE uint64_t pl_hash(const void *bytes, size_t size)
{
	const unsigned char *text = bytes;
	uint64_t hash = size, word = 0;
	size_t at = 0;

	for (; at + sizeof(word) < size; at += sizeof(word)) {
		memcpy(&word, text + at, sizeof(word));
		hash = pl_hash_mix(word, hash);
	}
	if (size >= sizeof(word))
		memcpy(&word, text + size - sizeof(word), sizeof(word));
	else
		while (at < size)
			word = word << 8 | text[at++];
	return pl_hash_mix(word, hash);
}

/* The rest serves the macros above. A search is inline, so that the sizes are constants in it. */

#define PL_MAP_CALL(function, map, ...)                                         \
	({                                                                      \
		const __typeof__((map)->items->key) map_key = __VA_ARGS__;      \
		(__typeof__((map)->items))function(&(map)->index, &map_key,     \
						   sizeof(__typeof__(map_key)), \
						   sizeof(*(map)->items));      \
	})

void *pl_map_index_add(struct pl_map_index *map, const void *key, size_t key_size,
		       size_t item_size);
void pl_map_index_remove(struct pl_map_index *map, void *item, size_t key_size, size_t item_size);
void pl_map_index_move(struct pl_map_index *map, void *memory, size_t capacity, size_t key_size,
		       size_t item_size);
void pl_map_index_clear(struct pl_map_index *map);
void pl_map_index_free(struct pl_map_index *map);

/* Gives the slot that leads to the key, or else the free one where the search ended. */
PL_INLINE uint32_t *pl_map_index_slot(const struct pl_map_index *map, const void *key,
				      size_t key_size, size_t item_size)
{
	for (size_t at = pl_hash(key, key_size);; at++) {
		uint32_t *slot = &map->slots[at & map->mask];

		if (!*slot ||
		    likely(memcmp(map->items + (*slot - 1) * item_size, key, key_size) == 0))
			return slot;
	}
}

PL_INLINE void *pl_map_index_find(const struct pl_map_index *map, const void *key, size_t key_size,
				  size_t item_size)
{
	uint32_t id = likely(map->slots) ? *pl_map_index_slot(map, key, key_size, item_size) : 0;

	return id ? map->items + (id - 1) * item_size : NULL;
}

PL_INLINE void *pl_map_index_get(struct pl_map_index *map, const void *key, size_t key_size,
				 size_t item_size)
{
	return pl_map_index_find(map, key, key_size, item_size) ?:
		       pl_map_index_add(map, key, key_size, item_size);
}

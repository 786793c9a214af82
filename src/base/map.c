#include "base/map.h"

#include "base/error.h"

#define FEWEST_ITEMS 8

/* There are twice as many slots as there is room for items. */
static void fill_slots(struct pl_map_index *map, uint32_t *slots, size_t key_size, size_t item_size)
{
	map->slots = slots;
	map->mask = 2 * map->capacity - 1;
	for (uint32_t id = 1; id <= map->count; id++) {
		size_t at = pl_hash(map->items + (id - 1) * item_size, key_size);

		while (slots[at & map->mask])
			at++;
		slots[at & map->mask] = id;
	}
}

void pl_map_index_move(struct pl_map_index *map, void *memory, size_t capacity, size_t key_size,
		       size_t item_size)
{
	map->items = map->count ? memcpy(memory, map->items, map->count * item_size) : memory;
	map->capacity = capacity;
	fill_slots(map, (uint32_t *)(map->items + capacity * item_size), key_size, item_size);
}

static bool grow(struct pl_map_index *map, size_t key_size, size_t item_size)
{
	size_t capacity = pl_max(2 * map->capacity, FEWEST_ITEMS);
	uint32_t *slots = capacity <= INT32_MAX ? calloc(2 * capacity, sizeof(*slots)) : NULL;

	if (!slots || !pl_vec_reserve(&map->items, &map->capacity, capacity, item_size)) {
		free(slots);
		pl_fail_memory();
		return false;
	}
	free(map->slots);
	fill_slots(map, slots, key_size, item_size);
	return true;
}

void *pl_map_index_add(struct pl_map_index *map, const void *key, size_t key_size, size_t item_size)
{
	if (map->count == map->capacity && !grow(map, key_size, item_size))
		return NULL;

	char *item = memset(map->items + map->count * item_size, 0, item_size);

	*pl_map_index_slot(map, key, key_size, item_size) = (uint32_t)++map->count;
	return memcpy(item, key, key_size);
}

void pl_map_index_remove(struct pl_map_index *map, void *item, size_t key_size, size_t item_size)
{
	const char *last = map->items + (map->count - 1) * item_size;
	size_t hole = (size_t)(pl_map_index_slot(map, item, key_size, item_size) - map->slots);

	/* A search stops at a free slot, so the items behind the hole move up where they may. */
	for (size_t at = (hole + 1) & map->mask; map->slots[at]; at = (at + 1) & map->mask) {
		size_t home = pl_hash(map->items + (map->slots[at] - 1) * item_size, key_size);

		if (((at - home) & map->mask) >= ((at - hole) & map->mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole] = 0;
	if (item != last) {
		*pl_map_index_slot(map, last, key_size, item_size) =
			(uint32_t)((size_t)((char *)item - map->items) / item_size) + 1;
		memcpy(item, last, item_size);
	}
	map->count--;
}

void pl_map_index_clear(struct pl_map_index *map)
{
	if (map->count)
		memset(map->slots, 0, (map->mask + 1) * sizeof(*map->slots));
	map->count = 0;
}

void pl_map_index_free(struct pl_map_index *map)
{
	free(map->items);
	free(map->slots);
	*map = (struct pl_map_index){ 0 };
}

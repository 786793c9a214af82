#include "unwind/index.h"

bool pl_index_grow(struct pl_index *index, const void *items, size_t count, pl_item_hash *hash)
{
	size_t size = 256;

	while (size < count + count / 2)
		size *= 2;
	/* The items tell all that the old slots did, so the two tables never take memory at once.
	 */
	pl_index_free(index);
	index->slots = size <= UINT32_MAX ? calloc(size, sizeof(*index->slots)) : NULL;
	if (!index->slots)
		return false;
	index->mask = (uint32_t)(size - 1);
	for (uint32_t id = 1; id <= count; id++) {
		uint32_t *slot = pl_index_first(index, hash(items, id));

		while (*slot)
			slot = pl_index_next(index, slot);
		*slot = id;
	}
	return true;
}

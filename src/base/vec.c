#include "base/vec.h"

#include <string.h>

#include "base/error.h"

bool pl_vec_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	if (wanted <= *capacity)
		return true;

	size_t larger = pl_max(wanted, 2 * *capacity);
	void *array;

	memcpy(&array, items, sizeof(array));
	array = reallocarray(array, larger, item_size);
	if (!array) {
		pl_fail_memory();
		return false;
	}
	memcpy(items, &array, sizeof(array));
	*capacity = larger;
	return true;
}

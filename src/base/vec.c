#include "base/vec.h"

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

int pl_strings_add(pl_strings *strings, char *string)
{
	if (string && pl_vec_push(strings, string) == 0)
		return 0;
	free(string);
	return pl_fail_memory();
}

void pl_strings_free(pl_strings *strings)
{
	pl_vec_for_each(string, strings)
		free(*string);
	pl_vec_free(strings);
}

#include "base/names.h"

#include "base/error.h"

uint32_t pl_names_add(struct pl_names *names, const char *text, size_t length)
{
	struct pl_kept_name wanted = { .key.hash = pl_hash(text, length), .length = length }, *name;

	for (; (name = pl_map_find(&names->map, wanted.key)); wanted.key.rival++)
		if (name->length == length && memcmp(name->text, text, length) == 0)
			return pl_map_id(&names->map, name);

	wanted.text = calloc(1, length + 1);
	name = wanted.text ? pl_map_get(&names->map, wanted.key) : NULL;
	if (!name) {
		free(wanted.text);
		pl_fail_memory();
		return 0;
	}
	memcpy(wanted.text, text, length);
	*name = wanted;
	return pl_map_id(&names->map, name);
}

void pl_names_free(struct pl_names *names)
{
	pl_vec_for_each(name, &names->map)
		free(name->text);
	pl_map_free(&names->map);
}

#include "views/region_list.h"

static int list_region(const struct pl_region_record *record, void *data)
{
	struct pl_region_list *list = data;
	const struct pl_listed_region *parent = pl_region_at(list, record->parent_id);
	uint32_t name_id = pl_names_add(&list->names, record->name, strlen(record->name));

	if (!name_id)
		return -ENOMEM;

	struct pl_listed_region region = {
		(uint32_t)record->parent_id,
		parent ? parent->depth + 1 : 0,
		pl_names_text(&list->names, name_id),
		pl_region_passes(list, record->parent_id) ||
			strcmp(record->name, list->wanted) == 0,
	};

	return pl_vec_push(&list->regions, region);
}

int pl_region_list_load(struct pl_profile *profile, const char *wanted, struct pl_region_list *list)
{
	*list = (struct pl_region_list){ wanted };
	return pl_profile_each_region(profile, list_region, list);
}

void pl_region_list_free(struct pl_region_list *list)
{
	pl_vec_free(&list->regions);
	pl_names_free(&list->names);
}

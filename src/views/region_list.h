/* The regions of a profile in memory, and which of them lie inside the one that --region names. */
#pragma once

#include "base/names.h"
#include "profile/regions.h"

struct pl_listed_region {
	uint32_t parent_id; /* It is lower than the region's own id, and 0 at the top. */
	uint32_t depth;
	const char *name;
	bool passes; /* It has the wanted name, or lies inside a region that has. */
};

struct pl_region_list {
	const char *wanted; /* NULL lets everything pass. */
	PL_VEC(struct pl_listed_region) regions;
	struct pl_names names;
};

/* Free the list also after a failure. */
int pl_region_list_load(struct pl_profile *profile, const char *wanted,
			struct pl_region_list *list);
void pl_region_list_free(struct pl_region_list *list);

/* Gives NULL if no region has this id, which stands for "outside all regions". */
static inline const struct pl_listed_region *pl_region_at(const struct pl_region_list *list,
							  uint64_t id)
{
	return id - 1 < list->regions.count ? &list->regions.items[id - 1] : NULL;
}

static inline bool pl_region_passes(const struct pl_region_list *list, uint64_t id)
{
	return !list->wanted || (pl_region_at(list, id) && pl_region_at(list, id)->passes);
}

/* Gives each path of region names one id, for uses, launches and samples alike. */
#include <string.h>

#include "base/error.h"
#include "channel/regions.h"
#include "collect/run.h"
#include "profile/regions.h"

uint64_t pl_run_region_id(struct pl_run *run, uint64_t parent, const char *name, size_t length)
{
	size_t known = run->regions.nodes.count;
	const struct pl_path *path =
		pl_paths_add(&run->regions, parent, name, strnlen(name, length));

	if (path && path->id > known)
		pl_profile_add_region(run->profile,
				      &(struct pl_region_record){ path->id, parent, path->name });
	return path ? path->id : PERFLOOM_UNKNOWN;
}

/* Its weight is the id of the node at `offset`, or 0 so far. */
static struct pl_path *entry_for(struct pl_run *run, uint64_t offset)
{
	return pl_paths_add(&run->region_offsets, 0, (const char *)&offset, sizeof(offset));
}

uint64_t pl_run_region_at(struct pl_run *run, uint64_t offset)
{
	PL_VEC(uint64_t) unknown = { 0 };
	char name[PERFLOOM_MAX_REGION_NAME];
	struct pl_path *entry;
	struct pl_node node;
	uint64_t id = 0;

	/* Up to a node that is known, or to the root; and then down again. */
	while (offset && (entry = entry_for(run, offset)) && !(id = entry->weight) &&
	       unknown.count < PERFLOOM_MAX_REGION_DEPTH &&
	       pl_channel_fetch(&run->channel, offset, &node, sizeof(node)) && node.parent &&
	       node.parent < offset && pl_vec_push(&unknown, offset) == 0)
		offset = node.parent;
	while (unknown.count && id != PERFLOOM_UNKNOWN) {
		offset = unknown.items[--unknown.count];
		if (!pl_channel_fetch(&run->channel, offset, &node, sizeof(node)) ||
		    node.length > sizeof(name) ||
		    !pl_channel_fetch(&run->channel, offset + sizeof(node), name, node.length))
			break;
		id = entry_for(run, offset)->weight = pl_run_region_id(run, id, name, node.length);
	}
	pl_vec_free(&unknown);
	return id ? id : PERFLOOM_UNKNOWN;
}

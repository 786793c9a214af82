/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exact/owners.h"

#include "base/map.h"
#include "exact/records.h"

/* The place of each is the id of its record. */
static PL_MAP(struct known_owner { uint64_t key; }) owners;

struct owner owner_for(const struct pl_exact_thread *thread, uint64_t region)
{
	return (struct owner){ pl_hash_mix((Addr)thread, region), thread, region };
}

uint32_t record_owner(const struct owner *owner)
{
	const struct known_owner *known = pl_map_get(&owners, owner->key);

	if (owners.count > last_id(PL_EXACT_OWNERS))
		add_record(PL_EXACT_OWNERS,
			   &(struct pl_exact_owner){ owner->thread->tid, owner->thread->began_ns,
						     owner->region });
	return pl_map_id(&owners, known);
}

void forget_owners(void)
{
	pl_map_free(&owners);
}

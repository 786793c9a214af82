#include "gpu/sightings.h"

#include <link.h>
#include <stdio.h>

#include "base/clock.h"
#include "channel/arena.h"
#include "channel/writer.h"
#include "regions/position.h"

/* A child of a fork has its parent's agents, and so this too. */
static uint8_t states[PL_NR_BACKENDS];

static void send_states(void)
{
	PL_KEEP_ERRNO;
	struct pl_block block = pl_channel_attach() ? pl_arena_take(sizeof(struct pl_sighting)) :
						      (struct pl_block){ 0 };
	struct pl_sighting *sighting = (struct pl_sighting *)block.memory;

	if (!sighting)
		return;
	*sighting = (struct pl_sighting){ .time_ns = pl_now_ns(), .pid = pl_own_ids().pid };
	for (int i = 0; i < PL_NR_BACKENDS; i++)
		sighting->states[i] = READ_ONCE(states[i]);
	pl_arena_publish(&pl_arena_channel->sightings, &sighting->next, block.offset);
}

void pl_gpu_agent_started(enum pl_backend backend)
{
	WRITE_ONCE(states[backend], PL_RUNTIME_HAS_AGENT);
	send_states();
}

static void spot_in_mappings(uint8_t found[PL_NR_BACKENDS])
{
	PL_KEEP_ERRNO;
	FILE *file = fopen("/proc/self/maps", "re");
	pl_autofree char *maps = NULL;
	size_t size = 0;

	if (!file)
		return;
	if (getdelim(&maps, &size, '\0', file) > 0)
		pl_spot_mapped_runtimes(maps, found);
	fclose(file);
}

/* dl_iterate_phdr() takes a lock that a fork may have left taken. */
void pl_gpu_tell_of_runtimes(void)
{
	uint8_t loaded[PL_NR_BACKENDS] = { 0 };
	bool lacks_agent = false;

	for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next) {
		pl_spot_runtimes(library->l_name, loaded);
		if (!READ_ONCE(states[PL_CUDA]) &&
		    pl_starts_with(strrchr(library->l_name, '/') ?: "", PL_CUDA_DRIVER))
			spot_in_mappings(loaded);
	}
	for (int i = 0; i < PL_NR_BACKENDS; i++) {
		if (loaded[i] > READ_ONCE(states[i])) {
			WRITE_ONCE(states[i], loaded[i]);
			lacks_agent = true;
		}
	}
	if (lacks_agent)
		send_states();
}

#include "collect/feeds/channel_search.h"

#include <inttypes.h>

#include "base/error.h"
#include "inspect/live_channel.h"

#define SHORTEST_PAUSE_NS (50 * NS_PER_MS)
#define SEARCH_DUTY 200 /* Searching takes no more than one part in this many of a CPU. */

static void free_found(struct pl_found_channel **found)
{
	if (!*found)
		return;
	pl_region_index_free(&(*found)->index);
	pl_channel_close(&(*found)->channel);
	free(*found);
}

static int look_at(struct pl_channel_search *search, struct pl_run *run,
		   const struct pl_process *process, struct pl_searched_process *state)
{
	pl_cleanup(free_found) struct pl_found_channel *found = calloc(1, sizeof(*found));
	uint64_t image;
	int result =
		found ? pl_watch_process(process->pid, &found->channel, &image) : pl_fail_memory();

	state->was_seen = true;
	state->was_refused = result == -EACCES;
	if (state->was_refused)
		pl_run_loss(run, "channel", PERFLOOM_UNKNOWN, "Regions may be missing: %s.",
			    perfloom_last_error());
	if (result <= 0)
		return state->was_refused ? 0 : result;
	found->process = process;
	found->index = (struct pl_region_index){ &found->channel, &run->region_paths };
	PL_TRY(pl_region_index_adopt(&found->index, image, process->pid));
	found->is_older = process->was_running && !process->execs.count && !search->next_ns;
	state->found_after_execs = process->execs.count + 1;
	PL_TRY(pl_vec_push(&search->found, found));
	state->latest = pl_steal(&found);
	return 0;
}

int pl_search_channels(struct pl_channel_search *search, struct pl_run *run)
{
	uint64_t before = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (pl_now_ns() < search->next_ns && !run->finished)
		return 0;
	while (search->processes.count < run->tree.processes.count)
		PL_TRY(pl_vec_push(&search->processes, (struct pl_searched_process){ 0 }));
	pl_vec_for_each(process, &run->tree.processes) {
		struct pl_searched_process *state = &search->processes.items[(*process)->id - 1];

		if (!(*process)->end_ns && !state->was_refused &&
		    state->found_after_execs <= (*process)->execs.count)
			PL_TRY(look_at(search, run, *process, state));
	}
	search->next_ns =
		pl_now_ns() + pl_max(SEARCH_DUTY * (pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before),
				     SHORTEST_PAUSE_NS);
	return 0;
}

struct pl_region_index *pl_found_index(const struct pl_channel_search *search,
				       const struct pl_process *process)
{
	const struct pl_searched_process *state =
		process->id <= search->processes.count ? &search->processes.items[process->id - 1] :
							 NULL;

	return state && state->found_after_execs > process->execs.count ? &state->latest->index :
									  NULL;
}

void pl_note_unsearched(const struct pl_channel_search *search, struct pl_run *run)
{
	uint64_t count = 0;

	pl_vec_for_each(state, &search->processes)
		count += !state->was_seen;
	if (count && search->found.count)
		pl_run_loss(run, "short-processes", count,
			    "%" PRIu64
			    " process%s ended before perfloom could look for regions there.",
			    count, count == 1 ? "" : "es");
}

void pl_channel_search_free(struct pl_channel_search *search)
{
	pl_vec_for_each(found, &search->found)
		free_found(found);
	pl_vec_free(&search->found);
	pl_vec_free(&search->processes);
}

/* The feed of exact counts: what the Valgrind tool has counted for each thread and call stack. */
#include <inttypes.h>

#include "base/error.h"
#include "collect/feeds/exact/pages.h"
#include "collect/feeds/exact/tallies.h"
#include "collect/feeds/feed.h"
#include "collect/valgrind.h"
#include "events/exact.h"

struct exact_feed {
	struct pl_feed feed;
	struct pl_exact_reader *stacks; /* NULL but for 'record' */
	/* When the latest thread of each process began. */
	PL_MAP(struct latest_thread {
		uint64_t key; /* the id of the process */
		uint64_t began_ns;
	})
	latest;
};

static struct exact_feed *self_of(struct pl_feed *feed)
{
	return container_of(feed, struct exact_feed, feed);
}

static int prepare(struct pl_feed *feed)
{
	if (!feed->run->options->exact)
		return 0;
	pl_run_note(
		feed->run, "exact",
		"The program ran under Valgrind. Counts that are not labelled exact or simulated, and all times, are distorted by that.");
	if (feed->run->options->frequency &&
	    !(self_of(feed)->stacks = pl_exact_reader_create(feed->run)))
		return pl_fail_memory();
	return pl_wrap_in_valgrind(feed->run);
}

/* The kernel knows each process by the tool's name. */
static void rename_unless_own(char name[PL_COMM_SIZE], const char *command)
{
	if (strncmp(name, PL_VALGRIND_TOOL, PL_COMM_SIZE - 1) == 0 || !*name)
		pl_copy_name(name, command);
}

static int take_thread(struct exact_feed *self, const struct pl_exact_page *page,
		       const struct pl_exact_thread *record)
{
	struct pl_run *run = self->feed.run;

	if (!pl_is_pid(record->tid) || pl_run_is_too_recent(run, record->began_ns))
		return 0;

	struct pl_task *task =
		pl_tree_find_or_add(&run->tree, page->pid, record->tid, record->began_ns);
	struct latest_thread *latest = task ? pl_map_get(&self->latest, task->process->id) : NULL;

	if (!latest)
		return -ENOMEM;
	latest->began_ns = pl_max(latest->began_ns, record->began_ns);
	rename_unless_own(task->name, page->command);
	rename_unless_own(task->process->command, page->command);
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		const struct pl_counter *counter = &run->plan.counters.items[slot];

		if (!pl_counter_is_exact(counter))
			continue;

		/* A thread that was killed while it ran, or that goes on, has counted more. */
		bool whole = !record->running && task->end_ns;
		enum pl_exact_counter which = (enum pl_exact_counter)counter->parts[0].config;
		struct pl_figure figure = { record->counts[which], !whole ? PERFLOOM_PARTIAL :
								   pl_exact_is_simulated(which) ?
									    PERFLOOM_ESTIMATED :
									    PERFLOOM_EXACT };

		task->figures[slot] = pl_known(task->figures[slot]) ?
					      pl_figure_add(task->figures[slot], figure) :
					      figure;
	}
	return 0;
}

/* The newest come first, and so give a process the name that it had last. */
static int take_threads(struct exact_feed *self)
{
	struct pl_exact_walk walk = pl_exact_walk_start(&self->feed.run->channel);

	while (pl_exact_walk_next(&walk)) {
		for (size_t i = 0; walk.head.kind == PL_EXACT_THREADS && i < walk.head.count; i++) {
			struct pl_exact_thread thread =
				((const struct pl_exact_thread *)walk.records)[i];

			PL_TRY(take_thread(self, &walk.head, &thread));
		}
	}
	return 0;
}

static void clear(struct pl_run *run, size_t slot)
{
	run->totals[slot] = PL_NO_FIGURE;
	pl_vec_for_each(task, &run->tree.tasks)
		(*task)->figures[slot] = PL_NO_FIGURE;
}

/* Only perf_event tells of an exec before the tool has started in the new program. */
static bool lacks_last_program(const struct exact_feed *self, const struct pl_process *process)
{
	const struct latest_thread *latest = pl_map_find(&self->latest, process->id);

	return latest && !self->feed.run->perf_denial &&
	       pl_process_next_exec(process, latest->began_ns) != UINT64_MAX;
}

static void sum_up(const struct exact_feed *self, size_t slot)
{
	struct pl_run *run = self->feed.run;

	for (size_t i = 0; i < run->tree.processes.count; i++) {
		struct pl_process *process = run->tree.processes.items[i];

		for (struct pl_task *task = process->threads; task; task = task->next)
			if (lacks_last_program(self, process))
				task->figures[slot].quality = PERFLOOM_PARTIAL;
		process->figures[slot] = pl_process_sum(process, slot);
		run->totals[slot] = i ? pl_figure_add(run->totals[slot], process->figures[slot]) :
					process->figures[slot];
	}
}

static int drain(struct pl_feed *feed, uint64_t until_ns)
{
	return self_of(feed)->stacks ? pl_exact_reader_drain(self_of(feed)->stacks) : 0;
}

static void note_stacks(struct pl_run *run)
{
	struct pl_exact_stacks stacks = run->channel.header->exact_stacks;

	if (stacks.is_thinned)
		pl_run_note(
			run, "exact-thinned",
			"The run had too many distinct stacks to keep each (--most-stacks %" PRIu64
			"). The own counts of functions and lines are still whole, and so are most totals by function. How they split among callers was drawn at random, so callers and flame graphs are estimates.",
			run->options->most_stacks);
	if (stacks.has_folded)
		pl_run_note(
			run, "exact-folded",
			"Stacks show a deep or branching recursion with fewer rounds than it had. That changes no count of a function, a line or a caller.");
}

static int checkpoint(struct pl_feed *feed)
{
	struct pl_run *run = feed->run;

	if (!run->options->exact)
		return 0;
	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (pl_counter_is_exact(&run->plan.counters.items[slot]))
			clear(run, slot);
	PL_TRY(take_threads(self_of(feed)));
	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (pl_counter_is_exact(&run->plan.counters.items[slot]))
			sum_up(self_of(feed), slot);
	if (!self_of(feed)->stacks)
		return 0;
	note_stacks(run);
	return pl_exact_reader_checkpoint(self_of(feed)->stacks);
}

static int finish(struct pl_feed *feed)
{
	pl_vec_for_each(process, &feed->run->tree.processes) {
		if (lacks_last_program(self_of(feed), *process)) {
			pl_run_loss(
				feed->run, "exact-reach", PERFLOOM_UNKNOWN,
				"The exact counts of process %d end at an exec, as they do on entering a container. Start perfloom inside it.",
				(*process)->pid);
			break;
		}
	}
	return 0;
}

static void destroy(struct pl_feed *feed)
{
	pl_exact_reader_destroy(self_of(feed)->stacks);
	pl_map_free(&self_of(feed)->latest);
}

const struct pl_feed_kind pl_exact_feed = {
	sizeof(struct exact_feed), prepare, drain, checkpoint, finish, destroy
};

/*
 * The feed of exact counts: what the Valgrind tool has counted for each thread and piece of code.
 */
#include "channel/exact.h"

#include "base/error.h"
#include "collect/feeds/samples/sampling.h"
#include "collect/valgrind.h"
#include "events/exact.h"

#define FILE_SIZE (1ULL << 40) /* of the made-up mapping of a file */
#define PAGE_ROOM (PL_EXACT_PAGE_SIZE - sizeof(struct pl_exact_page))

struct exact_feed {
	struct pl_feed feed;
	struct pl_cursor cursor;
	/* For each page of blocks: how much of their counts is in the samples already. */
	PL_MAP(struct taken_page {
		uint64_t key; /* its offset */
		uint64_t *counts;
		bool is_final; /* Its process had ended, and `counts` is gone. */
	})
	pages;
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
		"The program ran under Valgrind. Counts that are not labelled exact, and all times, are distorted by that.");
	return pl_wrap_in_valgrind(feed->run);
}

/* The kernel knows each process by the tool's name. */
static void rename_unless_own(char name[PL_COMM_SIZE], const char *command)
{
	if (strncmp(name, PL_VALGRIND_TOOL, PL_COMM_SIZE - 1) == 0 ||
	    pl_starts_with(name, "valgrind") || !*name)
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
		struct pl_figure figure = { record->counts[counter->parts[0].config],
					    whole ? PERFLOOM_EXACT : PERFLOOM_PARTIAL };

		task->figures[slot] = pl_known(task->figures[slot]) ?
					      pl_figure_add(task->figures[slot], figure) :
					      figure;
	}
	return 0;
}

/* The unwinder names a block in an address space that holds the block's file alone. */
static void map_file(struct exact_feed *self, pid_t pid, uint64_t offset)
{
	const struct pl_exact_file *shared =
		pl_cursor_take_sparse(&self->cursor, offset, sizeof(*shared), 0);
	struct pl_exact_file file = shared ? *shared : (struct pl_exact_file){ .path = "//anon" };

	file.path[sizeof(file.path) - 1] = '\0';
	pl_unwinder_map(self->feed.run->sampling->unwinder, pid,
			&(struct pl_mapping){ FILE_SIZE, FILE_SIZE, 0, file.inode, file.path });
}

static int take_blocks(struct exact_feed *self, const struct pl_exact_page *page,
		       const struct pl_exact_block *blocks, struct taken_page *taken)
{
	struct pl_run *run = self->feed.run;
	const struct pl_task *task =
		pl_tree_find_or_add(&run->tree, page->pid, page->pid, page->began_ns);
	uint64_t mapped_file = UINT64_MAX;

	taken->counts =
		taken->counts ?: calloc(PAGE_ROOM / sizeof(*blocks), sizeof(*taken->counts));
	if (!task || !taken->counts)
		return pl_fail_memory();
	for (size_t i = 0; i < pl_min(page->count, PAGE_ROOM / sizeof(*blocks)); i++) {
		struct pl_exact_block block = blocks[i];
		struct pl_registers registers = { .pc = FILE_SIZE + block.offset };
		uint64_t count = pl_minus(block.instructions, taken->counts[i]);

		if (!count)
			continue;
		if (block.file != mapped_file)
			map_file(self, page->pid, mapped_file = block.file);
		taken->counts[i] += count;
		PL_TRY(pl_sampling_add(
			run->sampling,
			(struct pl_sample){
				.task_id = (uint32_t)task->id,
				.node = pl_unwind(
					run->sampling->unwinder, page->pid,
					&(struct pl_capture){ &registers, .leaf_only = true }),
				.count = count,
				.weight = count }));
	}
	taken->is_final = task->process->end_ns;
	if (taken->is_final)
		free(pl_steal(&taken->counts));
	return 0;
}

static int take_page(struct exact_feed *self, uint64_t offset, const struct pl_exact_page *page,
		     const void *records)
{
	const struct pl_exact_thread *threads = records;
	struct pl_run *run = self->feed.run;

	for (size_t i = 0; page->kind == PL_EXACT_THREADS &&
			   i < pl_min(page->count, PAGE_ROOM / sizeof(*threads));
	     i++) {
		struct pl_exact_thread thread = threads[i];

		PL_TRY(take_thread(self, page, &thread));
	}
	if (page->kind != PL_EXACT_BLOCKS || !run->sampling ||
	    pl_run_is_too_recent(run, page->began_ns))
		return 0;

	struct taken_page *taken = pl_map_get(&self->pages, offset);

	if (!taken)
		return -ENOMEM;
	return taken->is_final ? 0 : take_blocks(self, page, records, taken);
}

/* The newest come first, and so give a process the name that it had last. */
static int take_pages(struct exact_feed *self)
{
	struct pl_channel_reader *channel = &self->feed.run->channel;
	const struct pl_exact_page *shared;

	self->cursor = pl_channel_cursor(channel);
	for (uint64_t at = PL_FOLLOW(channel->header->exact);
	     (shared = pl_cursor_take_sparse(&self->cursor, at, PL_EXACT_PAGE_SIZE, 4096));) {
		struct pl_exact_page page = *shared;

		if (page.magic != PL_EXACT_MAGIC || !pl_is_pid(page.pid))
			break;
		page.command[sizeof(page.command) - 1] = '\0';
		PL_TRY(take_page(self, at, &page, shared + 1));
		at = page.next;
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

static int checkpoint(struct pl_feed *feed)
{
	struct pl_run *run = feed->run;

	if (!run->options->exact)
		return 0;
	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (pl_counter_is_exact(&run->plan.counters.items[slot]))
			clear(run, slot);
	PL_TRY(take_pages(self_of(feed)));
	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (pl_counter_is_exact(&run->plan.counters.items[slot]))
			sum_up(self_of(feed), slot);
	return 0;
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
	pl_vec_for_each(page, &self_of(feed)->pages)
		free(page->counts);
	pl_map_free(&self_of(feed)->pages);
	pl_map_free(&self_of(feed)->latest);
}

const struct pl_feed_kind pl_exact_feed = {
	sizeof(struct exact_feed), prepare, NULL, checkpoint, finish, destroy
};

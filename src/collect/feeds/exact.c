#include "collect/feeds/exact.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "channel/exact.h"
#include "collect/sampling.h"
#include "events/exact.h"

#define TOOL "perfloom-amd64-linux"
#define FILE_SIZE (1ULL << 40) /* of the made-up mapping of a file */

/* For the caller to free. */
static char *find_in_path(const char *name)
{
	const char *list = getenv("PATH");
	pl_autofree char *copy = strdup(list ? list : "/usr/bin");
	char path[PATH_MAX];

	for (char *rest = copy, *folder; (folder = strsep(&rest, ":"));) {
		snprintf(path, sizeof(path), "%s/%s", *folder ? folder : ".", name);
		if (access(path, X_OK) == 0)
			return realpath(path, NULL);
	}
	return NULL;
}

/* Debian's `valgrind` is a script that changes the program's library path and allocator. */
static int find_parts(char **launcher, char **tool)
{
	*tool = pl_installed_path("valgrind/" TOOL);
	*launcher = find_in_path("valgrind.bin");
	if (!*launcher)
		*launcher = find_in_path("valgrind");
	if (!*tool)
		return pl_fail(
			ENOENT,
			"this perfloom was built without its Valgrind tool, which is for x86-64; install Valgrind (Debian: apt install valgrind), and build it again");
	return *launcher ?
		       0 :
		       pl_fail(ENOENT,
			       "--exact needs Valgrind in PATH; on Debian: apt install valgrind");
}

int pl_exact_check(void)
{
	pl_autofree char *launcher = NULL;
	pl_autofree char *tool = NULL;

	return find_parts(&launcher, &tool);
}

static int add_argument(struct pl_run *run, const char *start, const char *end)
{
	char *argument;

	if (asprintf(&argument, "%s%s", start, end) < 0)
		return pl_fail_memory();

	int err = pl_vec_push(&run->wrapper, argument);

	if (err)
		free(argument);
	return err;
}

int pl_exact_prepare(struct pl_run *run)
{
	/* Without fair scheduling, a spinning thread starves the one that it waits for. */
	static const char *const fixed[] = {
		"--tool=perfloom",	 "--command-line-only=yes",  "-q",
		"--trace-children=yes",	 "--fair-sched=yes",	     "--vgdb=no",
		"--read-inline-info=no", "--run-libc-freeres=no",    "--run-cxx-freeres=no",
		"--max-threads=2048",	 "--sigill-diagnostics=yes",
	};
	pl_autofree char *launcher = NULL;
	pl_autofree char *tool = NULL;
	unsigned int mask = 0;
	char number[16];
	int err = find_parts(&launcher, &tool);

	if (err)
		return err;
	if (!run->channel.channel)
		return pl_fail(
			ENOMEM,
			"there is no shared memory for the exact counts; see 'ulimit -f' and 'ulimit -v'");
	pl_vec_for_each(counter, &run->plan.counters)
		mask |= pl_counter_is_exact(counter) ? 1U << counter->parts[0].config : 0;
	snprintf(number, sizeof(number), "%u", mask);
	*strrchr(tool, '/') = '\0';

	const char *const chosen[][2] = {
		{ "--counters=", number },
		{ "--channel=", run->channel.address },
		{ "--blocks=", run->sampling ? "yes" : "no" },
		{ "--", "" },
	};

	err = add_argument(run, launcher, "");
	for (size_t i = 0; !err && i < ARRAY_SIZE(fixed); i++)
		err = add_argument(run, fixed[i], "");
	for (size_t i = 0; !err && i < ARRAY_SIZE(chosen); i++)
		err = add_argument(run, chosen[i][0], chosen[i][1]);
	/* Valgrind would fetch debug files over the network. */
	if (!err && getenv("DEBUGINFOD_URLS"))
		err = pl_run_setenv(run, "DEBUGINFOD_URLS", "");
	return err ? err : pl_run_setenv(run, "VALGRIND_LIB", tool);
}

/* The kernel knows each process by the tool's name. */
static void rename_unless_own(char name[PL_COMM_SIZE], const char *command)
{
	if (strncmp(name, TOOL, PL_COMM_SIZE - 1) == 0 ||
	    strncmp(name, "valgrind", strlen("valgrind")) == 0 || !*name)
		pl_copy_name(name, command);
}

static int take_thread(struct pl_run *run, const struct pl_exact_page *page,
		       const struct pl_exact_thread *record)
{
	if (!pl_is_pid(record->tid))
		return 0;

	struct pl_task *task =
		pl_tree_find_or_add(&run->tree, page->pid, record->tid, record->began_ns);

	if (!task)
		return -ENOMEM;
	rename_unless_own(task->name, page->command);
	rename_unless_own(task->process->command, page->command);
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		const struct pl_counter *counter = &run->plan.counters.items[slot];

		if (!pl_counter_is_exact(counter))
			continue;

		/* It was killed in its stride, or goes on. */
		bool whole = !record->running && task->end_ns;
		struct pl_figure figure = { record->counts[counter->parts[0].config],
					    whole ? PERFLOOM_EXACT : PERFLOOM_PARTIAL };

		task->figures[slot] = pl_known(task->figures[slot]) ?
					      pl_figure_add(task->figures[slot], figure) :
					      figure;
	}
	return 0;
}

/* The unwinder names the block, in an address space that holds its file alone. */
static int take_block(struct pl_run *run, const struct pl_exact_page *page,
		      const struct pl_exact_block *block, uint64_t *mapped_file)
{
	struct pl_registers registers = { .pc = FILE_SIZE + block->offset };
	struct pl_exact_file file;

	if (!block->instructions || !run->sampling)
		return 0;

	const struct pl_task *task =
		pl_tree_find_or_add(&run->tree, page->pid, page->pid, page->began_ns);

	if (!task)
		return -ENOMEM;
	if (block->file != *mapped_file) {
		*mapped_file = block->file;
		if (!pl_channel_fetch(&run->channel, block->file, &file, sizeof(file)))
			file = (struct pl_exact_file){ .path = "//anon" };
		file.path[sizeof(file.path) - 1] = '\0';
		pl_unwinder_map(
			run->sampling->unwinder, page->pid,
			&(struct pl_mapping){ FILE_SIZE, FILE_SIZE, 0, file.inode, file.path });
	}
	return pl_sampling_add(run->sampling, task,
			       &(struct pl_capture){ &registers, .leaf_only = true }, 0,
			       block->instructions);
}

static int take_page(struct pl_run *run, struct pl_exact_page *page)
{
	const struct pl_exact_thread *threads = (const void *)(page + 1);
	const struct pl_exact_block *blocks = (const void *)(page + 1);
	size_t size = page->kind == PL_EXACT_THREADS ? sizeof(*threads) : sizeof(*blocks);
	size_t count = page->kind == PL_EXACT_FILES ?
			       0 :
			       pl_min(page->count, (PL_EXACT_PAGE_SIZE - sizeof(*page)) / size);
	uint64_t mapped_file = UINT64_MAX;
	int err = 0;

	page->command[sizeof(page->command) - 1] = '\0';
	for (size_t i = 0; !err && i < count; i++)
		err = page->kind == PL_EXACT_THREADS ?
			      take_thread(run, page, &threads[i]) :
			      take_block(run, page, &blocks[i], &mapped_file);
	return err;
}

static void clear(struct pl_run *run, size_t slot)
{
	pl_vec_for_each(task, &run->tree.tasks)
		(*task)->figures[slot] = PL_NO_FIGURE;
}

static void sum_up(struct pl_run *run, size_t slot)
{
	for (size_t i = 0; i < run->tree.processes.count; i++) {
		struct pl_process *process = run->tree.processes.items[i];

		process->figures[slot] = pl_process_sum(process, slot);
		run->totals[slot] = i ? pl_figure_add(run->totals[slot], process->figures[slot]) :
					process->figures[slot];
	}
}

int pl_exact_finish(struct pl_run *run)
{
	const struct pl_channel_header *header = &run->channel.channel->header;
	pl_autofree struct pl_exact_page *page = malloc(PL_EXACT_PAGE_SIZE);
	uint64_t offset = PL_FOLLOW(header->exact),
		 most = pl_channel_written(run->channel.fd) / (uint64_t)getpagesize();
	int err = page ? 0 : pl_fail_memory();

	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (pl_counter_is_exact(&run->plan.counters.items[slot]))
			clear(run, slot);
	/* The newest come first, and so give a process the name that it had last. */
	for (; !err && offset && most-- &&
	       pl_channel_fetch(&run->channel, offset, page, PL_EXACT_PAGE_SIZE) &&
	       page->magic == PL_EXACT_MAGIC && pl_is_pid(page->pid);
	     offset = page->next)
		err = take_page(run, page);
	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (pl_counter_is_exact(&run->plan.counters.items[slot]))
			sum_up(run, slot);
	pl_run_note(
		run, "exact",
		"The program ran under Valgrind. Counts that are not labelled exact, and all times, are distorted by that.");
	return err;
}

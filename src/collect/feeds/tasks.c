/* The feed of counts: the run itself, its events, and each process and thread. */
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "collect/command_text.h"
#include "collect/exact_model.h"
#include "collect/feeds/feed.h"
#include "inspect/process.h"

typedef PL_VEC(uint64_t) digest_list;

struct tasks_feed {
	struct pl_feed feed;
	struct utsname machine;
	char *command;
	/* A hash of what was last written of each task, by its id, so that only changes are. */
	digest_list digests[2];
	/* By the id of a process, less 1. They are for a launcher that runs under perfloom. */
	PL_VEC(struct rank {
		long number;
		size_t read_after_execs; /* 1 more than the execs before it was read; 0 if it was
					    not */
	})
	ranks;
	PL_VEC(const struct pl_process *) live;
};

static struct tasks_feed *self_of(struct pl_feed *feed)
{
	return container_of(feed, struct tasks_feed, feed);
}

static int prepare(struct pl_feed *feed)
{
	struct tasks_feed *self = self_of(feed);

	uname(&self->machine);
	self->command = pl_command_text(feed->run->options);
	return self->command ? 0 : pl_fail_memory();
}

/* A process has the rank of its parent, until its own environment has been read. */
static int drain(struct pl_feed *feed, uint64_t until_ns)
{
	struct tasks_feed *self = self_of(feed);
	const struct pl_tree *tree = &feed->run->tree;

	while (feed->run->job.rank < 0 && self->ranks.count < tree->processes.count) {
		const struct pl_process *process = tree->processes.items[self->ranks.count];
		const struct pl_process *parent = pl_tree_process(tree, process->ppid);
		long number = parent && parent->id < process->id ?
				      self->ranks.items[parent->id - 1].number :
				      -1;

		PL_TRY(pl_vec_push(&self->ranks, (struct rank){ number }));
		/* The command has our environment, which holds no rank. */
		if (process->pid != feed->run->child)
			PL_TRY(pl_vec_push(&self->live, process));
	}
	for (size_t i = self->live.count; i--;) {
		const struct pl_process *process = self->live.items[i];
		struct rank *rank = &self->ranks.items[process->id - 1];
		long number;

		if (!pl_process_lives(process)) {
			pl_vec_drop(&self->live, i);
		} else if (rank->read_after_execs <= process->execs.count &&
			   pl_read_rank(process->pid, &number)) {
			*rank = (struct rank){ number < 0 ? rank->number : number,
					       process->execs.count + 1 };
		}
	}
	return 0;
}

static void write_run(const struct tasks_feed *self)
{
	struct pl_run *run = self->feed.run;
	bool has_status = run->finished && run->child && !run->options->pids.count;
	int status = run->wait_status;
	struct pl_model_text model = pl_model_describe(&run->options->caches);

	pl_writer_clear(run->writer, PL_TABLE_run);
	pl_writer_put(
		run->writer,
		PL_ROW(run, &(pl_run_row){ .command = self->command,
					   .host = self->machine.nodename,
					   .kernel = self->machine.release,
					   .version = perfloom_version(),
					   .method = run->method,
					   .model = run->options->exact ? model.text : "",
					   .rank = (uint64_t)run->job.rank,
					   .job = run->job.id,
					   .job_size = (uint64_t)run->job.size,
					   .started_unix_ns = run->started_unix_ns,
					   .wall_ns = pl_run_time(run, run->end_ns),
					   .exit_code = has_status && WIFEXITED(status) ?
								(uint64_t)WEXITSTATUS(status) :
								PERFLOOM_UNKNOWN,
					   .signal = has_status && WIFSIGNALED(status) ?
							     (uint64_t)WTERMSIG(status) :
							     PERFLOOM_UNKNOWN,
					   .finished = run->finished }));
}

/* What has not ended has only a part of its figure. */
static struct pl_figure figure_of(const struct pl_run *run, size_t event,
				  const struct pl_figure *counts, bool has_ended)
{
	struct pl_figure figure = pl_formula_apply(&run->plan.formulas.items[event], counts);

	if (!has_ended)
		figure.quality = PERFLOOM_PARTIAL;
	return figure;
}

/* Where perf_event counts user mode only, the kernel's accounting makes up for the rest. */
static bool is_user_only(const struct pl_run *run, size_t event)
{
	return run->fields[run->plan.formulas.items[event].terms[0].slot] == PL_USAGE_NONE &&
	       pl_plan_user_only(&run->plan, event);
}

static void write_events(struct pl_run *run)
{
	bool has_ended = run->finished, simulates = false;

	pl_vec_for_each(process, &run->tree.processes)
		has_ended &= run->attached || !pl_process_lives(*process);
	for (size_t i = 0; i < run->plan.formulas.count; i++) {
		const struct pl_formula *formula = &run->plan.formulas.items[i];

		pl_writer_put(
			run->writer,
			PL_ROW(event, &(pl_event_row){
					      formula->name, formula->unit, is_user_only(run, i),
					      figure_of(run, i, run->totals, has_ended), i + 1 }));
		if (formula->rate)
			pl_run_note(run, "estimate", "%s for %s: it is CPU time at %.2f GHz.",
				    run->perf_denial ? "Without perf_event there is no counter" :
						       "No hardware counter is to be had",
				    formula->name, (double)formula->rate / (double)(1ULL << 32));
		simulates |= pl_formula_is_simulated(formula);
	}
	if (simulates)
		pl_run_note(run, "model", "Simulated counts come from this model: %s.",
			    pl_model_describe(&run->options->caches).text);
}

static uint64_t since_start(const struct pl_run *run, uint64_t time_ns)
{
	if (!time_ns)
		return PERFLOOM_UNKNOWN;
	return pl_run_time(run, pl_min(time_ns, run->end_ns));
}

/* The kernel cuts names short, but we know the command's own in full. */
static const char *whole_name(const struct pl_run *run, const char *name)
{
	if (run->attached || strlen(name) < PL_COMM_SIZE - 1)
		return name;

	const char *own = basename(run->options->command[0]);

	return strncmp(own, name, PL_COMM_SIZE - 1) == 0 ? own : name;
}

/* The record comes with the counters' figures, and with times on CLOCK_MONOTONIC. */
static int write_task(struct tasks_feed *self, enum pl_task_kind kind, struct pl_task_record record)
{
	struct pl_run *run = self->feed.run;
	struct pl_figure figures[PERFLOOM_MAX_EVENTS];
	uint64_t digest =
		pl_hash_mix(pl_hash(record.name, strlen(record.name)) + record.rank, record.end_ns);
	digest_list *digests = &self->digests[kind];

	/* The tree keeps each text once, so its address stands for it. */
	digest = pl_hash_mix(digest, (uintptr_t)record.arguments);
	for (size_t i = 0; i < run->plan.formulas.count; i++) {
		figures[i] = figure_of(run, i, record.figures, record.end_ns || run->finished);
		digest = pl_hash_mix(digest + figures[i].quality, figures[i].value);
	}
	if (digests->count < record.id)
		PL_TRY(pl_vec_push(digests, ~digest));
	if (digests->items[record.id - 1] == digest)
		return 0;
	digests->items[record.id - 1] = digest;

	record.name = whole_name(run, record.name);
	record.start_ns = since_start(run, record.start_ns);
	record.end_ns = since_start(run, record.end_ns);
	pl_writer_put(run->writer, kind == PL_THREADS ? PL_TABLE_thread : PL_TABLE_process,
		      &record);
	for (size_t i = 0; i < run->plan.formulas.count; i++)
		if (figures[i].value <= INT64_MAX)
			pl_writer_put(run->writer,
				      kind == PL_THREADS ? PL_TABLE_thread_count :
							   PL_TABLE_process_count,
				      &(struct pl_count_record){ record.id, i + 1, figures[i] });
	return 0;
}

static int write_tasks(struct tasks_feed *self)
{
	const struct pl_tree *tree = &self->feed.run->tree;

	pl_vec_for_each(item, &tree->processes) {
		struct pl_process *process = *item;
		long rank = process->id <= self->ranks.count ?
				    self->ranks.items[process->id - 1].number :
				    self->feed.run->job.rank;

		PL_TRY(write_task(
			self, PL_PROCESSES,
			(struct pl_task_record){
				.id = process->id,
				.pid = (uint64_t)process->pid,
				.ppid = process->ppid ? (uint64_t)process->ppid : PERFLOOM_UNKNOWN,
				.rank = (uint64_t)rank,
				.host = self->machine.nodename,
				.name = process->command,
				.start_ns = process->start_ns,
				.end_ns = process->end_ns,
				.arguments = pl_process_arguments(tree, process),
				.figures = process->figures,
			}));
	}
	pl_vec_for_each(item, &tree->tasks) {
		const struct pl_task *task = *item;

		PL_TRY(write_task(self, PL_THREADS,
				  (struct pl_task_record){
					  .id = task->id,
					  .process_id = task->process->id,
					  .tid = (uint64_t)task->tid,
					  .name = task->name,
					  .start_ns = task->start_ns,
					  .end_ns = task->end_ns,
					  .figures = task->figures,
				  }));
	}
	return 0;
}

static int checkpoint(struct pl_feed *feed)
{
	struct pl_run *run = feed->run;

	write_run(self_of(feed));
	write_events(run);
	if (!run->finished)
		pl_run_loss(
			run, "unfinished", PERFLOOM_UNKNOWN,
			"The run did not finish: it was killed, or still goes on. This is a checkpoint of its first %.1f s, so its figures are partial.",
			(double)pl_run_time(run, run->end_ns) / NS_PER_S);
	return write_tasks(self_of(feed));
}

/* The usage that wait() gives is an independent witness of what the rows should add up to. */
static int finish(struct pl_feed *feed)
{
	struct pl_run *run = feed->run;
	uint64_t waited = run->waited.values[PL_USAGE_CPU_NS], seen = 0;
	size_t survivors = 0;

	if (run->attached)
		return 0;
	pl_vec_for_each(process, &run->tree.processes) {
		survivors += pl_process_lives(*process);
		if (pl_known((*process)->figures[run->clock_slot]))
			seen += (*process)->figures[run->clock_slot].value;
	}
	if (survivors)
		pl_run_note(run, "still-running",
			    "%zu process%s outlived the command, and %s counted up to its end.",
			    survivors, survivors == 1 ? "" : "es", survivors == 1 ? "is" : "are");
	/* Starting and tearing down a process takes time that neither follower can see. */
	if (waited > seen + 20 * NS_PER_MS + waited / 10 + run->tree.processes.count * NS_PER_MS)
		pl_run_loss(
			run, "unattributed-cpu-ns", waited - seen,
			"%.3f s of the total CPU time are in no process's row. That is the time of set-user-ID or unreadable programs, "
			"of freeing a large child's memory, or, without perf_event, of short static programs.",
			(double)(waited - seen) / NS_PER_S);
	return 0;
}

static void destroy(struct pl_feed *feed)
{
	free(self_of(feed)->command);
	pl_vec_free(&self_of(feed)->ranks);
	pl_vec_free(&self_of(feed)->live);
	pl_vec_free(&self_of(feed)->digests[PL_PROCESSES]);
	pl_vec_free(&self_of(feed)->digests[PL_THREADS]);
}

const struct pl_feed_kind pl_tasks_feed = {
	sizeof(struct tasks_feed), prepare, drain, checkpoint, finish, destroy
};

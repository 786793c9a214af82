/* From the tree of a run to the records of its profile. */
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memstream.h"
#include "base/rank.h"
#include "collect/feeds/gpu.h"
#include "collect/sampling.h"

/* Writes an argument as a shell would need it. */
static void put_argument(FILE *out, const char *argument)
{
	if (*argument && !strpbrk(argument, " \t\n\"'\\$`&|;<>(){}[]*?!#~")) {
		fputs(argument, out);
		return;
	}
	fputc('\'', out);
	for (; *argument; argument++) {
		if (*argument == '\'')
			fputs("'\\''", out);
		else
			fputc(*argument, out);
	}
	fputc('\'', out);
}

static char *describe_command(const struct pl_run *run)
{
	const struct pl_collect_options *options = run->options;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	for (size_t i = 0; i < options->pids.count; i++)
		fprintf(out, "%s%d", i ? "," : "process ", options->pids.items[i]);
	for (size_t i = 0; !run->attached && options->command[i]; i++) {
		if (i)
			fputc(' ', out);
		put_argument(out, options->command[i]);
	}
	pl_close_memstream(out, &text);
	return text;
}

static int store_run(struct pl_run *run, const char *method)
{
	pl_autofree char *command = describe_command(run);
	bool exited = !run->attached && WIFEXITED(run->wait_status);
	bool killed = !run->attached && WIFSIGNALED(run->wait_status);
	struct utsname machine = { 0 };

	if (!command)
		return pl_fail_memory();
	uname(&machine);

	struct pl_run_record record = {
		.command = command,
		.host = machine.nodename,
		.kernel = machine.release,
		.version = perfloom_version(),
		.method = method,
		.rank = (uint64_t)pl_job_rank(),
		.started_unix_ns = run->started_unix_ns,
		.wall_ns = run->end_ns - run->start_ns,
		.exit_code = exited ? (uint64_t)WEXITSTATUS(run->wait_status) : PERFLOOM_UNKNOWN,
		.signal = killed ? (uint64_t)WTERMSIG(run->wait_status) : PERFLOOM_UNKNOWN,
	};

	pl_profile_add_run(run->profile, &record);
	return 0;
}

static void store_events(struct pl_run *run)
{
	for (size_t i = 0; i < run->plan.formulas.count; i++) {
		const struct pl_formula *formula = &run->plan.formulas.items[i];
		struct pl_event_record record = {
			.name = formula->name,
			.unit = formula->unit,
			.user_only = pl_plan_user_only(&run->plan, i),
			.total = pl_formula_apply(formula, run->totals),
		};

		pl_profile_add_event(run->profile, &record);
		if (formula->rate)
			pl_run_note(
				run, "estimate",
				"No hardware counter is to be had for %s: it is CPU time at %.2f GHz.",
				formula->name, (double)formula->rate / (double)(1ULL << 32));
	}
}

static uint64_t since_start(const struct pl_run *run, uint64_t time_ns)
{
	if (!time_ns)
		return PERFLOOM_UNKNOWN;
	return pl_minus(pl_min(time_ns, run->end_ns), run->start_ns);
}

/* The kernel cuts names short. The command's own we know in full. */
static const char *whole_name(const struct pl_run *run, const char *name)
{
	if (run->attached || strlen(name) < PL_COMM_SIZE - 1)
		return name;

	const char *launched = basename(run->options->command[0]);

	return strncmp(launched, name, PL_COMM_SIZE - 1) == 0 ? launched : name;
}

static void store_task(struct pl_run *run, enum pl_task_kind kind, struct pl_task_record record)
{
	struct pl_figure values[PERFLOOM_MAX_EVENTS];

	for (size_t i = 0; i < run->plan.formulas.count; i++)
		values[i] = pl_formula_apply(&run->plan.formulas.items[i], record.figures);
	record.figures = values;
	record.name = whole_name(run, record.name);
	record.start_ns = since_start(run, record.start_ns);
	record.end_ns = since_start(run, record.end_ns);
	pl_profile_add_task(run->profile, kind, &record);
}

static void store_tasks(struct pl_run *run)
{
	uint64_t rank = (uint64_t)pl_job_rank();
	struct utsname machine = { 0 };
	size_t survivors = 0;

	uname(&machine);

	pl_vec_for_each(item, &run->tree.processes) {
		const struct pl_process *process = *item;

		survivors += !process->end_ns && process->start_ns;
		store_task(
			run, PL_PROCESSES,
			(struct pl_task_record){
				.id = process->id,
				.pid = (uint64_t)process->pid,
				.ppid = process->ppid ? (uint64_t)process->ppid : PERFLOOM_UNKNOWN,
				.rank = rank,
				.host = machine.nodename,
				.name = process->command,
				.start_ns = process->start_ns,
				.end_ns = process->end_ns,
				.figures = process->figures,
			});
	}
	pl_vec_for_each(item, &run->tree.tasks) {
		const struct pl_task *task = *item;

		store_task(run, PL_THREADS,
			   (struct pl_task_record){
				   .id = task->id,
				   .process_id = task->process->id,
				   .tid = (uint64_t)task->tid,
				   .name = task->name,
				   .start_ns = task->start_ns,
				   .end_ns = task->end_ns,
				   .figures = task->figures,
			   });
	}
	if (survivors && !run->attached)
		pl_run_note(run, "still-running",
			    "%zu process%s outlived the command, and %s counted up to its end.",
			    survivors, survivors == 1 ? "" : "es", survivors == 1 ? "is" : "are");
}

/* The usage that wait() gives is an independent witness of what the rows should add up to. */
static void check_against_wait(struct pl_run *run, size_t slot)
{
	uint64_t waited = run->waited.values[PL_USAGE_CPU_NS], seen = 0;

	pl_vec_for_each(process, &run->tree.processes)
		if (pl_known((*process)->figures[slot]))
			seen += (*process)->figures[slot].value;

	/* Starting and tearing down a process takes time that neither follower can see. */
	uint64_t slack = 20 * NS_PER_MS + waited / 10 + run->tree.processes.count * NS_PER_MS;

	if (waited <= seen + slack)
		return;
	pl_run_loss(
		run, "unattributed-cpu-ns", waited - seen,
		"%.3f s of CPU time are in no row. Set-user-ID programs, the freeing of a large process's "
		"memory and, without perf_event, short static programs cannot be seen.",
		(double)(waited - seen) / NS_PER_S);
}

int pl_run_store(struct pl_run *run, const char *method)
{
	int err = store_run(run, method);

	if (!err)
		err = pl_finish_dispatches(run);
	if (!err)
		err = pl_sampling_store(run);
	if (!err)
		err = pl_run_store_regions(run);
	if (err)
		return err;
	store_events(run);
	store_tasks(run);
	for (size_t slot = 0; !run->attached && slot < run->plan.counters.count; slot++) {
		if (run->fields[slot] == PL_USAGE_CPU_NS) {
			check_against_wait(run, slot);
			break;
		}
	}
	return pl_profile_finish(run->profile);
}

/* Applies the reports of the threads agent to the tree. */
#include "base/clock.h"
#include "collect/agents.h"
#include "collect/follow/usage.h"

#define REPORT_SLOTS 32768
#define ARGUMENT_SLOTS 4096
#define DRAIN_NS (20 * NS_PER_MS)

int pl_ask_for_reports(struct pl_run *run, struct pl_usage_watch *watch)
{
	int loaded = pl_preload_agent(run, "threads");

	if (loaded <= 0)
		return loaded;
	run->channel.header->reports =
		(struct pl_queue_place){ 0, REPORT_SLOTS, sizeof(struct pl_task_report) };
	watch->queue = pl_channel_add_queue(&run->channel, &run->channel.header->reports,
					    run->channel.size / 8);
	run->channel.header->arguments =
		(struct pl_queue_place){ 0, ARGUMENT_SLOTS, sizeof(struct pl_arguments_slot) };
	watch->arguments_queue = pl_channel_add_queue(
		&run->channel, &run->channel.header->arguments, run->channel.size / 32);
	return 0;
}

/* Whether a report is of a later task that has the id of one that has ended. */
static bool is_successor(uint64_t end_ns, const struct pl_task_report *report)
{
	bool birth = report->kind != PL_REPORT_END && report->kind != PL_REPORT_EXIT;

	/* A spawned child may have ended by the time that its parent gets to report it. */
	if (report->spawn_ns)
		return end_ns && report->spawn_ns > end_ns;
	/* A thread may report its end after another thread's exit() has reported it. */
	return end_ns && report->time_ns > end_ns + (birth ? 0 : NS_PER_S);
}

/* A child of vfork() first reports when its program is loaded, but is as old as its CPU time. */
static uint64_t latest_birth(const struct pl_tree *tree, const struct pl_task_report *report)
{
	const struct pl_process *parent = pl_tree_process(tree, report->ppid);

	if (report->kind != PL_REPORT_EXEC || !parent || !parent->start_ns)
		return report->time_ns;
	return pl_max(pl_minus(report->time_ns, report->usage.values[PL_USAGE_CPU_NS]),
		      pl_min(parent->start_ns, report->time_ns));
}

static struct pl_task *find_or_add(struct pl_tree *tree, const struct pl_task_report *report)
{
	struct pl_process *process = pl_tree_process(tree, report->pid);

	if (!process || (report->tid == report->pid && is_successor(process->end_ns, report))) {
		struct pl_process *parent = pl_tree_process(tree, report->ppid);
		struct pl_task *first = pl_tree_add_process(
			tree, report->pid, report->ppid, report->name, latest_birth(tree, report));

		if (!first)
			return NULL;
		process = first->process;
		pl_tree_tell(tree, started, process, false);
		if (parent && (report->kind == PL_REPORT_FORK || report->kind == PL_REPORT_LEAVE))
			pl_inherit_program(process, parent);
	}

	struct pl_task *task = pl_tree_task(tree, report->tid);

	if (task && task->process == process &&
	    (report->tid == report->pid || !is_successor(task->end_ns, report)))
		return task;
	return pl_tree_add_task(tree, process, report->tid, report->name, report->time_ns);
}

/* The kernel tells better than a report when such a task has execed or ended. */
static bool has_records(const struct pl_task *task)
{
	return pl_sightings_of(task)->has_records;
}

/*
 * A task that a poll has found may have got its tap between an exec and the report of that. An
 * observer has then seen the new program at the tapping, and would forget it at this late news.
 */
static bool knows_of_exec(const struct pl_run *run, const struct pl_task *task)
{
	const struct pl_sightings *sightings = pl_sightings_of(task);

	return sightings->has_records &&
	       (sightings->is_covered || sightings->has_exec_record || run->tree.observer);
}

static int apply_exec(struct pl_run *run, struct pl_task *task, const struct pl_task_report *report)
{
	if (task->process->threads->next && !has_records(task))
		task = pl_find_execer(run, task->process, report->usage.values[PL_USAGE_CPU_NS],
				      report->time_ns);
	pl_sightings_of(task)->has_agent = true;
	if (knows_of_exec(run, task))
		return 0;
	pl_raise_figures(run, task->figures, &report->usage, &task->baseline, false);
	return pl_task_exec(&run->tree, task, report->name, report->time_ns);
}

/* Whether it is the first report of a process that only a poll has found so far. */
static bool tells_birth(const struct pl_run *run, const struct pl_task *task,
			const struct pl_task_report *report)
{
	const struct pl_sightings *sightings = pl_sightings_of(task);

	return (report->kind == PL_REPORT_FORK || report->kind == PL_REPORT_EXEC) &&
	       sightings->first_ns && !sightings->has_agent && !sightings->has_records &&
	       !task->process->execs.count && task->tid != run->child;
}

/* Records may have told a later name than a report's. But a tap can miss the last one. */
static bool tells_name(const struct pl_task *task, const struct pl_task_report *report)
{
	if (report->kind == PL_REPORT_END && !pl_sightings_of(task)->is_covered)
		return true;
	return !has_records(task) && report->kind != PL_REPORT_EXIT;
}

static int apply(struct pl_run *run, const struct pl_task_report *report)
{
	struct pl_task *task = find_or_add(&run->tree, report);

	if (!task)
		return -ENOMEM;

	struct pl_process *process = task->process;

	if (tells_birth(run, task, report))
		pl_task_refine_birth(task, pl_min(latest_birth(&run->tree, report),
						  task->start_ns + LONGEST_TICK_NS));
	if (report->kind == PL_REPORT_EXEC)
		return apply_exec(run, task, report);
	if (tells_name(task, report))
		pl_copy_name(task->name, report->name);
	switch (report->kind) {
	case PL_REPORT_END:
		pl_raise_figures(run, task->figures, &report->usage, &task->baseline, true);
		pl_sightings_of(task)->is_accounted = true;
		if (!has_records(task))
			pl_task_end(&run->tree, task, report->time_ns);
		break;
	case PL_REPORT_EXIT:
		pl_raise_figures(run, process->figures, &report->usage, &process->baseline, true);
		for (task = process->threads; task; task = task->next)
			if (!has_records(task))
				pl_task_end(&run->tree, task, report->time_ns);
		break;
	case PL_REPORT_EXECING:
		pl_sightings_of(task)->is_execing = !pl_sightings_of(task)->is_covered;
		break;
	case PL_REPORT_LEAVE:
		pl_sightings_of(task)->has_agent = false;
		break;
	default:
		pl_sightings_of(task)->has_agent = true;
		pl_sightings_of(task)->is_execing = false;
	}
	return 0;
}

bool pl_has_pending_exec(const struct pl_usage_watch *watch, const struct pl_process *process)
{
	pl_vec_for_each(report, &watch->pending)
		if (report->kind == PL_REPORT_EXECING && report->pid == process->pid)
			return true;
	return pl_holds_report(&watch->queue, PL_REPORT_EXECING, process->pid);
}

bool pl_may_have_lost_id(const struct pl_usage_watch *watch, const struct pl_task *task)
{
	if (task->present_tid != task->process->pid)
		return false;

	const struct pl_task *announced = pl_announced_execer(task->process);

	return (announced && announced != task) || pl_has_pending_exec(watch, task->process);
}

static int compare_times(const void *left, const void *right)
{
	const struct pl_task_report *a = left, *b = right;

	return a->time_ns != b->time_ns ? pl_compare(a->time_ns, b->time_ns) :
					  pl_compare(a->kind, b->kind);
}

static int apply_arguments(struct pl_run *run, pl_arguments_list *pending, uint64_t now_ns,
			   uint64_t until_ns)
{
	for (size_t i = pending->count; i--;) {
		struct pl_arguments_head head = pending->items[i].head;

		head.time_ns = pl_min(pl_max(head.time_ns, run->start_ns), now_ns);
		pending->items[i].head = head;
		if (head.time_ns > until_ns)
			continue;

		pl_autofree char *bytes = pending->items[i].bytes;

		pl_vec_drop(pending, i);
		PL_TRY(pl_take_arguments(&run->tree, &head, bytes));
	}
	return 0;
}

int pl_take_reports(struct pl_run *run, struct pl_usage_watch *watch, uint64_t until_ns)
{
	pl_report_list *pending = &watch->pending;
	size_t nr_later = 0;

	if (!watch->queue.head)
		return 0;
	/* A process reports itself before its arguments, so in this order none come too early. */
	PL_TRY(pl_receive_arguments(&watch->arguments_queue, &watch->pending_arguments));
	PL_TRY(pl_receive_reports(&watch->queue, pending, &watch->nr_rejected));

	uint64_t now = pl_now_ns();

	if (pending->count)
		watch->news_ns = now;
	if (!pl_is_calm(run, watch, now))
		pl_run_wake_within(run, DRAIN_NS);
	/* The program may be in a time namespace of its own. */
	pl_vec_for_each(report, pending)
		report->time_ns = pl_min(pl_max(report->time_ns, run->start_ns), now);
	pl_vec_sort(pending, compare_times);
	pl_vec_for_each(report, pending) {
		if (report->time_ns > until_ns) {
			pending->items[nr_later++] = *report;
			continue;
		}
		if (run->rings.catch_up)
			PL_TRY(run->rings.catch_up(run->rings.catch_up_data, report->time_ns));
		PL_TRY(apply(run, report));
	}
	pending->count = nr_later;
	return apply_arguments(run, &watch->pending_arguments, now, until_ns);
}

/* Applies the reports of the threads agent to the tree. */
#include "base/clock.h"
#include "collect/follow/usage.h"

/* Whether a report is of a later task that has the id of one that has ended. */
static bool is_successor(uint64_t end_ns, const struct pl_task_report *report)
{
	bool birth = report->kind != PL_REPORT_END && report->kind != PL_REPORT_EXIT;

	/* A thread may report its end after another thread's exit() has reported it. */
	return end_ns && report->time_ns > end_ns + (birth ? 0 : NS_PER_S);
}

static struct pl_task *find_or_add(struct pl_tree *tree, const struct pl_task_report *report)
{
	struct pl_process *process = pl_tree_process(tree, report->pid);

	if (!process || (report->tid == report->pid && is_successor(process->end_ns, report))) {
		struct pl_process *parent = pl_tree_process(tree, report->ppid);
		struct pl_task *first = pl_tree_add_process(tree, report->pid, report->ppid,
							    report->name, report->time_ns);

		if (!first)
			return NULL;
		process = first->process;
		pl_tree_tell(tree, started, process, false);
		if (parent && report->kind == PL_REPORT_FORK)
			pl_copy_name(process->command, parent->command);
	}

	struct pl_task *task = pl_tree_task(tree, report->tid);

	if (task && task->process == process &&
	    (report->tid == report->pid || !is_successor(task->end_ns, report)))
		return task;
	return pl_tree_add_task(tree, process, report->tid, report->name, report->time_ns);
}

static int apply(struct pl_run *run, const struct pl_task_report *report)
{
	struct pl_task *task = find_or_add(&run->tree, report);

	if (!task)
		return -ENOMEM;

	struct pl_process *process = task->process;

	if (report->kind == PL_REPORT_EXEC && process->threads->next)
		task = pl_find_execer(run, process, report->usage.values[PL_USAGE_CPU_NS],
				      report->time_ns);
	pl_copy_name(task->name, report->name);
	switch (report->kind) {
	case PL_REPORT_EXEC:
		pl_raise_figures(run, task->figures, &report->usage, &task->baseline, false);
		return pl_task_exec(&run->tree, task, report->name, report->time_ns);
	case PL_REPORT_END:
		pl_raise_figures(run, task->figures, &report->usage, &task->baseline, true);
		pl_task_end(&run->tree, task, report->time_ns);
		break;
	case PL_REPORT_EXIT:
		pl_raise_figures(run, process->figures, &report->usage, &process->baseline, true);
		pl_process_end(&run->tree, process, report->time_ns);
		break;
	default:
		break;
	}
	return 0;
}

static int compare_times(const void *left, const void *right)
{
	const struct pl_task_report *a = left, *b = right;

	return a->time_ns != b->time_ns ? pl_compare(a->time_ns, b->time_ns) :
					  pl_compare(a->kind, b->kind);
}

int pl_take_reports(struct pl_run *run, struct pl_agent_reports *reports)
{
	pl_report_list *buffer = &reports->buffer;

	buffer->count = 0;
	PL_TRY(pl_receive_reports(&reports->queue, buffer, &reports->rejected));

	uint64_t now = pl_now_ns();

	/* The program may be in a time namespace of its own. */
	pl_vec_for_each(report, buffer)
		report->time_ns = pl_min(pl_max(report->time_ns, run->start_ns), now);
	pl_vec_sort(buffer, compare_times);
	pl_vec_for_each(report, buffer)
		PL_TRY(apply(run, report));
	return 0;
}

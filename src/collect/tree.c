#include "collect/tree.h"

#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/error.h"
#include "channel/door.h"

#define INDEX_SIZE ((PL_MAX_PID + 1) * sizeof(struct pl_task *))

int pl_tree_init(struct pl_tree *tree, size_t nr_counters)
{
	/* Only the pages for the pids in use ever take up memory. */
	void *index =
		mmap(NULL, INDEX_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*tree = (struct pl_tree){ .nr_counters = nr_counters,
				  .by_tid = index == MAP_FAILED ? NULL : index };
	return tree->by_tid ? 0 : pl_fail_memory();
}

void pl_tree_clear(struct pl_tree *tree)
{
	pl_vec_for_each(task, &tree->tasks) {
		tree->by_tid[(*task)->tid] = tree->by_tid[(*task)->present_tid] = NULL;
		free(*task);
	}
	pl_vec_for_each(process, &tree->processes) {
		free((*process)->execs.items);
		free((*process)->arguments.news.items);
		free(*process);
	}
	pl_vec_free(&tree->knocks);
	pl_names_free(&tree->argument_texts);
	pl_vec_free(&tree->unread);
	pl_vec_free(&tree->tasks);
	pl_vec_free(&tree->processes);
}

void pl_tree_free(struct pl_tree *tree)
{
	pl_tree_clear(tree);
	if (tree->by_tid)
		munmap(tree->by_tid, INDEX_SIZE);
	tree->by_tid = NULL;
}

struct pl_task *pl_tree_task(const struct pl_tree *tree, pid_t tid)
{
	return tid > 0 && tid <= PL_MAX_PID ? tree->by_tid[tid] : NULL;
}

struct pl_process *pl_tree_process(const struct pl_tree *tree, pid_t pid)
{
	struct pl_task *leader = pl_tree_task(tree, pid);

	return leader && leader->process->pid == pid ? leader->process : NULL;
}

void pl_copy_name(char to[PL_COMM_SIZE], const char *from)
{
	size_t length = strnlen(from, PL_COMM_SIZE - 1);

	memmove(to, from, length);
	to[length] = '\0';
}

static void set_unknown(const struct pl_tree *tree, struct pl_figure *figures)
{
	for (size_t i = 0; i < tree->nr_counters; i++)
		figures[i] = PL_NO_FIGURE;
}

struct pl_task *pl_tree_add_task(struct pl_tree *tree, struct pl_process *process, pid_t tid,
				 const char *name, uint64_t time_ns)
{
	size_t size = sizeof(struct pl_task) + tree->nr_counters * sizeof(struct pl_figure);
	struct pl_task *task = calloc(1, size + tree->extra_size);

	if (!task || pl_vec_push(&tree->tasks, task) != 0) {
		free(task);
		pl_fail_memory();
		return NULL;
	}
	task->id = tree->tasks.count;
	task->process = process;
	task->next = process->threads;
	task->earlier = tree->by_tid[tid];
	task->tid = task->present_tid = tid;
	task->start_ns = time_ns;
	task->extra = (char *)task + size;
	pl_copy_name(task->name, name);
	set_unknown(tree, task->figures);

	process->threads = task;
	process->nr_live_threads++;
	process->end_ns = 0;
	tree->by_tid[tid] = task;
	return task;
}

struct pl_task *pl_tree_add_process(struct pl_tree *tree, pid_t pid, pid_t ppid, const char *name,
				    uint64_t time_ns)
{
	struct pl_process *process =
		calloc(1, sizeof(*process) + tree->nr_counters * sizeof(struct pl_figure));

	if (!process || pl_vec_push(&tree->processes, process) != 0) {
		free(process);
		pl_fail_memory();
		return NULL;
	}
	process->id = tree->processes.count;
	process->pid = pid;
	process->ppid = ppid;
	process->start_ns = time_ns;
	pl_copy_name(process->command, name);
	set_unknown(tree, process->figures);
	return pl_tree_add_task(tree, process, pid, name, time_ns);
}

struct pl_task *pl_tree_find_or_add(struct pl_tree *tree, pid_t pid, pid_t tid, uint64_t time_ns)
{
	struct pl_task *task = NULL;

	for (struct pl_task *at = pl_tree_task(tree, tid);
	     at && !(task && task->start_ns <= time_ns); at = at->earlier)
		if (at->process->pid == pid)
			task = at;
	if (task)
		return task;
	if (!pl_tree_process(tree, pid)) {
		task = pl_tree_add_process(tree, pid, 0, "", 0);
		if (!task || tid == pid)
			return task;
	}
	return pl_tree_add_task(tree, pl_tree_process(tree, pid), tid, "", 0);
}

int pl_tree_add_running(struct pl_tree *tree, pid_t pid, pid_t tid, uint64_t time_ns,
			struct pl_task **task)
{
	struct pl_task_status status;

	if (!pl_tree_process(tree, pid)) {
		if (pl_proc_process(pid, &status) != 0)
			return -ESRCH;
		*task = pl_tree_add_process(tree, pid, status.ppid, status.name, time_ns);
		if (!*task)
			return -ENOMEM;
		(*task)->process->was_running = true;
		(*task)->process->baseline = status.usage;
		PL_TRY(pl_look_up_arguments(tree, (*task)->process, &status));
	}
	if (pl_proc_thread(pid, tid, &status) != 0)
		return -ESRCH;
	*task = pl_tree_task(tree, tid);
	if (!*task)
		*task = pl_tree_add_task(tree, pl_tree_process(tree, pid), tid, status.name,
					 time_ns);
	if (!*task)
		return -ENOMEM;
	(*task)->baseline = status.usage;
	return 0;
}

int pl_tree_add_unread(struct pl_tree *tree, struct pl_process *process)
{
	return pl_vec_push(&tree->unread, (struct pl_unread){ process, pl_now_ns() });
}

void pl_task_refine_birth(struct pl_task *task, uint64_t time_ns)
{
	struct pl_process *process = task->process;

	if (task == process->threads && task->tid == process->pid && !process->was_running &&
	    task->start_ns < time_ns && (!task->end_ns || time_ns <= task->end_ns))
		process->start_ns = task->start_ns = time_ns;
}

void pl_task_end(struct pl_tree *tree, struct pl_task *task, uint64_t time_ns)
{
	if (task->end_ns)
		return;
	task->end_ns = pl_max(time_ns, task->start_ns);
	if (--task->process->nr_live_threads == 0)
		task->process->end_ns = task->end_ns;
	pl_tree_tell(tree, ended, task);
}

void pl_process_end(struct pl_tree *tree, struct pl_process *process, uint64_t time_ns)
{
	for (struct pl_task *task = process->threads; task; task = task->next)
		pl_task_end(tree, task, time_ns);
}

int pl_task_exec(struct pl_tree *tree, struct pl_task *task, const char *name, uint64_t time_ns)
{
	pl_copy_name(task->process->command, name);
	pl_copy_name(task->name, name);
	pl_tree_tell(tree, execed, task, time_ns);
	PL_TRY(pl_note_exec(tree, task->process, time_ns));
	return pl_vec_push(&task->process->execs, time_ns);
}

int pl_task_rename(struct pl_tree *tree, struct pl_task *task, const char *name)
{
	if (pl_starts_with(name, PL_KNOCK))
		return pl_vec_push(
			&tree->knocks,
			(struct pl_knock){ task->process->pid,
					   (int)strtol(name + strlen(PL_KNOCK), NULL, 10) });
	pl_copy_name(task->name, name);
	return 0;
}

void pl_task_take_over_pid(struct pl_tree *tree, struct pl_task *task)
{
	pid_t pid = task->process->pid;

	task->earlier = tree->by_tid[pid];
	task->present_tid = pid;
	tree->by_tid[pid] = task;
}

struct pl_figure pl_process_sum(const struct pl_process *process, size_t slot)
{
	struct pl_figure sum = process->threads->figures[slot];

	for (const struct pl_task *task = process->threads->next; task; task = task->next)
		sum = pl_figure_add(sum, task->figures[slot]);
	return sum;
}

uint64_t pl_process_next_exec(const struct pl_process *process, uint64_t time_ns)
{
	pl_vec_for_each(exec_ns, &process->execs)
		if (*exec_ns > time_ns)
			return *exec_ns;
	return UINT64_MAX;
}

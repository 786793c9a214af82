/* Opens the inherited events on the threads of processes that are running already. */
#include "collect/follow/perf.h"
#include "inspect/process.h"

#define MOST_TRIES 8

struct attempt {
	struct pl_perf_follower *self;
	pid_t pid;
	size_t nr_totals, nr_cpu_fds; /* how many there were before it */
};

/* Closes what was opened since the attempt began. */
static void undo(void *data)
{
	const struct attempt *attempt = data;
	struct pl_perf_follower *self = attempt->self;
	struct pl_process *process = pl_tree_process(&self->follower.run->tree, attempt->pid);

	pl_counters_close(&self->totals, attempt->nr_totals);
	pl_close_cpu_taps(self, attempt->nr_cpu_fds);
	for (struct pl_task *task = process ? process->threads : NULL; task; task = task->next)
		pl_sightings_of(task)->is_covered = pl_sightings_of(task)->has_records = false;
}

static int open_on_threads(const pl_tid_list *tids, void *data)
{
	const struct attempt *attempt = data;
	struct pl_perf_follower *self = attempt->self;
	struct pl_run *run = self->follower.run;

	pl_vec_for_each(tid, tids) {
		struct pl_task *task = NULL;
		int err =
			pl_tree_add_running(&run->tree, attempt->pid, *tid, run->start_ns, &task) ?:
				pl_perf_open_inherited(self, *tid);

		if (err == -ESRCH)
			continue;
		PL_TRY(err);
		pl_sightings_of(task)->is_covered = pl_sightings_of(task)->has_records =
			self->cpu_taps.count;
	}
	return 0;
}

static bool is_subset(const pl_tid_list *part, const pl_tid_list *whole)
{
	pl_vec_for_each(pid, part)
		if (!pl_is_listed(whole, *pid))
			return false;
	return true;
}

/*
 * Attaches to a process, and lists the children that have not inherited its events. Of a child that
 * is born meanwhile there is no telling, so that takes another try.
 */
static int open_on_process(struct attempt *attempt, pl_tid_list *children)
{
	struct pl_attacher attacher = { open_on_threads, undo, attempt };
	pl_autovec pl_tid_list afterwards = { 0 };
	bool partial = false, is_sure = false;

	for (int i = 0; !is_sure && i < MOST_TRIES; i++) {
		if (i)
			undo(attempt);
		children->count = afterwards.count = 0;
		PL_TRY(pl_list_children(attempt->pid, children));
		PL_TRY(pl_attach_to_process(attempt->pid, &attacher, &partial));
		PL_TRY(pl_list_children(attempt->pid, &afterwards));
		is_sure = is_subset(&afterwards, children);
	}
	attempt->self->missed_threads |= partial || !is_sure;
	return 0;
}

/* A descendant that has ended, or is another user's, is no reason to fail. */
static int open_on_target(struct pl_perf_follower *self, pid_t pid, bool was_named,
			  pl_tid_list *pids)
{
	struct pl_run *run = self->follower.run;
	struct attempt attempt = { self, pid, self->totals.count, self->cpu_fds.count };
	pl_autovec pl_tid_list children = { 0 };
	int err = open_on_process(&attempt, &children);
	struct pl_process *process = pl_tree_process(&run->tree, pid);

	if (err && (was_named || (err != -ESRCH && err != -EACCES && err != -EPERM)))
		return err;
	if (err) {
		undo(&attempt);
		self->missed_threads |= err != -ESRCH;
	} else if (process) {
		pl_tree_tell(&run->tree, started, process, true);
	}
	return children.count ? pl_vec_append(pids, children.items, children.count) : 0;
}

int pl_perf_attach(struct pl_perf_follower *self, pid_t *culprit)
{
	struct pl_run *run = self->follower.run;
	const pl_tid_list *named = &run->options->pids;
	pl_autovec pl_tid_list pids = { 0 };

	pl_tree_clear(&run->tree);
	PL_TRY(pl_vec_append(&pids, named->items, named->count));
	for (size_t i = 0; i < pids.count; i++) {
		*culprit = pids.items[i];
		if (!pl_tree_process(&run->tree, *culprit))
			PL_TRY(open_on_target(self, *culprit, i < named->count, &pids));
	}
	pl_vec_for_each(task, &run->tree.tasks)
		pl_gauge_open(self->gauges, (*task)->tid, PL_GAUGE_IN_TIME);
	return 0;
}

#include "inspect/process.h"

#include "base/error.h"
#include "base/memstream.h"
#include "base/rank.h"
#include "base/usage.h"

bool pl_read_rank(pid_t pid, long *rank)
{
	pl_autofclose FILE *file = pl_open_proc_file(pid, "environ");
	pl_cleanup(pl_strings_free) pl_strings variables = { 0 };
	pl_autofree char *variable = NULL;
	size_t size;

	*rank = -1;
	while (file && getdelim(&variable, &size, '\0', file) > 0)
		if (pl_strings_add(&variables, strdup(variable)) != 0)
			return false;
	if (!variables.count || pl_vec_push(&variables, NULL) != 0)
		return false;
	*rank = pl_find_job_in(variables.items).rank;
	return true;
}

int pl_check_process_is_readable(pid_t pid)
{
	pl_autofclose FILE *maps = pl_open_proc_file(pid, "maps");

	if (maps || errno != EACCES)
		return 0;
	return pl_fail(EACCES, "cannot read process %d: that takes %s", pid,
		       geteuid() ? "the same user as its owner, or root" : "CAP_SYS_PTRACE");
}

static int append(pid_t id, void *list)
{
	return pl_vec_push((pl_tid_list *)list, id);
}

/* It is mostly the newest thread that is asked for. */
pid_t pl_find_outer_tid(pid_t pid, pid_t inner_tid)
{
	pl_autovec pl_tid_list tids = { 0 };

	pl_proc_each_thread(pid, append, &tids);
	while (tids.count--)
		if (pl_find_inner_tid(tids.items[tids.count]) == inner_tid)
			return tids.items[tids.count];
	return 0;
}

static int append_unless_self(pid_t pid, void *list)
{
	return pid == getpid() ? 0 : append(pid, list);
}

int pl_list_children(pid_t pid, pl_tid_list *children)
{
	pl_autovec pl_tid_list tids = { 0 };

	if (pl_proc_each_thread(pid, append, &tids) == -ENOMEM)
		return -ENOMEM;
	pl_vec_for_each(tid, &tids)
		if (pl_proc_each_child(pid, *tid, append_unless_self, children) == -ENOMEM)
			return -ENOMEM;
	return 0;
}

int pl_list_with_descendants(const pl_tid_list *roots, pl_tid_list *pids)
{
	PL_TRY(pl_vec_append(pids, roots->items, roots->count));
	for (size_t i = 0; i < pids->count; i++)
		PL_TRY(pl_list_children(pids->items[i], pids));
	return 0;
}

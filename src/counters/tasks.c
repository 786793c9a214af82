#include "counters/tasks.h"

#include "base/error.h"
#include "base/usage.h"

#define ATTEMPTS 8

static int append(pid_t tid, void *list)
{
	return pl_vec_push((pl_tid_list *)list, tid);
}

static int compare_tids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static int is_new(pid_t tid, void *list)
{
	const pl_tid_list *tids = list;

	return !bsearch(&tid, tids->items, tids->count, sizeof(tid), compare_tids);
}

int pl_attach_to_process(pid_t pid, const struct pl_attacher *attacher, bool *partial)
{
	pl_autovec pl_tid_list tids = { 0 };

	*partial = true;
	for (int attempt = 0; *partial && attempt < ATTEMPTS; attempt++) {
		if (attempt)
			attacher->detach(attacher->data);
		tids.count = 0;

		int err = pl_proc_each_thread(pid, append, &tids);

		if (err == -ENOMEM)
			return err;
		if (err || !tids.count)
			return pl_fail(ESRCH, "there is no process %d", pid);
		pl_vec_sort(&tids, compare_tids);
		PL_TRY(attacher->attach(&tids, attacher->data));
		*partial = pl_proc_each_thread(pid, is_new, &tids) > 0;
	}
	return 0;
}

/* Attaching to all threads of a process that may be starting more. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

typedef PL_VEC(pid_t) pl_tid_list;

struct pl_attacher {
	/* Opens inherited events on each of the threads. One that has exited is no error. */
	int (*attach)(const pl_tid_list *tids, void *data);
	/* Closes them all again. */
	void (*detach)(void *data);
	void *data;
};

/*
 * A thread that starts while we attach may or may not inherit events, and nothing tells which. So
 * this starts over until no thread has appeared in between. If that never happens it keeps the last
 * attempt, and sets `*partial`.
 */
int pl_attach_to_process(pid_t pid, const struct pl_attacher *attacher, bool *partial);

static inline bool pl_is_listed(const pl_tid_list *list, pid_t id)
{
	pl_vec_for_each(item, list)
		if (*item == id)
			return true;
	return false;
}

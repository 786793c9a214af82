/*
 * Which threads tell how a job is doing. A process is told by its main thread, and pools of idle
 * threads and launchers, such as shells, make, or mpirun beside its ranks, only wait for the
 * others.
 */
#pragma once

#include "views/activities.h"

struct pl_thread_part {
	uint64_t wall_ns, cpu_ns, child_ns, join_ns, lock_ns;
	/* Its CPU time and its life in the whole run, if only a part is shown; else 0. */
	uint64_t run_cpu_ns, life_ns;
	/*
	 * It is the main thread of its process, or the busiest if that one has ended early or only
	 * waits for the others. A launcher has none, unless there are only launchers.
	 */
	bool leads;
	bool is_idle; /* It does not lead, and hardly runs or belongs to a launcher. */
};

/* Gives the part of each thread, indexed by id. The caller frees them, also after a failure. */
int pl_find_leads(struct pl_profile *profile, const struct pl_samples *samples,
		  const struct pl_setting *settings, struct pl_thread_part **threads);

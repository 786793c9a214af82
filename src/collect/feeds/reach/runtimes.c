#include "collect/feeds/reach/runtimes.h"

#include "base/error.h"
#include "inspect/process.h"

/* A chain of parents can be a ring, since pids are used again. */
#define MOST_ANCESTORS 64

static const struct pl_envoy envoys[PL_NR_BACKENDS] = {
	[PL_OPENCL] = { "opencl", "OPENCL_LAYERS", "OpenCL kernels", "OpenCL" },
	[PL_CUDA] = { "cuda", "CUDA_INJECTION64_PATH", "CUDA kernels", "CUDA's driver" },
	[PL_HIP] = { "rocm", "LD_PRELOAD", "HIP kernels", "HIP" },
};

static struct pl_runtime_user *raise_states(pl_runtime_users *users,
					    const struct pl_process *process, const uint8_t *states)
{
	struct pl_runtime_user *user = pl_map_get(users, process->id);

	for (int i = 0; user && i < PL_NR_BACKENDS; i++) {
		user->process = process;
		user->states[i] = pl_max(user->states[i], pl_min(states[i], PL_RUNTIME_HAS_AGENT));
	}
	return user;
}

/* A process that has ended or execed during a look seems to have had no environment. */
static bool still_has(pid_t pid, enum pl_backend backend)
{
	pl_autofree char *maps = pl_find_proc_record(pid, "maps", '\0', "");
	uint8_t states[PL_NR_BACKENDS] = { 0 };

	pl_spot_mapped_runtimes(maps ?: "", states);
	return states[backend];
}

int pl_look_for_runtimes(pl_runtime_users *users, const struct pl_process *process,
			 const char *maps)
{
	uint8_t states[PL_NR_BACKENDS] = { 0 };

	pl_spot_mapped_runtimes(maps, states);
	for (enum pl_backend i = 0; i < PL_NR_BACKENDS; i++) {
		if (!states[i])
			continue;

		struct pl_runtime_user *user = raise_states(users, process, states);

		if (!user)
			return pl_fail_memory();
		if (user->causes[i] || user->states[i] == PL_RUNTIME_HAS_AGENT)
			continue;

		enum pl_reach_cause cause = pl_find_reach_cause(process->pid, &envoys[i], maps);

		user->causes[i] = cause && still_has(process->pid, i) ? cause : PL_REACHED;
	}
	return 0;
}

static int take_sightings(pl_runtime_users *users, struct pl_run *run)
{
	struct pl_cursor cursor = pl_channel_cursor(&run->channel);
	const struct pl_sighting *told;

	for (uint64_t at = PL_FOLLOW(run->channel.header->sightings);
	     at && (told = pl_cursor_take(&cursor, at, sizeof(*told)));
	     at = READ_ONCE(told->next)) {
		struct pl_sighting sighting = *told;

		if (!pl_is_pid(sighting.pid) || pl_run_is_too_recent(run, sighting.time_ns))
			continue;

		const struct pl_task *task = pl_tree_find_or_add(&run->tree, sighting.pid,
								 sighting.pid, sighting.time_ns);

		if (!task || !raise_states(users, task->process, sighting.states))
			return pl_fail_memory();
	}
	return 0;
}

/* A child that has called no exec has the agent of its parent. */
static bool has_agent(const pl_runtime_users *users, const struct pl_tree *tree,
		      const struct pl_process *process, enum pl_backend backend)
{
	for (int i = 0; process && i < MOST_ANCESTORS; i++) {
		const struct pl_runtime_user *user = pl_map_find(users, process->id);

		if (user && user->states[backend] == PL_RUNTIME_HAS_AGENT)
			return true;
		process = process->execs.count ? NULL : pl_tree_process(tree, process->ppid);
	}
	return false;
}

static enum pl_reach_cause cause_of(const struct pl_runtime_user *user, enum pl_backend backend,
				    const struct pl_run *run)
{
	/* Until its end, a process may be just about to start the agent. */
	if (user->causes[backend] || !(user->process->end_ns || run->finished))
		return user->causes[backend];
	if (backend == PL_HIP && !run->has_rocm_stub)
		return PL_REACH_NO_VARIABLE;
	return user->states[backend] == PL_RUNTIME_USED ? PL_REACH_SKIPPED : PL_REACH_UNSTARTED;
}

int pl_note_runtimes_without_agent(pl_runtime_users *users, struct pl_run *run)
{
	PL_TRY(take_sightings(users, run));
	for (enum pl_backend i = 0; i < PL_NR_BACKENDS; i++) {
		struct pl_reach_gap gaps[PL_NR_REACH_CAUSES] = { 0 };

		pl_vec_for_each(user, users)
			if (user->states[i] && !has_agent(users, &run->tree, user->process, i))
				pl_add_to_reach_gap(&gaps[cause_of(user, i, run)],
						    user->process->pid, user->process->command);
		pl_note_reach_gaps(run, &envoys[i], gaps);
	}
	return 0;
}

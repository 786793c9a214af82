#include "collect/feeds/reach/causes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "collect/agents.h"
#include "inspect/process.h"
#include "preload/fit.h"

static enum pl_fit judge_fit(pid_t pid, const char *agent)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/root", pid);

	pl_autoclose int root = open(path, O_PATH | O_CLOEXEC);

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return root < 0 ? PL_FITS : pl_judge_fit(pl_read_program_kind(root, path), agent);
}

enum pl_reach_cause pl_find_reach_cause(pid_t pid, const struct pl_envoy *envoy, const char *maps)
{
	char file[64], key[64], path[PATH_MAX];

	snprintf(file, sizeof(file), "libperfloom-%s.so", envoy->agent);
	if (strstr(maps, file))
		return PL_REACHED;
	snprintf(key, sizeof(key), "%s=", envoy->variable);

	pl_autofree char *value = pl_find_proc_record(pid, "environ", '\0', key);
	pl_autofree char *installed = pl_agent_path(envoy->agent);

	if (!installed)
		return PL_REACHED;

	enum pl_fit fit = judge_fit(pid, installed);

	if (fit == PL_IS_STATIC && !envoy->runtime && !strstr(maps, "/ld-"))
		return PL_REACH_STATIC;
	if (fit == PL_OTHER_MACHINE || fit == PL_OTHER_LIBC)
		return fit == PL_OTHER_LIBC ? PL_REACH_OTHER_LIBC : PL_REACH_OTHER_MACHINE;
	snprintf(path, sizeof(path), "/proc/%d/root%s", pid, installed);
	if (access(path, R_OK) != 0 && errno == ENOENT)
		return PL_REACH_NO_FILE;
	if (!value || !strstr(value, file))
		return PL_REACH_NO_VARIABLE;
	/* A runtime loads its agent only when the program first uses it. */
	return envoy->runtime ? PL_REACHED : PL_REACH_REFUSED;
}

void pl_add_to_reach_gap(struct pl_reach_gap *gap, pid_t pid, const char *command)
{
	if (gap->count++)
		return;
	gap->pid = pid;
	pl_copy_name(gap->command, command);
}

static void note_gap(struct pl_run *run, const struct pl_envoy *envoy, enum pl_reach_cause cause,
		     const struct pl_reach_gap *gap)
{
	static const char *const reasons[PL_NR_REACH_CAUSES] = {
		[PL_REACH_STATIC] = "it is a static program, which ignores ",
		[PL_REACH_OTHER_MACHINE] =
			"it is 32-bit, or for another kind of CPU, and so cannot load the agent in ",
		[PL_REACH_OTHER_LIBC] =
			"its libc is musl or an older glibc, and so cannot load the agent in ",
		[PL_REACH_NO_VARIABLE] = "perfloom's agent is not in its variable ",
		[PL_REACH_NO_FILE] = "its container lacks perfloom's folder, and so the agent in ",
		[PL_REACH_REFUSED] = "it is privileged, and so did not load ",
		[PL_REACH_NO_CHANNEL] =
			"as another user, or under a seccomp filter, it could not reach perfloom",
		[PL_REACH_SKIPPED] = "its runtime never started perfloom's agent, and so ignores ",
	};
	const char *of_threads = run->sampling ? "Samples" : "The exact counts of threads";
	pl_autofree char *folder = cause == PL_REACH_NO_FILE ? pl_installed_path("..") : NULL;
	char advice[PATH_MAX] = "";
	char others[48] = "";

	if (folder)
		snprintf(advice, sizeof(advice), " Bind %s into the container.", folder);
	else if (cause == PL_REACH_NO_VARIABLE)
		snprintf(advice, sizeof(advice), "%s",
			 strcmp(envoy->agent, "rocm") == 0 ?
				 " Give --rocm, and let launchers keep the variable." :
				 " A launcher has cleared or replaced it.");
	if (gap->count > 1)
		snprintf(others, sizeof(others), " and %" PRIu64 " more", gap->count - 1);
	if (cause == PL_REACH_UNSTARTED) {
		pl_run_note(
			run, "agent-reach",
			"Process %d (%s)%s loaded %s, but perfloom's agent for it never started. If there were any %s, they are missing.",
			gap->pid, gap->command, others, envoy->runtime, envoy->brings);
		return;
	}
	pl_run_loss(run, "agent-reach", gap->count, "%s of process %d (%s)%s are missing: %s%s.%s",
		    envoy->brings ?: of_threads, gap->pid, gap->command, others, reasons[cause],
		    cause == PL_REACH_NO_CHANNEL ? "" : envoy->variable, advice);
}

void pl_note_reach_gaps(struct pl_run *run, const struct pl_envoy *envoy,
			const struct pl_reach_gap gaps[PL_NR_REACH_CAUSES])
{
	for (enum pl_reach_cause cause = PL_REACHED + 1; cause < PL_NR_REACH_CAUSES; cause++)
		if (gaps[cause].count)
			note_gap(run, envoy, cause, &gaps[cause]);
}

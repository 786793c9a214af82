/*
 * The feed that finds out which processes the agents have not reached, and why. A process that
 * lacks its agent cannot say so, so this looks at each from outside: soon after its start, and then
 * ever more rarely.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"
#include "channel/file.h"
#include "collect/feeds/feed.h"
#include "inspect/process.h"
#include "preload/fit.h"

#define FIRST_LOOK_NS (20 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_S)
#define LOOK_DUTY 500 /* Looking takes no more than one part in this many of a CPU. */

/*
 * A process that is in the middle of an exec lacks all libraries, but not for this much CPU time.
 */
#define LONGEST_EXEC_NS (20 * NS_PER_MS)

enum cause {
	NO_CAUSE,
	IS_STATIC,
	OTHER_MACHINE,
	OTHER_LIBC,
	LACKS_VARIABLE,
	LACKS_FILE,
	IS_REFUSED,
	LACKS_CHANNEL,
	NR_CAUSES
};

static const struct agent {
	const char *name;
	const char *runtime;  /* the library that calls for it; NULL if every process does */
	const char *variable; /* that loads it */
	const char *brings;
} agents[] = {
	{ "threads", NULL, "LD_PRELOAD" },
	{ "opencl", "/libOpenCL.so", "OPENCL_LAYERS", "OpenCL kernels" },
	{ "cuda", "/libcuda.so", "CUDA_INJECTION64_PATH", "CUDA kernels" },
	{ "rocm", "/libamdhip64.so", "LD_PRELOAD", "HIP kernels" },
	{ NULL, "/memfd:" PL_CHANNEL_NAME, PL_CHANNEL_VARIABLE, "Regions" },
};

#define NR_AGENTS ARRAY_SIZE(agents)

struct watch {
	const struct pl_process *process;
	char command[PL_COMM_SIZE]; /* at the last look */
	uint64_t next_ns, pause_ns;
	uint64_t
		lacked_since_cpu_ns; /* its CPU time when it first lacked the threads agent, or 0 */
	bool is_counted[NR_AGENTS];
};

struct reach_feed {
	struct pl_feed feed;
	PL_VEC(struct watch) watches;
	size_t nr_watched; /* of the tree's processes */
	uint64_t next_ns;
	struct gap {
		uint64_t count;
		pid_t pid; /* of the first process */
		char command[PL_COMM_SIZE];
	} gaps[NR_AGENTS][NR_CAUSES];
};

static struct reach_feed *self_of(struct pl_feed *feed)
{
	return container_of(feed, struct reach_feed, feed);
}

/* perf_event counts the threads that the agent misses, and may stand by to sample them. */
static bool relies_on_threads_agent(const struct pl_run *run)
{
	return run->has_threads_agent && !run->perf_sampler && (run->perf_denial || run->sampling);
}

static bool is_wanted(const struct pl_run *run, const struct agent *agent)
{
	if (!agent->runtime)
		return relies_on_threads_agent(run);
	return !agent->name || !run->options->no_gpu;
}

static enum pl_fit judge_fit(pid_t pid, const char *agent)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/root", pid);

	pl_autoclose int root = open(path, O_PATH | O_CLOEXEC);

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return root < 0 ? PL_FITS : pl_judge_fit(pl_read_program_kind(root, path), agent);
}

static enum cause find_cause(pid_t pid, const struct agent *agent, const char *file,
			     const char *maps)
{
	char key[64], path[PATH_MAX];

	snprintf(key, sizeof(key), "%s=", agent->variable);

	pl_autofree char *value = pl_find_proc_record(pid, "environ", '\0', key);
	pl_autofree char *installed = pl_agent_path(agent->name);

	if (!installed)
		return NO_CAUSE;

	enum pl_fit fit = judge_fit(pid, installed);

	if (fit == PL_IS_STATIC && !agent->runtime && !strstr(maps, "/ld-"))
		return IS_STATIC;
	if (fit == PL_OTHER_MACHINE || fit == PL_OTHER_LIBC)
		return fit == PL_OTHER_LIBC ? OTHER_LIBC : OTHER_MACHINE;
	snprintf(path, sizeof(path), "/proc/%d/root%s", pid, installed);
	if (access(path, R_OK) != 0 && errno == ENOENT)
		return LACKS_FILE;
	if (!value || !strstr(value, file))
		return LACKS_VARIABLE;
	/* A runtime loads its agent only when the program first uses it. */
	return agent->runtime ? NO_CAUSE : IS_REFUSED;
}

/* Whether a process writes to a channel that it has made itself, for want of a collector's. */
static bool has_own_channel(const struct pl_run *run, pid_t pid, const char *maps)
{
	pl_autofree char *address =
		pl_find_proc_record(pid, "environ", '\0', PL_CHANNEL_VARIABLE "=");
	struct stat ours = { 0 };
	char inode[32];

	fstat(run->channel.fd, &ours);
	snprintf(inode, sizeof(inode), " %" PRIu64 " ", (uint64_t)ours.st_ino);
	for (const char *at = maps; (at = strstr(at, inode)); at++)
		if (strncmp(at + 1 + strspn(at + 1, "0123456789 "), "/memfd:", 7) == 0)
			return false;
	return !address || strcmp(address, run->channel_address) == 0;
}

static enum cause check(const struct pl_run *run, pid_t pid, const struct agent *agent,
			const char *maps)
{
	char file[64];

	if (agent->runtime && !strstr(maps, agent->runtime))
		return NO_CAUSE;
	if (!agent->name)
		return has_own_channel(run, pid, maps) ? LACKS_CHANNEL : NO_CAUSE;
	snprintf(file, sizeof(file), "libperfloom-%s.so", agent->name);
	if (!strstr(maps, file))
		return find_cause(pid, agent, file, maps);
	return strstr(maps, "/memfd:" PL_CHANNEL_NAME) || agent->runtime ? NO_CAUSE : LACKS_CHANNEL;
}

/* A process that has ended or execed during a look seems to have had no environment. */
static bool still_maps(pid_t pid, const char *name)
{
	pl_autofree char *maps = pl_find_proc_record(pid, "maps", '\0', "");

	return maps && strstr(maps, name);
}

static bool has_lasted(struct watch *watch, enum cause cause)
{
	struct pl_task_status status;

	if (!cause || pl_proc_process(watch->process->pid, &status) != 0) {
		watch->lacked_since_cpu_ns = 0;
		return false;
	}

	uint64_t cpu_ns = status.usage.values[PL_USAGE_CPU_NS] + 1;

	watch->lacked_since_cpu_ns = watch->lacked_since_cpu_ns ?: cpu_ns;
	return cpu_ns - watch->lacked_since_cpu_ns > LONGEST_EXEC_NS;
}

static void look_at(struct reach_feed *self, struct watch *watch)
{
	const struct pl_run *run = self->feed.run;
	pid_t pid = watch->process->pid;
	pl_autofree char *maps = pl_find_proc_record(pid, "maps", '\0', "");

	for (size_t i = 0; maps && i < NR_AGENTS; i++) {
		if (watch->is_counted[i] || !is_wanted(run, &agents[i]))
			continue;

		enum cause cause = check(run, pid, &agents[i], maps);
		struct gap *gap = &self->gaps[i][cause];

		if (agents[i].runtime ? !cause || !still_maps(pid, agents[i].runtime) :
					!has_lasted(watch, cause))
			continue;
		watch->is_counted[i] = true;
		if (!gap->count++) {
			gap->pid = pid;
			pl_copy_name(gap->command, watch->command);
		}
	}
}

/* False once the process has ended. */
static bool look_if_due(struct reach_feed *self, struct watch *watch, uint64_t now)
{
	const struct pl_process *process = watch->process;

	if (process->end_ns)
		return false;

	/* Without its agent, an exec shows only in the name of the first thread. */
	const char *name = pl_tree_task(&self->feed.run->tree, process->pid)->name;

	if (strcmp(watch->command, name) != 0) {
		pl_copy_name(watch->command, name);
		watch->pause_ns = FIRST_LOOK_NS;
		watch->next_ns = pl_min(watch->next_ns, now + FIRST_LOOK_NS);
	}
	if (now >= watch->next_ns) {
		look_at(self, watch);
		watch->next_ns = now + watch->pause_ns;
		watch->pause_ns = pl_min(watch->pause_ns * 3 / 2, LONGEST_PAUSE_NS);
	}
	pl_run_wake_within(self->feed.run, watch->next_ns - now);
	return true;
}

static int drain(struct pl_feed *feed, uint64_t until_ns)
{
	struct reach_feed *self = self_of(feed);
	struct pl_run *run = feed->run;

	if (!run->channel.header || run->finished || run->options->exact ||
	    until_ns < self->next_ns)
		return 0;

	uint64_t before = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	for (; self->nr_watched < run->tree.processes.count; self->nr_watched++) {
		const struct pl_process *process = run->tree.processes.items[self->nr_watched];

		PL_TRY(pl_vec_push(&self->watches,
				   (struct watch){ process, "", process->start_ns + FIRST_LOOK_NS,
						   FIRST_LOOK_NS }));
	}
	for (size_t i = self->watches.count; i--;)
		if (!look_if_due(self, &self->watches.items[i], until_ns))
			pl_vec_drop(&self->watches, i);

	/* The looks may run ahead of their duty by a second, so that a short job is seen. */
	self->next_ns = pl_max(self->next_ns, pl_minus(until_ns, NS_PER_S)) +
			LOOK_DUTY * (pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before);
	return 0;
}

static void note_gap(struct pl_run *run, const struct agent *agent, enum cause cause,
		     const struct gap *gap)
{
	static const char *const reasons[NR_CAUSES] = {
		[IS_STATIC] = "it is a static program, which ignores ",
		[OTHER_MACHINE] =
			"it is 32-bit, or for another kind of CPU, and so cannot load the agent in ",
		[OTHER_LIBC] =
			"its libc is musl or an older glibc, and so cannot load the agent in ",
		[LACKS_VARIABLE] = "perfloom's agent is not in its variable ",
		[LACKS_FILE] = "its container lacks perfloom's folder, and so the agent in ",
		[IS_REFUSED] = "it is privileged, and so did not load ",
		[LACKS_CHANNEL] =
			"as another user, or under a seccomp filter, it could not reach perfloom",
	};
	const char *of_threads = run->sampling ? "Samples" : "The exact counts of threads";
	pl_autofree char *folder = cause == LACKS_FILE ? pl_installed_path("..") : NULL;
	char advice[PATH_MAX] = "";
	char others[48] = "";

	if (folder)
		snprintf(advice, sizeof(advice), " Bind %s into the container.", folder);
	else if (cause == LACKS_VARIABLE)
		snprintf(advice, sizeof(advice), "%s",
			 strcmp(agent->name, "rocm") == 0 ?
				 " Give --rocm, and let launchers keep the variable." :
				 " A launcher has cleared or replaced it.");
	if (gap->count > 1)
		snprintf(others, sizeof(others), " and %" PRIu64 " more", gap->count - 1);
	pl_run_loss(run, "agent-reach", gap->count, "%s of process %d (%s)%s are missing: %s%s.%s",
		    agent->brings ?: of_threads, gap->pid, gap->command, others, reasons[cause],
		    cause == LACKS_CHANNEL ? "" : agent->variable, advice);
}

static int checkpoint(struct pl_feed *feed)
{
	struct reach_feed *self = self_of(feed);
	struct pl_run *run = feed->run;
	uint32_t given_up =
		run->channel.header ? READ_ONCE(run->channel.header->sandbox.given_up) : 0;

	for (size_t i = 0; i < NR_AGENTS; i++)
		for (enum cause cause = 0; cause < NR_CAUSES; cause++)
			if (self->gaps[i][cause].count)
				note_gap(run, &agents[i], cause, &self->gaps[i][cause]);
	uint32_t needed = (run->perf_denial ? PL_NEEDS_USAGE : 0) |
			  (run->channel.header && run->channel.header->samples.offset ?
				   PL_NEEDS_USAGE | PL_NEEDS_SIGNALS | PL_NEEDS_TIMERS :
				   0);

	if (given_up & needed)
		pl_run_loss(
			run, "seccomp", PERFLOOM_UNKNOWN,
			"A seccomp filter of the program may kill it for system calls that perfloom's agent needs, so the agent has stopped making them. Samples, or the exact counts of threads, are missing from then on.");
	return 0;
}

static void destroy(struct pl_feed *feed)
{
	pl_vec_free(&self_of(feed)->watches);
}

const struct pl_feed_kind pl_reach_feed = { sizeof(struct reach_feed), NULL, drain, checkpoint,
					    .destroy = destroy };

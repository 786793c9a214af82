/*
 * The feed that finds out which processes the agents have not reached, and why. A process that
 * lacks its agent cannot say so, so this looks at each from outside: soon after its start, and then
 * ever more rarely.
 */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/error.h"
#include "channel/file.h"
#include "collect/feeds/feed.h"
#include "collect/feeds/reach/runtimes.h"
#include "inspect/process.h"

#define CHANNEL_MAPPING "/memfd:" PL_CHANNEL_NAME

#define FIRST_LOOK_NS (20 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_S)
#define LOOK_DUTY 500 /* Looking takes no more than one part in this many of a CPU. */

/*
 * A process that is in the middle of an exec lacks all libraries, but not for this much CPU time.
 */
#define LONGEST_EXEC_NS (20 * NS_PER_MS)

static const struct pl_envoy threads_agent = { "threads", "LD_PRELOAD" };
static const struct pl_envoy channel = { NULL, PL_CHANNEL_VARIABLE, "Regions" };

struct watch {
	const struct pl_process *process;
	char command[PL_COMM_SIZE]; /* at the last look */
	uint64_t next_ns, pause_ns;
	uint64_t
		lacked_since_cpu_ns; /* its CPU time when it first lacked the threads agent, or 0 */
	bool lacks_threads_agent, lacks_channel;
};

struct reach_feed {
	struct pl_feed feed;
	PL_VEC(struct watch) watches;
	size_t nr_watched; /* of the tree's processes */
	uint64_t next_ns;
	struct pl_reach_gap threads_gaps[PL_NR_REACH_CAUSES], channel_gaps[PL_NR_REACH_CAUSES];
	pl_runtime_users runtime_users;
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

static bool has_lasted(struct watch *watch, enum pl_reach_cause cause)
{
	struct pl_task_status status;

	if (!cause || pl_proc_process(watch->process->pid, &status) != 0) {
		watch->lacked_since_cpu_ns = 0;
		return false;
	}
	/* The tree may not have learnt of an exec yet. */
	pl_copy_name(watch->command, status.name);

	uint64_t cpu_ns = status.usage.values[PL_USAGE_CPU_NS] + 1;

	watch->lacked_since_cpu_ns = watch->lacked_since_cpu_ns ?: cpu_ns;
	return cpu_ns - watch->lacked_since_cpu_ns > LONGEST_EXEC_NS;
}

static void look_for_threads_agent(struct reach_feed *self, struct watch *watch, const char *maps)
{
	pid_t pid = watch->process->pid;
	enum pl_reach_cause cause = pl_find_reach_cause(pid, &threads_agent, maps);

	if (!cause && strstr(maps, "libperfloom-threads.so") && !strstr(maps, CHANNEL_MAPPING))
		cause = PL_REACH_NO_CHANNEL;
	watch->lacks_threads_agent = has_lasted(watch, cause);
	if (watch->lacks_threads_agent)
		pl_add_to_reach_gap(&self->threads_gaps[cause], pid, watch->command);
}

static void look_for_channel(struct reach_feed *self, struct watch *watch, const char *maps)
{
	pid_t pid = watch->process->pid;

	if (!strstr(maps, CHANNEL_MAPPING) || !has_own_channel(self->feed.run, pid, maps))
		return;

	/* A process that has ended or execed during the look seems to have had no environment. */
	pl_autofree char *later = pl_find_proc_record(pid, "maps", '\0', "");

	watch->lacks_channel = later && strstr(later, CHANNEL_MAPPING);
	if (watch->lacks_channel)
		pl_add_to_reach_gap(&self->channel_gaps[PL_REACH_NO_CHANNEL], pid, watch->command);
}

static int look_at(struct reach_feed *self, struct watch *watch)
{
	const struct pl_run *run = self->feed.run;
	pl_autofree char *maps = pl_find_proc_record(watch->process->pid, "maps", '\0', "");

	if (!maps)
		return 0;
	if (!watch->lacks_threads_agent && relies_on_threads_agent(run))
		look_for_threads_agent(self, watch, maps);
	if (!watch->lacks_channel)
		look_for_channel(self, watch, maps);
	return run->options->no_gpu ?
		       0 :
		       pl_look_for_runtimes(&self->runtime_users, watch->process, maps);
}

static int look_if_due(struct reach_feed *self, struct watch *watch, uint64_t now)
{
	const struct pl_process *process = watch->process;
	/* Without its agent, an exec shows only in the name of the first thread. */
	const char *name = pl_tree_task(&self->feed.run->tree, process->pid)->name;

	if (strcmp(watch->command, name) != 0) {
		pl_copy_name(watch->command, name);
		watch->pause_ns = FIRST_LOOK_NS;
		watch->next_ns = pl_min(watch->next_ns, now + FIRST_LOOK_NS);
	}
	if (now >= watch->next_ns) {
		PL_TRY(look_at(self, watch));
		watch->next_ns = now + watch->pause_ns;
		watch->pause_ns = pl_min(watch->pause_ns * 3 / 2, LONGEST_PAUSE_NS);
	}
	pl_run_wake_within(self->feed.run, watch->next_ns - now);
	return 0;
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
	for (size_t i = self->watches.count; i--;) {
		if (self->watches.items[i].process->end_ns)
			pl_vec_drop(&self->watches, i);
		else
			PL_TRY(look_if_due(self, &self->watches.items[i], until_ns));
	}

	/* The looks may run ahead of their duty by a second, so that a short job is seen. */
	self->next_ns = pl_max(self->next_ns, pl_minus(until_ns, NS_PER_S)) +
			LOOK_DUTY * (pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before);
	return 0;
}

static int checkpoint(struct pl_feed *feed)
{
	struct reach_feed *self = self_of(feed);
	struct pl_run *run = feed->run;
	uint32_t given_up =
		run->channel.header ? READ_ONCE(run->channel.header->sandbox.given_up) : 0;

	pl_note_reach_gaps(run, &threads_agent, self->threads_gaps);
	if (run->channel.header && !run->options->no_gpu)
		PL_TRY(pl_note_runtimes_without_agent(&self->runtime_users, run));
	pl_note_reach_gaps(run, &channel, self->channel_gaps);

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
	pl_map_free(&self_of(feed)->runtime_users);
}

const struct pl_feed_kind pl_reach_feed = { sizeof(struct reach_feed), NULL, drain, checkpoint,
					    .destroy = destroy };

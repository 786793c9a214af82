/* Async-signal-safe. */
#include "agents/threads/report.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "agents/threads/arguments.h"
#include "agents/threads/sampler.h"
#include "agents/threads/sandbox.h"
#include "agents/threads/turnstile.h"
#include "base/cancel.h"
#include "base/clock.h"
#include "base/fork.h"
#include "channel/identity.h"
#include "preload/exec.h"

#define SLOTS_TO_TRY 8

/* A child that has used no more CPU time than this has only made ready for its exec. */
#define NEWBORN_NS NS_PER_MS

struct pl_queue pl_report_queue;
void (*pl_next_exit)(int);

/* The tickets spread the writers over the queue, so that a burst of them finds free slots. */
static void send_report(const struct pl_task_report *report)
{
	uint64_t ticket = __atomic_fetch_add(&pl_report_queue.head->tickets, 1, __ATOMIC_RELAXED);
	struct pl_task_report *slot = pl_queue_claim(&pl_report_queue, ticket, SLOTS_TO_TRY);

	if (!slot) {
		pl_queue_count_drop(&pl_report_queue);
		return;
	}
	*slot = *report;
	pl_queue_mark(&pl_report_queue, slot, PL_SLOT_READY);
}

static bool find_ids(struct pl_ids *ids)
{
	PL_WITH_LEAVE_FOR(pl_is_in_other_pid_namespace() ? PL_NEEDS_FILES : 0);

	return has_leave && pl_find_own_ids(ids);
}

void pl_identify_self(void)
{
	PL_WITH_LEAVE_FOR(PL_NEEDS_USAGE);

	if (!has_leave || !find_ids(&pl_watched->ids))
		pl_watched->ids = (struct pl_ids){ 0 };
	WRITE_ONCE(pl_watched->own_tid, pl_watched->ids.tid ? gettid() : 0);
	pl_watched->generation = pl_generation();
}

/* A child of vfork() or of a bare clone() has its parent's record. */
static bool has_own_record(void)
{
	return pl_watched && pl_watched->own_tid == gettid() &&
	       pl_watched->generation == pl_generation();
}

static bool recall_ids(struct pl_ids *ids)
{
	if (!has_own_record())
		return find_ids(ids);
	*ids = pl_watched->ids;
	return true;
}

static struct pl_task_report begin_report(enum pl_task_report_kind kind, struct pl_ids ids)
{
	return (struct pl_task_report){ kind, ids.pid, ids.ppid, ids.tid, pl_now_ns() };
}

static struct pl_task_report describe_self(enum pl_task_report_kind kind, struct pl_ids ids)
{
	struct pl_task_report report = begin_report(kind, ids);

	prctl(PR_GET_NAME, report.name);
	if (kind == PL_REPORT_EXEC || kind == PL_REPORT_END || kind == PL_REPORT_EXIT)
		report.usage = pl_usage_own(kind == PL_REPORT_EXIT ? RUSAGE_SELF : RUSAGE_THREAD);
	return report;
}

static void report_self(enum pl_task_report_kind kind, struct pl_ids ids)
{
	struct pl_task_report report = describe_self(kind, ids);

	send_report(&report);
}

void pl_report_self(enum pl_task_report_kind kind)
{
	PL_KEEP_ERRNO;
	PL_WITH_LEAVE_FOR(PL_NEEDS_USAGE);

	if (pl_report_queue.head && has_leave && pl_watched->ids.tid)
		report_self(kind, pl_watched->ids);
}

static void report_leaver(struct pl_ids ids, uint64_t spawn_ns)
{
	if (!pl_turnstile_serves(PL_REQUEST_LEAVING))
		return;

	struct pl_task_report report = describe_self(PL_REPORT_LEAVE, ids);

	report.spawn_ns = spawn_ns;
	send_report(&report);
	pl_pass_turnstile(PL_REQUEST_LEAVING, ids.tid);
}

static void leave(struct pl_ids ids)
{
	report_leaver(ids, 0);
}

static void announce_exec(struct pl_ids ids)
{
	if (ids.tid != ids.pid)
		report_self(PL_REPORT_EXECING, ids);
	if (pl_turnstile_serves(PL_REQUEST_NEWBORN) && !has_own_record())
		pl_pass_turnstile(pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) < NEWBORN_NS ?
					  PL_REQUEST_NEWBORN :
					  PL_REQUEST_RUNNING,
				  ids.tid);
}

static void take_back_exec(struct pl_ids ids)
{
	report_self(PL_REPORT_START, ids);
}

static void with_own_ids(void (*tell)(struct pl_ids ids))
{
	PL_UNCANCELLED;
	PL_KEEP_ERRNO;
	PL_WITH_LEAVE_FOR(PL_NEEDS_USAGE);
	struct pl_ids ids;

	if (pl_report_queue.head && has_leave && recall_ids(&ids))
		tell(ids);
}

void pl_report_leaving(void)
{
	with_own_ids(leave);
}

void pl_report_arguments(enum pl_arguments_kind kind, char *const *arguments)
{
	PL_UNCANCELLED;
	PL_KEEP_ERRNO;
	PL_WITH_LEAVE_FOR(PL_NEEDS_USAGE);
	struct pl_ids ids;

	if (pl_arguments_queue.head && has_leave && recall_ids(&ids))
		pl_send_arguments(kind, ids.pid, arguments);
}

void pl_tell_of_exec(char *const *arguments, bool keeps_agent)
{
	with_own_ids(announce_exec);
	if (keeps_agent)
		return;
	pl_report_leaving();
	pl_report_arguments(PL_ARGUMENTS_EXECING, arguments);
}

void pl_tell_of_failed_exec(void)
{
	with_own_ids(take_back_exec);
}

uint64_t pl_time_spawn(void)
{
	PL_WITH_LEAVE_FOR(PL_NEEDS_USAGE);

	return pl_report_queue.head && has_leave ? pl_now_ns() : 0;
}

/* In a container, the collector knows the child by another id, and finds it in /proc. */
void pl_tell_of_spawn(pid_t child, char *const *arguments, uint64_t spawn_ns)
{
	PL_KEEP_ERRNO;
	PL_WITH_LEAVE_FOR(PL_NEEDS_USAGE);

	if (!has_leave || pl_is_in_other_pid_namespace())
		return;
	report_leaver((struct pl_ids){ child, child, getpid() }, spawn_ns);
	pl_send_arguments(PL_ARGUMENTS_SPAWNED, child, arguments);
}

struct exit {
	struct pl_ids ids; /* of the thread that ends the process */
	pid_t proc_pid;	   /* as /proc has the process */
};

/* Gives 0 for a thread in a container that the agent has not seen start. */
static pid_t find_outer_tid(const struct exit *exit, pid_t proc_tid)
{
	if (exit->proc_pid == exit->ids.pid)
		return proc_tid;
	pl_for_each_watched(thread) if (READ_ONCE(thread->own_tid) ==
					proc_tid) return thread->ids.tid;
	return 0;
}

static int report_other_thread(pid_t proc_tid, void *data)
{
	const struct exit *exit = data;
	struct pl_task_report report = begin_report(PL_REPORT_END, exit->ids);
	struct pl_task_status status;

	report.tid = find_outer_tid(exit, proc_tid);
	if (report.tid && report.tid != exit->ids.tid &&
	    pl_proc_thread(exit->proc_pid, proc_tid, &status) == 0) {
		memcpy(report.name, status.name, sizeof(report.name));
		report.usage = status.usage;
		send_report(&report);
	}
	return 0;
}

static void report_other_threads(struct pl_ids ids)
{
	PL_WITH_LEAVE_FOR(PL_NEEDS_FILES);
	struct exit exit = { ids, has_leave && !pl_is_single_threaded() ? pl_proc_own_pid() : 0 };

	if (exit.proc_pid)
		pl_proc_each_thread(exit.proc_pid, report_other_thread, &exit);
}

void pl_report_exit(void)
{
	PL_UNCANCELLED;
	PL_KEEP_ERRNO;
	PL_WITH_LEAVE_FOR(PL_NEEDS_USAGE);
	struct pl_ids ids;

	pl_send_last_maps();
	pl_send_exit();
	if (!pl_report_queue.head || !has_leave || !recall_ids(&ids))
		return;
	report_other_threads(ids);
	report_self(PL_REPORT_END, ids);
	report_self(PL_REPORT_EXIT, ids);
}

/* Shells and Python's worker processes end here, and so run no destructor. */
void _exit(int status)
{
	pl_report_exit();
	if (pl_next_exit)
		pl_next_exit(status);
	for (;;)
		syscall(SYS_exit_group, status);
}

void _Exit(int status)
{
	_exit(status);
}

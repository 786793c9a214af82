/* Async-signal-safe. */
#include "agents/threads/report.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "agents/threads/sampler.h"
#include "base/clock.h"

#define SLOTS_TO_TRY 8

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

static struct pl_task_report begin_report(enum pl_task_report_kind kind, pid_t tid)
{
	return (struct pl_task_report){
		.kind = kind,
		.pid = getpid(),
		.ppid = getppid(),
		.tid = tid,
		.time_ns = pl_now_ns(),
	};
}

void pl_report_self(enum pl_task_report_kind kind)
{
	PL_KEEP_ERRNO;

	if (!pl_report_queue.head)
		return;

	struct pl_task_report report = begin_report(kind, gettid());

	prctl(PR_GET_NAME, report.name);
	if (kind != PL_REPORT_START && kind != PL_REPORT_FORK)
		report.usage = pl_usage_own(kind == PL_REPORT_EXIT ? RUSAGE_SELF : RUSAGE_THREAD);
	send_report(&report);
}

static int report_other_thread(pid_t tid, void *unused)
{
	struct pl_task_report report = begin_report(PL_REPORT_END, tid);
	struct pl_task_status status;

	if (tid != gettid() && pl_proc_thread(report.pid, tid, &status) == 0) {
		memcpy(report.name, status.name, sizeof(report.name));
		report.usage = status.usage;
		send_report(&report);
	}
	return 0;
}

void pl_report_exit(void)
{
	PL_KEEP_ERRNO;

	pl_send_last_maps();

	if (!pl_report_queue.head)
		return;
	pl_proc_each_thread(getpid(), report_other_thread, NULL);
	pl_report_self(PL_REPORT_END);
	pl_report_self(PL_REPORT_EXIT);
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

#include "agents/threads/report.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "agents/threads/sampler.h"
#include "base/clock.h"

struct pl_channel *pl_report_channel;
void (*pl_next_exit)(int);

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

	if (!pl_report_channel)
		return;

	struct pl_task_report report = begin_report(kind, gettid());

	prctl(PR_GET_NAME, report.name);
	if (kind != PL_REPORT_START && kind != PL_REPORT_FORK)
		report.usage = pl_usage_own(kind == PL_REPORT_EXIT ? RUSAGE_SELF : RUSAGE_THREAD);
	pl_channel_send(pl_report_channel, &report);
}

static int report_other_thread(pid_t tid, void *unused)
{
	struct pl_task_report report = begin_report(PL_REPORT_END, tid);
	struct pl_task_status status;

	if (tid != gettid() && pl_proc_thread(report.pid, tid, &status) == 0) {
		memcpy(report.name, status.name, sizeof(report.name));
		report.usage = status.usage;
		pl_channel_send(pl_report_channel, &report);
	}
	return 0;
}

void pl_report_exit(void)
{
	PL_KEEP_ERRNO;

	pl_send_last_maps();

	if (!pl_report_channel)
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

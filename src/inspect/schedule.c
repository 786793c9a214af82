#include "inspect/schedule.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/usage.h"
#include "inspect/arch.h"

static const char *const call_names[] = {
#include "system_calls.inc"
};

static ssize_t read_thread_file(pid_t pid, pid_t tid, const char *name, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, name);
	return pl_read_text(path, text, size);
}

bool pl_read_schedule(pid_t pid, pid_t tid, struct pl_schedule *schedule)
{
	char text[80], *at = text;

	if (read_thread_file(pid, tid, "schedstat", text, sizeof(text)) <= 0)
		return false;
	schedule->run_ns = strtoull(at, &at, 10);
	schedule->queue_ns = strtoull(at, &at, 10);
	schedule->nr_turns = strtoull(at, &at, 10);
	return schedule->nr_turns;
}

const char *pl_reason_name(enum pl_reason reason)
{
	static const char *const names[PL_IN_CALL] = {
		[PL_CPU_QUEUE] = "cpu-queue",	  [PL_PAGE_FAULT] = "page-fault",
		[PL_STOPPED] = "stopped",	  [PL_SLEEP] = "sleep",
		[PL_IN_UNKNOWN_CALL] = "syscall",
	};

	return reason < PL_IN_CALL ? names[reason] : call_names[reason - PL_IN_CALL];
}

static bool watches_nothing(long number, const uint64_t *arguments)
{
#ifdef SYS_poll
	if (number == SYS_poll || number == SYS_select)
		number = number == SYS_poll ? SYS_ppoll : SYS_pselect6;
#endif
	return (number == SYS_pselect6 && !(int)arguments[0]) ||
	       (number == SYS_ppoll && !(int)arguments[1]);
}

static enum pl_reason reason_of_call(long number, const struct pl_block_point *point)
{
	/* The calls of a 32-bit program have other numbers. */
	bool is_narrow = !((point->registers.pc | point->registers.values[PL_SP_REGISTER]) >> 32);

	if (is_narrow || (size_t)number >= ARRAY_SIZE(call_names) || !call_names[number])
		return PL_IN_UNKNOWN_CALL;
	return watches_nothing(number, point->arguments) ? PL_SLEEP :
							   (enum pl_reason)(PL_IN_CALL + number);
}

/* The file holds "running", or "-1 SP PC" outside a system call, or "NUMBER ARGUMENTS... SP PC". */
int pl_read_block_point(pid_t pid, pid_t tid, struct pl_block_point *point)
{
	char text[256], *at = text;
	ssize_t length = read_thread_file(pid, tid, "syscall", text, sizeof(text));
	struct pl_task_status status;

	*point = (struct pl_block_point){ PL_RUNNING };
	if (length <= 0)
		return length == -EACCES || length == -EPERM ||
				       pl_proc_thread(pid, tid, &status) == 0 ?
			       -EACCES :
			       -ESRCH;
	if (*text == 'r')
		return 0;

	long number = strtol(at, &at, 10);

	for (size_t i = 0; number >= 0 && i < ARRAY_SIZE(point->arguments); i++)
		point->registers.values[pl_arch_argument_registers[i]] = point->arguments[i] =
			strtoull(at, &at, 16);
	point->registers.values[PL_SP_REGISTER] = strtoull(at, &at, 16);
	point->registers.pc = strtoull(at, &at, 16);
	if (!point->registers.pc)
		point->reason = PL_REASON_UNKNOWN;
	else if (number >= 0)
		point->reason = reason_of_call(number, point);
	else if (pl_proc_thread(pid, tid, &status) == 0 && status.stopped)
		point->reason = PL_STOPPED;
	else
		point->reason = PL_PAGE_FAULT;
	return 0;
}

const char *pl_explain_refused_look(pid_t pid)
{
	struct stat file;
	long scope = 0;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/syscall", pid);
	if (stat(path, &file) != 0)
		return "this kernel has no /proc/PID/syscall";
	if (file.st_uid != geteuid())
		return geteuid() ?
			       "it takes the same user as the owner of the process, or root; a set-user-ID program, and one that has made itself not dumpable, count as root's" :
			       "the process is another user's, which takes CAP_SYS_PTRACE";
	pl_read_number("/proc/sys/kernel/yama/ptrace_scope", &scope);
	if (scope == 1)
		return "kernel.yama.ptrace_scope is 1, which allows it only for what perfloom has started, and not for daemons; 0 allows all of a user's own processes";
	if (scope > 1)
		return "kernel.yama.ptrace_scope is above 1; 1 allows it for what perfloom starts, and 0 for all of a user's own processes";
	return "a security module or a sandbox forbids reading /proc/PID/syscall and the memory of a process";
}

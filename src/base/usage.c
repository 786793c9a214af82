/* Async-signal-safe. */
#include "base/usage.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/print.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PPID = 4,
	STAT_MINFLT = 10,
	STAT_MAJFLT = 12,
	STAT_UTIME = 14,
	STAT_STIME = 15,
	STAT_NUM_THREADS = 20,
	STAT_STARTTIME = 22,
	STAT_STARTSTACK = 28,
};

#define OWN_THREAD (-1) /* in place of a pid */

struct path {
	char text[64];
};

/* /proc/PID/LEAF, or with a tid /proc/PID/task/TID/LEAF. */
static struct path proc_path(pid_t pid, pid_t tid, const char *leaf)
{
	struct path path;
	struct pl_printer printer = PL_PRINTER(path.text, -1);

	pl_print_text(&printer, "/proc/");
	if (pid == OWN_THREAD)
		pl_print_text(&printer, "thread-self");
	else
		pl_print_number(&printer, (uint64_t)pid);
	if (tid) {
		pl_print_text(&printer, "/task/");
		pl_print_number(&printer, (uint64_t)tid);
	}
	pl_print_char(&printer, '/');
	pl_print_text(&printer, leaf);
	return path;
}

static void set_faults(struct pl_usage *usage, uint64_t minor, uint64_t major)
{
	usage->values[PL_USAGE_MINOR_FAULTS] = minor;
	usage->values[PL_USAGE_MAJOR_FAULTS] = major;
	usage->values[PL_USAGE_FAULTS] = minor + major;
}

struct pl_usage pl_usage_from_rusage(const struct rusage *rusage)
{
	struct pl_usage usage;

	usage.values[PL_USAGE_CPU_NS] =
		pl_timeval_ns(rusage->ru_utime) + pl_timeval_ns(rusage->ru_stime);
	usage.values[PL_USAGE_SWITCHES] = (uint64_t)(rusage->ru_nvcsw + rusage->ru_nivcsw);
	set_faults(&usage, (uint64_t)rusage->ru_minflt, (uint64_t)rusage->ru_majflt);
	return usage;
}

struct pl_usage pl_usage_own(int who)
{
	struct rusage rusage = { 0 };

	getrusage(who, &rusage);

	struct pl_usage usage = pl_usage_from_rusage(&rusage);

	usage.values[PL_USAGE_CPU_NS] = pl_clock_ns(
		who == RUSAGE_THREAD ? CLOCK_THREAD_CPUTIME_ID : CLOCK_PROCESS_CPUTIME_ID);
	return usage;
}

static int read_stat(pid_t pid, pid_t tid, struct pl_task_status *status)
{
	uint64_t fields[STAT_STARTSTACK + 1] = { 0 };
	uint64_t tick_ns = NS_PER_S / getauxval(AT_CLKTCK);
	char text[512];
	ssize_t length = pl_read_text(proc_path(pid, tid, "stat").text, text, sizeof(text));

	if (length < 0)
		return (int)length;

	/* The name may hold spaces and parentheses itself. */
	char *name = strchr(text, '('), *at = strrchr(text, ')');

	if (!name || !at || at < name || strlen(at) < 4)
		return -ESRCH;

	*status = (struct pl_task_status){ .runnable = at[2] == 'R',
					   .sleeping = at[2] == 'S',
					   .stopped = at[2] == 'T' || at[2] == 't',
					   .ended = at[2] == 'Z' || at[2] == 'X' };
	memcpy(status->name, name + 1, pl_min((size_t)(at - name - 1), PL_COMM_SIZE - 1));
	at += 3;
	for (int field = STAT_STATE + 1; field <= STAT_STARTSTACK; field++)
		fields[field] = strtoull(at, &at, 10);

	status->ppid = (pid_t)fields[STAT_PPID];
	status->nr_threads = (unsigned int)fields[STAT_NUM_THREADS];
	status->birth_ns = fields[STAT_STARTTIME] * tick_ns;
	status->stack_start = fields[STAT_STARTSTACK];
	status->usage.values[PL_USAGE_CPU_NS] = (fields[STAT_UTIME] + fields[STAT_STIME]) * tick_ns;
	set_faults(&status->usage, fields[STAT_MINFLT], fields[STAT_MAJFLT]);
	return 0;
}

/* The sum of the numbers after each `key` in a status file, whose lines can be of any length. */
static int64_t sum_status(pid_t pid, pid_t tid, const char *key)
{
	pl_autoclose int fd = open(proc_path(pid, tid, "status").text, O_RDONLY | O_CLOEXEC);
	char chunk[512], line[64];
	size_t length = 0;
	int64_t sum = 0;
	ssize_t count;

	if (fd < 0)
		return -errno;
	while ((count = read(fd, chunk, sizeof(chunk))) > 0) {
		for (ssize_t i = 0; i < count; i++) {
			if (chunk[i] != '\n') {
				if (length < sizeof(line) - 1)
					line[length++] = chunk[i];
				continue;
			}
			line[length] = '\0';
			length = 0;

			const char *found = strstr(line, key);

			if (found && strncmp(line, "Name:", 5) != 0)
				sum += strtol(found + strlen(key), NULL, 10);
		}
	}
	return count < 0 ? -errno : sum;
}

/* The kernel's encoding of the CPU clock of a process or thread. */
static clockid_t cpu_clock(pid_t id, bool thread)
{
	return (clockid_t)(~(unsigned int)id << 3 | (thread ? 4 : 0) | 2);
}

uint64_t pl_proc_cpu_ns(pid_t pid, pid_t tid)
{
	long ns;

	return pl_read_number(proc_path(pid, tid, "schedstat").text, &ns) && ns > 0 ? (uint64_t)ns :
										      0;
}

uint64_t pl_sibling_cpu_ns(pid_t tid)
{
	return pl_clock_ns(cpu_clock(tid, true));
}

int pl_proc_thread(pid_t pid, pid_t tid, struct pl_task_status *status)
{
	struct timespec time;

	PL_TRY(read_stat(pid, tid, status));

	int64_t switches = sum_status(pid, tid, "voluntary_ctxt_switches:");

	if (switches < 0)
		return (int)switches;
	status->usage.values[PL_USAGE_SWITCHES] = (uint64_t)switches;

	/* Only its own process may read a thread's clock. schedstat lags by a tick at most. */
	if (clock_gettime(cpu_clock(tid, true), &time) == 0)
		status->usage.values[PL_USAGE_CPU_NS] = pl_timespec_ns(time);
	else
		status->usage.values[PL_USAGE_CPU_NS] =
			pl_proc_cpu_ns(pid, tid) ?: status->usage.values[PL_USAGE_CPU_NS];
	return 0;
}

uint64_t pl_process_cpu_ns(pid_t pid)
{
	struct timespec time;

	return clock_gettime(cpu_clock(pid, false), &time) == 0 ? pl_timespec_ns(time) : 0;
}

int pl_proc_process(pid_t pid, struct pl_task_status *status)
{
	int err = read_stat(pid, 0, status);

	if (err)
		return err;
	/* The state is that of the first thread, which the others can outlive. */
	status->ended &= status->nr_threads <= 1;
	status->usage.values[PL_USAGE_CPU_NS] =
		pl_process_cpu_ns(pid) ?: status->usage.values[PL_USAGE_CPU_NS];
	return 0;
}

pid_t pl_proc_owner(pid_t tid)
{
	return (pid_t)sum_status(tid, 0, "Tgid:");
}

int pl_proc_each_thread(pid_t pid, pl_pid_visitor *visit, void *data)
{
	pl_autoclose int fd =
		open(proc_path(pid, 0, "task").text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_Alignas(struct dirent64) char entries[1024];
	ssize_t size;

	if (fd < 0)
		return -errno;
	while ((size = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(entries + at);
			pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
			int result = tid > 0 ? visit(tid, data) : 0;

			if (result)
				return result;
			at += entry->d_reclen;
		}
	}
	return size < 0 ? -errno : 0;
}

int pl_proc_each_child(pid_t pid, pid_t tid, pl_pid_visitor *visit, void *data)
{
	pl_autoclose int fd = open(proc_path(pid, tid, "children").text, O_RDONLY | O_CLOEXEC);
	char chunk[1024];
	pid_t child = 0;
	ssize_t count;

	if (fd < 0)
		return -errno;
	while ((count = read(fd, chunk, sizeof(chunk))) > 0) {
		for (ssize_t i = 0; i < count; i++) {
			if (chunk[i] != ' ') {
				child = child * 10 + (chunk[i] - '0');
				continue;
			}

			int result = visit(child, data);

			if (result)
				return result;
			child = 0;
		}
	}
	return count < 0 ? -errno : 0;
}

pid_t pl_proc_own_pid(void)
{
	char target[16] = "";

	return readlinkat(AT_FDCWD, "/proc/self", target, sizeof(target) - 1) > 0 ?
		       (pid_t)strtol(target, NULL, 10) :
		       0;
}

uint64_t pl_own_namespace(const char *kind)
{
	struct stat status;
	char leaf[16];
	struct pl_printer printer = PL_PRINTER(leaf, -1);

	pl_print_text(&printer, "ns/");
	pl_print_text(&printer, kind);
	return stat(proc_path(OWN_THREAD, 0, leaf).text, &status) == 0 ? status.st_ino : 0;
}

uint64_t pl_own_library_kb(void)
{
	int64_t kb = sum_status(OWN_THREAD, 0, "VmLib:");

	return kb > 0 ? (uint64_t)kb : 0;
}

unsigned int pl_count_seccomp_filters(void)
{
	int64_t mode = sum_status(OWN_THREAD, 0, "Seccomp:");

	if (mode <= 0)
		return mode < 0 && prctl(PR_GET_SECCOMP) > 0;

	/* Before Linux 5.9 there is only the mode. */
	int64_t count = sum_status(OWN_THREAD, 0, "Seccomp_filters:");

	return count > 0 ? (unsigned int)count : 1;
}

/* What the kernel accounts for every task without perf_event. All of it is async-signal-safe. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "base/util.h"

#define PL_COMM_SIZE 16
#define PL_MAX_PID (1 << 22) /* the highest that kernel.pid_max can be */

static inline bool pl_is_pid(int64_t id)
{
	return id > 0 && id <= PL_MAX_PID;
}

enum pl_usage_field {
	PL_USAGE_NONE = -1,
	PL_USAGE_CPU_NS,
	PL_USAGE_FAULTS,
	PL_USAGE_MINOR_FAULTS,
	PL_USAGE_MAJOR_FAULTS,
	PL_USAGE_SWITCHES,
	PL_NR_USAGE_FIELDS,
};

struct pl_usage {
	uint64_t values[PL_NR_USAGE_FIELDS];
};

struct pl_usage pl_usage_from_rusage(const struct rusage *rusage);

/* Of the calling thread (RUSAGE_THREAD) or process (RUSAGE_SELF), with the exact CPU time. */
struct pl_usage pl_usage_own(int who);

/* A task as /proc shows it. */
struct pl_task_status {
	char name[PL_COMM_SIZE];
	pid_t ppid;
	unsigned int nr_threads;
	bool runnable;
	bool sleeping;	      /* and not waiting for a disk */
	bool stopped;	      /* by a signal, or by a debugger */
	bool ended;	      /* a zombie, whose figures are final */
	uint64_t birth_ns;    /* on CLOCK_BOOTTIME, rounded down to a clock tick */
	uint64_t stack_start; /* 0 unless we may inspect the process */
	struct pl_usage usage;
};

/* These give 0 or -errno, and set no message. */

int pl_proc_thread(pid_t pid, pid_t tid, struct pl_task_status *status);

/* Only the CPU time of a thread of another process, which is quicker. 0 if it is unknown. */
uint64_t pl_proc_cpu_ns(pid_t pid, pid_t tid);

/* The same for a thread of this process, exactly and with no /proc. */
uint64_t pl_sibling_cpu_ns(pid_t tid);

/* The same for all threads of a process, also those that have exited. */
uint64_t pl_process_cpu_ns(pid_t pid);

/* The usage includes threads that have exited, but for switches, which /proc lacks: they are 0. */
int pl_proc_process(pid_t pid, struct pl_task_status *status);

/* A visitor that gives anything but 0 ends the walk, which then gives that. */
typedef int pl_pid_visitor(pid_t id, void *data);

int pl_proc_each_thread(pid_t pid, pl_pid_visitor *visit, void *data);
int pl_proc_each_child(pid_t pid, pid_t tid, pl_pid_visitor *visit, void *data);

/* The process that a thread is in. */
pid_t pl_proc_owner(pid_t tid);

/* The pid under which /proc has the caller, or 0. */
pid_t pl_proc_own_pid(void);

/* The number of the calling thread's namespace of a kind such as "pid", or 0 if it is unknown. */
uint64_t pl_own_namespace(const char *kind);

/* The size of the code of this process's libraries, in kB, or 0 if it is unknown. */
uint64_t pl_own_library_kb(void);

/* How many the calling thread is under. Where the kernel does not count them, it is 0 or 1. */
unsigned int pl_count_seccomp_filters(void);

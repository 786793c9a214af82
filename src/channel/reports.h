/* What the threads agent tells the collector, through a queue. */
#pragma once

#include "base/usage.h"

enum pl_task_report_kind {
	PL_REPORT_EXEC = 1, /* a program has been loaded, with this as its only thread */
	PL_REPORT_FORK,	    /* the first thread of a new process */
	PL_REPORT_START,    /* a new thread, or one whose exec has failed */
	PL_REPORT_EXECING,  /* A thread that is not the first is about to call exec. */
	PL_REPORT_LEAVE,    /* The thread starts a program that will not load the agent. */
	PL_REPORT_END,	    /* a thread's last figures */
	PL_REPORT_EXIT,	    /* a process's last figures, with those of its ended threads */
};

struct pl_task_report {
	uint32_t kind;
	int32_t pid;
	int32_t ppid;
	int32_t tid;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	/* When a parent that reports its child called posix_spawn(). 0 in all other reports. */
	uint64_t spawn_ns;
	char name[PL_COMM_SIZE];
	struct pl_usage usage;
};

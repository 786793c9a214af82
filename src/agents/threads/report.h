/* The reports of the threads agent. Async-signal-safe, and safe in a child of vfork(). */
#pragma once

#include "channel/arguments.h"
#include "channel/queue.h"
#include "channel/reports.h"

extern struct pl_queue pl_report_queue PL_HIDDEN; /* It has no head if nobody wants reports. */
extern void (*pl_next_exit)(int) PL_HIDDEN;

/* These two are for a thread that has a record in `pl_watched`. */
void pl_identify_self(void);
void pl_report_self(enum pl_task_report_kind kind);

void pl_report_arguments(enum pl_arguments_kind kind, char *const *arguments);

/* Has the collector follow the caller's children as if they had no agent. */
void pl_report_leaving(void);

/* Reports the end of every thread of the process, and then that of the process. */
void pl_report_exit(void);

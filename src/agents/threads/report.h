/* The reports of the threads agent. Async-signal-safe, and safe in a child of vfork(). */
#pragma once

#include "channel/writer.h"

extern struct pl_channel *pl_report_channel PL_HIDDEN; /* NULL: report nothing */
extern void (*pl_next_exit)(int) PL_HIDDEN;

void pl_report_self(enum pl_task_report_kind kind);

/* Reports the end of every thread of the process, and then that of the process. */
void pl_report_exit(void);

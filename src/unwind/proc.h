/* Reading the files that /proc has for a live process. These set no message. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

FILE *pl_open_proc_file(pid_t pid, const char *name);

/* Gives what follows `key` in the first record of a /proc file that starts so. The caller frees. */
char *pl_find_proc_record(pid_t pid, const char *name, int separator, const char *key);

/* In a container, a thread knows itself by another id than we do. */
pid_t pl_find_inner_tid(pid_t tid);

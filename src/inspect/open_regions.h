/* The open regions of live processes, read from outside without stopping them. */
#pragma once

#include <sys/types.h>

/* Writes those of a process and its descendants. Gives how many mark regions, or an error. */
int pl_print_live_regions(pid_t pid, int fd);

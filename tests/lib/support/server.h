/*
 * A made-up server with two sockets: its PMUs in sysfs, and a stand-in for their drivers.
 *
 * Every event of the core counts page faults, and every event of a socket counts nanoseconds. The
 * stand-in keeps the kernel's rules for groups, top-down events, modes and samples.
 */
#pragma once

#include "counters/perf.h"
#include "support/sets.h"

#define CORE_COUNTERS 4 /* beside those for top-down events */
#define HIGHEST_PRECISION 2

enum {
	MSR_PMU = 30,
	POWER_PMU,
	FIRST_IMC_PMU,
	SECOND_IMC_PMU,
};

/* Makes pl_pmu_folder and pl_tracefs_folders lead to the server, until the process ends. */
void become_server(void);

/* Writes a file below pl_pmu_folder, with the folders on its way. NULL for the text removes it. */
void put_pmu_file(const char *path, const char *text);

/* A test's __wrap_pl_perf_syscall() calls this, and gives it the real one. */
int open_on_server(__typeof__(pl_perf_syscall) *real, const struct perf_event_attr *attr, pid_t tid,
		   int cpu, int group_fd);

/* The number of events in the largest group that the stand-in has opened since the last call. */
unsigned int take_largest_group(void);

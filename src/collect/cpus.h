/*
 * Counting whole CPUs: every counter of a run that has `options->cpus`, and otherwise those that
 * belong to no task, such as a socket's energy. They give totals, and no rows.
 */
#pragma once

#include "collect/run.h"

struct pl_cpu_counters;

/* Gives the CPUs that are online. */
int pl_online_cpus(pl_cpu_list *cpus);

/* Fails, with the reason and the remedy, unless this user can count each of these CPUs. */
int pl_check_cpus(const pl_cpu_list *cpus);

/* `*counters` stays NULL if the run has no such counter. Free them also on failure. */
int pl_cpu_counters_open(struct pl_run *run, struct pl_cpu_counters **counters);

/* These do nothing for NULL. */
void pl_cpu_counters_free(struct pl_cpu_counters *counters);
void pl_cpu_counters_start(struct pl_cpu_counters *counters);
void pl_cpu_counters_stop(struct pl_cpu_counters *counters);

/* Puts the counts so far into the run's totals, and adds its notes. */
void pl_cpu_counters_settle(struct pl_cpu_counters *counters);

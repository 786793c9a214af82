/* The PMUs that the kernel describes in sysfs, and the events that they name there. */
#pragma once

#include "events/event.h"

/* Where sysfs lists the PMUs. It is a variable so that tests can make up a machine. */
extern const char *pl_pmu_folder PL_HIDDEN;

/* Reads the PMU's file whose name is formatted. Gives the length or -errno, and sets no message. */
ssize_t pl_pmu_read(const char *pmu, char *text, size_t size, const char *format, ...)
	PL_PRINTF(4, 5);

bool pl_pmu_number(const char *pmu, const char *file, long *value);

/* Adds the names in one of the PMU's folders, sorted. A folder that is missing has none. */
int pl_pmu_files(const char *pmu, const char *folder, pl_strings *names);

/* Whether it is the PMU of the cores, or of one type of them. */
bool pl_pmu_is_core(const char *pmu);

/* Whether it counts whole CPUs or sockets, and never a task. */
bool pl_pmu_is_of_cpus(const char *pmu);

/*
 * Adds the PMU with that name, or else all of its family. The family "uncore_imc" has
 * "uncore_imc_0", "uncore_imc_1" and so on, and its count is their sum.
 */
int pl_pmu_find(const char *name, pl_strings *pmus);

/* Adds the name of each family, and of each PMU that is in none. */
int pl_pmu_families(pl_strings *names);

/* Adds "PMU/NAME/" for each event that a PMU or a family names. */
int pl_pmu_list_events(pl_strings *names);

/* One perf event of a counter with `of_cpus`. It is opened with this type, pid -1 and this CPU. */
struct pl_place {
	uint32_t type;
	int cpu;
};

typedef PL_VEC(struct pl_place) pl_place_list;

/*
 * Adds each place of a counter with `of_cpus`, whose count is the sum over them. There is at least
 * one. Counters with the same `pmu` get the same list, and make a group at each place.
 */
int pl_counter_places(const struct pl_counter *counter, pl_place_list *places);

/* These two fill in an event from its name, which has no modifiers left. */

/* For "PMU/TERMS/", and for a sum of those with one for each core type of a hybrid CPU. */
int pl_pmu_encode(struct pl_event *event);

/* For a name with no PMU in front. Gives -ESRCH, with no message, if no PMU has it. */
int pl_pmu_encode_alias(struct pl_event *event);

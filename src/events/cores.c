#include "events/cores.h"

#include <glob.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"

struct pl_core_types pl_core_types_find(void)
{
	struct pl_core_types cores = { 0 };
	glob_t found;

	/* A core PMU lists its CPUs in "cpus". The others have "cpumask", or neither. */
	if (glob("/sys/bus/event_source/devices/*/cpus", 0, NULL, &found) != 0)
		return cores;
	for (size_t i = 0; i < found.gl_pathc && cores.count < PL_MAX_CORE_TYPES; i++) {
		char *path = found.gl_pathv[i];
		long type;

		/* The list is empty if all cores of the type are offline. */
		if (!pl_read_number(path, &type))
			continue;
		memcpy(strrchr(path, '/'), "/type", sizeof("/type"));
		if (!pl_read_number(path, &type))
			continue;
		*strrchr(path, '/') = '\0';
		snprintf(cores.pmu_names[cores.count], sizeof(cores.pmu_names[0]), "%s",
			 strrchr(path, '/') + 1);
		cores.pmu_types[cores.count++] = (uint32_t)type;
	}
	globfree(&found);
	if (cores.count == 1)
		cores.count = 0;
	return cores;
}

struct pl_counter pl_counter_on_all_cores(uint32_t type, uint64_t config)
{
	struct pl_core_types cores = pl_core_types_find();
	struct pl_counter counter = { .nr_parts = 1, .parts = { { type, config } } };

	for (unsigned int i = 0; i < cores.count; i++) {
		uint64_t pmu = cores.pmu_types[i];

		if (type == PERF_TYPE_RAW)
			counter.parts[i] = (struct pl_encoding){ (uint32_t)pmu, config };
		else
			counter.parts[i] =
				(struct pl_encoding){ type, config | pmu << PERF_PMU_TYPE_SHIFT };
		counter.nr_parts = i + 1;
	}
	return counter;
}

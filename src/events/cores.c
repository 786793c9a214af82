#include "events/cores.h"
#include "base/perf_compat.h"

#include <dirent.h>
#include <stdio.h>

/* Only a core PMU has the file "cpus". It is empty if all of the PMU's cores are offline. */
static int is_core_pmu(const struct dirent *pmu)
{
	long cpu;

	return pl_pmu_number(pmu->d_name, "cpus", &cpu);
}

/* This avoids glob(), which in glibc frees twice when memory runs out. */
struct pl_core_types pl_core_types_find(void)
{
	struct pl_core_types cores = { 0 };
	pl_autofree struct dirent **pmus = NULL;
	int count = scandir(pl_pmu_folder, &pmus, is_core_pmu, alphasort);
	long type;

	for (int i = 0; i < count; i++) {
		if (cores.count < PL_MAX_CORE_TYPES &&
		    pl_pmu_number(pmus[i]->d_name, "type", &type)) {
			snprintf(cores.pmu_names[cores.count], sizeof(cores.pmu_names[0]), "%.31s",
				 pmus[i]->d_name);
			cores.pmu_types[cores.count++] = (uint32_t)type;
		}
		free(pmus[i]);
	}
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

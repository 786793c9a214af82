/* The core types of a hybrid CPU. Each has a PMU of its own, which counts only on its cores. */
#pragma once

#include "events/pmu.h"

struct pl_core_types {
	unsigned int count; /* It is 0 unless the CPU is hybrid. */
	uint32_t pmu_types[PL_MAX_CORE_TYPES];
	char pmu_names[PL_MAX_CORE_TYPES][32]; /* The kernel's names, such as "cpu_atom". */
};

struct pl_core_types pl_core_types_find(void);

/* A counter for a generic or raw hardware event, with a part for each core type. */
struct pl_counter pl_counter_on_all_cores(uint32_t type, uint64_t config);

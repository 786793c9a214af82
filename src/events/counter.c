/* What kind of thing a counter counts. */

#include "base/perf_compat.h"
#include "events/exact.h"

struct pl_counter pl_software_counter(uint64_t config)
{
	return (struct pl_counter){
		.nr_parts = 1,
		.parts = { { .type = PERF_TYPE_SOFTWARE, .config = config } },
	};
}

bool pl_counter_equal(const struct pl_counter *a, const struct pl_counter *b)
{
	if (a->mode != b->mode || a->busy_only != b->busy_only || a->nr_parts != b->nr_parts ||
	    a->precise != b->precise || a->group != b->group || strcmp(a->pmu, b->pmu) != 0)
		return false;
	for (unsigned int i = 0; i < a->nr_parts; i++) {
		const struct pl_encoding *x = &a->parts[i], *y = &b->parts[i];

		if (x->type != y->type || x->config != y->config || x->config1 != y->config1 ||
		    x->config2 != y->config2)
			return false;
	}
	return true;
}

static bool is_software(const struct pl_counter *counter, uint64_t config)
{
	return counter->parts[0].type == PERF_TYPE_SOFTWARE && counter->parts[0].config == config &&
	       !counter->of_cpus;
}

bool pl_counter_is_hardware(const struct pl_counter *counter)
{
	uint32_t type = counter->parts[0].type;

	return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
	       type != PL_TYPE_EXACT && !counter->beside_core;
}

/* Gives the type of the PMU that a part names on a hybrid CPU, and 0 on any other. */
static uint32_t core_type_of(const struct pl_counter *counter, unsigned int part)
{
	const struct pl_encoding *encoding = &counter->parts[part];

	if (counter->nr_parts == 1 && !counter->misses_cores)
		return 0;
	if (encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE)
		return (uint32_t)(encoding->config >> 32);
	return encoding->type;
}

int pl_counter_leading_part(const struct pl_counter *leader, const struct pl_counter *member,
			    unsigned int part)
{
	if (!member->group || leader->group != member->group ||
	    strcmp(leader->pmu, member->pmu) != 0)
		return -1;
	for (unsigned int i = 0; i < leader->nr_parts; i++)
		if (core_type_of(leader, i) == core_type_of(member, part))
			return (int)i;
	return -1;
}

bool pl_counter_is_time(const struct pl_counter *counter)
{
	return is_software(counter, PERF_COUNT_SW_TASK_CLOCK) ||
	       is_software(counter, PERF_COUNT_SW_CPU_CLOCK);
}

bool pl_counter_is_faults(const struct pl_counter *counter)
{
	return is_software(counter, PERF_COUNT_SW_PAGE_FAULTS);
}

bool pl_counter_is_cycles(const struct pl_counter *counter)
{
	uint32_t config = (uint32_t)counter->parts[0].config; /* The upper half is a core type. */

	return counter->parts[0].type == PERF_TYPE_HARDWARE &&
	       (config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_REF_CPU_CYCLES);
}

bool pl_counter_needs_kernel(const struct pl_counter *counter)
{
	return is_software(counter, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       is_software(counter, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       is_software(counter, PERF_COUNT_SW_CGROUP_SWITCHES) ||
	       counter->parts[0].type == PERF_TYPE_TRACEPOINT;
}

enum pl_usage_field pl_counter_usage_field(const struct pl_counter *counter)
{
	if (pl_counter_is_time(counter))
		return PL_USAGE_CPU_NS;
	if (is_software(counter, PERF_COUNT_SW_CONTEXT_SWITCHES))
		return PL_USAGE_SWITCHES;
	/* Usage figures do not tell the faults of user mode from those of kernel mode. */
	if (counter->mode == PL_MODE_USER || counter->mode == PL_MODE_KERNEL)
		return PL_USAGE_NONE;
	if (is_software(counter, PERF_COUNT_SW_PAGE_FAULTS))
		return PL_USAGE_FAULTS;
	if (is_software(counter, PERF_COUNT_SW_PAGE_FAULTS_MIN))
		return PL_USAGE_MINOR_FAULTS;
	if (is_software(counter, PERF_COUNT_SW_PAGE_FAULTS_MAJ))
		return PL_USAGE_MAJOR_FAULTS;
	return PL_USAGE_NONE;
}

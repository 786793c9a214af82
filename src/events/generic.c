#include "events/generic.h"

#include "base/perf_compat.h"
#include "base/spelling.h"

#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define CACHE(cache, op, result)                                                              \
	PERF_TYPE_HW_CACHE, (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##op << 8 | \
			     PERF_COUNT_HW_CACHE_RESULT_##result << 16)

/* clang-format off */
#define ACCESSES(prefix, cache, op, one, many, where)                                      \
	{ prefix "-" many, NULL, CACHE(cache, op, ACCESS), many " that go to " where },    \
	{ prefix "-" one "-misses", NULL, CACHE(cache, op, MISS), many " that miss " where }
#define LOADS(prefix, cache, where) ACCESSES(prefix, cache, READ, "load", "loads", where)
#define STORES(prefix, cache, where) ACCESSES(prefix, cache, WRITE, "store", "stores", where)
#define PREFETCHES(prefix, cache, where) \
	ACCESSES(prefix, cache, PREFETCH, "prefetch", "prefetches", where)

static const struct pl_generic_event events[] = {
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "CPU time, in user and kernel mode" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "CPU time of a task; elapsed time of a CPU" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "times a thread left its CPU" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "moves to another CPU" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults, minor and major" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults that needed no I/O" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for I/O" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses that trapped" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "instructions the kernel emulated" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "switches to another cgroup's task" },

	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "core cycles" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "cycles at the nominal frequency" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus cycles" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "retired instructions" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "retired branches" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "mispredicted branches" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES), "cache accesses; the CPU picks the level" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "misses among cache-references" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "cycles in which the front end delivered nothing" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "cycles in which the back end accepted nothing" },

	LOADS("L1-dcache", L1D, "the level 1 data cache"),
	STORES("L1-dcache", L1D, "the level 1 data cache"),
	PREFETCHES("L1-dcache", L1D, "the level 1 data cache"),
	LOADS("L1-icache", L1I, "the level 1 instruction cache"),
	PREFETCHES("L1-icache", L1I, "the level 1 instruction cache"),
	LOADS("LLC", LL, "the last cache level"),
	STORES("LLC", LL, "the last cache level"),
	PREFETCHES("LLC", LL, "the last cache level"),
	LOADS("dTLB", DTLB, "the data TLB"),
	STORES("dTLB", DTLB, "the data TLB"),
	PREFETCHES("dTLB", DTLB, "the data TLB"),
	LOADS("iTLB", ITLB, "the instruction TLB"),
	LOADS("branch", BPU, "the branch predictor"),
	LOADS("node", NODE, "the local NUMA node"),
	STORES("node", NODE, "the local NUMA node"),
	PREFETCHES("node", NODE, "the local NUMA node"),
};
/* clang-format on */

const struct pl_generic_event *pl_generic_at(size_t index)
{
	return index < ARRAY_SIZE(events) ? &events[index] : NULL;
}

const struct pl_generic_event *pl_generic_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (pl_same_name(name, events[i].name) ||
		    (events[i].alias && pl_same_name(name, events[i].alias)))
			return &events[i];
	return NULL;
}

const struct pl_generic_event *pl_generic_by_encoding(uint32_t type, uint64_t config)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (events[i].type == type && events[i].config == config)
			return &events[i];
	return NULL;
}

bool pl_is_raw_code(const char *name, uint64_t *code)
{
	if (name[0] != 'r' && name[0] != 'R')
		return false;

	const char *digits = name + (strncasecmp(name + 1, "0x", 2) == 0 ? 3 : 1);
	size_t length = strspn(digits, "0123456789abcdefABCDEF");

	*code = strtoull(digits, NULL, 16);
	return length > 0 && length <= 16 && !digits[length];
}

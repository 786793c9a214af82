#include "events/exact.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/spelling.h"

#define EXACT(counter) (1U << PL_EXACT_##counter)
#define SIMULATED(counter) (1U << PL_SIMULATED_##counter)

/* Accesses that miss a level of the caches. Those that miss "level 0" are all that there are. */
#define PAST(level, all, misses) (1U << ((level) ? (misses) + (level)-1 : (all)))
#define FETCHES(level) PAST(level, PL_SIMULATED_FETCHES, PL_SIMULATED_FETCH_MISSES)
#define READS(level) PAST(level, PL_SIMULATED_READS, PL_SIMULATED_READ_MISSES)
#define WRITES(level) PAST(level, PL_SIMULATED_WRITES, PL_SIMULATED_WRITE_MISSES)
#define DATA(level) (READS(level) | WRITES(level))
#define ALL(level) (DATA(level) | FETCHES(level))

#define BRANCHES (EXACT(CONDITIONAL) | EXACT(UNCONDITIONAL))
#define BRANCH_MISSES (SIMULATED(CONDITIONAL_MISSES) | SIMULATED(INDIRECT_MISSES))

/* clang-format off */
/* An event that has only PAPI's name, and so PAPI's description. */
#define PRESET(name, ...) { "PAPI_" #name, "PAPI_" #name, NULL, __VA_ARGS__ }
#define CACHE_PRESETS(L, n)                                \
	PRESET(L##_DCM, DATA(n)),                          \
	PRESET(L##_TCM, ALL(n)),                           \
	PRESET(L##_DCA, DATA((n) - 1)),                    \
	PRESET(L##_ICA, FETCHES((n) - 1)),                 \
	PRESET(L##_TCA, ALL((n) - 1)),                     \
	PRESET(L##_TCR, READS((n) - 1) | FETCHES((n) - 1)), \
	PRESET(L##_TCW, WRITES((n) - 1)),                  \
	PRESET(L##_DCH, DATA((n) - 1), DATA(n)),           \
	PRESET(L##_ICH, FETCHES((n) - 1), FETCHES(n)),     \
	PRESET(L##_TCH, ALL((n) - 1), ALL(n))

static const struct pl_exact_event events[] = {
	{ "instructions", "PAPI_TOT_INS", "instructions, with each round of a REP", EXACT(INSTRUCTIONS) },
	{ "retired-instructions", "PAPI_TOT_INS", "instructions, as a CPU counts them: a REP is one", EXACT(RETIRED) },
	{ "branches", "PAPI_BR_INS", "jumps, calls and returns", BRANCHES },
	{ "branch-loads", NULL, "the same as branches", BRANCHES },
	{ "conditional-branches", "PAPI_BR_CN", "branches that test something", EXACT(CONDITIONAL) },
	{ "unconditional-branches", "PAPI_BR_UCN", "all other branches", EXACT(UNCONDITIONAL) },
	{ "taken-branches", "PAPI_BR_TKN", "conditional branches that were taken", EXACT(TAKEN) },
	{ "not-taken-branches", "PAPI_BR_NTK", "conditional branches that were not", EXACT(CONDITIONAL), EXACT(TAKEN) },
	{ "loads", "PAPI_LD_INS", "instructions that read memory", EXACT(LOADS) },
	{ "stores", "PAPI_SR_INS", "instructions that write memory", EXACT(STORES) },
	{ "loads-and-stores", "PAPI_LST_INS", "the sum of the two", EXACT(LOADS) | EXACT(STORES) },
	{ "bytes-loaded", NULL, "bytes that instructions read", EXACT(BYTES_LOADED) },
	{ "bytes-stored", NULL, "bytes that instructions write", EXACT(BYTES_STORED) },
	{ "bytes-loaded-and-stored", NULL, "the sum of the two", EXACT(BYTES_LOADED) | EXACT(BYTES_STORED) },
	{ "fp-instructions", "PAPI_FP_INS", "floating-point arithmetic instructions", EXACT(FP_INSTRUCTIONS) },
	{ "fp-operations", "PAPI_FP_OPS", "their operations: one a lane, two for FMA", EXACT(SINGLE) | EXACT(DOUBLE) },
	{ "sp-operations", "PAPI_SP_OPS", "those in single precision", EXACT(SINGLE) },
	{ "dp-operations", "PAPI_DP_OPS", "those in double precision or on the x87", EXACT(DOUBLE) },

	{ "L1-dcache-loads", "PAPI_L1_DCR", "reads of data", READS(0) },
	{ "L1-dcache-load-misses", "PAPI_L1_LDM", "reads that miss the level 1 data cache", READS(1) },
	{ "L1-dcache-stores", "PAPI_L1_DCW", "writes of data that the instruction has not read", WRITES(0) },
	{ "L1-dcache-store-misses", "PAPI_L1_STM", "writes that miss the level 1 data cache", WRITES(1) },
	{ "L1-icache-loads", "PAPI_L1_ICR", "fetches of instructions", FETCHES(0) },
	{ "L1-icache-load-misses", "PAPI_L1_ICM", "fetches that miss the level 1 instruction cache", FETCHES(1) },
	{ "L2-loads", "PAPI_L2_DCR", "reads that go to the level 2 cache", READS(1) },
	{ "L2-load-misses", "PAPI_L2_LDM", "reads that miss the level 2 cache", READS(2) },
	{ "L2-stores", "PAPI_L2_DCW", "writes that go to the level 2 cache", WRITES(1) },
	{ "L2-store-misses", "PAPI_L2_STM", "writes that miss the level 2 cache", WRITES(2) },
	{ "L2-fetches", "PAPI_L2_ICR", "fetches that go to the level 2 cache", FETCHES(1) },
	{ "L2-fetch-misses", "PAPI_L2_ICM", "fetches that miss the level 2 cache", FETCHES(2) },
	{ "LLC-loads", "PAPI_L3_DCR", "reads that go to the level 3 cache", READS(2) },
	{ "LLC-load-misses", "PAPI_L3_LDM", "reads that miss the level 3 cache", READS(3) },
	{ "LLC-stores", "PAPI_L3_DCW", "writes that go to the level 3 cache", WRITES(2) },
	{ "LLC-store-misses", "PAPI_L3_STM", "writes that miss the level 3 cache", WRITES(3) },
	{ "LLC-fetches", "PAPI_L3_ICR", "fetches that go to the level 3 cache", FETCHES(2) },
	{ "LLC-fetch-misses", "PAPI_L3_ICM", "fetches that miss the level 3 cache", FETCHES(3) },
	{ "cache-references", NULL, "reads, writes and fetches that go to the level 3 cache", ALL(2) },
	{ "cache-misses", NULL, "reads, writes and fetches that miss the level 3 cache", ALL(3) },
	CACHE_PRESETS(L1, 1),
	CACHE_PRESETS(L2, 2),
	CACHE_PRESETS(L3, 3),

	{ "memory-bytes-read", NULL, "bytes that the level 3 cache takes from memory", SIMULATED(MEMORY_READ) },
	{ "memory-bytes-written", NULL, "bytes that it has to give back", SIMULATED(MEMORY_WRITTEN) },
	{ "memory-bytes", NULL, "the sum of the two", SIMULATED(MEMORY_READ) | SIMULATED(MEMORY_WRITTEN) },

	{ "branch-misses", NULL, "mispredicted branches", BRANCH_MISSES },
	{ "branch-load-misses", NULL, "the same as branch-misses", BRANCH_MISSES },
	{ "conditional-branch-misses", NULL, "conditional branches that were mispredicted", SIMULATED(CONDITIONAL_MISSES) },
	{ "indirect-branch-misses", NULL, "jumps and calls whose computed target was mispredicted", SIMULATED(INDIRECT_MISSES) },
	PRESET(BR_MSP, SIMULATED(CONDITIONAL_MISSES)),
	PRESET(BR_PRC, EXACT(CONDITIONAL), SIMULATED(CONDITIONAL_MISSES)),
};
/* clang-format on */

static bool chosen;

const struct pl_exact_event *pl_exact_at(size_t index)
{
	return index < ARRAY_SIZE(events) ? &events[index] : NULL;
}

const struct pl_exact_event *pl_exact_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (pl_same_name(name, events[i].name) ||
		    (events[i].preset && pl_same_name(name, events[i].preset)))
			return &events[i];
	return NULL;
}

const struct pl_exact_event *pl_exact_for_papi(const char *preset)
{
	return pl_exact_find(strcmp(preset, "PAPI_TOT_INS") == 0 ? "retired-instructions" : preset);
}

bool pl_exact_event_is_simulated(const struct pl_exact_event *exact)
{
	return (exact->added | exact->subtracted) >= SIMULATED(FETCHES);
}

static void add_terms(struct pl_event *event, int factor, unsigned int counters)
{
	for (; counters; counters &= counters - 1) {
		event->terms[event->nr_terms].factor = factor;
		event->terms[event->nr_terms++].counter = (struct pl_counter){
			.mode = PL_MODE_USER,
			.nr_parts = 1,
			.parts = { { PL_TYPE_EXACT, (uint64_t)__builtin_ctz(counters) } },
		};
	}
}

void pl_exact_encode(const struct pl_exact_event *exact, struct pl_event *event)
{
	*event = (struct pl_event){ 0 };
	add_terms(event, 1, exact->added);
	add_terms(event, -1, exact->subtracted);
	snprintf(event->name, sizeof(event->name), "%s", exact->name);
}

const char *pl_exact_name(enum pl_exact_counter counter)
{
	const struct pl_exact_event *event = events;

	while (event->subtracted || event->added != 1U << counter)
		event++;
	return event->name;
}

bool pl_exact_mode(void)
{
	return chosen || pl_exact_request(PL_EXACT_HELLO, 0);
}

void pl_exact_choose(void)
{
	chosen = true;
}

const char *pl_exact_hint(const char *name)
{
	char bare[PL_MAX_EVENT_NAME];

	snprintf(bare, sizeof(bare), "%.*s", (int)strcspn(name, ":"), name);

	const struct pl_exact_event *exact = pl_exact_mode() ? NULL : pl_exact_find(bare);

	if (!exact)
		return "";
	return pl_exact_event_is_simulated(exact) ?
		       "; 'perfloom stat --exact' simulates it without the hardware" :
		       "; 'perfloom stat --exact' counts without the hardware";
}

int pl_exact_fail_lacking(const char *name)
{
	return pl_fail(
		ENOENT,
		"cannot count '%s': --exact neither counts nor simulates that; 'perfloom list --exact' shows what it has",
		name);
}

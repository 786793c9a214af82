/*
 * The tables that map presets to the events of each CPU.
 *
 * An event has both libpfm4's name and its raw code. The code is what counts, so a CPU works even
 * if the installed libpfm4 is older than it, or missing. The name is what users see, and lets tests
 * check the code. docs/presets.md lists where the tables differ from PAPI's, and why.
 */
#pragma once

#include "events/preset.h"
#include "events/preset_list.h"

#define PL_PRESET_ID(id, ...) PL_##id,

enum pl_preset_id {
	PL_FOR_EACH_PRESET(PL_PRESET_ID)
};

struct pl_table_event {
	const char *name;
	uint64_t code; /* It is 0 for a generic event, whose name is perf's. */
};

/* One preset, as a sum of a CPU's events. */
struct pl_preset_row {
	enum pl_preset_id preset;
	const char *note;
	struct {
		int factor; /* A factor of 0 ends the terms. */
		const struct pl_table_event *event;
	} terms[PL_MAX_TERMS];
};

/* An event of the big cores of a hybrid CPU, and the one that counts the same on the small. */
struct pl_twin {
	const struct pl_table_event *big;
	struct pl_table_event small;
};

#define PL_MAX_CPU_TABLES 10

struct pl_preset_cpu {
	/* The first table with a preset decides. Each ends with PL_END_OF_TABLE. */
	const struct pl_preset_row *tables[PL_MAX_CPU_TABLES];
	const struct pl_twin
		*twins; /* A hybrid CPU's small cores' events. The list ends with zeros. */
};

/* clang-format off */
#define PL_TABLE_EVENT(id, name, code) static const struct pl_table_event id = { name, code }
#define PL_SUM(id, note, ...) { PL_##id, note, { __VA_ARGS__ } }
#define PL_ONE(id, note, a) PL_SUM(id, note, { 1, &(a) })
#define PL_ADD(id, note, a, b) PL_SUM(id, note, { 1, &(a) }, { 1, &(b) })
#define PL_SUB(id, note, a, b) PL_SUM(id, note, { 1, &(a) }, { -1, &(b) })
#define PL_END_OF_TABLE { .note = NULL }
/* clang-format on */

#define PL_NOTE_ALL_BRANCHES "Includes unconditional branches."
#define PL_NOTE_UNIFIED "Includes instruction fetches."

/* Every CPU has the universal presets. One with no tables also gets those of pl_generic_cpu. */
extern const struct pl_preset_row pl_universal_presets[];
extern const struct pl_preset_cpu pl_generic_cpu;

extern const struct pl_preset_cpu pl_zen1, pl_zen2, pl_zen3, pl_zen4, pl_zen5;
extern const struct pl_preset_cpu pl_haswell, pl_broadwell, pl_skylake, pl_skylake_server,
	pl_ice_lake, pl_sapphire_rapids, pl_alder_lake;
extern const struct pl_preset_cpu pl_neoverse_n1, pl_neoverse_v1, pl_neoverse_n2_v2, pl_a64fx;

/* These give &pl_generic_cpu for a CPU with no tables. */

/* The CPU that LIBPFM_FORCE_PMU names, or else this machine's, which the second one detects. */
const struct pl_preset_cpu *pl_preset_cpu_find(void);
const struct pl_preset_cpu *pl_preset_cpu_detect(void);

/* Finds an x86 CPU by the vendor and the signature that CPUID gives in leaves 0 and 1. */
const struct pl_preset_cpu *pl_preset_cpu_by_cpuid(const char *vendor, uint32_t signature);

const struct pl_preset_cpu *pl_preset_cpu_by_midr(uint64_t midr);

/*
 * Finds the raw code of an event in this CPU's tables, by libpfm4's name for it. So the terms of
 * presets keep their names where libpfm4 is missing, or lacks the CPU or the event.
 */
bool pl_preset_term_find(const char *name, uint64_t *code);

/* Gives only the event of pl_preset_resolve()'s recipe, and so needs no libpfm4. */
int pl_preset_event(size_t index, struct pl_event *event);

/* The presets that the kernel's generic events give. */
#include "events/preset_table.h"

#define KERNEL_PICKS "The kernel picks the event, whose meaning varies with the CPU."
#define MAYBE_LOADS "The kernel picks the event, which on some CPUs leaves out stores."
#define MAYBE_STORES "The kernel picks the event, which on some CPUs includes stores."
#define LAST_LEVEL "Counts at the last cache level, which need not be the third."

PL_TABLE_EVENT(cycles, "cycles", 0);
PL_TABLE_EVENT(ref_cycles, "ref-cycles", 0);
PL_TABLE_EVENT(instructions, "instructions", 0);
PL_TABLE_EVENT(branches, "branches", 0);
PL_TABLE_EVENT(branch_misses, "branch-misses", 0);
PL_TABLE_EVENT(frontend_stalls, "stalled-cycles-frontend", 0);
PL_TABLE_EVENT(backend_stalls, "stalled-cycles-backend", 0);
PL_TABLE_EVENT(l1_loads, "L1-dcache-loads", 0);
PL_TABLE_EVENT(l1_load_misses, "L1-dcache-load-misses", 0);
PL_TABLE_EVENT(l1_stores, "L1-dcache-stores", 0);
PL_TABLE_EVENT(l1_store_misses, "L1-dcache-store-misses", 0);
PL_TABLE_EVENT(l1_fetches, "L1-icache-loads", 0);
PL_TABLE_EVENT(l1_fetch_misses, "L1-icache-load-misses", 0);
PL_TABLE_EVENT(llc_loads, "LLC-loads", 0);
PL_TABLE_EVENT(llc_load_misses, "LLC-load-misses", 0);
PL_TABLE_EVENT(llc_stores, "LLC-stores", 0);
PL_TABLE_EVENT(llc_store_misses, "LLC-store-misses", 0);
PL_TABLE_EVENT(dtlb_misses, "dTLB-load-misses", 0);
PL_TABLE_EVENT(itlb_misses, "iTLB-load-misses", 0);

const struct pl_preset_row pl_universal_presets[] = {
	PL_ONE(TOT_CYC, "", cycles),
	PL_ONE(REF_CYC, "", ref_cycles),
	PL_ONE(TOT_INS, "", instructions),
	PL_END_OF_TABLE,
};

static const struct pl_preset_row generic[] = {
	PL_ONE(BR_INS, "", branches),
	PL_ONE(BR_MSP, PL_NOTE_ALL_BRANCHES, branch_misses),
	PL_SUB(BR_PRC, PL_NOTE_ALL_BRANCHES, branches, branch_misses),
	PL_ONE(STL_ICY, KERNEL_PICKS, frontend_stalls),
	PL_ONE(RES_STL, KERNEL_PICKS, backend_stalls),
	PL_ONE(L1_DCR, MAYBE_STORES, l1_loads),
	PL_ONE(L1_DCW, "", l1_stores),
	PL_ADD(L1_DCA, KERNEL_PICKS, l1_loads, l1_stores),
	PL_ONE(L1_DCM, MAYBE_LOADS, l1_load_misses),
	PL_ONE(L1_LDM, MAYBE_STORES, l1_load_misses),
	PL_ONE(L1_STM, "", l1_store_misses),
	PL_ONE(L1_ICA, "", l1_fetches),
	PL_ONE(L1_ICR, "", l1_fetches),
	PL_ONE(L1_ICM, "", l1_fetch_misses),
	PL_SUB(L1_ICH, "", l1_fetches, l1_fetch_misses),
	PL_ADD(L1_TCM, MAYBE_LOADS, l1_load_misses, l1_fetch_misses),
	PL_ONE(L3_DCR, LAST_LEVEL, llc_loads),
	PL_ONE(L3_DCW, LAST_LEVEL, llc_stores),
	PL_ADD(L3_DCA, LAST_LEVEL, llc_loads, llc_stores),
	PL_ONE(L3_LDM, LAST_LEVEL, llc_load_misses),
	PL_ONE(L3_STM, LAST_LEVEL, llc_store_misses),
	PL_ADD(L3_DCM, LAST_LEVEL, llc_load_misses, llc_store_misses),
	PL_ONE(TLB_DM, MAYBE_LOADS, dtlb_misses),
	PL_ONE(TLB_IM, "", itlb_misses),
	PL_ADD(TLB_TL, MAYBE_LOADS, dtlb_misses, itlb_misses),
	PL_END_OF_TABLE,
};

const struct pl_preset_cpu pl_generic_cpu = { { generic } };

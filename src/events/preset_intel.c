/* The presets of Intel's cores, from Haswell to Redwood Cove, and of Gracemont. */
#include "events/preset_table.h"

#define DEMAND "Leaves out the level 2 prefetcher."
#define DEMAND_HITS "Leaves out prefetches that hit."
#define LINES "Counts lines brought in, prefetched ones included."
#define L2_PREFETCHER "Counts the misses of the level 2 prefetcher."
#define RETIRED "Counts retired instructions only."
#define FMA "Counts SSE and AVX floating point only. A fused multiply-add counts twice."
#define NO_HALVES " Leaves out half precision."
#define OP_CACHE "Leaves out fetches that the micro-op cache serves."
#define WALKS "Counts misses of both TLB levels."
#define UOPS "Counts by micro-operations."

#define FP(masks) "FP_ARITH_INST_RETIRED:" masks
#define SCALARS "SCALAR_DOUBLE:SCALAR_SINGLE"
#define SINGLES "128B_PACKED_SINGLE:256B_PACKED_SINGLE"
#define DOUBLES "128B_PACKED_DOUBLE:256B_PACKED_DOUBLE"
#define ANY_4 "128B_PACKED_SINGLE:256B_PACKED_DOUBLE"
#define ANY_8 "256B_PACKED_SINGLE:512B_PACKED_DOUBLE"
#define WIDE "512B_PACKED_SINGLE:512B_PACKED_DOUBLE"

/* The kernel knows these for each Intel CPU. The cache is the last level. */
PL_TABLE_EVENT(branches, "branches", 0);
PL_TABLE_EVENT(l3_accesses, "cache-references", 0);
PL_TABLE_EVENT(l3_misses, "cache-misses", 0);
PL_TABLE_EVENT(l3_store_misses, "LLC-store-misses", 0);

PL_TABLE_EVENT(l1_fills, "L1D:REPLACEMENT", 0x0151);
PL_TABLE_EVENT(l2_loads, "L2_RQSTS:ALL_DEMAND_DATA_RD", 0xe124);
PL_TABLE_EVENT(l2_stores, "L2_RQSTS:ALL_RFO", 0xe224);
PL_TABLE_EVENT(l2_code, "L2_RQSTS:ALL_CODE_RD", 0xe424);
PL_TABLE_EVENT(l2_reads, "L2_RQSTS:ALL_DEMAND_DATA_RD:ALL_CODE_RD", 0xe524);
PL_TABLE_EVENT(l2_load_misses, "L2_RQSTS:DEMAND_DATA_RD_MISS", 0x2124);
PL_TABLE_EVENT(l2_store_misses, "L2_RQSTS:RFO_MISS", 0x2224);
PL_TABLE_EVENT(l2_code_misses, "L2_RQSTS:CODE_RD_MISS", 0x2424);
PL_TABLE_EVENT(l2_code_hits, "L2_RQSTS:CODE_RD_HIT", 0xc424);
PL_TABLE_EVENT(store_buffer_full, "RESOURCE_STALLS:SB", 0x08a2);

/* As raw events these have one core type of a hybrid CPU, as the other terms of their sums do. */
PL_TABLE_EVENT(l3_requests, "LONGEST_LAT_CACHE:REFERENCE", 0x4f2e);
PL_TABLE_EVENT(l3_request_misses, "LONGEST_LAT_CACHE:MISS", 0x412e);

static const struct pl_preset_row core[] = {
	PL_ONE(BR_INS, "", branches),
	PL_ONE(L1_DCM, LINES, l1_fills),
	PL_ONE(L1_ICM, LINES, l2_code),
	PL_ADD(L1_TCM, LINES, l1_fills, l2_code),
	PL_ONE(L1_LDM, LINES, l2_loads),
	PL_ONE(L1_STM, LINES, l2_stores),
	PL_ONE(L2_DCR, DEMAND, l2_loads),
	PL_ONE(L2_DCW, DEMAND, l2_stores),
	PL_ONE(L2_LDM, DEMAND, l2_load_misses),
	PL_ONE(L2_STM, DEMAND, l2_store_misses),
	PL_ONE(L2_ICR, "", l2_code),
	PL_ONE(L2_ICA, "", l2_code),
	PL_ONE(L2_ICH, "", l2_code_hits),
	PL_ONE(L2_ICM, "", l2_code_misses),
	PL_ONE(L2_TCR, DEMAND, l2_reads),
	PL_ONE(L2_TCW, DEMAND, l2_stores),
	/* What misses level 2 goes to level 3. */
	PL_ONE(L3_DCR, DEMAND, l2_load_misses),
	PL_ONE(L3_DCW, DEMAND, l2_store_misses),
	PL_SUB(L3_DCA, "", l3_requests, l2_code_misses),
	PL_ONE(L3_DCM, PL_NOTE_UNIFIED, l3_request_misses),
	PL_ONE(L3_STM, DEMAND, l3_store_misses),
	PL_ONE(L3_ICR, "", l2_code_misses),
	PL_ONE(L3_ICA, "", l2_code_misses),
	PL_SUB(L3_TCR, "", l3_requests, l2_store_misses),
	PL_ONE(L3_TCW, DEMAND, l2_store_misses),
	PL_ONE(L3_TCA, "", l3_accesses),
	PL_SUB(L3_TCH, "", l3_accesses, l3_misses),
	PL_ONE(L3_TCM, "", l3_misses),
	PL_ONE(MEM_WCY, "Counts cycles with a full store buffer.", store_buffer_full),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(l2_requests, "L2_RQSTS:REFERENCES", 0xff24);
PL_TABLE_EVENT(l2_misses, "L2_RQSTS:MISS", 0x3f24);

/* These include prefetches, as the misses do, so that a miss ratio stays below 1. */
static const struct pl_preset_row l2_totals[] = {
	PL_ONE(L2_TCA, "", l2_requests),
	PL_SUB(L2_TCH, "", l2_requests, l2_misses),
	PL_SUB(L2_DCA, "", l2_requests, l2_code),
	PL_SUM(L2_DCH, "", { 1, &l2_requests }, { -1, &l2_misses }, { -1, &l2_code_hits }),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(loads, "MEM_INST_RETIRED:ALL_LOADS", 0x81d0);
PL_TABLE_EVENT(stores, "MEM_INST_RETIRED:ALL_STORES", 0x82d0);
PL_TABLE_EVENT(l3_load_misses, "MEM_LOAD_RETIRED:L3_MISS", 0x20d1);

static const struct pl_preset_row since_skylake[] = {
	PL_ONE(LD_INS, "", loads),
	PL_ONE(SR_INS, "", stores),
	PL_ADD(LST_INS, "An instruction that does both counts twice.", loads, stores),
	PL_ONE(L1_DCR, RETIRED, loads),
	PL_ONE(L1_DCW, RETIRED, stores),
	PL_ADD(L1_DCA, RETIRED, loads, stores),
	/* The requests to level 3 include prefetches, and cannot be fewer than its misses. */
	PL_ONE(L2_TCM, "", l3_requests),
	PL_SUB(L2_DCM, "", l3_requests, l2_code_misses),
	PL_ONE(L3_LDM, RETIRED, l3_load_misses),
	PL_END_OF_TABLE,
};

/* Floating point. Unit masks with the same number of elements share a counter. */

PL_TABLE_EVENT(scalar, FP(SCALARS), 0x03c7);
PL_TABLE_EVENT(double_1, FP("SCALAR_DOUBLE"), 0x01c7);
PL_TABLE_EVENT(double_2, FP("128B_PACKED_DOUBLE"), 0x04c7);
PL_TABLE_EVENT(double_4, FP("256B_PACKED_DOUBLE"), 0x10c7);
PL_TABLE_EVENT(double_8, FP("512B_PACKED_DOUBLE"), 0x40c7);
PL_TABLE_EVENT(single_1, FP("SCALAR_SINGLE"), 0x02c7);
PL_TABLE_EVENT(single_4, FP("128B_PACKED_SINGLE"), 0x08c7);
PL_TABLE_EVENT(single_8, FP("256B_PACKED_SINGLE"), 0x20c7);
PL_TABLE_EVENT(single_16, FP("512B_PACKED_SINGLE"), 0x80c7);
PL_TABLE_EVENT(any_4, FP(ANY_4), 0x18c7);
PL_TABLE_EVENT(any_8, FP(ANY_8), 0x60c7);
PL_TABLE_EVENT(avx2_singles, FP(SINGLES), 0x28c7);
PL_TABLE_EVENT(avx2_doubles, FP(DOUBLES), 0x14c7);
PL_TABLE_EVENT(avx2_vectors, FP(SINGLES ":" DOUBLES), 0x3cc7);
PL_TABLE_EVENT(avx2_all, FP(SCALARS ":" SINGLES ":" DOUBLES), 0x3fc7);
PL_TABLE_EVENT(avx512_singles, FP(SINGLES ":512B_PACKED_SINGLE"), 0xa8c7);
PL_TABLE_EVENT(avx512_doubles, FP(DOUBLES ":512B_PACKED_DOUBLE"), 0x54c7);
PL_TABLE_EVENT(avx512_vectors, FP(SINGLES ":" DOUBLES ":" WIDE), 0xfcc7);
PL_TABLE_EVENT(avx512_all, FP(SCALARS ":" SINGLES ":" DOUBLES ":" WIDE), 0xffc7);

static const struct pl_preset_row avx2[] = {
	PL_SUM(SP_OPS, FMA, { 1, &single_1 }, { 4, &single_4 }, { 8, &single_8 }),
	PL_SUM(DP_OPS, FMA, { 1, &double_1 }, { 2, &double_2 }, { 4, &double_4 }),
	PL_SUM(FP_OPS, FMA, { 1, &scalar }, { 2, &double_2 }, { 4, &any_4 }, { 8, &single_8 }),
	PL_ONE(VEC_SP, FMA, avx2_singles),
	PL_ONE(VEC_DP, FMA, avx2_doubles),
	PL_ONE(VEC_INS, FMA, avx2_vectors),
	PL_ONE(FP_INS, FMA, avx2_all),
	PL_END_OF_TABLE,
};

static const struct pl_preset_row avx512[] = {
	PL_SUM(SP_OPS, FMA, { 1, &single_1 }, { 4, &single_4 }, { 8, &single_8 },
	       { 16, &single_16 }),
	PL_SUM(DP_OPS, FMA, { 1, &double_1 }, { 2, &double_2 }, { 4, &double_4 }, { 8, &double_8 }),
	PL_ONE(VEC_SP, FMA, avx512_singles),
	PL_ONE(VEC_DP, FMA, avx512_doubles),
	PL_END_OF_TABLE,
};

/* Each is named for the numbers of elements of the instructions that it counts. */
PL_TABLE_EVENT(any_1_8, FP(SCALARS ":" ANY_8), 0x63c7);
PL_TABLE_EVENT(any_2_8_16, FP("128B_PACKED_DOUBLE:" ANY_8 ":512B_PACKED_SINGLE"), 0xe4c7);
PL_TABLE_EVENT(any_4_16, FP(ANY_4 ":512B_PACKED_SINGLE"), 0x98c7);
PL_TABLE_EVENT(any_2_4, FP("128B_PACKED_DOUBLE:" ANY_4), 0x1cc7);

/*
 * A hyperthread of Skylake has four counters, and there are five numbers of elements. These four
 * sums still give each its weight: 1, 2 = 7 - 5, 4 = 9 - 5, 8 = 1 + 7 and 16 = 7 + 9.
 */
static const struct pl_preset_row flops_in_four_counters[] = {
	PL_SUM(FP_OPS, FMA, { 1, &any_1_8 }, { 7, &any_2_8_16 }, { 9, &any_4_16 },
	       { -5, &any_2_4 }),
	PL_END_OF_TABLE,
};

#define FLOPS_IN_FIVE_COUNTERS                                          \
	{ 1, &scalar }, { 2, &double_2 }, { 4, &any_4 }, { 8, &any_8 }, \
	{                                                               \
		16, &single_16                                          \
	}

static const struct pl_preset_row no_fp16[] = {
	PL_ONE(VEC_INS, FMA, avx512_vectors),
	PL_ONE(FP_INS, FMA, avx512_all),
	PL_END_OF_TABLE,
};

#define FP16(masks) "FP_ARITH_INST_RETIRED2:" masks

PL_TABLE_EVENT(half_1, FP16("SCALAR_HALF"), 0x01cf);
PL_TABLE_EVENT(half_8, FP16("128B_PACKED_HALF"), 0x04cf);
PL_TABLE_EVENT(half_16, FP16("256B_PACKED_HALF"), 0x08cf);
PL_TABLE_EVENT(half_32, FP16("512B_PACKED_HALF"), 0x10cf);
PL_TABLE_EVENT(half_vectors, FP16("VECTOR"), 0x1ccf);
PL_TABLE_EVENT(half_all, FP16("SCALAR:VECTOR"), 0x1fcf);

static const struct pl_preset_row avx512_fp16[] = {
	PL_SUM(HP_OPS, FMA, { 1, &half_1 }, { 8, &half_8 }, { 16, &half_16 }, { 32, &half_32 }),
	PL_ONE(VEC_HP, FMA, half_vectors),
	PL_SUM(FP_OPS, FMA NO_HALVES, FLOPS_IN_FIVE_COUNTERS),
	PL_ADD(VEC_INS, FMA, avx512_vectors, half_vectors),
	PL_ADD(FP_INS, FMA, avx512_all, half_all),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(hsw_conditional, "BR_INST_RETIRED:CONDITIONAL", 0x01c4);
PL_TABLE_EVENT(hsw_branch_misses, "BR_MISP_RETIRED:CONDITIONAL", 0x01c5);
PL_TABLE_EVENT(hsw_untaken, "BR_INST_RETIRED:NOT_TAKEN", 0x10c4);
PL_TABLE_EVENT(hsw_full_issue, "UOPS_ISSUED:ANY:c=4", 0x0400010e);
PL_TABLE_EVENT(hsw_no_retire, "UOPS_RETIRED:RETIRE_SLOTS:c=1:i=1", 0x018002c2);
PL_TABLE_EVENT(hsw_full_retire, "UOPS_RETIRED:RETIRE_SLOTS:c=4", 0x040002c2);
PL_TABLE_EVENT(hsw_stalls, "RESOURCE_STALLS:ANY", 0x01a2);

static const struct pl_preset_row before_ice_lake[] = {
	PL_ONE(BR_CN, "", hsw_conditional),
	PL_SUB(BR_UCN, "", branches, hsw_conditional),
	PL_SUB(BR_TKN, "", hsw_conditional, hsw_untaken),
	PL_ONE(BR_NTK, "", hsw_untaken),
	PL_ONE(BR_MSP, "", hsw_branch_misses),
	PL_SUB(BR_PRC, "", hsw_conditional, hsw_branch_misses),
	PL_ONE(FUL_ICY, UOPS, hsw_full_issue),
	PL_ONE(STL_CCY, UOPS, hsw_no_retire),
	PL_ONE(FUL_CCY, UOPS, hsw_full_retire),
	PL_ONE(RES_STL, "", hsw_stalls),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(load_walks, "DTLB_LOAD_MISSES:WALK_COMPLETED", 0x0e08);
PL_TABLE_EVENT(store_walks, "DTLB_STORE_MISSES:WALK_COMPLETED", 0x0e49);
PL_TABLE_EVENT(code_walks, "ITLB_MISSES:WALK_COMPLETED", 0x0e85);
PL_TABLE_EVENT(no_issue, "UOPS_ISSUED:STALL_CYCLES", 0x0180010e);

static const struct pl_preset_row before_golden_cove[] = {
	PL_ADD(TLB_DM, WALKS, load_walks, store_walks),
	PL_ONE(TLB_IM, WALKS, code_walks),
	PL_SUM(TLB_TL, WALKS, { 1, &load_walks }, { 1, &store_walks }, { 1, &code_walks }),
	PL_ONE(STL_ICY, UOPS, no_issue),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(hsw_loads, "MEM_UOPS_RETIRED:ALL_LOADS", 0x81d0);
PL_TABLE_EVENT(hsw_stores, "MEM_UOPS_RETIRED:ALL_STORES", 0x82d0);
PL_TABLE_EVENT(hsw_l3_load_misses, "MEM_LOAD_UOPS_RETIRED:L3_MISS", 0x20d1);
PL_TABLE_EVENT(hsw_prefetch_misses, "L2_RQSTS:L2_PF_MISS", 0x3024);
PL_TABLE_EVENT(hsw_load_stalls, "CYCLE_ACTIVITY:STALLS_LDM_PENDING", 0x060006a3);

static const struct pl_preset_row before_skylake[] = {
	PL_ONE(LD_INS, UOPS, hsw_loads),
	PL_ONE(SR_INS, UOPS, hsw_stores),
	PL_ADD(LST_INS, UOPS, hsw_loads, hsw_stores),
	PL_ONE(L1_DCR, RETIRED, hsw_loads),
	PL_ONE(L1_DCW, RETIRED, hsw_stores),
	PL_ADD(L1_DCA, RETIRED, hsw_loads, hsw_stores),
	/* PAPI takes the requests to level 3, which here leave out the level 2 prefetcher. */
	PL_ONE(L2_TCM, "", l2_misses),
	PL_SUB(L2_DCM, "", l2_misses, l2_code_misses),
	PL_ONE(L3_LDM, RETIRED, hsw_l3_load_misses),
	PL_ONE(PRF_DM, L2_PREFETCHER, hsw_prefetch_misses),
	PL_ONE(MEM_RCY, "", hsw_load_stalls),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(skl_prefetch_misses, "L2_RQSTS:PF_MISS", 0x3824);
PL_TABLE_EVENT(skl_interrupts, "HW_INTERRUPTS:RECEIVED", 0x01cb);

static const struct pl_preset_row skylake_only[] = {
	PL_ONE(PRF_DM, "Counts misses of level 2.", skl_prefetch_misses),
	PL_ONE(HW_INT, "", skl_interrupts),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(load_stalls, "CYCLE_ACTIVITY:STALLS_MEM_ANY", 0x140014a3);
PL_TABLE_EVENT(fetches, "ICACHE_64B:IFTAG_HIT:IFTAG_MISS", 0x0383);
PL_TABLE_EVENT(fetch_hits, "ICACHE_64B:IFTAG_HIT", 0x0183);

static const struct pl_preset_row skylake_and_ice_lake[] = {
	PL_ONE(MEM_RCY, "", load_stalls),
	PL_ONE(L1_ICA, OP_CACHE, fetches),
	PL_ONE(L1_ICR, OP_CACHE, fetches),
	PL_ONE(L1_ICH, OP_CACHE, fetch_hits),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(conditional, "BR_INST_RETIRED:COND", 0x11c4);
PL_TABLE_EVENT(taken, "BR_INST_RETIRED:COND_TAKEN", 0x01c4);
PL_TABLE_EVENT(untaken, "BR_INST_RETIRED:COND_NTAKEN", 0x10c4);
PL_TABLE_EVENT(branch_misses, "BR_MISP_RETIRED:COND", 0x11c5);
PL_TABLE_EVENT(no_retire, "UOPS_RETIRED:SLOTS:c=1:i=1", 0x018002c2);

static const struct pl_preset_row since_ice_lake[] = {
	PL_ONE(BR_CN, "", conditional),	   PL_SUB(BR_UCN, "", branches, conditional),
	PL_ONE(BR_TKN, "", taken),	   PL_ONE(BR_NTK, "", untaken),
	PL_ONE(BR_MSP, "", branch_misses), PL_SUB(BR_PRC, "", conditional, branch_misses),
	PL_ONE(STL_CCY, UOPS, no_retire),  PL_END_OF_TABLE,
};

PL_TABLE_EVENT(icl_full_issue, "UOPS_ISSUED:ANY:c=5", 0x0500010e);
PL_TABLE_EVENT(icl_l2_data_hits, "L2_RQSTS:DEMAND_DATA_RD_HIT:RFO_HIT", 0xc324);
PL_TABLE_EVENT(icl_l2_hits, "L2_RQSTS:DEMAND_DATA_RD_HIT:RFO_HIT:CODE_RD_HIT", 0xc724);

static const struct pl_preset_row ice_lake_only[] = {
	PL_ONE(FUL_ICY, UOPS, icl_full_issue),
	PL_SUM(FP_OPS, FMA, FLOPS_IN_FIVE_COUNTERS),
	/* Intel has withdrawn this core's events for all requests to level 2, and for all misses.
	 */
	PL_ONE(L2_TCH, DEMAND_HITS, icl_l2_hits),
	PL_ONE(L2_DCH, DEMAND_HITS, icl_l2_data_hits),
	PL_ADD(L2_TCA, DEMAND_HITS, icl_l2_hits, l3_requests),
	PL_SUM(L2_DCA, DEMAND_HITS, { 1, &icl_l2_data_hits }, { 1, &l3_requests },
	       { -1, &l2_code_misses }),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(glc_load_walks, "DTLB_LOAD_MISSES:WALK_COMPLETED", 0x0e12);
PL_TABLE_EVENT(glc_store_walks, "DTLB_STORE_MISSES:WALK_COMPLETED", 0x0e13);
PL_TABLE_EVENT(glc_code_walks, "ITLB_MISSES:WALK_COMPLETED", 0x0e11);
PL_TABLE_EVENT(glc_no_issue, "UOPS_ISSUED:ANY:c=1:i=1", 0x018001ae);
PL_TABLE_EVENT(glc_full_issue, "UOPS_ISSUED:ANY:c=6", 0x060001ae);
PL_TABLE_EVENT(glc_full_retire, "UOPS_RETIRED:SLOTS:c=8", 0x080002c2);
PL_TABLE_EVENT(glc_load_stalls, "EXE_ACTIVITY:BOUND_ON_LOADS", 0x050021a6);
PL_TABLE_EVENT(glc_prefetch_misses, "L2_RQSTS:HWPF_MISS", 0x3024);

static const struct pl_preset_row golden_cove[] = {
	PL_ADD(TLB_DM, WALKS, glc_load_walks, glc_store_walks),
	PL_ONE(TLB_IM, WALKS, glc_code_walks),
	PL_SUM(TLB_TL, WALKS, { 1, &glc_load_walks }, { 1, &glc_store_walks },
	       { 1, &glc_code_walks }),
	PL_ONE(STL_ICY, UOPS, glc_no_issue),
	PL_ONE(FUL_ICY, UOPS, glc_full_issue),
	PL_ONE(FUL_CCY, UOPS, glc_full_retire),
	PL_ONE(MEM_RCY, "", glc_load_stalls),
	PL_ONE(PRF_DM, L2_PREFETCHER, glc_prefetch_misses),
	PL_END_OF_TABLE,
};

/* Gracemont has no event for untaken branches, but it has both sides of this difference. */
static const struct pl_preset_row alder_lake_only[] = {
	PL_SUB(BR_NTK, "", conditional, taken),
	PL_END_OF_TABLE,
};

static const struct pl_twin gracemont[] = {
	{ &conditional, { "BR_INST_RETIRED:COND", 0x7ec4 } },
	{ &taken, { "BR_INST_RETIRED:COND_TAKEN", 0xfec4 } },
	{ &branch_misses, { "BR_MISP_RETIRED:COND", 0x7ec5 } },
	{ &loads, { "MEM_UOPS_RETIRED:ALL_LOADS", 0x81d0 } },
	{ &stores, { "MEM_UOPS_RETIRED:ALL_STORES", 0x82d0 } },
	{ &l2_code, { "ICACHE:MISSES", 0x0280 } },
	{ &l3_requests, { "LONGEST_LAT_CACHE:REFERENCE", 0x4f2e } },
	{ &l3_request_misses, { "LONGEST_LAT_CACHE:MISS", 0x412e } },
	{ &glc_load_walks, { "DTLB_LOAD_MISSES:WALK_COMPLETED", 0x0e08 } },
	{ &glc_store_walks, { "DTLB_STORE_MISSES:WALK_COMPLETED", 0x0e49 } },
	{ &glc_code_walks, { "ITLB_MISSES:WALK_COMPLETED", 0x0e85 } },
	{ 0 },
};

/* Haswell has no events for floating-point arithmetic. */
const struct pl_preset_cpu pl_haswell = {
	{ core, l2_totals, before_skylake, before_ice_lake, before_golden_cove },
};

const struct pl_preset_cpu pl_broadwell = {
	{ core, l2_totals, before_skylake, before_ice_lake, before_golden_cove, avx2 },
};

const struct pl_preset_cpu pl_skylake = {
	{ core, l2_totals, since_skylake, skylake_only, skylake_and_ice_lake, before_ice_lake,
	  before_golden_cove, avx2 },
};

const struct pl_preset_cpu pl_skylake_server = {
	{ core, l2_totals, since_skylake, skylake_only, skylake_and_ice_lake, before_ice_lake,
	  before_golden_cove, avx512, no_fp16, flops_in_four_counters },
};

const struct pl_preset_cpu pl_ice_lake = {
	{ core, since_skylake, skylake_and_ice_lake, since_ice_lake, ice_lake_only,
	  before_golden_cove, avx512, no_fp16 },
};

/* Granite Rapids has the next core, Redwood Cove, which keeps all of these events. */
const struct pl_preset_cpu pl_sapphire_rapids = {
	{ core, l2_totals, since_skylake, since_ice_lake, golden_cove, avx512, avx512_fp16 },
};

const struct pl_preset_cpu pl_alder_lake = {
	{ alder_lake_only, core, l2_totals, since_skylake, since_ice_lake, golden_cove, avx2 },
	gracemont,
};

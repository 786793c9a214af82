/* The presets of Intel's cores, from Skylake to Golden Cove and Gracemont. */
#include "events/preset_table.h"

#define DEMAND "Leaves out the level 2 prefetcher."
#define LINES "Counts lines brought in, prefetched ones included."
#define RETIRED "Counts retired instructions only."
#define FMA "Counts SSE and AVX floating point only. A fused multiply-add counts twice."
#define OP_CACHE "Leaves out fetches that the micro-op cache serves."
#define WALKS "Counts misses of both TLB levels."
#define UOPS "Counts by micro-operations."

#define FP(masks) "FP_ARITH_INST_RETIRED:" masks
#define SCALARS "SCALAR_DOUBLE:SCALAR_SINGLE"
#define SINGLES "128B_PACKED_SINGLE:256B_PACKED_SINGLE"
#define DOUBLES "128B_PACKED_DOUBLE:256B_PACKED_DOUBLE"
#define WIDE "512B_PACKED_SINGLE:512B_PACKED_DOUBLE"

/* On Intel the kernel maps these to architectural events; the cache is the last level. */
PL_TABLE_EVENT(branches, "branches", 0);
PL_TABLE_EVENT(l3_accesses, "cache-references", 0);
PL_TABLE_EVENT(l3_misses, "cache-misses", 0);

PL_TABLE_EVENT(loads, "MEM_INST_RETIRED:ALL_LOADS", 0x81d0);
PL_TABLE_EVENT(stores, "MEM_INST_RETIRED:ALL_STORES", 0x82d0);
PL_TABLE_EVENT(l1_fills, "L1D:REPLACEMENT", 0x0151);
PL_TABLE_EVENT(l2_loads, "L2_RQSTS:ALL_DEMAND_DATA_RD", 0xe124);
PL_TABLE_EVENT(l2_stores, "L2_RQSTS:ALL_RFO", 0xe224);
PL_TABLE_EVENT(l2_code, "L2_RQSTS:ALL_CODE_RD", 0xe424);
PL_TABLE_EVENT(l2_data, "L2_RQSTS:ALL_DEMAND_DATA_RD:ALL_RFO", 0xe324);
PL_TABLE_EVENT(l2_reads, "L2_RQSTS:ALL_DEMAND_DATA_RD:ALL_CODE_RD", 0xe524);
PL_TABLE_EVENT(l2_all, "L2_RQSTS:ALL_DEMAND_DATA_RD:ALL_RFO:ALL_CODE_RD", 0xe724);
PL_TABLE_EVENT(l2_load_misses, "L2_RQSTS:DEMAND_DATA_RD_MISS", 0x2124);
PL_TABLE_EVENT(l2_store_misses, "L2_RQSTS:RFO_MISS", 0x2224);
PL_TABLE_EVENT(l2_code_misses, "L2_RQSTS:CODE_RD_MISS", 0x2424);
PL_TABLE_EVENT(l2_data_misses, "L2_RQSTS:DEMAND_DATA_RD_MISS:RFO_MISS", 0x2324);
PL_TABLE_EVENT(l2_read_misses, "L2_RQSTS:DEMAND_DATA_RD_MISS:CODE_RD_MISS", 0x2524);
PL_TABLE_EVENT(l2_misses, "L2_RQSTS:ALL_DEMAND_MISS", 0x2724);
PL_TABLE_EVENT(l2_code_hits, "L2_RQSTS:CODE_RD_HIT", 0xc424);
PL_TABLE_EVENT(l3_load_misses, "MEM_LOAD_RETIRED:L3_MISS", 0x20d1);
PL_TABLE_EVENT(store_buffer_full, "RESOURCE_STALLS:SB", 0x08a2);

static const struct pl_preset_row core[] = {
	PL_ONE(BR_INS, "", branches),
	PL_ONE(LD_INS, "", loads),
	PL_ONE(SR_INS, "", stores),
	PL_ADD(LST_INS, "An instruction that does both counts twice.", loads, stores),
	PL_ONE(L1_DCR, RETIRED, loads),
	PL_ONE(L1_DCW, RETIRED, stores),
	PL_ADD(L1_DCA, RETIRED, loads, stores),
	PL_ONE(L1_DCM, LINES, l1_fills),
	PL_ONE(L1_ICM, LINES, l2_code),
	PL_ADD(L1_TCM, LINES, l1_fills, l2_code),
	PL_ONE(L1_LDM, LINES, l2_loads),
	PL_ONE(L1_STM, LINES, l2_stores),
	PL_ONE(L2_DCR, DEMAND, l2_loads),
	PL_ONE(L2_DCW, DEMAND, l2_stores),
	PL_ONE(L2_DCA, DEMAND, l2_data),
	PL_SUB(L2_DCH, DEMAND, l2_data, l2_data_misses),
	PL_ONE(L2_DCM, DEMAND, l2_data_misses),
	PL_ONE(L2_LDM, DEMAND, l2_load_misses),
	PL_ONE(L2_STM, DEMAND, l2_store_misses),
	PL_ONE(L2_ICR, "", l2_code),
	PL_ONE(L2_ICA, "", l2_code),
	PL_ONE(L2_ICH, "", l2_code_hits),
	PL_ONE(L2_ICM, "", l2_code_misses),
	PL_ONE(L2_TCR, DEMAND, l2_reads),
	PL_ONE(L2_TCW, DEMAND, l2_stores),
	PL_ONE(L2_TCA, DEMAND, l2_all),
	PL_SUB(L2_TCH, DEMAND, l2_all, l2_misses),
	PL_ONE(L2_TCM, DEMAND, l2_misses),
	/* What misses level 2 goes to level 3. */
	PL_ONE(L3_DCR, DEMAND, l2_load_misses),
	PL_ONE(L3_DCW, DEMAND, l2_store_misses),
	PL_ONE(L3_DCA, DEMAND, l2_data_misses),
	PL_ONE(L3_ICR, "", l2_code_misses),
	PL_ONE(L3_ICA, "", l2_code_misses),
	PL_ONE(L3_TCR, DEMAND, l2_read_misses),
	PL_ONE(L3_TCW, DEMAND, l2_store_misses),
	PL_ONE(L3_TCA, "", l3_accesses),
	PL_SUB(L3_TCH, "", l3_accesses, l3_misses),
	PL_ONE(L3_TCM, "", l3_misses),
	PL_ONE(L3_LDM, RETIRED, l3_load_misses),
	PL_ONE(MEM_WCY, "Counts cycles with a full store buffer.", store_buffer_full),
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
PL_TABLE_EVENT(any_4, FP("128B_PACKED_SINGLE:256B_PACKED_DOUBLE"), 0x18c7);
PL_TABLE_EVENT(any_8, FP("256B_PACKED_SINGLE:512B_PACKED_DOUBLE"), 0x60c7);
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
	PL_SUM(FP_OPS, FMA " Needs five counters.", { 1, &scalar }, { 2, &double_2 }, { 4, &any_4 },
	       { 8, &any_8 }, { 16, &single_16 }),
	PL_ONE(VEC_SP, FMA, avx512_singles),
	PL_ONE(VEC_DP, FMA, avx512_doubles),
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

static const struct pl_preset_row avx512_fp16[] = {
	PL_SUM(HP_OPS, FMA, { 1, &half_1 }, { 8, &half_8 }, { 16, &half_16 }, { 32, &half_32 }),
	PL_ONE(VEC_HP, FMA, half_vectors),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(skl_conditional, "BR_INST_RETIRED:COND", 0x01c4);
PL_TABLE_EVENT(skl_branch_misses, "BR_MISP_RETIRED:COND", 0x01c5);
PL_TABLE_EVENT(skl_untaken, "BR_INST_RETIRED:NOT_TAKEN", 0x10c4);
PL_TABLE_EVENT(skl_full_issue, "UOPS_ISSUED:ANY:c=4", 0x0400010e);
PL_TABLE_EVENT(skl_no_retire, "UOPS_RETIRED:RETIRE_SLOTS:c=1:i=1", 0x018002c2);
PL_TABLE_EVENT(skl_full_retire, "UOPS_RETIRED:RETIRE_SLOTS:c=4", 0x040002c2);
PL_TABLE_EVENT(skl_stalls, "RESOURCE_STALLS:ANY", 0x01a2);
PL_TABLE_EVENT(skl_interrupts, "HW_INTERRUPTS:RECEIVED", 0x01cb);

static const struct pl_preset_row skylake_only[] = {
	PL_ONE(BR_CN, "", skl_conditional),
	PL_SUB(BR_UCN, "", branches, skl_conditional),
	PL_SUB(BR_TKN, "", skl_conditional, skl_untaken),
	PL_ONE(BR_NTK, "", skl_untaken),
	PL_ONE(BR_MSP, "", skl_branch_misses),
	PL_SUB(BR_PRC, "", skl_conditional, skl_branch_misses),
	PL_ONE(FUL_ICY, UOPS, skl_full_issue),
	PL_ONE(STL_CCY, UOPS, skl_no_retire),
	PL_ONE(FUL_CCY, UOPS, skl_full_retire),
	PL_ONE(RES_STL, "", skl_stalls),
	PL_ONE(HW_INT, "", skl_interrupts),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(load_walks, "DTLB_LOAD_MISSES:WALK_COMPLETED", 0x0e08);
PL_TABLE_EVENT(store_walks, "DTLB_STORE_MISSES:WALK_COMPLETED", 0x0e49);
PL_TABLE_EVENT(code_walks, "ITLB_MISSES:WALK_COMPLETED", 0x0e85);
PL_TABLE_EVENT(no_issue, "UOPS_ISSUED:STALL_CYCLES", 0x0180010e);
PL_TABLE_EVENT(load_stalls, "CYCLE_ACTIVITY:STALLS_MEM_ANY", 0x140014a3);
PL_TABLE_EVENT(fetches, "ICACHE_64B:IFTAG_HIT:IFTAG_MISS", 0x0383);
PL_TABLE_EVENT(fetch_hits, "ICACHE_64B:IFTAG_HIT", 0x0183);

static const struct pl_preset_row before_golden_cove[] = {
	PL_ADD(TLB_DM, WALKS, load_walks, store_walks),
	PL_ONE(TLB_IM, WALKS, code_walks),
	PL_SUM(TLB_TL, WALKS, { 1, &load_walks }, { 1, &store_walks }, { 1, &code_walks }),
	PL_ONE(STL_ICY, UOPS, no_issue),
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
PL_TABLE_EVENT(no_retire, "UOPS_RETIRED:STALL_CYCLES", 0x018002c2);

static const struct pl_preset_row since_ice_lake[] = {
	PL_ONE(BR_CN, "", conditional),	   PL_SUB(BR_UCN, "", branches, conditional),
	PL_ONE(BR_TKN, "", taken),	   PL_ONE(BR_NTK, "", untaken),
	PL_ONE(BR_MSP, "", branch_misses), PL_SUB(BR_PRC, "", conditional, branch_misses),
	PL_ONE(STL_CCY, UOPS, no_retire),  PL_END_OF_TABLE,
};

PL_TABLE_EVENT(icl_full_issue, "UOPS_ISSUED:ANY:c=5", 0x0500010e);

static const struct pl_preset_row ice_lake_only[] = {
	PL_ONE(FUL_ICY, UOPS, icl_full_issue),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(glc_load_walks, "DTLB_LOAD_MISSES:WALK_COMPLETED", 0x0e12);
PL_TABLE_EVENT(glc_store_walks, "DTLB_STORE_MISSES:WALK_COMPLETED", 0x0e13);
PL_TABLE_EVENT(glc_code_walks, "ITLB_MISSES:WALK_COMPLETED", 0x0e11);
PL_TABLE_EVENT(glc_no_issue, "UOPS_ISSUED:ANY:c=1:i=1", 0x018001ae);
PL_TABLE_EVENT(glc_full_issue, "UOPS_ISSUED:ANY:c=6", 0x060001ae);
PL_TABLE_EVENT(glc_full_retire, "UOPS_RETIRED:SLOTS:c=8", 0x080002c2);
PL_TABLE_EVENT(glc_load_stalls, "EXE_ACTIVITY:BOUND_ON_LOADS", 0x050021a6);

static const struct pl_preset_row golden_cove[] = {
	PL_ADD(TLB_DM, WALKS, glc_load_walks, glc_store_walks),
	PL_ONE(TLB_IM, WALKS, glc_code_walks),
	PL_SUM(TLB_TL, WALKS, { 1, &glc_load_walks }, { 1, &glc_store_walks },
	       { 1, &glc_code_walks }),
	PL_ONE(STL_ICY, UOPS, glc_no_issue),
	PL_ONE(FUL_ICY, UOPS, glc_full_issue),
	PL_ONE(FUL_CCY, UOPS, glc_full_retire),
	PL_ONE(MEM_RCY, "", glc_load_stalls),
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
	{ &glc_load_walks, { "DTLB_LOAD_MISSES:WALK_COMPLETED", 0x0e08 } },
	{ &glc_store_walks, { "DTLB_STORE_MISSES:WALK_COMPLETED", 0x0e49 } },
	{ &glc_code_walks, { "ITLB_MISSES:WALK_COMPLETED", 0x0e85 } },
	{ 0 },
};

const struct pl_preset_cpu pl_skylake = {
	"skl",
	{ core, avx2, skylake_only, before_golden_cove },
};

const struct pl_preset_cpu pl_skylake_server = {
	"skx",
	{ core, avx512, skylake_only, before_golden_cove },
};

const struct pl_preset_cpu pl_ice_lake = {
	"icl",
	{ core, avx512, since_ice_lake, ice_lake_only, before_golden_cove },
};

const struct pl_preset_cpu pl_sapphire_rapids = {
	"spr",
	{ core, avx512, avx512_fp16, since_ice_lake, golden_cove },
};

const struct pl_preset_cpu pl_alder_lake = {
	"adl_glc",
	{ alder_lake_only, core, avx2, since_ice_lake, golden_cove },
	"adl_grt",
	gracemont,
};

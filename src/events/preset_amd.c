/* The presets of AMD's Zen cores. Their level 3 cache has a PMU of its own, not one per thread. */
#include "events/preset_table.h"

#define SPECULATIVE "Counts dispatched operations, some of which never retire."
#define NO_PREFETCH "Leaves out the level 2 prefetcher."
#define LINES "Counts lines requested, those of the level 1 prefetcher included."
#define ELEMENTS "Counts each element of a vector, and no x87 or fused multiply-add."
#define NO_X87 "Leaves out x87. A fused multiply-add counts twice."
#define OP_CACHE "Leaves out fetches that the op cache serves."
#define WALKS "Counts misses of both TLB levels."

#define L2_REQUEST(masks) "REQUESTS_TO_L2_GROUP1:" masks
#define L2_STATUS(masks) "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:" masks
#define FLOPS(masks) "RETIRED_SSE_AVX_FLOPS:" masks
#define READS "RD_BLK_L:LS_RD_BLK_C_S"
#define DATA_HITS "LS_RD_BLK_C_S:LS_RD_BLK_L_HIT_X:LS_RD_BLK_L_HIT_S:LS_RD_BLK_X"
#define CODE_HITS "IC_FILL_HIT_X:IC_FILL_HIT_S"
#define ALL_FLOPS "ADD_SUB_FLOPS:MULT_FLOPS:DIV_FLOPS:MAC_FLOPS"

PL_TABLE_EVENT(branches, "RETIRED_BRANCH_INSTRUCTIONS", 0xc2);
PL_TABLE_EVENT(branch_misses, "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED", 0xc3);
PL_TABLE_EVENT(taken, "RETIRED_TAKEN_BRANCH_INSTRUCTIONS", 0xc4);
PL_TABLE_EVENT(conditional, "RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS", 0xd1);
PL_TABLE_EVENT(interrupts, "INTERRUPT_TAKEN", 0x2c);
PL_TABLE_EVENT(loads, "LS_DISPATCH:LD_DISPATCH:LD_ST_DISPATCH", 0x0529);
PL_TABLE_EVENT(stores, "LS_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH", 0x0629);
PL_TABLE_EVENT(accesses, "LS_DISPATCH:LD_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH", 0x0729);
PL_TABLE_EVENT(l2_loads, L2_REQUEST(READS), 0xa060);
PL_TABLE_EVENT(l2_stores, L2_REQUEST("RD_BLK_X"), 0x4060);
PL_TABLE_EVENT(l2_data, L2_REQUEST(READS ":RD_BLK_X"), 0xe060);
PL_TABLE_EVENT(l2_code, L2_REQUEST("CACHEABLE_IC_READ"), 0x1060);
PL_TABLE_EVENT(l2_reads, L2_REQUEST(READS ":CACHEABLE_IC_READ"), 0xb060);
PL_TABLE_EVENT(l2_all, L2_REQUEST(READS ":RD_BLK_X:CACHEABLE_IC_READ"), 0xf060);
PL_TABLE_EVENT(l2_data_misses, L2_STATUS("LS_RD_BLK_C"), 0x0864);
PL_TABLE_EVENT(l2_code_misses, L2_STATUS("IC_FILL_MISS"), 0x0164);
PL_TABLE_EVENT(l2_misses, L2_STATUS("LS_RD_BLK_C:IC_FILL_MISS"), 0x0964);
PL_TABLE_EVENT(l2_data_hits, L2_STATUS(DATA_HITS), 0xf064);
PL_TABLE_EVENT(l2_code_hits, L2_STATUS(CODE_HITS), 0x0664);
PL_TABLE_EVENT(l2_hits, L2_STATUS(DATA_HITS ":" CODE_HITS), 0xf664);
PL_TABLE_EVENT(data_walks,
	       "L1_DTLB_MISS:TLB_RELOAD_1G_L2_MISS:TLB_RELOAD_2M_L2_MISS:"
	       "TLB_RELOAD_COALESCED_PAGE_MISS:TLB_RELOAD_4K_L2_MISS",
	       0xf045);
PL_TABLE_EVENT(flops, FLOPS(ALL_FLOPS), 0x0f03);
PL_TABLE_EVENT(adds, FLOPS("ADD_SUB_FLOPS"), 0x0103);
PL_TABLE_EVENT(multiplies, FLOPS("MULT_FLOPS"), 0x0203);
PL_TABLE_EVENT(divides, FLOPS("DIV_FLOPS"), 0x0403);
PL_TABLE_EVENT(fp_unit, "RETIRED_MMX_FP_INSTRUCTIONS:SSE_INSTR:MMX_INSTR:X87_INSTR", 0x07cb);
PL_TABLE_EVENT(simd, "RETIRED_MMX_FP_INSTRUCTIONS:SSE_INSTR:MMX_INSTR", 0x06cb);

static const struct pl_preset_row zen[] = {
	PL_ONE(BR_INS, "", branches),
	PL_ONE(BR_CN, "", conditional),
	PL_SUB(BR_UCN, "", branches, conditional),
	/* Every unconditional branch is taken. */
	PL_SUM(BR_TKN, "", { 1, &taken }, { 1, &conditional }, { -1, &branches }),
	PL_SUB(BR_NTK, "", branches, taken),
	PL_ONE(BR_MSP, PL_NOTE_ALL_BRANCHES, branch_misses),
	PL_SUB(BR_PRC, PL_NOTE_ALL_BRANCHES, branches, branch_misses),
	PL_ONE(HW_INT, "", interrupts),
	PL_ONE(LD_INS, SPECULATIVE, loads),
	PL_ONE(SR_INS, SPECULATIVE, stores),
	PL_ONE(LST_INS, SPECULATIVE, accesses),
	PL_ONE(L1_DCR, SPECULATIVE, loads),
	PL_ONE(L1_DCW, SPECULATIVE, stores),
	PL_ONE(L1_DCA, SPECULATIVE, accesses),
	PL_ONE(L1_LDM, LINES, l2_loads),
	PL_ONE(L1_STM, LINES, l2_stores),
	PL_ONE(L1_DCM, LINES, l2_data),
	PL_ONE(L1_ICM, LINES, l2_code),
	PL_ONE(L1_TCM, LINES, l2_all),
	PL_ONE(L2_DCR, NO_PREFETCH, l2_loads),
	PL_ONE(L2_DCW, NO_PREFETCH, l2_stores),
	PL_ONE(L2_DCA, NO_PREFETCH, l2_data),
	PL_ONE(L2_DCH, NO_PREFETCH, l2_data_hits),
	PL_ONE(L2_DCM, NO_PREFETCH, l2_data_misses),
	PL_ONE(L2_ICR, "", l2_code),
	PL_ONE(L2_ICA, "", l2_code),
	PL_ONE(L2_ICH, "", l2_code_hits),
	PL_ONE(L2_ICM, "", l2_code_misses),
	PL_ONE(L2_TCR, NO_PREFETCH, l2_reads),
	PL_ONE(L2_TCW, NO_PREFETCH, l2_stores),
	PL_ONE(L2_TCA, NO_PREFETCH, l2_all),
	PL_ONE(L2_TCH, NO_PREFETCH, l2_hits),
	PL_ONE(L2_TCM, NO_PREFETCH, l2_misses),
	PL_ONE(TLB_DM, WALKS, data_walks),
	PL_ONE(FP_OPS, NO_X87, flops),
	PL_ONE(FAD_INS, ELEMENTS, adds),
	PL_ONE(FML_INS, ELEMENTS, multiplies),
	PL_ONE(FDV_INS, ELEMENTS " Includes square roots.", divides),
	PL_ONE(FP_INS, "Includes moves and integer vector instructions.", fp_unit),
	PL_ONE(VEC_INS, "Includes moves and scalar SSE and AVX instructions.", simd),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(zen2_code_walks, "L1_ITLB_MISS_L2_ITLB_MISS:IF1G:IF2M:IF4K", 0x0785);

static const struct pl_preset_row zen2_only[] = {
	PL_ONE(TLB_IM, WALKS, zen2_code_walks),
	PL_ADD(TLB_TL, WALKS, data_walks, zen2_code_walks),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(code_walks, "L1_ITLB_MISS_L2_ITLB_MISS:COALESCED4K:IF1G:IF2M:IF4K", 0x0f85);
PL_TABLE_EVENT(fetches, "IC_TAG_HIT_MISS:ALL_IC_ACCESS", 0x100001f8e);
PL_TABLE_EVENT(fetch_hits, "IC_TAG_HIT_MISS:IC_HIT", 0x10000078e);

static const struct pl_preset_row since_zen3[] = {
	PL_ONE(TLB_IM, WALKS, code_walks),    PL_ADD(TLB_TL, WALKS, data_walks, code_walks),
	PL_ONE(L1_ICA, OP_CACHE, fetches),    PL_ONE(L1_ICR, OP_CACHE, fetches),
	PL_ONE(L1_ICH, OP_CACHE, fetch_hits), PL_END_OF_TABLE,
};

#define EMPTY_QUEUE "Counts only cycles in which the front end has nothing to deliver."

PL_TABLE_EVENT(no_uops, "UOPS_QUEUE_EMPTY", 0xa9);
PL_TABLE_EVENT(no_ops, "OPS_QUEUE_EMPTY", 0xa9);

static const struct pl_preset_row before_zen4[] = {
	PL_ONE(STL_ICY, EMPTY_QUEUE, no_uops),
	PL_END_OF_TABLE,
};

static const struct pl_preset_row since_zen4[] = {
	PL_ONE(STL_ICY, EMPTY_QUEUE, no_ops),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(scalar_single, FLOPS(ALL_FLOPS ":FLOP_TYPE_SCALAR_SINGLE"), 0x4f03);
PL_TABLE_EVENT(packed_single, FLOPS(ALL_FLOPS ":FLOP_TYPE_PACKED_SINGLE"), 0x6f03);
PL_TABLE_EVENT(scalar_double, FLOPS(ALL_FLOPS ":FLOP_TYPE_SCALAR_DOUBLE"), 0x8f03);
PL_TABLE_EVENT(packed_double, FLOPS(ALL_FLOPS ":FLOP_TYPE_PACKED_DOUBLE"), 0xaf03);

static const struct pl_preset_row since_zen5[] = {
	PL_ADD(SP_OPS, NO_X87, scalar_single, packed_single),
	PL_ADD(DP_OPS, NO_X87, scalar_double, packed_double),
	PL_END_OF_TABLE,
};

const struct pl_preset_cpu pl_zen2 = { "amd64_fam17h_zen2", { zen, zen2_only, before_zen4 } };
const struct pl_preset_cpu pl_zen3 = { "amd64_fam19h_zen3", { zen, since_zen3, before_zen4 } };
const struct pl_preset_cpu pl_zen4 = { "amd64_fam19h_zen4", { zen, since_zen3, since_zen4 } };
const struct pl_preset_cpu pl_zen5 = {
	"amd64_fam1ah_zen5",
	{ zen, since_zen3, since_zen4, since_zen5 },
};

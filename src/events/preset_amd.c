/* The presets of AMD's Zen cores. Their level 3 cache has a PMU of its own, not one per thread. */
#include "events/preset_table.h"

#define SPECULATIVE "Counts dispatched operations, some of which never retire."
#define NO_PREFETCH "Leaves out the level 2 prefetcher."
#define LINES "Counts lines requested, those of the level 1 prefetcher included."
#define ELEMENTS "Counts each element of a vector, and no x87 or fused multiply-add."
#define FLOPS_INSTEAD \
	"Counts operations, as PAPI_FP_OPS does: this CPU has no count of instructions."
#define UOPS "Counts SSE and AVX micro-operations, scalar or vector."
#define NOT_ONLY_ARITHMETIC \
	"Counts micro-operations, with comparisons, conversions, shuffles and logic."
#define NO_X87 "Leaves out x87. A fused multiply-add counts twice."
#define OP_CACHE "Leaves out fetches that the op cache serves."
#define WALKS "Counts misses of both TLB levels."

/* The level 2 prefetcher would take up to three more of the six counters. PAPI too omits it. */
#define L2_REQUEST(masks) "REQUESTS_TO_L2_GROUP1:" masks
#define L2_STATUS(masks) "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:" masks
#define FLOPS(masks) "RETIRED_SSE_AVX_FLOPS:" masks
#define BY_TYPE(masks) "RETIRED_FP_OPS_BY_TYPE:" masks
#define READS "RD_BLK_L:LS_RD_BLK_C_S"
#define DATA_HITS "LS_RD_BLK_C_S:LS_RD_BLK_L_HIT_X:LS_RD_BLK_L_HIT_S:LS_RD_BLK_X"
#define CODE_HITS "IC_FILL_HIT_X:IC_FILL_HIT_S"
#define ALL_FLOPS "ADD_SUB_FLOPS:MULT_FLOPS:DIV_FLOPS:MAC_FLOPS"

PL_TABLE_EVENT(branches, "RETIRED_BRANCH_INSTRUCTIONS", 0xc2);
PL_TABLE_EVENT(branch_misses, "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED", 0xc3);
PL_TABLE_EVENT(taken, "RETIRED_TAKEN_BRANCH_INSTRUCTIONS", 0xc4);
PL_TABLE_EVENT(conditional, "RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS", 0xd1);
PL_TABLE_EVENT(loads, "LS_DISPATCH:LD_DISPATCH:LD_ST_DISPATCH", 0x0529);
PL_TABLE_EVENT(stores, "LS_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH", 0x0629);
PL_TABLE_EVENT(accesses, "LS_DISPATCH:LD_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH", 0x0729);
PL_TABLE_EVENT(l2_loads, L2_REQUEST(READS), 0xa060);
PL_TABLE_EVENT(l2_code, L2_REQUEST("CACHEABLE_IC_READ"), 0x1060);
PL_TABLE_EVENT(l2_reads, L2_REQUEST(READS ":CACHEABLE_IC_READ"), 0xb060);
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

static const struct pl_preset_row zen[] = {
	PL_ONE(BR_INS, "", branches),
	PL_ONE(BR_CN, "", conditional),
	PL_SUB(BR_UCN, "", branches, conditional),
	/* Every unconditional branch is taken. */
	PL_SUM(BR_TKN, "", { 1, &taken }, { 1, &conditional }, { -1, &branches }),
	PL_SUB(BR_NTK, "", branches, taken),
	PL_ONE(BR_MSP, PL_NOTE_ALL_BRANCHES, branch_misses),
	PL_SUB(BR_PRC, "Also subtracts the misses of unconditional branches.", conditional,
	       branch_misses),
	PL_ONE(LD_INS, SPECULATIVE, loads),
	PL_ONE(SR_INS, SPECULATIVE, stores),
	PL_ONE(LST_INS, SPECULATIVE, accesses),
	PL_ONE(L1_DCR, SPECULATIVE, loads),
	PL_ONE(L1_DCW, SPECULATIVE, stores),
	PL_ONE(L1_DCA, SPECULATIVE, accesses),
	PL_ONE(L1_LDM, LINES, l2_loads),
	PL_ONE(L1_ICM, LINES, l2_code),
	PL_ONE(L2_DCR, NO_PREFETCH, l2_loads),
	PL_ONE(L2_DCH, NO_PREFETCH, l2_data_hits),
	PL_ONE(L2_DCM, NO_PREFETCH, l2_data_misses),
	PL_ONE(L2_ICR, "", l2_code),
	PL_ONE(L2_ICA, "", l2_code),
	PL_ONE(L2_ICH, "", l2_code_hits),
	PL_ONE(L2_ICM, "", l2_code_misses),
	PL_ONE(L2_TCR, NO_PREFETCH, l2_reads),
	PL_ONE(L2_TCH, NO_PREFETCH, l2_hits),
	PL_ONE(L2_TCM, NO_PREFETCH, l2_misses),
	PL_ONE(TLB_DM, WALKS, data_walks),
	PL_END_OF_TABLE,
};

/*
 * A store to a line that level 1 holds as shared asks level 2 for it too, as CHANGE_TO_X. AMD's sum
 * of the data cache's misses for Zen 1 and 2 lacks the shared reads, which its totals include.
 */
#define WRITES "RD_BLK_X:CHANGE_TO_X"

PL_TABLE_EVENT(l2_stores, L2_REQUEST(WRITES), 0x4860);
PL_TABLE_EVENT(l2_data, L2_REQUEST(READS ":" WRITES), 0xe860);
PL_TABLE_EVENT(l2_all, L2_REQUEST(READS ":" WRITES ":CACHEABLE_IC_READ"), 0xf860);

static const struct pl_preset_row before_zen5[] = {
	PL_ONE(L1_STM, LINES, l2_stores),     PL_ONE(L1_DCM, LINES, l2_data),
	PL_ONE(L1_TCM, LINES, l2_all),	      PL_ONE(L2_DCW, NO_PREFETCH, l2_stores),
	PL_ONE(L2_DCA, NO_PREFETCH, l2_data), PL_ONE(L2_TCW, NO_PREFETCH, l2_stores),
	PL_ONE(L2_TCA, NO_PREFETCH, l2_all),  PL_END_OF_TABLE,
};

PL_TABLE_EVENT(zen1_code_walks, "L1_ITLB_MISS_L2_ITLB_MISS:IF1G:IF2M:IF4K", 0x0785);

static const struct pl_preset_row before_zen3[] = {
	PL_ONE(TLB_IM, WALKS, zen1_code_walks),
	PL_ADD(TLB_TL, WALKS, data_walks, zen1_code_walks),
	PL_END_OF_TABLE,
};

/*
 * Before Zen 4, the only count of floating-point instructions includes moves, loads and integer
 * vectors. PAPI_FP_INS counts operations instead, as in PAPI, and nothing gives PAPI_VEC_INS.
 */
#define ZEN1_FLOPS(masks) "RETIRED_SSE_AVX_OPERATIONS:" masks
#define SINGLES "SP_ADD_SUB_FLOPS:SP_MULT_FLOPS:SP_DIV_FLOPS:SP_MULT_ADD_FLOPS"
#define DOUBLES "DP_ADD_SUB_FLOPS:DP_MULT_FLOPS:DP_DIV_FLOPS:DP_MULT_ADD_FLOPS"

PL_TABLE_EVENT(zen1_flops, ZEN1_FLOPS(SINGLES ":" DOUBLES), 0xff03);
PL_TABLE_EVENT(zen1_singles, ZEN1_FLOPS(SINGLES), 0x0f03);
PL_TABLE_EVENT(zen1_doubles, ZEN1_FLOPS(DOUBLES), 0xf003);
PL_TABLE_EVENT(zen1_adds, ZEN1_FLOPS("SP_ADD_SUB_FLOPS:DP_ADD_SUB_FLOPS"), 0x1103);
PL_TABLE_EVENT(zen1_multiplies, ZEN1_FLOPS("SP_MULT_FLOPS:DP_MULT_FLOPS"), 0x2203);
PL_TABLE_EVENT(zen1_divides, ZEN1_FLOPS("SP_DIV_FLOPS:DP_DIV_FLOPS"), 0x4403);
PL_TABLE_EVENT(zen1_fetches, "32_BYTE_INSTRUCTION_CACHE_FETCH", 0x80);
PL_TABLE_EVENT(zen1_fetch_misses, "32_BYTE_INSTRUCTION_CACHE_MISSES", 0x81);
PL_TABLE_EVENT(zen1_fetch_stalls, "INSTRUCTION_PIPE_STALL:IC_STALL_ANY", 0x0487);

static const struct pl_preset_row zen1_only[] = {
	PL_ONE(FP_OPS, NO_X87, zen1_flops),
	PL_ONE(SP_OPS, NO_X87, zen1_singles),
	PL_ONE(DP_OPS, NO_X87, zen1_doubles),
	PL_ONE(FP_INS, FLOPS_INSTEAD, zen1_flops),
	PL_ONE(FAD_INS, ELEMENTS, zen1_adds),
	PL_ONE(FML_INS, ELEMENTS, zen1_multiplies),
	PL_ONE(FDV_INS, ELEMENTS " Includes square roots.", zen1_divides),
	PL_ONE(L1_ICA, OP_CACHE, zen1_fetches),
	PL_ONE(L1_ICR, OP_CACHE, zen1_fetches),
	PL_SUB(L1_ICH, OP_CACHE, zen1_fetches, zen1_fetch_misses),
	PL_ONE(STL_ICY, "Counts cycles in which instruction fetch stalls.", zen1_fetch_stalls),
	PL_END_OF_TABLE,
};

#define EMPTY_QUEUE "Counts only cycles in which the front end has nothing to deliver."

/* AMD lists 0xff for all operations on Zen 2 and 3, but defines only these four bits. */
PL_TABLE_EVENT(flops, FLOPS(ALL_FLOPS), 0x0f03);
PL_TABLE_EVENT(add_flops, FLOPS("ADD_SUB_FLOPS"), 0x0103);
PL_TABLE_EVENT(multiply_flops, FLOPS("MULT_FLOPS"), 0x0203);
PL_TABLE_EVENT(divide_flops, FLOPS("DIV_FLOPS"), 0x0403);
PL_TABLE_EVENT(no_uops, "UOPS_QUEUE_EMPTY", 0xa9);
PL_TABLE_EVENT(interrupts, "INTERRUPT_TAKEN", 0x2c);

static const struct pl_preset_row zen2_and_zen3[] = {
	PL_ONE(FP_OPS, NO_X87, flops),
	PL_ONE(FP_INS, FLOPS_INSTEAD, flops),
	PL_ONE(FAD_INS, ELEMENTS, add_flops),
	PL_ONE(FML_INS, ELEMENTS, multiply_flops),
	PL_ONE(FDV_INS, ELEMENTS " Includes square roots.", divide_flops),
	PL_ONE(STL_ICY, EMPTY_QUEUE, no_uops),
	PL_ONE(HW_INT, "", interrupts),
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

/* The mask has a field for a type of scalar operation and one for a type of vector operation. */
PL_TABLE_EVENT(adds, BY_TYPE("SCALAR_ADD:VECTOR_ADD"), 0x110a);
PL_TABLE_EVENT(subtractions, BY_TYPE("SCALAR_SUB:VECTOR_SUB"), 0x220a);
PL_TABLE_EVENT(multiplies, BY_TYPE("SCALAR_MUL:VECTOR_MUL"), 0x330a);
PL_TABLE_EVENT(multiply_adds, BY_TYPE("SCALAR_MAC:VECTOR_MAC"), 0x440a);
PL_TABLE_EVENT(divides, BY_TYPE("SCALAR_DIV:VECTOR_DIV"), 0x550a);
PL_TABLE_EVENT(square_roots, BY_TYPE("SCALAR_SQRT:VECTOR_SQRT"), 0x660a);
PL_TABLE_EVENT(fp_uops, BY_TYPE("SCALAR_ALL:VECTOR_ALL"), 0xff0a);
PL_TABLE_EVENT(vector_uops, BY_TYPE("VECTOR_ALL"), 0xf00a);
PL_TABLE_EVENT(no_ops, "OPS_QUEUE_EMPTY", 0xa9);

static const struct pl_preset_row since_zen4[] = {
	PL_ADD(FAD_INS, UOPS " Includes subtractions.", adds, subtractions),
	PL_ONE(FML_INS, UOPS, multiplies),
	PL_ONE(FMA_INS, UOPS, multiply_adds),
	PL_ONE(FDV_INS, UOPS, divides),
	PL_ONE(FSQ_INS, UOPS, square_roots),
	PL_ONE(STL_ICY, EMPTY_QUEUE, no_ops),
	PL_ONE(HW_INT, "", interrupts),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(zen4_flops, FLOPS(ALL_FLOPS ":BFLOAT_MAC_FLOPS"), 0x1f03);

/* A sum of the arithmetic types alone would take all six counters. */
static const struct pl_preset_row zen4_only[] = {
	PL_ONE(FP_OPS, NO_X87, zen4_flops),
	PL_ONE(FP_INS, NOT_ONLY_ARITHMETIC, fp_uops),
	PL_ONE(VEC_INS, NOT_ONLY_ARITHMETIC, vector_uops),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(zen5_l2_stores, L2_REQUEST("RD_BLK_X"), 0x4060);
PL_TABLE_EVENT(zen5_l2_data, L2_REQUEST(READS ":RD_BLK_X"), 0xe060);
PL_TABLE_EVENT(zen5_l2_all, L2_REQUEST(READS ":RD_BLK_X:CACHEABLE_IC_READ"), 0xf060);
PL_TABLE_EVENT(moves, BY_TYPE("SCALAR_MOVE:VECTOR_MOVE"), 0xaa0a);
PL_TABLE_EVENT(vector_moves, BY_TYPE("VECTOR_MOVE"), 0xa00a);

/* The upper three bits of the mask choose a precision, and the lower four still the operations. */
PL_TABLE_EVENT(scalar_single, FLOPS(ALL_FLOPS ":FLOP_TYPE_SCALAR_SINGLE"), 0x4f03);
PL_TABLE_EVENT(packed_single, FLOPS(ALL_FLOPS ":FLOP_TYPE_PACKED_SINGLE"), 0x6f03);
PL_TABLE_EVENT(scalar_double, FLOPS(ALL_FLOPS ":FLOP_TYPE_SCALAR_DOUBLE"), 0x8f03);
PL_TABLE_EVENT(packed_double, FLOPS(ALL_FLOPS ":FLOP_TYPE_PACKED_DOUBLE"), 0xaf03);

static const struct pl_preset_row since_zen5[] = {
	PL_ONE(L1_STM, LINES, zen5_l2_stores),
	PL_ONE(L1_DCM, LINES, zen5_l2_data),
	PL_ONE(L1_TCM, LINES, zen5_l2_all),
	PL_ONE(L2_DCW, NO_PREFETCH, zen5_l2_stores),
	PL_ONE(L2_DCA, NO_PREFETCH, zen5_l2_data),
	PL_ONE(L2_TCW, NO_PREFETCH, zen5_l2_stores),
	PL_ONE(L2_TCA, NO_PREFETCH, zen5_l2_all),
	PL_SUB(FP_INS, NOT_ONLY_ARITHMETIC, fp_uops, moves),
	PL_SUB(VEC_INS, NOT_ONLY_ARITHMETIC, vector_uops, vector_moves),
	PL_ONE(FP_OPS, NO_X87, flops),
	PL_ADD(SP_OPS, NO_X87, scalar_single, packed_single),
	PL_ADD(DP_OPS, NO_X87, scalar_double, packed_double),
	PL_END_OF_TABLE,
};

const struct pl_preset_cpu pl_zen1 = { { zen, before_zen5, before_zen3, zen1_only } };
const struct pl_preset_cpu pl_zen2 = { { zen, before_zen5, before_zen3, zen2_and_zen3 } };
const struct pl_preset_cpu pl_zen3 = { { zen, before_zen5, since_zen3, zen2_and_zen3 } };
const struct pl_preset_cpu pl_zen4 = { { zen, before_zen5, since_zen3, since_zen4, zen4_only } };
const struct pl_preset_cpu pl_zen5 = { { zen, since_zen3, since_zen4, since_zen5 } };

/* The presets of Arm's Neoverse cores and of Fujitsu's A64FX. */
#include "events/preset_table.h"

#define SPECULATIVE "Counts speculatively executed operations, some of which never retire."
#define UNIFIED PL_NOTE_UNIFIED
#define SYSTEM_CACHE "Counts reads at the last cache level, which the chip's maker defines."
#define WALKS "Counts misses of both TLB levels."

PL_TABLE_EVENT(l1_code, "L1I_CACHE", 0x14);
PL_TABLE_EVENT(l1_code_misses, "L1I_CACHE_REFILL", 0x01);
PL_TABLE_EVENT(l1_data, "L1D_CACHE", 0x04);
PL_TABLE_EVENT(l1_data_misses, "L1D_CACHE_REFILL", 0x03);
PL_TABLE_EVENT(l1_loads, "L1D_CACHE_RD", 0x40);
PL_TABLE_EVENT(l1_stores, "L1D_CACHE_WR", 0x41);
PL_TABLE_EVENT(l1_load_misses, "L1D_CACHE_REFILL_RD", 0x42);
PL_TABLE_EVENT(l1_store_misses, "L1D_CACHE_REFILL_WR", 0x43);
PL_TABLE_EVENT(l2_accesses, "L2D_CACHE", 0x16);
PL_TABLE_EVENT(l2_misses, "L2D_CACHE_REFILL", 0x17);
PL_TABLE_EVENT(l2_reads, "L2D_CACHE_RD", 0x50);
PL_TABLE_EVENT(l2_writes, "L2D_CACHE_WR", 0x51);
PL_TABLE_EVENT(l2_read_misses, "L2D_CACHE_REFILL_RD", 0x52);
PL_TABLE_EVENT(l2_write_misses, "L2D_CACHE_REFILL_WR", 0x53);
PL_TABLE_EVENT(llc_reads, "LL_CACHE_RD", 0x36);
PL_TABLE_EVENT(llc_read_misses, "LL_CACHE_MISS_RD", 0x37);
PL_TABLE_EVENT(data_walks, "DTLB_WALK", 0x34);
PL_TABLE_EVENT(code_walks, "ITLB_WALK", 0x35);
PL_TABLE_EVENT(branches, "BR_RETIRED", 0x21);
PL_TABLE_EVENT(branch_misses, "BR_MIS_PRED_RETIRED", 0x22);
PL_TABLE_EVENT(frontend_stalls, "STALL_FRONTEND", 0x23);
PL_TABLE_EVENT(backend_stalls, "STALL_BACKEND", 0x24);
PL_TABLE_EVENT(issued, "INST_SPEC", 0x1b);
PL_TABLE_EVENT(good_exclusives, "STREX_PASS_SPEC", 0x6d);
PL_TABLE_EVENT(failed_exclusives, "STREX_FAIL_SPEC", 0x6e);
PL_TABLE_EVENT(exclusives, "STREX_SPEC", 0x6f);
PL_TABLE_EVENT(loads, "LD_SPEC", 0x70);
PL_TABLE_EVENT(stores, "ST_SPEC", 0x71);
PL_TABLE_EVENT(integer, "DP_SPEC", 0x73);
PL_TABLE_EVENT(neon_operations, "ASE_SPEC", 0x74);
PL_TABLE_EVENT(scalar_fp, "VFP_SPEC", 0x75);
PL_TABLE_EVENT(isb, "ISB_SPEC", 0x7c);
PL_TABLE_EVENT(dsb, "DSB_SPEC", 0x7d);
PL_TABLE_EVENT(dmb, "DMB_SPEC", 0x7e);
PL_TABLE_EVENT(irq, "EXC_IRQ", 0x86);
PL_TABLE_EVENT(fiq, "EXC_FIQ", 0x87);

static const struct pl_preset_row armv8[] = {
	PL_ONE(L1_ICA, "", l1_code),
	PL_ONE(L1_ICR, "", l1_code),
	PL_SUB(L1_ICH, "", l1_code, l1_code_misses),
	PL_ONE(L1_ICM, "", l1_code_misses),
	PL_ONE(L1_DCM, "", l1_data_misses),
	PL_ADD(L1_TCM, "", l1_data_misses, l1_code_misses),
	PL_ONE(L2_DCA, UNIFIED, l2_accesses),
	PL_ONE(L2_TCA, "", l2_accesses),
	PL_ADD(STL_ICY, "", frontend_stalls, backend_stalls),
	PL_ONE(RES_STL, "", backend_stalls),
	PL_ONE(TOT_IIS, "", issued),
	PL_ONE(CSR_TOT, SPECULATIVE, exclusives),
	PL_ONE(LD_INS, SPECULATIVE, loads),
	PL_ONE(SR_INS, SPECULATIVE, stores),
	PL_ONE(INT_INS, SPECULATIVE, integer),
	PL_SUM(SYC_INS, SPECULATIVE, { 1, &isb }, { 1, &dsb }, { 1, &dmb }),
	PL_ADD(HW_INT, "Leaves out interrupts that a hypervisor takes.", irq, fiq),
	PL_END_OF_TABLE,
};

static const struct pl_preset_row neoverse[] = {
	PL_ONE(L1_DCR, "", l1_loads),
	PL_ONE(L1_DCW, "", l1_stores),
	PL_ONE(L1_DCA, "", l1_data),
	PL_SUB(L1_DCH, "", l1_data, l1_data_misses),
	PL_ONE(L1_LDM, "", l1_load_misses),
	PL_ONE(L1_STM, "", l1_store_misses),
	PL_ADD(L1_TCR, "", l1_loads, l1_code),
	PL_ONE(L1_TCW, "", l1_stores),
	PL_ADD(L1_TCA, "", l1_data, l1_code),
	PL_SUM(L1_TCH, "", { 1, &l1_data }, { 1, &l1_code }, { -1, &l1_data_misses },
	       { -1, &l1_code_misses }),
	PL_ONE(L2_DCR, UNIFIED, l2_reads),
	PL_ONE(L2_DCW, "", l2_writes),
	PL_SUB(L2_DCH, UNIFIED, l2_accesses, l2_misses),
	PL_ONE(L2_DCM, UNIFIED, l2_misses),
	PL_ONE(L2_LDM, UNIFIED, l2_read_misses),
	PL_ONE(L2_STM, "", l2_write_misses),
	PL_ONE(L2_TCR, "", l2_reads),
	PL_ONE(L2_TCW, "", l2_writes),
	PL_SUB(L2_TCH, "", l2_accesses, l2_misses),
	PL_ONE(L2_TCM, "", l2_misses),
	PL_ONE(L3_TCR, SYSTEM_CACHE, llc_reads),
	PL_ONE(L3_LDM, SYSTEM_CACHE, llc_read_misses),
	/* PAPI takes the refills of the level 2 TLB for data, but they include those for code. */
	PL_ONE(TLB_DM, WALKS, data_walks),
	PL_ONE(TLB_IM, WALKS, code_walks),
	PL_ADD(TLB_TL, WALKS, data_walks, code_walks),
	PL_ONE(BR_INS, "", branches),
	PL_ONE(BR_MSP, PL_NOTE_ALL_BRANCHES, branch_misses),
	PL_SUB(BR_PRC, PL_NOTE_ALL_BRANCHES, branches, branch_misses),
	PL_ONE(CSR_SUC, SPECULATIVE, good_exclusives),
	PL_ONE(CSR_FAL, SPECULATIVE, failed_exclusives),
	PL_ADD(LST_INS, SPECULATIVE, loads, stores),
	PL_END_OF_TABLE,
};

#define SCALARS_ONLY SPECULATIVE " Leaves out vectors."

static const struct pl_preset_row n1_only[] = {
	PL_ONE(FP_INS, SCALARS_ONLY, scalar_fp),
	PL_ONE(VEC_INS, SPECULATIVE, neon_operations),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(memory_stalls, "STALL_BACKEND_MEM", 0x4005);
PL_TABLE_EVENT(neon, "ASE_INST_SPEC", 0x8005);
PL_TABLE_EVENT(sve, "SVE_INST_SPEC", 0x8006);

static const struct pl_preset_row since_v1[] = {
	PL_ONE(MEM_SCY, "Counts stalls on misses of the core's last cache.", memory_stalls),
	PL_ADD(VEC_INS, SPECULATIVE, neon, sve),
	PL_END_OF_TABLE,
};

/* A scalable event counts the operations on 128 bits of an SVE vector, whatever its length. */
#define SVE_BITS(bits) SPECULATIVE " Takes SVE vectors to be " #bits " bits long, and full."

PL_TABLE_EVENT(scalable_flops, "FP_SCALE_OPS_SPEC", 0x80c0);
PL_TABLE_EVENT(fixed_flops, "FP_FIXED_OPS_SPEC", 0x80c1);

static const struct pl_preset_row v1_only[] = {
	PL_SUM(FP_OPS, SVE_BITS(256), { 2, &scalable_flops }, { 1, &fixed_flops }),
	PL_ONE(FP_INS, SCALARS_ONLY, scalar_fp),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(halves, "FP_HP_SPEC", 0x8014);
PL_TABLE_EVENT(singles, "FP_SP_SPEC", 0x8018);
PL_TABLE_EVENT(doubles, "FP_DP_SPEC", 0x801c);

static const struct pl_preset_row n2_and_v2[] = {
	PL_ADD(FP_OPS, SVE_BITS(128), scalable_flops, fixed_flops),
	PL_SUM(FP_INS, SPECULATIVE, { 1, &halves }, { 1, &singles }, { 1, &doubles }),
	PL_END_OF_TABLE,
};

PL_TABLE_EVENT(scalable_halves, "FP_HP_SCALE_OPS_SPEC", 0x80c2);
PL_TABLE_EVENT(fixed_halves, "FP_HP_FIXED_OPS_SPEC", 0x80c3);
PL_TABLE_EVENT(scalable_singles, "FP_SP_SCALE_OPS_SPEC", 0x80c4);
PL_TABLE_EVENT(fixed_singles, "FP_SP_FIXED_OPS_SPEC", 0x80c5);
PL_TABLE_EVENT(scalable_doubles, "FP_DP_SCALE_OPS_SPEC", 0x80c6);
PL_TABLE_EVENT(fixed_doubles, "FP_DP_FIXED_OPS_SPEC", 0x80c7);
PL_TABLE_EVENT(any_fp, "FP_SPEC", 0x8010);
PL_TABLE_EVENT(multiply_adds, "FP_FMA_SPEC", 0x8028);
PL_TABLE_EVENT(vectors, "SIMD_INST_RETIRED", 0x8000);
PL_TABLE_EVENT(loads_and_stores, "LDST_SPEC", 0x72);
PL_TABLE_EVENT(predictions, "BR_PRED", 0x12);
PL_TABLE_EVENT(wrong_predictions, "BR_MIS_PRED", 0x10);
PL_TABLE_EVENT(data_tlb_misses, "L2D_TLB_REFILL", 0x2d);
PL_TABLE_EVENT(code_tlb_misses, "L2I_TLB_REFILL", 0x2e);
PL_TABLE_EVENT(l2_prefetch_misses, "L2D_CACHE_REFILL_PRF", 0x59);
PL_TABLE_EVENT(late_demands, "L2D_SWAP_DM", 0x325);
PL_TABLE_EVENT(late_prefetches, "L2D_CACHE_MIBMCH_PRF", 0x326);
PL_TABLE_EVENT(memory_waits, "LD_COMP_WAIT_L2_MISS", 0x180);
PL_TABLE_EVENT(no_commit, "0INST_COMMIT", 0x190);
PL_TABLE_EVENT(full_commit, "4INST_COMMIT", 0x194);

/* The refills count a line twice if both a demand and a prefetch ask for it. */
#define L2_MISSES(sign)                                   \
	{ sign, &l2_misses }, { -(sign), &late_demands }, \
	{                                                 \
		-(sign), &late_prefetches                 \
	}

/* The accesses to the level 1 data cache are left out, as in PAPI: prefetches inflate them. */
static const struct pl_preset_row a64fx[] = {
	PL_SUM(L2_DCM, UNIFIED, L2_MISSES(1)),
	PL_SUM(L2_TCM, "", L2_MISSES(1)),
	PL_SUM(L2_DCH, UNIFIED, { 1, &l2_accesses }, L2_MISSES(-1)),
	PL_SUM(L2_TCH, "", { 1, &l2_accesses }, L2_MISSES(-1)),
	PL_SUB(PRF_DM, "Counts misses of level 2.", l2_prefetch_misses, late_prefetches),
	PL_ONE(TLB_DM, WALKS, data_tlb_misses),
	PL_ONE(TLB_IM, WALKS, code_tlb_misses),
	PL_ADD(TLB_TL, WALKS, data_tlb_misses, code_tlb_misses),
	PL_ONE(BR_INS, SPECULATIVE, predictions),
	PL_ONE(BR_MSP, PL_NOTE_ALL_BRANCHES, wrong_predictions),
	PL_SUB(BR_PRC, PL_NOTE_ALL_BRANCHES, predictions, wrong_predictions),
	PL_ONE(MEM_SCY, "Counts stalls on misses of level 2.", memory_waits),
	PL_ONE(STL_CCY, "", no_commit),
	PL_ONE(FUL_CCY, "", full_commit),
	PL_ONE(LST_INS, SPECULATIVE, loads_and_stores),
	PL_ONE(VEC_INS, "", vectors),
	PL_ONE(FP_INS, SPECULATIVE, any_fp),
	PL_ONE(FMA_INS, SPECULATIVE, multiply_adds),
	PL_SUM(FP_OPS, SVE_BITS(512), { 4, &scalable_flops }, { 1, &fixed_flops }),
	PL_SUM(HP_OPS, SVE_BITS(512), { 4, &scalable_halves }, { 1, &fixed_halves }),
	PL_SUM(SP_OPS, SVE_BITS(512), { 4, &scalable_singles }, { 1, &fixed_singles }),
	PL_SUM(DP_OPS, SVE_BITS(512), { 4, &scalable_doubles }, { 1, &fixed_doubles }),
	PL_END_OF_TABLE,
};

const struct pl_preset_cpu pl_neoverse_n1 = { { armv8, neoverse, n1_only } };
const struct pl_preset_cpu pl_neoverse_v1 = { { armv8, neoverse, since_v1, v1_only } };
const struct pl_preset_cpu pl_neoverse_n2_v2 = { { armv8, neoverse, since_v1, n2_and_v2 } };
const struct pl_preset_cpu pl_a64fx = { { armv8, a64fx } };

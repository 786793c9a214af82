/* The presets, in the order that gives PAPI's codes: X(name, label, description, kinds). */
#pragma once

/* clang-format off */
#define PL_FOR_EACH_PRESET(X) \
	X(L1_DCM, "L1 data misses", "Misses at cache level 1, for data", CACHE | L1) \
	X(L1_ICM, "L1 code misses", "Misses at cache level 1, for code", \
	  CACHE | L1 | INSTRUCTIONS) \
	X(L2_DCM, "L2 data misses", "Misses at cache level 2, for data", CACHE | L2) \
	X(L2_ICM, "L2 code misses", "Misses at cache level 2, for code", \
	  CACHE | L2 | INSTRUCTIONS) \
	X(L3_DCM, "L3 data misses", "Misses at cache level 3, for data", CACHE | L3) \
	X(L3_ICM, "L3 code misses", "Misses at cache level 3, for code", \
	  CACHE | L3 | INSTRUCTIONS) \
	X(L1_TCM, "L1 misses", "Misses at cache level 1, for data and code", CACHE | L1) \
	X(L2_TCM, "L2 misses", "Misses at cache level 2, for data and code", CACHE | L2) \
	X(L3_TCM, "L3 misses", "Misses at cache level 3, for data and code", CACHE | L3) \
	X(CA_SNP, "Snoops", "Snoop requests", CACHE) \
	X(CA_SHR, "Shared upgrades", "Requests to own a line that is shared", CACHE) \
	X(CA_CLN, "Clean upgrades", "Requests to own a line that is clean", CACHE) \
	X(CA_INV, "Invalidations", "Requests to invalidate a cache line", CACHE) \
	X(CA_ITV, "Interventions", "Requests for a line that another cache supplies", CACHE) \
	X(L3_LDM, "L3 load misses", "Loads that miss cache level 3", CACHE | L3) \
	X(L3_STM, "L3 store misses", "Stores that miss cache level 3", CACHE | L3) \
	X(BRU_IDL, "Branch unit idle", "Cycles with no work for the branch units", IDLE | BRANCH) \
	X(FXU_IDL, "Integer unit idle", "Cycles with no work for the integer units", IDLE) \
	X(FPU_IDL, "FP unit idle", "Cycles with no work for the floating-point units", \
	  IDLE | FLOAT) \
	X(LSU_IDL, "Memory unit idle", "Cycles with no work for the load and store units", \
	  IDLE | MEMORY) \
	X(TLB_DM, "Data TLB misses", "Data accesses that miss the TLB", TLB) \
	X(TLB_IM, "Code TLB misses", "Instruction fetches that miss the TLB", TLB | INSTRUCTIONS) \
	X(TLB_TL, "TLB misses", "TLB misses for data and code", TLB) \
	X(L1_LDM, "L1 load misses", "Loads that miss cache level 1", CACHE | L1) \
	X(L1_STM, "L1 store misses", "Stores that miss cache level 1", CACHE | L1) \
	X(L2_LDM, "L2 load misses", "Loads that miss cache level 2", CACHE | L2) \
	X(L2_STM, "L2 store misses", "Stores that miss cache level 2", CACHE | L2) \
	X(BTAC_M, "Branch target misses", "Misses in the cache of branch targets", BRANCH) \
	X(PRF_DM, "Prefetch misses", "Data prefetches that miss the cache", CACHE) \
	X(L3_DCH, "L3 data hits", "Hits at cache level 3, for data", CACHE | L3) \
	X(TLB_SD, "TLB shootdowns", "TLB entries flushed at another CPU's request", TLB) \
	X(CSR_FAL, "Failed cond. stores", "Conditional stores that fail", CONDITIONAL | MEMORY) \
	X(CSR_SUC, "Good cond. stores", "Conditional stores that succeed", CONDITIONAL | MEMORY) \
	X(CSR_TOT, "Conditional stores", "Conditional stores, whatever their result", \
	  CONDITIONAL | MEMORY) \
	X(MEM_SCY, "Memory stalls", "Cycles spent waiting for memory", MEMORY) \
	X(MEM_RCY, "Read stalls", "Cycles spent waiting for loads", MEMORY) \
	X(MEM_WCY, "Write stalls", "Cycles spent waiting for stores", MEMORY) \
	X(STL_ICY, "Nothing issued", "Cycles that issue nothing", INSTRUCTIONS) \
	X(FUL_ICY, "Full issue", "Cycles that issue at the core's full width", INSTRUCTIONS) \
	X(STL_CCY, "Nothing retired", "Cycles that retire nothing", INSTRUCTIONS) \
	X(FUL_CCY, "Full retirement", "Cycles that retire at the core's full width", INSTRUCTIONS) \
	X(HW_INT, "Interrupts", "Interrupts from hardware", MISC) \
	X(BR_UCN, "Uncond. branches", "Branches with no condition", BRANCH | CONDITIONAL) \
	X(BR_CN, "Cond. branches", "Branches with a condition", BRANCH | CONDITIONAL) \
	X(BR_TKN, "Taken branches", "Conditional branches that are taken", BRANCH | CONDITIONAL) \
	X(BR_NTK, "Untaken branches", "Conditional branches that fall through", \
	  BRANCH | CONDITIONAL) \
	X(BR_MSP, "Branch misses", "Conditional branches predicted wrongly", BRANCH | CONDITIONAL) \
	X(BR_PRC, "Branch hits", "Conditional branches predicted rightly", BRANCH | CONDITIONAL) \
	X(FMA_INS, "Multiply-adds", "Fused multiply-add instructions", INSTRUCTIONS | FLOAT) \
	X(TOT_IIS, "Issued", "Issued instructions, retired or not", INSTRUCTIONS) \
	X(TOT_INS, "Instructions", "Retired instructions", INSTRUCTIONS) \
	X(INT_INS, "Integer instr.", "Instructions that compute on integers", INSTRUCTIONS) \
	X(FP_INS, "FP instructions", "Instructions that compute in floating point", \
	  INSTRUCTIONS | FLOAT) \
	X(LD_INS, "Loads", "Instructions that read memory", INSTRUCTIONS | MEMORY) \
	X(SR_INS, "Stores", "Instructions that write memory", INSTRUCTIONS | MEMORY) \
	X(BR_INS, "Branches", "Branches of every kind", INSTRUCTIONS | BRANCH) \
	X(VEC_INS, "Vector instr.", "Instructions that work on vectors", INSTRUCTIONS) \
	X(RES_STL, "Resource stalls", "Cycles in which the core waits for a resource", MISC) \
	X(FP_STAL, "FP stalls", "Cycles in which a floating-point unit waits", FLOAT) \
	X(TOT_CYC, "Cycles", "Cycles of the core", MISC) \
	X(LST_INS, "Loads and stores", "Instructions that read or write memory", \
	  INSTRUCTIONS | MEMORY) \
	X(SYC_INS, "Barriers", "Instructions that synchronize", INSTRUCTIONS) \
	X(L1_DCH, "L1 data hits", "Hits at cache level 1, for data", CACHE | L1) \
	X(L2_DCH, "L2 data hits", "Hits at cache level 2, for data", CACHE | L2) \
	X(L1_DCA, "L1 data accesses", "Accesses at cache level 1, for data", CACHE | L1) \
	X(L2_DCA, "L2 data accesses", "Accesses at cache level 2, for data", CACHE | L2) \
	X(L3_DCA, "L3 data accesses", "Accesses at cache level 3, for data", CACHE | L3) \
	X(L1_DCR, "L1 data reads", "Reads at cache level 1, for data", CACHE | L1) \
	X(L2_DCR, "L2 data reads", "Reads at cache level 2, for data", CACHE | L2) \
	X(L3_DCR, "L3 data reads", "Reads at cache level 3, for data", CACHE | L3) \
	X(L1_DCW, "L1 data writes", "Writes at cache level 1, for data", CACHE | L1) \
	X(L2_DCW, "L2 data writes", "Writes at cache level 2, for data", CACHE | L2) \
	X(L3_DCW, "L3 data writes", "Writes at cache level 3, for data", CACHE | L3) \
	X(L1_ICH, "L1 code hits", "Hits at cache level 1, for code", CACHE | L1 | INSTRUCTIONS) \
	X(L2_ICH, "L2 code hits", "Hits at cache level 2, for code", CACHE | L2 | INSTRUCTIONS) \
	X(L3_ICH, "L3 code hits", "Hits at cache level 3, for code", CACHE | L3 | INSTRUCTIONS) \
	X(L1_ICA, "L1 code accesses", "Accesses at cache level 1, for code", \
	  CACHE | L1 | INSTRUCTIONS) \
	X(L2_ICA, "L2 code accesses", "Accesses at cache level 2, for code", \
	  CACHE | L2 | INSTRUCTIONS) \
	X(L3_ICA, "L3 code accesses", "Accesses at cache level 3, for code", \
	  CACHE | L3 | INSTRUCTIONS) \
	X(L1_ICR, "L1 code reads", "Reads at cache level 1, for code", CACHE | L1 | INSTRUCTIONS) \
	X(L2_ICR, "L2 code reads", "Reads at cache level 2, for code", CACHE | L2 | INSTRUCTIONS) \
	X(L3_ICR, "L3 code reads", "Reads at cache level 3, for code", CACHE | L3 | INSTRUCTIONS) \
	X(L1_ICW, "L1 code writes", "Writes at cache level 1, for code", \
	  CACHE | L1 | INSTRUCTIONS) \
	X(L2_ICW, "L2 code writes", "Writes at cache level 2, for code", \
	  CACHE | L2 | INSTRUCTIONS) \
	X(L3_ICW, "L3 code writes", "Writes at cache level 3, for code", \
	  CACHE | L3 | INSTRUCTIONS) \
	X(L1_TCH, "L1 hits", "Hits at cache level 1, for data and code", CACHE | L1) \
	X(L2_TCH, "L2 hits", "Hits at cache level 2, for data and code", CACHE | L2) \
	X(L3_TCH, "L3 hits", "Hits at cache level 3, for data and code", CACHE | L3) \
	X(L1_TCA, "L1 accesses", "Accesses at cache level 1, for data and code", CACHE | L1) \
	X(L2_TCA, "L2 accesses", "Accesses at cache level 2, for data and code", CACHE | L2) \
	X(L3_TCA, "L3 accesses", "Accesses at cache level 3, for data and code", CACHE | L3) \
	X(L1_TCR, "L1 reads", "Reads at cache level 1, for data and code", CACHE | L1) \
	X(L2_TCR, "L2 reads", "Reads at cache level 2, for data and code", CACHE | L2) \
	X(L3_TCR, "L3 reads", "Reads at cache level 3, for data and code", CACHE | L3) \
	X(L1_TCW, "L1 writes", "Writes at cache level 1, for data and code", CACHE | L1) \
	X(L2_TCW, "L2 writes", "Writes at cache level 2, for data and code", CACHE | L2) \
	X(L3_TCW, "L3 writes", "Writes at cache level 3, for data and code", CACHE | L3) \
	X(FML_INS, "FP multiplies", "Floating-point multiplications", INSTRUCTIONS | FLOAT) \
	X(FAD_INS, "FP adds", "Floating-point additions", INSTRUCTIONS | FLOAT) \
	X(FDV_INS, "FP divides", "Floating-point divisions", INSTRUCTIONS | FLOAT) \
	X(FSQ_INS, "FP square roots", "Floating-point square roots", INSTRUCTIONS | FLOAT) \
	X(FNV_INS, "FP reciprocals", "Floating-point reciprocals", INSTRUCTIONS | FLOAT) \
	X(FP_OPS, "FP operations", "Floating-point operations, on each element", FLOAT) \
	X(SP_OPS, "Single operations", "Operations in single precision, on each element", FLOAT) \
	X(DP_OPS, "Double operations", "Operations in double precision, on each element", FLOAT) \
	X(VEC_SP, "Single vector instr.", "Vector instructions in single precision", \
	  INSTRUCTIONS | FLOAT) \
	X(VEC_DP, "Double vector instr.", "Vector instructions in double precision", \
	  INSTRUCTIONS | FLOAT) \
	X(REF_CYC, "Reference cycles", "Cycles at the nominal frequency", MISC) \
	X(HP_OPS, "Half operations", "Operations in half precision, on each element", FLOAT) \
	X(VEC_HP, "Half vector instr.", "Vector instructions in half precision", \
	  INSTRUCTIONS | FLOAT)
/* clang-format on */

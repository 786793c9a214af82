/* docs/metrics.md says what each formula means, and where it comes from. */
#include "metrics/table.h"

/* clang-format off */
#define CORE "the core's counters"
#define FLOATS "counters of floating-point operations"
#define RAPL "the PMU 'power' (RAPL)"
#define TOPDOWN "topdown TopdownL1 PipelineL1 tma_L1_group tma"
#define PIPELINE "the counters of an Intel CPU from Haswell on, or of AMD's Zen 4 or 5"

/* From Ice Lake on, the CPU itself divides its slots among these. */
#define ALL_SLOTS "( topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound )"

/* Haswell to Cascade Lake have four slots a cycle. */
#define SKYLAKE { &pl_skylake, &pl_skylake_server }
#define HASWELL { &pl_haswell, &pl_broadwell }
#define FOUR_SLOTS "( 4 * cycles )"
#define ISSUED "cpu/r010e,name=uops-issued/"
#define RETIRED "cpu/r02c2,name=uops-retired/"
#define UNDELIVERED "cpu/r019c,name=uops-not-delivered/"
#define SKYLAKE_RECOVERY "4 * cpu/r010d,name=recovery-cycles/"
#define HASWELL_RECOVERY "4 * cpu/r100030d,name=recovery-cycles/"

/* Zen 4 has six slots a cycle, and Zen 5 eight. */
#define ZEN(slots) \
	{ slots " / ( 6 * cycles )", { &pl_zen4 } }, { slots " / ( 8 * cycles )", { &pl_zen5 } }
#define ZEN_DISPATCHED "cpu/r07aa,name=ops-dispatched/"
#define ZEN_RETIRED "cpu/r00c1,name=ops-retired/"

static const struct pl_metric metrics[] = {
	{ "ipc", "", "insn_per_cycle tma_info_thread_ipc", "",
	  "instructions per cycle", CORE,
	  { { "instructions / cycles" } } },
	{ "cpi", "", "tma_info_thread_cpi", "",
	  "cycles per instruction", CORE,
	  { { "cycles / instructions" } } },

	{ "flops", "FLOP/s", "flop-rate gflops mflops tma_info_system_gflops", "",
	  "floating-point operations per second", FLOATS,
	  { { "PAPI_FP_OPS / seconds" } } },
	{ "flops-dp", "FLOP/s", "", "",
	  "those in double precision", FLOATS,
	  { { "PAPI_DP_OPS / seconds" } } },
	{ "flops-sp", "FLOP/s", "", "",
	  "those in single precision", FLOATS,
	  { { "PAPI_SP_OPS / seconds" } } },

	{ "arithmetic-intensity", "FLOP/B", "ai", "intensity roofline",
	  "floating-point operations per byte loaded or stored", "--exact",
	  { { "fp-operations / bytes-loaded-and-stored" } } },
	{ "memory-intensity", "FLOP/B", "operational-intensity", "intensity roofline",
	  "floating-point operations per byte to or from memory", "--exact",
	  { { "fp-operations / memory-bytes" } } },

	{ "l1d-miss-ratio", "fraction", "l1-miss-ratio l1d_cache_miss_ratio l1d_miss_rate",
	  "cache CacheMisses",
	  "accesses to the level 1 data cache that miss", "counters of that cache",
	  { { "L1-dcache-load-misses / L1-dcache-loads", { &pl_generic_cpu } },
	    { "PAPI_L1_DCM / PAPI_L1_DCA" },
	    { "L1-dcache-load-misses / L1-dcache-loads" } } },
	{ "l2-miss-ratio", "fraction", "l2_cache_miss_ratio", "cache CacheMisses",
	  "accesses to the level 2 cache that miss", "counters of that cache",
	  { { "PAPI_L2_TCM / PAPI_L2_TCA" },
	    { "PAPI_L2_DCM / PAPI_L2_DCA" } } },
	{ "llc-miss-ratio", "fraction", "l3-miss-ratio ll_cache_read_miss_ratio llc_miss_rate",
	  "cache CacheMisses",
	  "accesses to the last cache level that miss", "the core's counters of that cache",
	  { { "PAPI_L3_TCM / PAPI_L3_TCA" },
	    { "LLC-load-misses / LLC-loads" } } },
	{ "branch-miss-ratio", "fraction", "branch_misprediction_ratio branch_miss_rate", "",
	  "branches that were mispredicted", CORE,
	  { { "branch-misses / branches" } } },

	{ "memory-bandwidth", "bytes/s",
	  "bandwidth mem MemoryBW memory_bandwidth_total umc_mem_bandwidth DRAM_BW_Use "
	  "tma_info_system_dram_bw_use", "",
	  "bytes to and from memory per second, in the whole machine",
	  "the counters of Intel's memory controllers, or those of AMD's from Zen 4 on",
	  { { "( uncore_imc/cas_count_read/ + uncore_imc/cas_count_write/ ) / seconds" },
	    { "( uncore_imc/cas_count_read_sch0/ + uncore_imc/cas_count_read_sch1/ + "
	      "uncore_imc/cas_count_write_sch0/ + uncore_imc/cas_count_write_sch1/ ) / seconds" },
	    { "( uncore_imc/data_reads/ + uncore_imc/data_writes/ ) / seconds" },
	    { "( uncore_imc_free_running/data_read/ + uncore_imc_free_running/data_write/ ) / seconds" },
	    { "64 * amd_umc/event=0x0a,name=cas-commands/ / seconds" } } },

	{ "retiring", "fraction", "tma_retiring", TOPDOWN,
	  "pipeline slots that did useful work", PIPELINE,
	  { { RETIRED " / " FOUR_SLOTS, SKYLAKE },
	    { RETIRED " / " FOUR_SLOTS, HASWELL },
	    ZEN(ZEN_RETIRED),
	    { "topdown-retiring / " ALL_SLOTS } } },
	{ "bad-speculation", "fraction", "tma_bad_speculation", TOPDOWN,
	  "slots lost to work that was thrown away", PIPELINE,
	  { { "( " ISSUED " - " RETIRED " + " SKYLAKE_RECOVERY " ) / " FOUR_SLOTS, SKYLAKE },
	    { "( " ISSUED " - " RETIRED " + " HASWELL_RECOVERY " ) / " FOUR_SLOTS, HASWELL },
	    ZEN("( " ZEN_DISPATCHED " - " ZEN_RETIRED " )"),
	    { "topdown-bad-spec / " ALL_SLOTS } } },
	{ "frontend-bound", "fraction", "tma_frontend_bound", TOPDOWN,
	  "slots for which the front end delivered nothing", PIPELINE,
	  { { UNDELIVERED " / " FOUR_SLOTS, SKYLAKE },
	    { UNDELIVERED " / " FOUR_SLOTS, HASWELL },
	    ZEN("cpu/r1000001a0,name=frontend-stall-slots/"),
	    { "topdown-fe-bound / " ALL_SLOTS } } },
	{ "backend-bound", "fraction", "tma_backend_bound", TOPDOWN,
	  "slots in which the back end accepted nothing", PIPELINE,
	  { { "1 - ( " UNDELIVERED " + " ISSUED " + " SKYLAKE_RECOVERY " ) / " FOUR_SLOTS, SKYLAKE },
	    { "1 - ( " UNDELIVERED " + " ISSUED " + " HASWELL_RECOVERY " ) / " FOUR_SLOTS, HASWELL },
	    ZEN("cpu/r100001ea0,name=backend-stall-slots/"),
	    { "topdown-be-bound / " ALL_SLOTS } } },
	{ "smt-contention", "fraction", "", TOPDOWN,
	  "slots that went to the core's other thread", "the counters of AMD's Zen 4 or 5",
	  { ZEN("cpu/r1000060a0,name=sibling-slots/") } },

	{ "energy", "J", "", "",
	  "energy of all processor packages", RAPL,
	  { { "power/energy-pkg/ / 1000000" } } },
	{ "power", "W", "tma_info_system_power", "",
	  "their mean power", RAPL,
	  { { "power/energy-pkg/ / 1000000 / seconds" } } },
	{ "dram-energy", "J", "", "",
	  "energy of all memory", RAPL,
	  { { "power/energy-ram/ / 1000000" } } },
};
/* clang-format on */

const struct pl_metric *pl_metric_at(size_t index)
{
	return index < ARRAY_SIZE(metrics) ? &metrics[index] : NULL;
}

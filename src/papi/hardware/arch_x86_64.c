/* What an x86 CPU says of itself. */
#include <cpuid.h>
#include <limits.h>
#include <string.h>

#include "base/arch.h"
#include "papi/hardware/hardware.h"

#define KB 1024
#define MB (1024 * KB)
#define FULLY_ASSOCIATIVE SHRT_MAX

struct registers {
	unsigned int eax, ebx, ecx, edx;
};

/* Gives zeros for a leaf that the CPU lacks. */
static struct registers cpuid(unsigned int leaf, unsigned int subleaf)
{
	struct registers r = { 0 };

	__get_cpuid_count(leaf, subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx);
	return r;
}

static int bits(unsigned int word, int lowest, int count)
{
	return (int)((word >> lowest) & ((1U << count) - 1));
}

static void add_tlb(PAPI_mh_info_t *hierarchy, int level, PAPI_mh_tlb_info_t tlb)
{
	if (!tlb.num_entries || !tlb.type || level < 1 || level > PAPI_MAX_MEM_HIERARCHY_LEVELS)
		return;
	for (int i = 0; i < PAPI_MH_MAX_LEVELS; i++) {
		if (hierarchy->level[level - 1].tlb[i].type == PAPI_MH_TYPE_EMPTY) {
			hierarchy->level[level - 1].tlb[i] = tlb;
			hierarchy->levels = (int)pl_max(hierarchy->levels, level);
			return;
		}
	}
}

/* `word` has the instruction TLB in its low half and the data TLB in its high half. */
static void add_amd_tlbs(PAPI_mh_info_t *hierarchy, int level, unsigned int word, int page_size)
{
	static const int coded_ways[16] = { 0,	1, 2,  3,  4,  6,  8,	0,
					    16, 0, 32, 48, 64, 96, 128, FULLY_ASSOCIATIVE };
	/* From Zen 5 on the sizes outgrow their fields, and the bit L2TlbSizeX32 scales them. */
	int unit = level == 2 && bits(cpuid(0x80000021, 0).eax, 14, 1) ? 32 : 1;

	for (int at = 0; at <= 16; at += 16) {
		PAPI_mh_tlb_info_t tlb = { .type = at ? PAPI_MH_TYPE_DATA : PAPI_MH_TYPE_INST,
					   .page_size = page_size };

		if (level == 1) {
			int ways = bits(word, at + 8, 8);

			tlb.num_entries = bits(word, at, 8);
			tlb.associativity = ways == 0xff ? FULLY_ASSOCIATIVE : ways;
		} else {
			tlb.num_entries = bits(word, at, 12) * unit;
			tlb.associativity = coded_ways[bits(word, at + 12, 4)];
		}
		/* A page of 4 MB takes two of the entries for 2 MB. */
		if (page_size == 4 * MB)
			tlb.num_entries /= 2;
		add_tlb(hierarchy, level, tlb);
	}
}

static void find_amd_tlbs(PAPI_mh_info_t *hierarchy)
{
	for (int level = 1; level <= 2; level++) {
		struct registers r = cpuid(level == 1 ? 0x80000005 : 0x80000006, 0);

		add_amd_tlbs(hierarchy, level, r.eax, 4 * MB);
		add_amd_tlbs(hierarchy, level, r.eax, 2 * MB);
		add_amd_tlbs(hierarchy, level, r.ebx, 4 * KB);
	}
}

/* Leaf 0x18 exists from Ice Lake on. A TLB for several page sizes is listed with the smallest. */
static void find_intel_tlbs(PAPI_mh_info_t *hierarchy)
{
	/* The last two are for loads alone and for stores alone. */
	static const int types[32] = { PAPI_MH_TYPE_EMPTY,   PAPI_MH_TYPE_DATA, PAPI_MH_TYPE_INST,
				       PAPI_MH_TYPE_UNIFIED, PAPI_MH_TYPE_DATA, PAPI_MH_TYPE_DATA };
	static const int page_sizes[] = { 4 * KB, 2 * MB, 4 * MB, 1024 * MB };
	unsigned int last = pl_min(cpuid(0x18, 0).eax, 64);

	for (unsigned int subleaf = 0; subleaf <= last; subleaf++) {
		struct registers r = cpuid(0x18, subleaf);
		int ways = bits(r.ebx, 16, 16), sizes = bits(r.ebx, 0, 4);

		if (sizes)
			add_tlb(hierarchy, bits(r.edx, 5, 3),
				(PAPI_mh_tlb_info_t){
					.type = types[bits(r.edx, 0, 5)],
					.num_entries = ways * (int)r.ecx,
					.page_size = page_sizes[__builtin_ctz(sizes)],
					.associativity =
						bits(r.edx, 8, 1) ? FULLY_ASSOCIATIVE : ways,
				});
	}
}

static void find_hypervisor(PAPI_hw_info_t *info)
{
	unsigned int highest, name[3];

	info->virtualized = bits(cpuid(1, 0).ecx, 31, 1);
	if (!info->virtualized)
		return;
	/* This leaf is outside the ranges that __get_cpuid_count() accepts. */
	__cpuid(0x40000000, highest, name[0], name[1], name[2]);
	memcpy(info->virtual_vendor_string, name, sizeof(name));
}

void pl_hardware_identify(PAPI_hw_info_t *info, const char *cpuinfo)
{
	struct registers vendor = cpuid(0, 0);
	unsigned int name[] = { vendor.ebx, vendor.edx, vendor.ecx }, signature = cpuid(1, 0).eax;
	int family = bits(signature, 8, 4);

	memcpy(info->vendor_string, name, sizeof(name));
	pl_hardware_copy(info->model_string, pl_proc_field(cpuinfo, "model name"));
	info->cpuid_family = family + (family == 15 ? bits(signature, 20, 8) : 0);
	info->cpuid_model = bits(signature, 4, 4) + (family >= 6 ? bits(signature, 16, 4) << 4 : 0);
	info->cpuid_stepping = bits(signature, 0, 4);
	info->model = info->cpuid_model;
	info->revision = (float)info->cpuid_stepping;
	find_hypervisor(info);

	if (strcmp(info->vendor_string, "GenuineIntel") == 0) {
		info->vendor = PAPI_VENDOR_INTEL;
		find_intel_tlbs(&info->mem_hierarchy);
	} else if (strcmp(info->vendor_string, "AuthenticAMD") == 0) {
		info->vendor = PAPI_VENDOR_AMD;
		find_amd_tlbs(&info->mem_hierarchy);
	}
}

long long PAPI_get_real_cyc(void)
{
	return (long long)pl_cpu_counter();
}

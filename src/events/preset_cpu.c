/* Which CPU gets which tables of presets. */
#include <stdatomic.h>
#include <string.h>

#include "events/preset_table.h"

#define AMD "AuthenticAMD"
#define INTEL "GenuineIntel"

/* The first match decides. */
static const struct {
	const char *vendor;
	unsigned int family, first_model, last_model;
	const struct pl_preset_cpu *cpu;
} x86_models[] = {
	{ AMD, 0x17, 0x00, 0x2f, &pl_zen1 },
	{ AMD, 0x17, 0x50, 0x5f, &pl_zen1 },
	{ AMD, 0x17, 0x30, 0x4f, &pl_zen2 },
	{ AMD, 0x17, 0x60, 0xaf, &pl_zen2 },
	{ AMD, 0x19, 0x10, 0x1f, &pl_zen4 },
	{ AMD, 0x19, 0x00, 0x5f, &pl_zen3 },
	{ AMD, 0x19, 0x60, 0xaf, &pl_zen4 },
	{ AMD, 0x1a, 0x00, 0x2f, &pl_zen5 },
	{ AMD, 0x1a, 0x40, 0x4f, &pl_zen5 },
	{ AMD, 0x1a, 0x60, 0x7f, &pl_zen5 },
	{ AMD, 0x1a, 0xd0, 0xd7, &pl_zen5 },
	{ INTEL, 6, 0x3c, 0x3c, &pl_haswell },
	{ INTEL, 6, 0x45, 0x46, &pl_haswell },
	{ INTEL, 6, 0x3f, 0x3f, &pl_haswell }, /* server */
	{ INTEL, 6, 0x3d, 0x3d, &pl_broadwell },
	{ INTEL, 6, 0x47, 0x47, &pl_broadwell },
	{ INTEL, 6, 0x4f, 0x4f, &pl_broadwell }, /* server */
	{ INTEL, 6, 0x56, 0x56, &pl_broadwell },
	{ INTEL, 6, 0x4e, 0x4e, &pl_skylake },
	{ INTEL, 6, 0x5e, 0x5e, &pl_skylake },
	{ INTEL, 6, 0x8e, 0x8e, &pl_skylake }, /* Kaby Lake, Coffee Lake */
	{ INTEL, 6, 0x9e, 0x9e, &pl_skylake },
	{ INTEL, 6, 0xa5, 0xa6, &pl_skylake },	      /* Comet Lake */
	{ INTEL, 6, 0x55, 0x55, &pl_skylake_server }, /* also Cascade Lake, Cooper Lake */
	{ INTEL, 6, 0x7d, 0x7e, &pl_ice_lake },
	{ INTEL, 6, 0x6a, 0x6a, &pl_ice_lake }, /* server */
	{ INTEL, 6, 0x6c, 0x6c, &pl_ice_lake },
	{ INTEL, 6, 0x8c, 0x8d, &pl_ice_lake }, /* Tiger Lake */
	{ INTEL, 6, 0xa7, 0xa7, &pl_ice_lake }, /* Rocket Lake */
	{ INTEL, 6, 0x8f, 0x8f, &pl_sapphire_rapids },
	{ INTEL, 6, 0xcf, 0xcf, &pl_sapphire_rapids }, /* Emerald Rapids */
	{ INTEL, 6, 0xad, 0xae, &pl_sapphire_rapids }, /* Granite Rapids */
	{ INTEL, 6, 0x97, 0x97, &pl_alder_lake },
	{ INTEL, 6, 0x9a, 0x9a, &pl_alder_lake },
	{ INTEL, 6, 0xb7, 0xb7, &pl_alder_lake }, /* Raptor Lake */
	{ INTEL, 6, 0xba, 0xba, &pl_alder_lake },
	{ INTEL, 6, 0xbf, 0xbf, &pl_alder_lake },
};

static const struct {
	unsigned int implementer, part;
	const struct pl_preset_cpu *cpu;
} arm_models[] = {
	{ 0x41, 0xd0c, &pl_neoverse_n1 },    { 0x41, 0xd40, &pl_neoverse_v1 },
	{ 0x41, 0xd49, &pl_neoverse_n2_v2 }, { 0x41, 0xd4f, &pl_neoverse_n2_v2 },
	{ 0x6d, 0xd49, &pl_neoverse_n2_v2 }, /* Microsoft's Cobalt 100 */
	{ 0x46, 0x001, &pl_a64fx },
};

/* The names that LIBPFM_FORCE_PMU takes. */
static const struct {
	const char *name;
	const struct pl_preset_cpu *cpu;
} libpfm_pmus[] = {
	{ "amd64_fam17h_zen1", &pl_zen1 }, { "amd64_fam17h_zen2", &pl_zen2 },
	{ "amd64_fam19h_zen3", &pl_zen3 }, { "amd64_fam19h_zen4", &pl_zen4 },
	{ "amd64_fam1ah_zen5", &pl_zen5 }, { "hsw", &pl_haswell },
	{ "hsw_ep", &pl_haswell },	   { "bdw", &pl_broadwell },
	{ "bdw_ep", &pl_broadwell },	   { "skl", &pl_skylake },
	{ "skx", &pl_skylake_server },	   { "clx", &pl_skylake_server },
	{ "icl", &pl_ice_lake },	   { "icx", &pl_ice_lake },
	{ "spr", &pl_sapphire_rapids },	   { "emr", &pl_sapphire_rapids },
	{ "gnr", &pl_sapphire_rapids },	   { "adl_glc", &pl_alder_lake },
	{ "arm_n1", &pl_neoverse_n1 },	   { "arm_v1", &pl_neoverse_v1 },
	{ "arm_n2", &pl_neoverse_n2_v2 },  { "arm_v2", &pl_neoverse_n2_v2 },
	{ "arm_a64fx", &pl_a64fx },
};

const struct pl_preset_cpu *pl_preset_cpu_by_cpuid(const char *vendor, uint32_t signature)
{
	unsigned int family = signature >> 8 & 0xf;
	unsigned int model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);

	if (family == 0xf)
		family += signature >> 20 & 0xff;
	for (size_t i = 0; i < ARRAY_SIZE(x86_models); i++)
		if (strcmp(vendor, x86_models[i].vendor) == 0 && family == x86_models[i].family &&
		    model >= x86_models[i].first_model && model <= x86_models[i].last_model)
			return x86_models[i].cpu;
	return &pl_generic_cpu;
}

const struct pl_preset_cpu *pl_preset_cpu_by_midr(uint64_t midr)
{
	for (size_t i = 0; i < ARRAY_SIZE(arm_models); i++)
		if ((midr >> 24 & 0xff) == arm_models[i].implementer &&
		    (midr >> 4 & 0xfff) == arm_models[i].part)
			return arm_models[i].cpu;
	return &pl_generic_cpu;
}

const struct pl_preset_cpu *pl_preset_cpu_find(void)
{
	/* Detecting is slow: in a virtual machine, CPUID traps. */
	static const struct pl_preset_cpu *_Atomic detected;
	const char *forced = getenv("LIBPFM_FORCE_PMU");

	for (size_t i = 0; forced && i < ARRAY_SIZE(libpfm_pmus); i++)
		if (strcasecmp(forced, libpfm_pmus[i].name) == 0)
			return libpfm_pmus[i].cpu;
	if (!atomic_load(&detected))
		atomic_store(&detected, pl_preset_cpu_detect());
	return atomic_load(&detected);
}

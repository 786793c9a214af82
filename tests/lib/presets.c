/* The tables of presets, against libpfm4. A CPU that the loaded libpfm4 lacks is only counted. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <sys/stat.h>

#include "events/cores.h"
#include "events/preset_table.h"
#include "support/sets.h"

static char sysfs[] = "/tmp/perfloom-presets-XXXXXX";
static const char *const core_pmus[] = { "cpu_atom", "cpu_core" };

/* Until the folder is made, the CPU is not hybrid, whatever this machine is. */
__attribute__((constructor)) static void move_sysfs(void)
{
	pl_pmu_folder = sysfs;
}

static const char *sysfs_path(size_t pmu, const char *name)
{
	static char path[256];

	snprintf(path, sizeof(path), "%s/%s/%s", sysfs, core_pmus[pmu], name);
	return path;
}

static void put(size_t pmu, const char *name, size_t number)
{
	FILE *file = fopen(sysfs_path(pmu, name), "we");

	assert_non_null(file);
	fprintf(file, "%zu\n", number);
	fclose(file);
}

static void remove_sysfs(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(core_pmus); i++) {
		remove(sysfs_path(i, "cpus"));
		remove(sysfs_path(i, "type"));
		remove(sysfs_path(i, ""));
	}
	remove(sysfs);
}

/* The small cores get PMU type 40, and the big ones 41. */
static void become_alder_lake(void)
{
	assert_non_null(mkdtemp(sysfs));
	atexit(remove_sysfs);
	for (size_t i = 0; i < ARRAY_SIZE(core_pmus); i++) {
		mkdir(sysfs_path(i, ""), 0700);
		put(i, "cpus", i);
		put(i, "type", 40 + i);
	}
	setenv("LIBPFM_FORCE_PMU", "adl_glc", 1);
}

static __typeof__(pfm_get_os_event_encoding) *pfm_encode;

/* The register's value, without the bits for modes, interrupt and enabling that the kernel sets. */
static bool encode_whole(const char *name, uint64_t *code)
{
	uint64_t codes[8];
	pfm_pmu_encode_arg_t argument = { .codes = codes, .size = sizeof(argument), .count = 8 };

	if (pfm_encode(name, PFM_PLM3, PFM_OS_NONE, &argument) != PFM_SUCCESS)
		return false;
#ifdef __x86_64__
	*code = codes[0] & ~0x530000ULL;
#else
	*code = codes[0] & 0xffff;
#endif
	return true;
}

static void force_libpfm(const char *pmu)
{
	void *library = dlopen("libpfm.so.4", RTLD_NOW);
	char name[64];
	uint64_t code;

	assert_non_null(library);
	setenv("LIBPFM_FORCE_PMU", pmu, 1);

	__typeof__(pfm_initialize) *initialize = dlsym(library, "pfm_initialize");
	const char *known = strncmp(pmu, "arm", 3) == 0 ? "INST_RETIRED" :
			    strncmp(pmu, "amd", 3) == 0 ? "RETIRED_INSTRUCTIONS" :
							  "INST_RETIRED:ANY_P";

	pfm_encode = dlsym(library, "pfm_get_os_event_encoding");
	snprintf(name, sizeof(name), "%s::%s", pmu, known);
	if (initialize() != PFM_SUCCESS || !encode_whole(name, &code))
		skip_because("this libpfm4 does not know the CPU");
}

/* libpfm4 refuses some unions of unit masks that the hardware takes. Those go one by one. */
static bool encode(const char *name, uint64_t *code)
{
	char copy[PL_MAX_EVENT_NAME], one[2 * PL_MAX_EVENT_NAME], *masks = copy;
	uint64_t part = 0;

	if (encode_whole(name, code))
		return true;
	/* For Neoverse, libpfm4 4.13 adds a word to Arm's names for the accesses to a cache. */
	snprintf(one, sizeof(one), "%s_ACCESS", name);
	if (encode_whole(one, code))
		return true;
	snprintf(copy, sizeof(copy), "%s", name);
	*code = 0;
	for (const char *event = strsep(&masks, ":"); masks; *code |= part) {
		snprintf(one, sizeof(one), "%s:%s", event, strsep(&masks, ":"));
		if (!encode_whole(one, &part))
			return false;
	}
	return *code;
}

/* Here libpfm4 departs from Intel's lists, against which e2e/test_presets.py checks the codes. */
static const struct {
	const char *pmus, *event;
} libpfm_faults[] = {
	{ "hsw_ep bdw_ep", "L2_RQSTS:CODE_RD_HIT" },
	{ "hsw_ep bdw_ep", "L2_RQSTS:L2_PF_MISS" },
	{ "icl icx", "LONGEST_LAT_CACHE:REFERENCE" },
	{ "spr emr", "L2_RQSTS:HWPF_MISS" },
	{ "spr emr", "L2_RQSTS:MISS" },
	{ "spr emr", "L2_RQSTS:REFERENCES" },
};

static bool libpfm_is_wrong_about(const char *event)
{
	const char *pmu = getenv("LIBPFM_FORCE_PMU");

	for (size_t i = 0; pmu && i < ARRAY_SIZE(libpfm_faults); i++)
		if (strstr(libpfm_faults[i].pmus, pmu) &&
		    strcmp(libpfm_faults[i].event, event) == 0)
			return true;
	return false;
}

static void check_code(const struct pl_table_event *event)
{
	uint64_t code;

	if (!event->code || libpfm_is_wrong_about(event->name))
		return;
	if (!encode(event->name, &code))
		fail_msg("libpfm4 does not know %s", event->name);
	else if (code != event->code)
		fail_msg("%s is %#lx, not %#lx", event->name, code, event->code);
}

static void check_table(const struct pl_preset_row *mapping)
{
	for (; mapping->note; mapping++)
		for (size_t i = 0; i < PL_MAX_TERMS && mapping->terms[i].factor; i++)
			check_code(mapping->terms[i].event);
}

/* Also checks that the names of the terms stand for their counters. */
static int count_presets(bool on_all_cores)
{
	int count = 0;

	for (size_t i = 0; i < PL_NR_PRESETS; i++) {
		struct pl_preset_recipe recipe;
		struct pl_event term;
		int err = pl_preset_resolve(i, &recipe);

		if (err) {
			assert_fails(err, ENOENT, pl_preset_at(i)->name);
			continue;
		}
		for (unsigned int j = 0; j < recipe.event.nr_terms; j++) {
			assert_ok(pl_event_parse(recipe.term_names[j], &term));
			assert_true(pl_counter_equal(&term.terms[0].counter,
						     &recipe.event.terms[j].counter));
			/* A sum over different core types would mean nothing. */
			assert_int_equal(term.terms[0].counter.nr_parts,
					 recipe.event.terms[0].counter.nr_parts);
		}
		count += !on_all_cores || !recipe.event.terms[0].counter.misses_cores;
	}
	return count;
}

static void check_cpu(const struct pl_preset_cpu *cpu, const char *pmu, int nr_presets)
{
	setenv("LIBPFM_FORCE_PMU", pmu, 1);
	assert_ptr_equal(pl_preset_cpu_find(), cpu);
	assert_int_equal(count_presets(false), nr_presets);
	force_libpfm(pmu);
	for (size_t i = 0; i < PL_MAX_CPU_TABLES && cpu->tables[i]; i++)
		check_table(cpu->tables[i]);
}

/* clang-format off */
#define FOR_EACH_CPU(X)                   \
	X(amd64_fam17h_zen1, pl_zen1, 49) \
	X(amd64_fam17h_zen2, pl_zen2, 45) \
	X(amd64_fam19h_zen3, pl_zen3, 48) \
	X(amd64_fam19h_zen4, pl_zen4, 51) \
	X(amd64_fam1ah_zen5, pl_zen5, 53) \
	X(hsw, pl_haswell, 61)            \
	X(hsw_ep, pl_haswell, 61)         \
	X(bdw, pl_broadwell, 68)          \
	X(bdw_ep, pl_broadwell, 68)       \
	X(skl, pl_skylake, 72)            \
	X(skx, pl_skylake_server, 72)     \
	X(clx, pl_skylake_server, 72)     \
	X(icl, pl_ice_lake, 68)           \
	X(icx, pl_ice_lake, 68)           \
	X(spr, pl_sapphire_rapids, 69)    \
	X(emr, pl_sapphire_rapids, 69)    \
	X(gnr, pl_sapphire_rapids, 69)    \
	X(adl_glc, pl_alder_lake, 67)     \
	X(arm_n1, pl_neoverse_n1, 53)     \
	X(arm_v1, pl_neoverse_v1, 55)     \
	X(arm_n2, pl_neoverse_n2_v2, 55)  \
	X(arm_v2, pl_neoverse_n2_v2, 55)  \
	X(arm_a64fx, pl_a64fx, 42)
#define DEFINE_TEST(pmu, cpu, count) \
	static void pmu##_has_its_presets(void) { check_cpu(&(cpu), #pmu, count); }
#define LIST_TEST(pmu, cpu, count) TEST(pmu##_has_its_presets),

FOR_EACH_CPU(DEFINE_TEST)
/* clang-format on */

static void the_small_cores_have_their_codes(void)
{
	force_libpfm("adl_grt");
	for (const struct pl_twin *twin = pl_alder_lake.twins; twin->big; twin++)
		check_code(&twin->small);
}

static void a_hybrid_cpu_counts_on_both_core_types_where_it_can(void)
{
	struct pl_preset_recipe recipe;
	const struct pl_counter *counter = &recipe.event.terms[0].counter;

	become_alder_lake();
	assert_int_equal(count_presets(true), 28);
	assert_ok(pl_preset_resolve(PL_BR_CN, &recipe));
	assert_int_equal(counter->nr_parts, 2);
	assert_int_equal(counter->parts[0].type, 41);
	assert_int_equal(counter->parts[0].config, 0x11c4);
	assert_int_equal(counter->parts[1].type, 40);
	assert_int_equal(counter->parts[1].config, 0x7ec4);

	/* Only one of its two terms has a twin. */
	assert_ok(pl_preset_resolve(PL_L1_TCM, &recipe));
	assert_int_equal(recipe.event.terms[1].counter.nr_parts, 1);
	assert_non_null(strstr(recipe.note, "performance core"));
}

static void bad_names_with_core_types_are_refused(void)
{
	static const char *const names[] = {
		"/",	   "/r1/",	    "cpu_core/r1",   "cpu_core/x/",
		"cpu/r1/", "cpu_core/r1/+", "cpu_core/r1/x", "cpu_core/r1/+cpu_core/r2/",
	};
	struct pl_event event;

	become_alder_lake();
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_fails(pl_event_parse(names[i], &event), EINVAL, "unknown event");
}

static void cpus_are_known_by_their_identity(void)
{
	assert_ptr_equal(pl_preset_cpu_by_cpuid("AuthenticAMD", 0x800f12), &pl_zen1);
	assert_ptr_equal(pl_preset_cpu_by_cpuid("AuthenticAMD", 0x830f10), &pl_zen2);
	assert_ptr_equal(pl_preset_cpu_by_cpuid("AuthenticAMD", 0xa00f11), &pl_zen3);
	assert_ptr_equal(pl_preset_cpu_by_cpuid("AuthenticAMD", 0xa10f11), &pl_zen4);
	assert_ptr_equal(pl_preset_cpu_by_cpuid("AuthenticAMD", 0xb00f21), &pl_zen5);
	assert_ptr_equal(pl_preset_cpu_by_cpuid("GenuineIntel", 0x50657), &pl_skylake_server);
	assert_ptr_equal(pl_preset_cpu_by_cpuid("GenuineIntel", 0x306f2), &pl_haswell);
	assert_ptr_equal(pl_preset_cpu_by_cpuid("GenuineIntel", 0x406f1), &pl_broadwell);
	assert_ptr_equal(pl_preset_cpu_by_cpuid("GenuineIntel", 0xc06f2), &pl_sapphire_rapids);
	assert_ptr_equal(pl_preset_cpu_by_cpuid("GenuineIntel", 0xa06d1), &pl_sapphire_rapids);
	assert_ptr_equal(pl_preset_cpu_by_cpuid("GenuineIntel", 0x306e4), &pl_generic_cpu);
	assert_ptr_equal(pl_preset_cpu_by_cpuid("CentaurHauls", 0x50657), &pl_generic_cpu);
	assert_ptr_equal(pl_preset_cpu_by_midr(0x413fd0c1), &pl_neoverse_n1);
	assert_ptr_equal(pl_preset_cpu_by_midr(0x410fd4f0), &pl_neoverse_n2_v2);
	assert_ptr_equal(pl_preset_cpu_by_midr(0x461f0010), &pl_a64fx);
	assert_ptr_equal(pl_preset_cpu_by_midr(0x411fd070), &pl_generic_cpu);
}

static void an_unknown_cpu_gets_generic_events_only(void)
{
	int count = 0;

	for (const struct pl_preset_row *mapping = pl_generic_cpu.tables[0]; mapping->note;
	     mapping++) {
		for (size_t i = 0; i < PL_MAX_TERMS && mapping->terms[i].factor; i++) {
			struct pl_event event;

			assert_ok(pl_event_parse(mapping->terms[i].event->name, &event));
			assert_int_not_equal(event.terms[0].counter.parts[0].type, PERF_TYPE_RAW);
		}
		count++;
	}
	assert_int_equal(count, 25);
}

static void presets_parse_without_libpfm(void)
{
	struct pl_preset_recipe recipe;
	struct pl_event event;

	setenv("LIBPFM_FORCE_PMU", "skx", 1);
	assert_ok(pl_preset_resolve(PL_TOT_CYC, &recipe));
	assert_ok(pl_preset_resolve(PL_REF_CYC, &recipe));
	assert_ok(pl_preset_resolve(PL_TOT_INS, &recipe));
	assert_ok(pl_event_parse("papi_tot_cyc", &event));
	assert_string_equal(event.name, "cycles");
	assert_ok(pl_event_parse("PAPI_DP_OPS:u", &event));
	assert_string_equal(event.name, "PAPI_DP_OPS:u");
	assert_int_equal(event.nr_terms, 4);
	assert_int_equal(event.terms[3].factor, 8);
	assert_int_equal(event.terms[3].counter.mode, PL_MODE_USER);
	assert_null(dlopen("libpfm.so.4", RTLD_NOW | RTLD_NOLOAD));
}

static void the_tables_know_their_events_by_name(void)
{
	uint64_t code;

	setenv("LIBPFM_FORCE_PMU", "gnr", 1);
	assert_true(pl_preset_term_find("dtlb_load_misses:walk_completed", &code));
	assert_int_equal(code, 0x0e12);
	assert_false(pl_preset_term_find("DTLB_LOAD_MISSES", &code));
	assert_false(pl_preset_term_find("branches", &code));
	setenv("LIBPFM_FORCE_PMU", "skx", 1);
	assert_true(pl_preset_term_find("DTLB_LOAD_MISSES:WALK_COMPLETED", &code));
	assert_int_equal(code, 0x0e08);
	become_alder_lake();
	assert_false(pl_preset_term_find("DTLB_LOAD_MISSES:WALK_COMPLETED", &code));
}

static void assert_first_term(const char *pmu, enum pl_preset_id preset, const char *name)
{
	struct pl_preset_recipe recipe;

	setenv("LIBPFM_FORCE_PMU", pmu, 1);
	assert_ok(pl_preset_resolve(preset, &recipe));
	assert_string_equal(recipe.term_names[0], name);
}

/* libpfm4 knows only the CPUs of the architecture that it is built for. */
static void terms_keep_their_names_on_a_cpu_that_libpfm_lacks(void)
{
#ifdef __x86_64__
	assert_first_term("arm_a64fx", PL_FP_OPS, "FP_SCALE_OPS_SPEC");
#else
	assert_first_term("gnr", PL_L2_TCM, "LONGEST_LAT_CACHE:REFERENCE");
#endif
}

/* Intel's mask for this event is 0xc4, and libpfm4's is 0x44. */
static void a_term_is_a_raw_code_if_libpfm_gives_its_name_another(void)
{
	force_libpfm("hsw");
	assert_first_term("hsw", PL_L2_ICH, "rc424");
}

static void names_have_papi_s_order_and_typos_get_a_suggestion(void)
{
	struct pl_preset_recipe recipe;
	struct pl_event event;

	assert_int_equal(pl_preset_find("PAPI_TOT_INS"), 0x32);
	assert_int_equal(pl_preset_find("PAPI_TOT_CYC"), 0x3b);
	assert_int_equal(pl_preset_find("PAPI_REF_CYC"), 0x6b);
	assert_int_equal(pl_preset_find("PAPI_VEC_HP"), 0x6d);
	assert_null(pl_preset_at(PL_NR_PRESETS));
	assert_fails(pl_preset_resolve(PL_NR_PRESETS, &recipe), ENOENT, "no preset");
	assert_fails(pl_event_parse("PAPI_TOT_CYCC", &event), EINVAL, "mean 'PAPI_TOT_CYC'");
	assert_fails(pl_event_parse("PAPI_TLB_SD", &event), ENOENT, "no event of this CPU");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_small_cores_have_their_codes),
		TEST(a_hybrid_cpu_counts_on_both_core_types_where_it_can),
		TEST(bad_names_with_core_types_are_refused),
		TEST(cpus_are_known_by_their_identity),
		TEST(an_unknown_cpu_gets_generic_events_only),
		TEST(presets_parse_without_libpfm),
		TEST(the_tables_know_their_events_by_name),
		TEST(terms_keep_their_names_on_a_cpu_that_libpfm_lacks),
		TEST(a_term_is_a_raw_code_if_libpfm_gives_its_name_another),
		TEST(names_have_papi_s_order_and_typos_get_a_suggestion),
		FOR_EACH_CPU(LIST_TEST)
	};

	return run_once(tests, ARRAY_SIZE(tests));
}

/* From what people type to encodings. The codes are those of the kernel's and Intel's manuals. */
#include <linux/perf_event.h>

#include "events/generic.h"
#include "support/sets.h"

static struct pl_event parse(const char *name)
{
	struct pl_event event;

	assert_ok(pl_event_parse(name, &event));
	return event;
}

static void assert_means(const char *typed, const char *name, uint32_t type, uint32_t config)
{
	struct pl_event event = parse(typed);

	assert_string_equal(event.name, name);
	assert_int_equal(event.terms[0].counter.parts[0].type, type);
	/* On a hybrid CPU the upper half names a core type. */
	assert_int_equal((uint32_t)event.terms[0].counter.parts[0].config, config);
}

static void case_underscores_and_aliases_do_not_matter(void)
{
	assert_means("TASK_Clock", "task-clock", PERF_TYPE_SOFTWARE, 1);
	assert_means("CS", "context-switches", PERF_TYPE_SOFTWARE, 3);
	assert_means("cpu-cycles", "cycles", PERF_TYPE_HARDWARE, 0);
	assert_means("perf::INSTRUCTIONS", "instructions", PERF_TYPE_HARDWARE, 1);
	assert_means("l1-dcache-load-misses", "L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000);
	assert_means("DTLB-STORES", "dTLB-stores", PERF_TYPE_HW_CACHE, 0x103);
}

static void every_generic_name_stands_for_itself(void)
{
	const struct pl_generic_event *generic;
	size_t count = 0;

	for (; (generic = pl_generic_at(count)); count++) {
		assert_means(generic->name, generic->name, generic->type, generic->config);
		assert_ptr_equal(pl_generic_by_encoding(generic->type, generic->config), generic);
	}
	assert_true(count > 40);
}

static void blanks_line_ends_and_empty_entries_do_not_matter(void)
{
	struct perfloom_set *set = open_set(" ,Task-Clock ,,\tfaults\r\ncs\r\n", NULL);

	assert_int_equal(perfloom_set_size(set), 3);
	assert_string_equal(info_of(set, 0).name, "task-clock");
	assert_string_equal(info_of(set, 0).unit, "ns");
	assert_string_equal(info_of(set, 1).name, "page-faults");
	assert_string_equal(info_of(set, 1).unit, "");
	assert_string_equal(info_of(set, 2).name, "context-switches");
	perfloom_set_close(set);
}

static void suffixes_choose_the_mode(void)
{
	assert_int_equal(parse("cycles").terms[0].counter.mode, PL_MODE_DEFAULT);
	assert_int_equal(parse("cycles:U").terms[0].counter.mode, PL_MODE_USER);
	assert_int_equal(parse("r11:k").terms[0].counter.mode, PL_MODE_KERNEL);
	assert_int_equal(parse("cycles:k:u").terms[0].counter.mode, PL_MODE_BOTH);
	assert_string_equal(parse("CPU-CYCLES:ku").name, "cycles:uk");
	assert_string_equal(parse("task-clock:u").name, "task-clock");
}

static void raw_codes_are_hexadecimal(void)
{
	assert_int_equal(parse("r00c0").terms[0].counter.parts[0].config, 0xc0);
	assert_int_equal(parse("R0x1A8").terms[0].counter.parts[0].config, 0x1a8);
	assert_int_equal(parse("rffffffffffffffff").terms[0].counter.parts[0].config, UINT64_MAX);
	assert_fails(try_open("r", NULL), EINVAL, "unknown event 'r'");
	assert_fails(try_open("r12g", NULL), EINVAL, "unknown event");
	assert_fails(try_open("r10000000000000000", NULL), EINVAL, "unknown event");
}

static void a_mistyped_name_gets_a_suggestion(void)
{
	assert_fails(try_open("cs,cylces", NULL), EINVAL, "'cylces'; did you mean 'cycles'?");
	assert_fails(try_open("taskclock", NULL), EINVAL, "did you mean 'task-clock'?");
	assert_fails(try_open("context", NULL), EINVAL, "did you mean 'context-switches'?");
	assert_fails(try_open("zzzzzzzz", NULL), EINVAL, "'perfloom list'");
	assert_fails(try_open("cs faults", NULL), EINVAL, "commas");
}

static void malformed_lists_are_refused(void)
{
	static const char *const lists[] = { ":",  ":u",       "cycles:", "perf::",
					     "::", "cycles:x", "%n",	  "\xff\xfe" };
	char name[1000] = "";

	assert_fails(try_open(NULL, NULL), EINVAL, "empty");
	assert_fails(try_open(" ,\r\n", NULL), EINVAL, "empty");
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		assert_fails(try_open(lists[i], NULL), EINVAL, "event");
	for (size_t length = 250; length < sizeof(name); length += length < 260 ? 1 : 700)
		assert_fails(try_open(memset(name, 'x', length), NULL), EINVAL, "xxxx");
}

static void libpfm_is_loaded_only_for_a_name_that_needs_it(void)
{
	assert_ok(try_open("task-clock,perf::faults", NULL));
	parse("cycles");
	parse("r00c0");
	assert_int_equal(count_mappings("libpfm"), 0);
	assert_means("PERF_COUNT_SW_PAGE_FAULTS", "page-faults", PERF_TYPE_SOFTWARE, 2);
	assert_true(count_mappings("libpfm") > 0);
}

static uint64_t native_code(const char *name)
{
	return parse(name).terms[0].counter.parts[0].config & 0xffff;
}

static void native_names_give_the_codes_in_the_manual(void)
{
#ifdef __x86_64__
	setenv("LIBPFM_FORCE_PMU", "skl", 1);
	assert_int_equal(native_code("BR_INST_RETIRED:NEAR_CALL"), 0x02c4);
	assert_int_equal(native_code("skl::mem_load_retired.l3_miss"), 0x20d1);
	assert_int_equal(parse("BR_INST_RETIRED:NEAR_CALL:k=1").terms[0].counter.mode,
			 PL_MODE_KERNEL);
	assert_fails(try_open("BR_INST_RETIRD", NULL), EINVAL, "did you mean 'BR_INST_RETIRED'?");
	assert_fails(try_open("BR_INST_RETIRED:NOPE", NULL), EINVAL, "BR_INST_RETIRED:NOPE");
#else
	setenv("LIBPFM_FORCE_PMU", "arm_ac57", 1);
	assert_int_equal(native_code("INST_RETIRED"), 0x08);
	assert_int_equal(native_code("arm_ac57::l1d_cache_refill"), 0x03);
	assert_int_equal(parse("INST_RETIRED:k").terms[0].counter.mode, PL_MODE_KERNEL);
	assert_fails(try_open("INST_RETIRD", NULL), EINVAL, "did you mean 'INST_RETIRED'?");
#endif
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(case_underscores_and_aliases_do_not_matter),
		TEST(every_generic_name_stands_for_itself),
		TEST(blanks_line_ends_and_empty_entries_do_not_matter),
		TEST(suffixes_choose_the_mode),
		TEST(raw_codes_are_hexadecimal),
		TEST(a_mistyped_name_gets_a_suggestion),
		TEST(malformed_lists_are_refused),
		TEST(libpfm_is_loaded_only_for_a_name_that_needs_it),
		TEST(native_names_give_the_codes_in_the_manual),
	};

	return run_once(tests, ARRAY_SIZE(tests));
}

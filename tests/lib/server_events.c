/* Groups, the events of PMUs, tracepoints and precision, on the made-up server. */
#include <stdio.h>

#include "counters/plan.h"
#include "events/pmu.h"
#include "events/tracepoint.h"
#include "support/server.h"

#define TOPDOWN "topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound"

__typeof__(pl_perf_syscall) __real_pl_perf_syscall, __wrap_pl_perf_syscall;

int __wrap_pl_perf_syscall(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd)
{
	return open_on_server(__real_pl_perf_syscall, attr, tid, cpu, group_fd);
}

static void need_server(void)
{
	need_perf_event();
	become_server();
}

static struct pl_event parse(const char *name)
{
	struct pl_event event;

	assert_ok(pl_event_parse(name, &event));
	return event;
}

static void assert_list_fails(const char *names, int error, const char *text)
{
	pl_autovec pl_event_list list = { 0 };

	assert_fails(pl_event_list_parse(names, &list), error, text);
}

static void terms_go_into_their_bits(void)
{
	static const struct {
		const char *name;
		struct pl_encoding encoding;
	} cases[] = {
		{ "cpu/event=0x3c/", { 4, 0x3c } },
		{ "CPU/Event=60,umask=0X1F,edge,cmask=2/", { 4, 0x02041f3c } },
		{ "cpu/event=0x1a0,umask=0x1e/", { 4, 0x100001ea0 } },
		{ "cpu/mem-loads/", { 4, 0x1cd, 3 } },
		{ "cpu/ldlat=28,mem_loads/", { 4, 0x1cd, 28 } },
		{ "cpu/picky,umask=7/", { 4, 0x710 } },
		{ "cpu/r1a8,cmask=1/", { 4, 0x10001a8 } },
		{ "cpu/config=1,config1=2,config2=0xffffffffffffffff/", { 4, 1, 2, UINT64_MAX } },
		{ "cpu/instructions/", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS } },
		{ "msr/tsc/", { MSR_PMU } },
		{ "TSC", { MSR_PMU } },
		{ "energy-pkg", { POWER_PMU, 2 } },
		{ "uncore_imc_1/cas_count_write/", { SECOND_IMC_PMU, 0xc04 } },
		{ "sched:sched_switch", { PERF_TYPE_TRACEPOINT, 316 } },
	};

	become_server();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pl_counter expected = { .nr_parts = 1, .parts = { cases[i].encoding } };
		struct pl_counter found = parse(cases[i].name).terms[0].counter;

		*found.pmu = '\0';
		if (!pl_counter_equal(&found, &expected))
			fail_msg("%s has the wrong encoding", cases[i].name);
	}
}

static void mistakes_are_refused_with_their_cause(void)
{
	static const char *const cases[][2] = {
		{ "cpu/event=0x1000/", "event is at most 0xfff" },
		{ "cpu/event=-1/", "takes a number" },
		{ "cpu/event=3c/", "takes a number" },
		{ "cpu/config=0x10000000000000000/", "takes a number" },
		{ "cpu/event=1,event=2/", "twice" },
		{ "cpu/umsk=1/", "did you mean 'umask'" },
		{ "cpu/colour=1/", "its terms are config, cmask, edge, event" },
		{ "cpu/event=1,period=1000/", "-c or -F" },
		{ "cpu/filter=1/", "config3" },
		{ "cpu/picky/", "needs a value for 'umask'" },
		{ "cpu/slots,mem-loads/", "two events" },
		{ "cpu//", "nothing is between" },
		{ "cpu/event=1,cycles", "two slashes" },
		{ "cpu/event=1/H", "can follow its slashes" },
		{ "cpu/event=1,name=pid/", "another column" },
		{ "cpu/event=1,name=a/,cpu/event=2,name=a/", "have the name 'a'" },
		{ "cpu/r1/+msr/tsc/", "core types" },
		{ "gpu/busy/", "no PMU 'gpu', only cpu, msr, power, uncore_imc, uncore_imc_free" },
		{ "../type/", "no PMU '..'" },
		{ "msr/cpu_thermal_margin/", "not a count" },
		{ "clockticks", "uncore_imc/clockticks/ or uncore_imc_free_running/clockticks/" },
		{ "topdown-mem-bound", "no PMU of this machine has it" },
		{ "sched:sched_swich", "did you mean 'sched:sched_switch'" },
		{ "net:*", "no tracepoint matches" },
		{ "cycles:pppp", "three times" },
		{ "cycles:uH", "no modifier 'H'" },
		{ "{cycles,instructions", "closing brace" },
		{ "cycles}", "not open" },
		{ "{cycles,{instructions}}", "cannot hold another" },
		{ "{ , }", "empty" },
		{ "cycles{instructions}", "put a comma" },
		{ "{cycles}u", "a colon before 'u'" },
		{ "{cycles}:S", "no modifier 'S'" },
	};

	become_server();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_list_fails(cases[i][0], EINVAL, cases[i][1]);
	pl_tracefs_folders[0] = "/proc/self/none";
	assert_list_fails("sched:sched_switch", EINVAL, "mount -t tracefs");
}

static void lists_keep_their_commas_groups_and_names(void)
{
	static const char *const names[] = {
		"cpu/event=1,umask=2/k",
		"cycles:upp",
		"mine",
		"task-clock",
		"cycles:upp#2",
		"branches:ukP",
		"sched:sched_switch",
		"sched:sched_wakeup",
	};
	static const uint8_t groups[] = { 0, 2, 2, 0, 5, 5, 0, 0 };
	pl_autovec pl_event_list list = { 0 }, again = { 0 };

	become_server();
	assert_ok(pl_event_list_parse(" cpu/event=1, umask=2/:k , { cycles, cpu/r3,name='mine'/,"
				      "task-clock }:ppu\n{cycles:pp,branches:k:P}:u",
				      &list));
	assert_ok(pl_event_list_parse("sched:*", &list));
	assert_int_equal(list.count, ARRAY_SIZE(names));
	assert_int_equal(list.items[2].terms[0].counter.mode, PL_MODE_USER);
	assert_int_equal(list.items[2].terms[0].counter.precise, 2);

	pl_autofree char *text = pl_event_list_spell(&list);

	assert_ok(pl_event_list_parse(text, &again));
	assert_int_equal(again.count, list.count);
	for (size_t i = 0; i < list.count; i++) {
		assert_string_equal(list.items[i].name, names[i]);
		assert_string_equal(again.items[i].name, names[i]);
		assert_int_equal(list.items[i].terms[0].counter.group, groups[i]);
		assert_true(pl_counter_equal(&list.items[i].terms[0].counter,
					     &again.items[i].terms[0].counter));
	}
	pl_vec_free(&again);
}

static void a_family_is_opened_at_each_of_its_pmus_and_sockets(void)
{
	static const char *const spellings[] = { "uncore_imc/cas_count_read/", "imc/event=4/",
						 "uncore_imc_*/event=4/", "cas_count_read" };
	static const struct pl_place expected[] = { { FIRST_IMC_PMU, 0 },
						    { FIRST_IMC_PMU, 28 },
						    { SECOND_IMC_PMU, 1 },
						    { SECOND_IMC_PMU, 2 } };

	become_server();
	put_pmu_file("uncore_imc_0/cpumask", "0,28");
	put_pmu_file("uncore_imc_1/cpumask", "1-2");
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		struct pl_counter counter = parse(spellings[i]).terms[0].counter;
		pl_autovec pl_place_list places = { 0 };

		assert_true(counter.of_cpus && !pl_counter_is_hardware(&counter));
		assert_ok(pl_counter_places(&counter, &places));
		assert_int_equal(places.count, ARRAY_SIZE(expected));
		assert_memory_equal(places.items, expected, sizeof(expected));
	}
}

static void scales_give_whole_numbers_of_a_small_unit(void)
{
	become_server();
	put_pmu_file("cpu/events/wide", "event=1");
	put_pmu_file("cpu/events/wide.scale", "4");
	put_pmu_file("cpu/events/fine", "event=1");
	put_pmu_file("cpu/events/fine.scale", "0.5");
	put_pmu_file("cpu/events/fine.unit", "volts");

	assert_string_equal(parse("energy-pkg").unit, "uJ");
	assert_int_equal(pl_mul_q32(3ULL << 32, parse("energy-pkg").scale), 3000000);
	assert_string_equal(parse("cas_count_read").unit, "bytes");
	assert_int_equal(pl_mul_q32(1000, parse("cas_count_read").scale), 64000);
	assert_int_equal(pl_mul_q32(1000, parse("wide").scale), 4000);
	assert_string_equal(parse("fine").unit, "microvolts");
	assert_int_equal(pl_mul_q32(3, parse("fine").scale), 1500000);
}

static void assert_counts_faults(const char *names, unsigned int largest_group)
{
	struct perfloom_set *set = start_set(names, NULL);

	touch_pages(300);
	assert_ok(perfloom_set_stop(set));
	for (size_t i = 0; i < perfloom_set_size(set); i++) {
		assert_in_range(value_of(set, i), 300, 300 + FAULT_SLACK);
		assert_int_equal(info_of(set, i).quality, PERFLOOM_MEASURED);
	}
	perfloom_set_close(set);
	assert_int_equal(take_largest_group(), largest_group);
}

static void braces_make_groups_that_have_to_fit(void)
{
	need_server();
	assert_counts_faults("{r1,r2,r3},{r1,r4},r5", 3);
	assert_counts_faults("{r1,page-faults,r2,r3,r4}:u", CORE_COUNTERS);
	assert_fails(try_open("{r1,r2,r3,r4,r5}", NULL), ENOSPC, "cannot count 'r5' at once");
}

static void slots_leads_the_top_down_events(void)
{
	need_server();
	assert_counts_faults("topdown-retiring", 2);
	assert_counts_faults("cycles," TOPDOWN ",slots", 5);
	assert_counts_faults("{instructions," TOPDOWN ",slots}:u", 6);
	assert_counts_faults("cpu/event=0,umask=0x81/u,r8000", 2);
}

static void on_a_hybrid_cpu_slots_leads_only_the_large_cores(void)
{
	pl_cleanup(pl_plan_free) struct pl_plan plan = { 0 };
	struct pl_plan_part leader;

	need_server();
	put_pmu_file("cpu/events/slots", NULL);
	put_pmu_file("cpu/events/topdown-retiring", NULL);
	put_pmu_file("cpu_core/type", "4");
	put_pmu_file("cpu_core/cpus", "0");
	put_pmu_file("cpu_core/events/slots", "config=0x400");
	put_pmu_file("cpu_core/events/topdown-retiring", "config=0x8000");
	put_pmu_file("cpu_atom/type", "10");
	put_pmu_file("cpu_atom/cpus", "1");
	put_pmu_file("cpu_atom/events/topdown-retiring", "config=0xc2");

	struct pl_event event = parse("topdown-retiring");

	assert_ok(pl_plan_add(&plan, &event, PL_ESTIMATES_NEVER));
	assert_int_equal(plan.counters.count, 2);
	assert_int_equal(plan.counters.items[1].parts[0].config, 0xc2);
	assert_false(pl_plan_leader(&plan, (struct pl_plan_part){ 1, 0 }, &leader));
	assert_true(pl_plan_leader(&plan, (struct pl_plan_part){ 1, 1 }, &leader));
	assert_int_equal(plan.counters.items[leader.slot].parts[leader.part].config, 0x400);
}

static int check_sampling(const char *name, unsigned int *precise)
{
	struct pl_counter counter = parse(name).terms[0].counter;

	assert_ok(pl_perf_probe(&counter));
	*precise = counter.precise;
	return pl_perf_check_sampling(name, &counter);
}

static void samples_are_as_precise_as_asked_or_refused(void)
{
	unsigned int precise;

	need_server();
	assert_ok(check_sampling("cycles:P", &precise));
	assert_int_equal(precise, HIGHEST_PRECISION);
	assert_ok(check_sampling("cpu/mem-loads/up", &precise));
	assert_int_equal(precise, 1);
	assert_fails(check_sampling("cycles:ppp", &precise), EOPNOTSUPP, "it can with ':pp'");
	assert_fails(check_sampling("topdown-retiring", &precise), EOPNOTSUPP, "only be counted");
	assert_counts_faults("cycles:ppp", 2);
}

static void a_pmu_without_modes_takes_the_right_to_count_the_kernel(void)
{
	need_server();
	assert_fails(try_open("msr/tsc/u", NULL), ENOENT, "does not tell user mode from kernel");
	if (may_count_kernel())
		assert_counts_faults("msr/tsc/", 1);
	else
		assert_fails(try_open("msr/tsc/", NULL), EACCES, "cannot leave the kernel out");
}

static void a_set_sums_the_sockets_in_their_unit(void)
{
	need_server();
	if (!may_count_cpus()) {
		assert_fails(try_open("power/energy-pkg/", NULL), EACCES, "0 or less");
		return;
	}

	uint64_t start_ns = pl_now_ns();
	struct perfloom_set *set = start_set("{cas_count_read,cas_count_write},energy-pkg", NULL);

	nap(MS(20));
	assert_ok(perfloom_set_stop(set));

	uint64_t most_ns = pl_now_ns() - start_ns;

	/* Two controllers count 64 bytes a nanosecond, and the package 2^-32 joules. */
	assert_in_range(value_of(set, 1), 2 * 64 * MS(20), 2 * 64 * most_ns);
	assert_in_range(value_of(set, 2), MS(20) * 1000000 >> 32, most_ns * 1000000 >> 32);
	assert_string_equal(info_of(set, 2).unit, "uJ");
	assert_int_equal(take_largest_group(), 2);
	perfloom_set_close(set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(terms_go_into_their_bits),
		TEST(mistakes_are_refused_with_their_cause),
		TEST(lists_keep_their_commas_groups_and_names),
		TEST(a_family_is_opened_at_each_of_its_pmus_and_sockets),
		TEST(scales_give_whole_numbers_of_a_small_unit),
		TEST(braces_make_groups_that_have_to_fit),
		TEST(slots_leads_the_top_down_events),
		TEST(on_a_hybrid_cpu_slots_leads_only_the_large_cores),
		TEST(samples_are_as_precise_as_asked_or_refused),
		TEST(a_pmu_without_modes_takes_the_right_to_count_the_kernel),
		TEST(a_set_sums_the_sockets_in_their_unit),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

/* The formulas of metrics, and their choice on the made-up server. */
#include <math.h>

#include "metrics/choice.h"
#include "metrics/formula.h"
#include "metrics/table.h"
#include "support/server.h"

#define assert_number(value, expected) assert_true(fabs((value) - (expected)) < 1e-9)

__typeof__(pl_perf_syscall) __real_pl_perf_syscall, __wrap_pl_perf_syscall;

int __wrap_pl_perf_syscall(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd)
{
	return open_on_server(__real_pl_perf_syscall, attr, tid, cpu, group_fd);
}

static struct pl_metric_value evaluate(const char *formula)
{
	struct pl_event_record events[] = {
		{ "a", "", false, { 12, PERFLOOM_MEASURED } },
		{ "a/b,c/", "", true, { 3, PERFLOOM_SCALED } },
		{ "exact", "", true, { 8, PERFLOOM_EXACT } },
		{ "part", "", false, { 6, PERFLOOM_PARTIAL } },
		{ "none", "", false, PL_NO_FIGURE },
		{ "zero", "", false, { 0, PERFLOOM_MEASURED } },
	};

	return pl_metric_evaluate(formula, &(pl_event_records){ events, ARRAY_SIZE(events) }, NULL,
				  2 * NS_PER_S);
}

static void a_value_has_the_worst_quality_of_its_events(void)
{
	static const struct {
		const char *formula;
		double number;
		enum perfloom_quality quality;
	} cases[] = {
		{ "a / a/b,c/", 4, PERFLOOM_SCALED },
		{ "1 - ( a - 2 * 5 ) / 4 / seconds", 0.75, PERFLOOM_MEASURED },
		{ "exact / 16", 0.5, PERFLOOM_EXACT },
		{ "exact / seconds", 4, PERFLOOM_ESTIMATED },
		{ "( part + a ) / seconds", 9, PERFLOOM_PARTIAL },
		{ "( a/b,c/ - a ) / a", 0, PERFLOOM_SCALED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_number(evaluate(cases[i].formula).number, cases[i].number);
		assert_int_equal(evaluate(cases[i].formula).quality, cases[i].quality);
	}
}

static void what_cannot_be_known_is_no_number(void)
{
	static const char *const formulas[] = { "a / zero", "a / part", "a - part",
						"none * 0", "other",	"",
						"( a",	    "a a",	"a +" };
	static char deep[100001];

	for (size_t i = 0; i < ARRAY_SIZE(formulas); i++)
		assert_true(isnan(evaluate(formulas[i]).number));
	for (size_t i = 0; i + 1 < sizeof(deep); i++)
		deep[i] = i % 2 ? ' ' : '(';
	assert_true(isnan(evaluate(deep).number));
}

/* A count for the event with that encoding. The list ends with a count of 0. */
struct count {
	uint64_t config, value;
};

/* Chooses the metrics of top-down level 1 as that CPU, and checks them against `shares`. */
static void check_top_down(const char *cpu, const struct count *counts, const double *shares,
			   size_t nr_shares)
{
	pl_cleanup(pl_metric_choice_free) struct pl_metric_choice choice = { 0 };
	pl_autovec pl_event_list events = { 0 };
	struct pl_event_record records[PERFLOOM_MAX_EVENTS];

	setenv("LIBPFM_FORCE_PMU", cpu, 1);
	assert_ok(pl_metrics_choose("TopdownL1", &choice, &events));
	for (size_t i = 0; i < events.count; i++) {
		const struct count *count = counts;

		while (count->value &&
		       count->config != events.items[i].terms[0].counter.parts[0].config)
			count++;
		assert_int_not_equal(count->value, 0);
		records[i] = (struct pl_event_record){ events.items[i].name, "", false,
						       pl_measured(count->value) };
	}
	assert_int_equal(choice.metrics.count, nr_shares);
	for (size_t i = 0; i < nr_shares; i++)
		assert_number(pl_metric_evaluate(choice.metrics.items[i].formula,
						 &(pl_event_records){ records, events.count }, NULL,
						 0)
				      .number,
			      shares[i]);
}

/* Each CPU has 2,400 slots, spent in the same way. */
static void top_down_divides_the_slots_of_each_cpu(void)
{
	static const double intel[] = { 0.4, 0.1, 0.2, 0.3 }, amd[] = { 0.4, 0.1, 0.2, 0.25, 0.05 };
	static const struct count ice_lake[] = {
		{ 0x8000, 960 }, { 0x8100, 240 }, { 0x8200, 480 }, { 0x8300, 720 }, { 0 }
	};
	struct count skylake[] = { { 0x010d, 10 },  { PERF_COUNT_HW_CPU_CYCLES, 600 },
				   { 0x02c2, 960 }, { 0x010e, 1160 },
				   { 0x019c, 480 }, { 0 } };
	struct count zen[] = { { PERF_COUNT_HW_CPU_CYCLES, 400 },
			       { 0xc1, 960 },
			       { 0x07aa, 1200 },
			       { 0x1000001a0, 480 },
			       { 0x100001ea0, 600 },
			       { 0x1000060a0, 120 },
			       { 0 } };

	need_perf_event();
	become_server();
	check_top_down("icx", ice_lake, intel, 4);
	check_top_down("skx", skylake, intel, 4);
	skylake[0].config = 0x100030d;
	check_top_down("bdw", skylake, intel, 4);
	check_top_down("amd64_fam19h_zen4", zen, amd, 5);
	zen[0].value = 300;
	check_top_down("amd64_fam1ah_zen5", zen, amd, 5);
}

static int choose(const char *names, size_t *nr_metrics, size_t *nr_left_out)
{
	pl_cleanup(pl_metric_choice_free) struct pl_metric_choice choice = { 0 };
	pl_autovec pl_event_list events = { 0 };
	int err = pl_metrics_choose(names, &choice, &events);

	*nr_metrics = choice.metrics.count;
	*nr_left_out = choice.left_out.count;
	return err;
}

static void a_server_has_the_metrics_that_its_pmus_allow(void)
{
	size_t count, left_out;

	need_perf_event();
	become_server();
	setenv("LIBPFM_FORCE_PMU", "icx", 1);
	assert_ok(choose("IPC, insn_per_cycle,GFLOPs,FLOPS_DP,cache,branch-miss-ratio", &count,
			 &left_out));
	assert_int_equal(count, 7);
	assert_int_equal(left_out, 0);
	if (may_count_cpus())
		assert_ok(choose("memory-bandwidth,energy,power", &count, &left_out));
	else
		assert_fails(choose("memory-bandwidth", &count, &left_out), ENOENT, "0 or less");
	assert_fails(choose("dram-energy", &count, &left_out), ENOENT, "power has no 'energy-ram'");
	assert_fails(choose("smt-contention", &count, &left_out), ENOENT, "Zen 4");
	assert_fails(choose("topdwon", &count, &left_out), EINVAL, "did you mean 'topdown'");
	assert_fails(choose(" ,", &count, &left_out), EINVAL, "empty");

	setenv("LIBPFM_FORCE_PMU", "hsw", 1);
	assert_fails(choose("flops", &count, &left_out), ENOENT, "no event of this CPU gives");
}

/* Each word of each recipe is read, so no mistake in the table hides behind missing hardware. */
static void every_recipe_is_a_formula(void)
{
	for (size_t i = 0; pl_metric_at(i); i++) {
		const struct pl_metric_recipe *recipes = pl_metric_at(i)->recipes;

		for (size_t j = 0; j < PL_MAX_RECIPES && recipes[j].formula; j++) {
			pl_autofree char *words = strdup(recipes[j].formula);
			pl_autovec pl_event_records events = { 0 };

			for (char *rest = words, *word; (word = strsep(&rest, " "));)
				if (pl_formula_word_is_event(word))
					assert_ok(pl_vec_push(&events, (struct pl_event_record){
									       word, "", false,
									       pl_measured(5) }));
			assert_false(isnan(
				pl_metric_evaluate(recipes[j].formula, &events, NULL, 1).number));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_value_has_the_worst_quality_of_its_events),
		TEST(what_cannot_be_known_is_no_number),
		TEST(top_down_divides_the_slots_of_each_cpu),
		TEST(a_server_has_the_metrics_that_its_pmus_allow),
		TEST(every_recipe_is_a_formula),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

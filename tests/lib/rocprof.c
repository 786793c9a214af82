/* What rocprof's files make of values that no device at hand gives, and of exact times. */
#include "export/rocprof/rocprof.h"

#include "support/sets.h"

#define UNKNOWN PERFLOOM_UNKNOWN

static const struct pl_dispatch_record dispatch = {
	.device_id = 2,
	.queue = 3,
	.kernel_id = 4,
	.thread = { .pid = 5, .tid = 6 },
	.start_ns = 7,
	.end_ns = 8,
	.grid = { 10, 3, 1 },
	.group = { 5, 1, 1 },
	.local_bytes = 11,
	.scratch_bytes = 0,
	.registers = 13,
	.accumulators = 14,
	.scalar_registers = 15,
};

static void assert_counter_row(const struct pl_dispatch_record *record, double value,
			       const char *expected)
{
	char row[256] = "";
	FILE *out = fmemopen(row, sizeof(row), "w");

	pl_rocprof_put_counter(out, &(struct pl_rocprof_launch){ record, "k", 1 }, "c", value);
	fclose(out);
	assert_string_equal(row, expected);
}

#define ROW(sizes, value) "1,1,\"Agent 2\",3,5,6,30,4,\"k\"," sizes ",\"c\"," value ",7,8\n"
#define SIZES "5,11,0,13,14,15"

static void a_small_value_keeps_its_digits(void **state)
{
	assert_counter_row(&dispatch, 1.25e-9, ROW(SIZES, "1.25000000e-09"));
	assert_counter_row(&dispatch, -0.5, ROW(SIZES, "-5.00000000e-01"));
	assert_counter_row(&dispatch, 0, ROW(SIZES, "0.000000"));
	assert_counter_row(&dispatch, 1234567890123.5, ROW(SIZES, "1234567890123.500000"));
}

static void an_unreported_size_is_neither_zero_nor_empty(void **state)
{
	struct pl_dispatch_record record = dispatch;

	record.group[0] = record.accumulators = record.scalar_registers = UNKNOWN;
	assert_counter_row(&record, 1, ROW("\"-\",11,0,13,\"-\",\"-\"", "1.000000"));
}

static void periods_follow_each_other(void **state)
{
	static const char kept[] = "..###..###.#....##....##";
	struct pl_rocprof_period periods[] = { { 2, 3, 2 }, { 1, 1, 1 }, { 4, 2, 0 } };
	struct pl_rocprof_filter filter = { .periods = { periods, ARRAY_SIZE(periods) } };

	for (uint64_t ns = 0; kept[ns]; ns++)
		assert_int_equal(pl_rocprof_time_passes(&filter, ns), kept[ns] == '#');
	filter.periods.count = 1;
	assert_false(pl_rocprof_time_passes(&filter, 12));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_small_value_keeps_its_digits),
		TEST(an_unreported_size_is_neither_zero_nor_empty),
		TEST(periods_follow_each_other),
	};

	return run_once(tests, ARRAY_SIZE(tests));
}

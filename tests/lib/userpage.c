/* The arithmetic of user-space reads and of scaling, on made-up pages and readings. */
#include "counters/sources/userpage.h"

#include "support/harness.h"

static struct perf_event_mmap_page page;
static uint64_t pmc;
static uint32_t asked_for;
static struct perf_event_mmap_page *page_after_switch;

/* The kernel may rewrite the page at any moment. Here that is during the read of the counter. */
static uint64_t read_fake_pmc(uint32_t counter)
{
	asked_for = counter;
	if (page_after_switch)
		page = *page_after_switch;
	page_after_switch = NULL;
	return pmc;
}

static struct perf_event_mmap_page live_page(uint16_t width, int64_t offset)
{
	struct perf_event_mmap_page live = { .index = 3, .pmc_width = width, .offset = offset };

	live.cap_user_rdpmc = 1;
	return live;
}

static bool can_read(bool timed)
{
	struct pl_reading reading;

	return pl_userpage_read(&page, read_fake_pmc, timed, &reading);
}

static uint64_t value_at(uint64_t bits)
{
	struct pl_reading reading = { 0 };

	pmc = bits;
	assert_true(pl_userpage_read(&page, read_fake_pmc, false, &reading));
	return reading.value;
}

static void a_counter_with_its_sign_bit_set_is_negative(void)
{
	page = live_page(48, 1000);
	assert_int_equal(value_at(0xffffffffff9c), 900);
	assert_int_equal(value_at(0xffffffffffff), 999);
	assert_int_equal(value_at(0), 1000);
	assert_int_equal(value_at(5), 1005);
	assert_int_equal(asked_for, 2);
	page = live_page(32, 0x7fffffff);
	assert_int_equal(value_at(0x80000001), 0);
	assert_int_equal(value_at(0xdead80000011), 16);
	page = live_page(64, 1000);
	assert_int_equal(value_at(UINT64_MAX), 999);
}

static void a_page_that_changes_during_the_read_is_read_again(void)
{
	struct perf_event_mmap_page later = live_page(48, 5000);

	later.lock = 2;
	later.index = 1;
	page = live_page(48, 1000);
	page_after_switch = &later;
	assert_int_equal(value_at(7), 5007);
	assert_int_equal(asked_for, 0);
}

static void an_index_that_drops_to_zero_gives_no_value(void)
{
	struct perf_event_mmap_page later = live_page(48, 1LL << 47);

	later.lock = 2;
	later.index = 0;
	page = live_page(48, 1000);
	page_after_switch = &later;
	assert_false(can_read(false));
}

static void what_the_kernel_does_not_offer_is_not_read(void)
{
	page = live_page(48, 0);
	assert_false(can_read(true));
	page.cap_user_time = 1;
	assert_true(can_read(true));
	page.cap_user_rdpmc = 0;
	assert_false(can_read(false));
}

static void the_age_of_a_page_survives_large_and_short_clocks(void)
{
	page = (struct perf_event_mmap_page){ .time_mult = 1U << 30,
					      .time_shift = 31,
					      .time_offset = -(1ULL << 59) };
	assert_int_equal(pl_userpage_age(&page, (1ULL << 60) + 200), 100);
	page.cap_user_time_short = 1;
	page.time_cycles = (1ULL << 60) - 100;
	page.time_mask = UINT32_MAX;
	assert_int_equal(pl_userpage_age(&page, 200), 100);
}

static void assert_scales(struct pl_reading reading, uint64_t value, enum perfloom_quality quality)
{
	struct pl_figure figure = pl_reading_scale(reading, &(struct pl_counter){ .nr_parts = 1 });

	assert_int_equal(figure.value, value);
	assert_int_equal(figure.quality, quality);
}

static void scaling_makes_up_for_missed_time_and_says_so(void)
{
	assert_scales((struct pl_reading){ 7, 100, 100 }, 7, PERFLOOM_MEASURED);
	assert_scales((struct pl_reading){ 7, 100, 25 }, 28, PERFLOOM_SCALED);
	assert_scales((struct pl_reading){ 1ULL << 50, 3ULL << 40, 1ULL << 40 }, 3ULL << 50,
		      PERFLOOM_SCALED);
	assert_scales((struct pl_reading){ 0, 100, 0 }, PERFLOOM_UNKNOWN, PERFLOOM_PARTIAL);
}

static void a_difference_is_never_negative(void)
{
	struct pl_formula difference = { .nr_terms = 2, .terms = { { 1, 0 }, { -1, 1 } } };
	struct pl_figure figures[] = { pl_measured(10), { 4, PERFLOOM_SCALED } };

	assert_int_equal(pl_formula_apply(&difference, figures).value, 6);
	assert_int_equal(pl_formula_apply(&difference, figures).quality, PERFLOOM_SCALED);
	figures[1].value = 11;
	assert_int_equal(pl_formula_apply(&difference, figures).value, 0);
	figures[1] = PL_NO_FIGURE;
	assert_int_equal(pl_formula_apply(&difference, figures).value, PERFLOOM_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_counter_with_its_sign_bit_set_is_negative),
		TEST(a_page_that_changes_during_the_read_is_read_again),
		TEST(an_index_that_drops_to_zero_gives_no_value),
		TEST(what_the_kernel_does_not_offer_is_not_read),
		TEST(the_age_of_a_page_survives_large_and_short_clocks),
		TEST(scaling_makes_up_for_missed_time_and_says_so),
		TEST(a_difference_is_never_negative),
	};

	return run_once(tests, ARRAY_SIZE(tests));
}

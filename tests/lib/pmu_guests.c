/* Other threads read, reset and stop a set of hardware events. */
#include "support/guest.h"
#include "support/loop.h"

/* Starting and joining the guest takes the owner some instructions too. */
#define assert_rounds_with_guest(instructions, rounds) \
	assert_in_range(instructions, 2 * (rounds), 2 * (rounds) + 20 * INSTRUCTION_SLACK)

static void a_guest_reads_resets_and_stops_the_owners_counters(void)
{
	struct perfloom_set *set = start_set("instructions:u,cycles:u", NULL);
	uint64_t seen[2];

	count_down(3 * ROUNDS);
	assert_ok(as_guest(pl_set_read_as_guest, set, seen));
	assert_rounds_with_guest(seen[0], 3 * ROUNDS);

	assert_ok(as_guest(guest_resets, set, NULL));
	count_down(2 * ROUNDS);
	assert_rounds_with_guest(value_of(set, 0), 2 * ROUNDS);

	assert_ok(as_guest(guest_stops, set, NULL));
	count_down(ROUNDS);
	assert_rounds_with_guest(value_of(set, 0), 2 * ROUNDS);

	assert_ok(perfloom_set_start(set));
	count_down(3 * ROUNDS);
	assert_rounds_with_guest(value_of(set, 0), 5 * ROUNDS);
	perfloom_set_close(set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_guest_reads_resets_and_stops_the_owners_counters),
	};

	return run_on_pmu(tests, ARRAY_SIZE(tests));
}

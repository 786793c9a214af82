/* The hash map, against a plain array. */
#include "base/map.h"
#include "support/harness.h"

#define NR_KEYS 3000

typedef PL_MAP(struct item {
	uint64_t key;
	int value;
}) item_map;

static void it_agrees_with_an_array_over_random_changes(void)
{
	static int values[NR_KEYS];
	unsigned int seed = 1;
	item_map map = { 0 };
	size_t count = 0;

	for (int step = 1; step <= 200000; step++) {
		/* Keys that differ only in their high bits must spread too. */
		uint64_t index = (uint64_t)rand_r(&seed) % NR_KEYS, key = index << 40;
		struct item *item = pl_map_find(&map, key);

		assert_int_equal(item ? item->value : 0, values[index]);
		if (item && rand_r(&seed) % 2) {
			pl_map_remove(&map, item);
			values[index] = 0;
			count--;
		} else {
			count += !item;
			item = pl_map_get(&map, key);
			assert_int_equal(item->value, values[index]);
			item->value = values[index] = step;
		}
		assert_int_equal(map.count, count);
	}
	pl_vec_for_each(item, &map)
		assert_int_equal(item->value, values[item->key >> 40]);
	pl_map_free(&map);
	assert_null(pl_map_find(&map, 0));
}

static void ids_follow_the_order_of_arrival(void)
{
	item_map map = { 0 };

	for (uint64_t key = 0; key < 2 * (uint64_t)NR_KEYS; key++) {
		const struct item *item = pl_map_get(&map, key % NR_KEYS * 7919);

		assert_int_equal(pl_map_id(&map, item), key % NR_KEYS + 1);
	}
	pl_map_free(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(it_agrees_with_an_array_over_random_changes),
		TEST(ids_follow_the_order_of_arrival),
	};

	return run_once(tests, ARRAY_SIZE(tests));
}

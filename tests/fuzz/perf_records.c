/*
 * The input is what the kernel writes into rings. Its first byte says whether the threads are
 * traced. Then each write has a ring in 1 byte, a number of words in 1, and the words.
 */
#include "collect/follow/perf.h"
#include "fuzz.h"

#define RING_SIZE 4096 /* small, so that records wrap */
#define NR_COUNTERS 3
#define NR_KINDS (PL_RING_SAMPLES + NR_COUNTERS)
#define NR_RINGS (NR_KINDS + NR_COUNTERS)
#define THEN_READ 0x80 /* in the ring's byte */

static void put(struct pl_ring *ring, struct input *input)
{
	uint64_t *words = (uint64_t *)((char *)ring->page + getpagesize());

	for (size_t count = take_number(input, 1); count--; ring->page->data_head += 8)
		words[ring->page->data_head % RING_SIZE / 8] = take_number(input, 8);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char *const command[] = { "program", NULL };
	const struct pl_collect_options options = { command, .frequency = 1000 };
	struct input input = { data, size };
	struct pl_cpu_ring cpu_rings[NR_KINDS] = { 0 };
	struct pl_tap taps[NR_COUNTERS] = { 0 };
	struct pl_ring *rings[NR_RINGS];
	struct pl_run run;
	struct pl_perf_follower self = {
		.follower.run = &run,
		.switch_slot = 1,
		.traced = take_number(&input, 1) & 1,
		.nr_anchors = 1,
		.nr_cpus = 1,
		.taps = { .items = taps, .count = NR_COUNTERS },
		.nr_kinds = NR_KINDS,
		.cpu_rings = cpu_rings,
	};

	start_run(&run, &options);
	run.tree.extra_size = offsetof(struct pl_perf_task, counts[NR_COUNTERS]);
	for (unsigned int i = 0; i < NR_COUNTERS; i++)
		taps[i] = (struct pl_tap){ .fd = -1, .anchor = 1, .slot = i };
	for (size_t i = 0; i < NR_RINGS; i++) {
		rings[i] = i < NR_KINDS ? &cpu_rings[i].ring : &taps[i - NR_KINDS].ring;
		*rings[i] =
			(struct pl_ring){ calloc(1, (size_t)getpagesize() + RING_SIZE), RING_SIZE };
		REQUIRE(rings[i]->page);
	}
	for (uint64_t now = 0; input.left; now += 1000) {
		uint64_t choice = take_number(&input, 1);

		put(rings[(choice & ~THEN_READ) % NR_RINGS], &input);
		if (choice & THEN_READ)
			REQUIRE(pl_perf_replay(&self, now) == 0);
	}
	REQUIRE(pl_perf_finish(&self.follower) == 0);
	pl_vec_free(&self.pending);
	for (size_t i = 0; i < NR_RINGS; i++)
		free(rings[i]->page);
	end_run(&run);
	return 0;
}

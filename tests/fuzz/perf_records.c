/*
 * The input is what the kernel writes into rings. Its first byte says whether the threads are
 * traced. Then each write has a ring in 1 byte, a number of words in 1, and the words.
 */
#include <sys/mman.h>

#include "collect/course.h"
#include "collect/follow/perf.h"
#include "fuzz.h"

#define RING_SIZE 4096 /* small, so that records wrap */
#define STACK_SIZE 256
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

static struct pl_ring *add_ring(struct pl_run *run, struct pl_ring settings)
{
	pl_autoclose int fd = memfd_create("ring", MFD_CLOEXEC);
	struct pl_ring *ring;

	REQUIRE(ftruncate(fd, getpagesize() + RING_SIZE) == 0);
	REQUIRE(pl_rings_add(&run->rings, fd, settings, &ring) == 0);
	return ring;
}

static int replay(struct pl_follower *follower, uint64_t until_ns)
{
	return pl_rings_replay(&follower->run->rings, until_ns);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct pl_follower_ops ops = { replay, do_nothing, pl_perf_settle,
						    keep_follower };
	struct pl_collect_options options = { 0 };
	struct input input = { data, size };
	struct pl_cpu_ring cpu_rings[NR_KINDS] = { 0 };
	struct pl_tap taps[NR_COUNTERS] = { 0 };
	struct pl_ring_source sources[NR_RINGS];
	struct pl_course course;
	struct pl_run *run = &course.run;
	struct pl_perf_follower self = {
		.follower = { &ops, run },
		.switch_slot = 1,
		.traced = take_number(&input, 1) & 1,
		.nr_anchors = 1,
		.nr_cpus = 1,
		.taps = { .items = taps, .count = NR_COUNTERS },
		.nr_kinds = NR_KINDS,
		.cpu_rings = cpu_rings,
	};

	start_run(&course, &options, NULL);
	course.follower = &self.follower;
	run->tree.extra_size = offsetof(struct pl_perf_task, counts[NR_COUNTERS]);
	for (unsigned int i = 0; i < NR_KINDS; i++) {
		struct pl_ring settings = { pl_perf_apply, &sources[i], RING_SIZE };

		sources[i] = (struct pl_ring_source){ &self, 0,
						      (unsigned int)pl_minus(i, PL_RING_SAMPLES) };
		if (i == PL_RING_STACKS)
			settings = (struct pl_ring){ run->perf_sampler->visit, run->perf_sampler,
						     RING_SIZE, STACK_SIZE };
		cpu_rings[i].ring = add_ring(run, settings);
	}
	for (unsigned int i = 0; i < NR_COUNTERS; i++) {
		struct pl_ring settings = { pl_perf_apply, &sources[NR_KINDS + i], RING_SIZE };

		sources[NR_KINDS + i] = (struct pl_ring_source){ &self, 1, i };
		taps[i] = (struct pl_tap){ -1, 1, i, add_ring(run, settings) };
	}
	for (uint64_t now = 0; input.left; now += 1000) {
		uint64_t choice = take_number(&input, 1);

		put(run->rings.all.items[(choice & ~THEN_READ) % NR_RINGS], &input);
		if (choice & THEN_READ)
			REQUIRE(replay(&self.follower, now) == 0);
	}
	end_run(&course);
	return 0;
}

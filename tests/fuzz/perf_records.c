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
#define NR_KINDS (PL_RING_COUNTS + NR_COUNTERS)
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
	struct pl_perf_follower *self = pl_perf_follower(follower);

	PL_TRY(pl_rings_replay(&follower->run->rings, until_ns));
	pl_vec_for_each(task, &follower->run->tree.tasks)
		if ((*task)->end_ns)
			pl_perf_read_trace(self, *task, ~0ULL);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct pl_follower_ops ops = { replay, do_nothing, pl_perf_settle,
						    keep_follower };
	struct pl_collect_options options = { 0 };
	struct input input = { data, size };
	struct pl_course course;
	struct pl_run *run = &course.run;
	struct pl_perf_follower self = { .follower = { &ops, run },
					 .is_traced = take_number(&input, 1) & 1,
					 .usage_slots = PL_SLOT(0) | PL_SLOT(2) };

	start_run(&course, &options, NULL);
	course.follower = &self.follower;
	run->tree.extra_size = offsetof(struct pl_perf_task, counts[NR_COUNTERS]);
	self.gauges = pl_gauges_create(run, 0, false);
	REQUIRE(self.gauges && pl_vec_push(&self.cpus, 0) == 0 && pl_create_cpu_taps(&self) == 0);
	for (unsigned int i = 0; i < NR_KINDS; i++) {
		struct pl_tap_ring *source = &self.cpu_taps.items[0]->rings[i];

		source->ring =
			add_ring(run, (struct pl_ring){ pl_perf_apply, source, RING_SIZE,
							i == PL_RING_STACKS ? STACK_SIZE : 0 });
	}
	for (uint64_t now = 0; input.left; now += 1000) {
		uint64_t choice = take_number(&input, 1);

		put(run->rings.all.items[(choice & ~THEN_READ) % NR_KINDS], &input);
		if (choice & THEN_READ)
			REQUIRE(replay(&self.follower, now) == 0);
	}
	end_run(&course);
	pl_gauges_destroy(self.gauges);
	pl_vec_free(&self.cpus);
	free(self.cpu_taps.items[0]);
	pl_vec_free(&self.cpu_taps);
	return 0;
}

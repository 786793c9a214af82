/*
 * The input is what a program writes into the channel: each write has the index of a word in 4
 * bytes, a number of words in 1, and the words. Every reader of the channel then has its turn.
 */
#include <sys/mman.h>

#include "channel/cursor.h"
#include "channel/file.h"
#include "channel/samples.h"
#include "collect/feeds/exact.h"
#include "collect/feeds/gpu.h"
#include "collect/follow/usage.h"
#include "collect/sampling.h"
#include "fuzz.h"

#define NR_SLOTS 512

static void print_stacks(const struct pl_channel_reader *reader)
{
	char text[4096];
	struct pl_printer printer = PL_PRINTER(text, fileno(nowhere()));
	struct pl_extents extents;

	REQUIRE(pl_channel_view(reader->fd, &extents) == 0);
	pl_print_open_regions(&printer, &extents, reader->channel->header.images, 1);
	pl_channel_unview(&extents);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char *const command[] = { "program", NULL };
	const struct pl_collect_options options = { command, .frequency = 1000,
						    .sampler = PL_SAMPLER_SIGNAL };
	struct input input = { data, size };
	pl_report_list reports = { 0 };
	struct pl_run run;

	start_run(&run, &options);
	REQUIRE(pl_channel_create(&run.channel) == 0);
	run.sampling->nr_slots = NR_SLOTS;
	run.sampling->queue =
		pl_channel_map(run.channel.fd, PL_ARENA_START, pl_sample_queue_size(NR_SLOTS),
			       PROT_READ | PROT_WRITE);
	REQUIRE(run.sampling->queue);
	while (input.left) {
		uint64_t words[UINT8_MAX], offset = take_number(&input, 4) * sizeof(words[0]);
		size_t length = take_number(&input, 1) * sizeof(words[0]);

		take(&input, words, length);
		REQUIRE(pwrite(run.channel.fd, words, length, (off_t)offset) == (ssize_t)length);
	}
	print_stacks(&run.channel);
	REQUIRE(pl_take_reports(&run, &reports) == 0);
	pl_vec_free(&reports);
	REQUIRE(pl_drain_dispatches(&run, run.end_ns) == 0);
	REQUIRE(pl_exact_finish(&run) == 0);
	end_run(&run);
	return 0;
}

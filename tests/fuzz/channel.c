/*
 * The input is what a program writes into the channel: each write has the index of a word in 4
 * bytes, a number of words in 1, and the words. Every reader of the channel then has its turn.
 */
#include "collect/course.h"
#include "collect/follow/usage.h"
#include "fuzz.h"

#define REPORT_SLOTS 32768 /* as in the runs that the seeds come from */
#define ARGUMENT_SLOTS 4096

static struct pl_usage_watch reports;

static int take_reports(struct pl_follower *follower, uint64_t until_ns)
{
	return pl_take_reports(follower->run, &reports, UINT64_MAX);
}

static void print_stacks(struct pl_channel_reader *reader)
{
	char text[4096];
	struct pl_printer printer = PL_PRINTER(text, fileno(nowhere()));

	pl_print_open_regions(&printer, pl_channel_cursor(reader), reader->header->images, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct pl_follower_ops ops = { take_reports, do_nothing, do_nothing,
						    keep_follower };
	struct pl_collect_options options = { 0 };
	struct input input = { data, size };
	struct pl_course course;
	struct pl_channel_reader *channel = &course.run.channel;
	struct pl_follower follower = { &ops, &course.run };

	start_run(&course, &options, "it is denied");
	course.follower = &follower;
	course.run.tree.extra_size = sizeof(struct pl_sightings);
	/* It comes after the start, which would look for Valgrind. */
	options.exact = true;
	channel->header->reports =
		(struct pl_queue_place){ 0, REPORT_SLOTS, sizeof(struct pl_task_report) };
	reports = (struct pl_usage_watch){ pl_channel_add_queue(channel, &channel->header->reports,
								UINT64_MAX) };
	channel->header->arguments =
		(struct pl_queue_place){ 0, ARGUMENT_SLOTS, sizeof(struct pl_arguments_slot) };
	reports.arguments_queue =
		pl_channel_add_queue(channel, &channel->header->arguments, UINT64_MAX);
	while (input.left) {
		uint64_t words[UINT8_MAX], offset = take_number(&input, 4) * sizeof(words[0]);
		size_t length = take_number(&input, 1) * sizeof(words[0]);

		take(&input, words, length);
		REQUIRE(pwrite(channel->fd, words, length, (off_t)offset) == (ssize_t)length);
	}
	print_stacks(channel);
	REQUIRE(pl_course_round(&course) == 0);
	end_run(&course);
	pl_usage_watch_free(&reports);
	return 0;
}

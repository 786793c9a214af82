/* The collector's end of the channel, which has to survive whatever a program writes there. */
#include "channel/reader.h"
#include "support/harness.h"

static const struct pl_task_report sound = {
	.kind = PL_REPORT_END, .pid = 10, .ppid = 1, .tid = 11, .name = "worker"
};

#define NR_SLOTS 4096

static struct pl_queue create_queue(struct pl_channel_reader *reader)
{
	char address[PL_ADDRESS_SIZE];

	assert_ok(pl_channel_create(reader, address));
	reader->header->reports = (struct pl_queue_place){ 0, NR_SLOTS, sizeof(sound) };

	struct pl_queue queue = pl_channel_add_queue(reader, &reader->header->reports, UINT64_MAX);

	assert_non_null(queue.head);
	return queue;
}

static void assert_sound(const struct pl_task_report *report)
{
	assert_in_range(report->kind, PL_REPORT_EXEC, PL_REPORT_EXIT);
	assert_in_range(report->pid, 1, PL_MAX_PID);
	assert_in_range(report->tid, 1, PL_MAX_PID);
	assert_in_range(report->ppid, 0, PL_MAX_PID);
	assert_non_null(memchr(report->name, '\0', sizeof(report->name)));
	for (int i = 0; i < PL_NR_USAGE_FIELDS; i++)
		assert_in_range(report->usage.values[i], 0, 1ULL << 56);
}

static void a_report_arrives_once_and_a_half_written_one_never(void)
{
	struct pl_channel_reader reader;
	struct pl_queue queue = create_queue(&reader);
	pl_report_list reports = { 0 };
	uint64_t rejected = 0;

	memcpy(pl_queue_claim(&queue, 0, 1), &sound, sizeof(sound));
	pl_queue_mark(&queue, memcpy(pl_queue_claim(&queue, 0, 2), &sound, sizeof(sound)),
		      PL_SLOT_READY);
	assert_ok(pl_receive_reports(&queue, &reports, &rejected));
	assert_ok(pl_receive_reports(&queue, &reports, &rejected));
	assert_int_equal(reports.count, 1);
	assert_memory_equal(&reports.items[0], &sound, sizeof(sound));
	assert_int_equal(rejected, 0);
	pl_vec_free(&reports);
	pl_channel_close(&reader);
}

static void garbage_is_either_harmless_or_counted_as_lost(void)
{
	struct pl_channel_reader reader;
	struct pl_queue queue = create_queue(&reader);
	pl_report_list reports = { 0 };
	unsigned int seed = 1;
	uint64_t offered = 0, rejected = 0;

	for (size_t slot = 0; slot < NR_SLOTS; slot++) {
		uint8_t *bytes = pl_queue_slot(&queue, slot);
		uint8_t state = slot % 4 ? PL_SLOT_READY : (uint8_t)rand_r(&seed);

		/* From one wrong byte to all, since pure noise never gets past the first check. */
		memcpy(bytes, &sound, sizeof(sound));
		for (int damage = 1 << rand_r(&seed) % 8; damage; damage--)
			bytes[rand_r(&seed) % sizeof(sound)] = (uint8_t)rand_r(&seed);
		queue.head->states[slot] = state;
		offered += state != PL_SLOT_FREE && state != PL_SLOT_WRITING;
	}
	assert_ok(pl_receive_reports(&queue, &reports, &rejected));
	assert_in_range(reports.count, offered / 10, offered - offered / 10);
	assert_int_equal(reports.count + rejected, offered);
	pl_vec_for_each(report, &reports)
		assert_sound(report);
	pl_vec_free(&reports);
	pl_channel_close(&reader);
}

static void nobody_can_shrink_the_memory_under_the_reader(void)
{
	struct pl_channel_reader reader;

	create_queue(&reader);
	assert_int_equal(ftruncate(reader.fd, 0), -1);
	assert_int_equal(errno, EPERM);
	pl_channel_close(&reader);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_report_arrives_once_and_a_half_written_one_never),
		TEST(garbage_is_either_harmless_or_counted_as_lost),
		TEST(nobody_can_shrink_the_memory_under_the_reader),
	};

	return run_once(tests, ARRAY_SIZE(tests));
}

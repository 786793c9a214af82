/*
 * day FILE: gives the collector's store the samples of 128 threads that are busy for a day, with
 * checkpoints as in a real run. Each thread has one of 4,000 stacks, the first ones far more often,
 * for 100 ms at a time.
 */
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "collect/feeds/samples/store.h"

#define DAY_NS (86400 * NS_PER_S)
#define STEP_NS (100 * NS_PER_MS)
#define PERIOD_NS NS_PER_MS

enum {
	THREADS = 128,
	STACKS = 4000,
	DEPTH = 12,
	DRAWS = 1 << 16
};

static struct pl_unwinder *unwinder;
static struct pl_sample_store *store;
static struct pl_writer *writer;
static uint32_t draws[DRAWS];

static void check(int result)
{
	if (result >= 0)
		return;
	fprintf(stderr, "day: %s\n", perfloom_last_error());
	exit(1);
}

/* The frames are the kernel's, since those need no process. Each has three callees. */
static void make_stacks(void)
{
	static uint32_t nodes[STACKS];

	for (uint64_t i = 0; i < STACKS; i++) {
		uint64_t pcs[DEPTH];

		for (uint64_t level = 0, path = i; level < DEPTH; level++, path /= 3)
			pcs[level] = 0x1000 + 16 * (level * STACKS + path);
		nodes[i] = pl_unwind(unwinder, 1,
				     &(struct pl_capture){ .in_kernel = true,
							   .kernel_pcs = pcs,
							   .nr_kernel_pcs = DEPTH });
	}
	for (size_t i = 0; i < DRAWS; i++)
		draws[i] = nodes[(size_t)pow(STACKS, (double)i / DRAWS) - 1];
}

static void add_step(uint64_t time_ns)
{
	pl_cleanup(pl_trie_free) struct pl_trie news = { 0 };
	struct pl_sample samples[THREADS];

	for (uint32_t i = 0; i < THREADS; i++)
		samples[i] = (struct pl_sample){
			time_ns, i + 1, 0, draws[random() % DRAWS], STEP_NS / PERIOD_NS, STEP_NS
		};
	check(pl_unwinder_take_news(unwinder, &news));
	pl_sample_store_add(store, writer, &news, samples, THREADS);
	/* A real run gives the writer a thousand times as long. */
	if (time_ns % (10 * NS_PER_S) == 0)
		pl_writer_wait(writer);
}

/* Gives the CPU time that it took. */
static uint64_t make_checkpoint(uint64_t time_ns)
{
	pl_writer_wait(writer);

	uint64_t start = pl_clock_ns(CLOCK_PROCESS_CPUTIME_ID);

	pl_writer_clear(writer, PL_TABLE_run);
	pl_writer_put(writer,
		      PL_ROW(run, &(pl_run_row){ "day", "", "", "", "", 1, time_ns, 0,
						 PERFLOOM_UNKNOWN, PERFLOOM_UNKNOWN,
						 time_ns == DAY_NS, "", PERFLOOM_UNKNOWN }));
	pl_sample_store_write(
		store, writer,
		(struct pl_sampling_record){ "task-clock", "ns", "kernel", PERIOD_NS },
		time_ns == DAY_NS, 0);
	pl_writer_save(writer, true);
	pl_writer_wait(writer);
	return pl_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start;
}

static void put_tasks(void)
{
	pl_writer_put(writer,
		      PL_ROW(event, &(pl_event_row){ "task-clock", "ns", .id = 1,
						     .total = pl_measured(THREADS * DAY_NS) }));
	pl_writer_put(writer,
		      PL_ROW(process, &(pl_process_row){ 1, .pid = 1, .host = "", .name = "day" }));
	for (uint64_t id = 1; id <= THREADS; id++)
		pl_writer_put(writer,
			      PL_ROW(thread, &(pl_thread_row){ id, 1, .tid = id, .name = "day" }));
}

int main(int argc, char **argv)
{
	struct pl_destination destination;
	struct rusage usage;
	uint64_t due_ns = 0, spent_ns = 0;

	if (argc != 2 || !(store = pl_sample_store_create()))
		return 1;
	check(pl_destination_init(&destination, argv[1]));
	check(pl_writer_create(&writer, &destination));
	check(pl_unwinder_create(&unwinder, false));
	make_stacks();
	put_tasks();
	for (uint64_t time_ns = 0; time_ns < DAY_NS; time_ns += STEP_NS) {
		add_step(time_ns);
		if (time_ns < due_ns)
			continue;
		spent_ns += make_checkpoint(time_ns);
		due_ns = time_ns + pl_max(5 * NS_PER_S, time_ns / 50) / 4 * 3;
	}
	spent_ns += make_checkpoint(DAY_NS);
	getrusage(RUSAGE_SELF, &usage);
	printf("peak_megabytes %ld\n", usage.ru_maxrss / 1024);
	printf("checkpoint_seconds %.3f\n", (double)spent_ns / NS_PER_S);
	return 0;
}

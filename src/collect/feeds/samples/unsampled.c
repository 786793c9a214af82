/* Makes the samples add up to what was counted, which is an independent witness of the whole. */
#include "base/error.h"
#include "collect/feeds/samples/sampling.h"
#include "collect/feeds/samples/timeline.h"

/* A live thread may be owed this many periods by samples that are on their way. */
#define PERIODS_IN_FLIGHT 10
#define MOST_PIECES 512

/* Clocks differ by up to one part in this many, and that builds up over a thread's whole life. */
#define DRIFT_PART 50

/* perf_event misses the end of a thread's exit: some 50 microseconds in a virtual machine. */
#define MOST_MISSED_EXIT_NS (100 * NS_PER_US)

static uint64_t sampled(const struct pl_sampling *sampling, const struct pl_task *task)
{
	return sampling->tasks.items[task->id - 1].weight;
}

static uint64_t counted(const struct pl_sampling *sampling, const struct pl_figure *figures)
{
	struct pl_figure figure = figures[sampling->settings.slot];

	return pl_known(figure) ? pl_min(figure.value, 1ULL << 56) : 0;
}

static uint64_t in_flight(const struct pl_sampling *sampling, const struct pl_task *task)
{
	if (task->end_ns || sampling->feed.run->finished)
		return 0;
	/* The counts were read a little after the time up to which the samples are in. */
	if (pl_counter_is_time(&sampling->settings.counter))
		return PERIODS_IN_FLIGHT * sampling->settings.period +
		       pl_minus(sampling->counted_ns, sampling->feed.run->end_ns);
	return sampling->settings.period ? PERIODS_IN_FLIGHT * sampling->settings.period :
					   counted(sampling, task->figures) / 100;
}

/*
 * Sets what each thread of a process lacks, and adds to the sums. What the process has counted
 * beyond its threads goes to those that have no count. If all have one, it is what perf_event
 * misses. Those that have exited get their part for that, and all share the rest by their counts.
 */
static void weigh_process(const struct pl_sampling *sampling, const struct pl_process *process,
			  uint64_t *lacking, uint64_t *all_due, uint64_t *all_sampled)
{
	uint64_t of_threads = 0, nr_uncounted = 0, nr_exited = 0;

	for (const struct pl_task *task = process->threads; task; task = task->next) {
		of_threads += counted(sampling, task->figures);
		nr_uncounted += !pl_known(task->figures[sampling->settings.slot]);
		nr_exited += task->end_ns != 0;
	}

	uint64_t rest = pl_minus(counted(sampling, process->figures), of_threads);
	uint64_t exit_ns = nr_exited && pl_counter_is_time(&sampling->settings.counter) ?
				   pl_min(rest / nr_exited, MOST_MISSED_EXIT_NS) :
				   0;

	for (const struct pl_task *task = process->threads; task; task = task->next) {
		uint64_t due = counted(sampling, task->figures);

		if (nr_uncounted && !pl_known(task->figures[sampling->settings.slot]))
			due = rest / nr_uncounted;
		else if (!nr_uncounted && of_threads)
			due += pl_mul_div(rest - nr_exited * exit_ns, due, of_threads) +
			       (task->end_ns ? exit_ns : 0);
		due = pl_minus(due, in_flight(sampling, task));
		lacking[task->id - 1] = pl_minus(due, sampled(sampling, task));
		*all_due += due;
		*all_sampled += sampled(sampling, task);
	}
}

/*
 * The total may hold time that is in no process's row. It is not that of the command's own process,
 * which is known, so the other threads share it. Gives how much they got.
 */
static uint64_t share_out_rest(const struct pl_sampling *sampling, uint64_t all_due,
			       uint64_t *lacking)
{
	const struct pl_run *run = sampling->feed.run;
	uint64_t rest = pl_minus(counted(sampling, run->totals), all_due), nr_others = 0;

	pl_vec_for_each(task, &run->tree.tasks)
		nr_others += (*task)->process->pid != run->child;
	pl_vec_for_each(task, &run->tree.tasks)
		if (nr_others && (*task)->process->pid != run->child)
			lacking[(*task)->id - 1] += rest / nr_others;
	return nr_others ? rest : 0;
}

/* We do not know when the unsampled time was spent, so it is spread evenly over an interval. */
static int spread(struct pl_sampling *sampling, const struct pl_task *task, uint64_t weight,
		  uint64_t from_ns, uint64_t to_ns)
{
	uint64_t length = pl_minus(to_ns, from_ns);
	uint64_t pieces = pl_min(pl_min(length / PL_FINEST_SLICE_NS, MOST_PIECES - 1),
				 weight / pl_max(sampling->settings.period, 1)) +
			  1;

	sampling->unsampled_weight += weight;
	for (uint64_t i = 0; weight && i < pieces; i++)
		PL_TRY(pl_sampling_add(
			sampling,
			(struct pl_sample){ .time_ns = from_ns +
						       pl_mul_div(length, 2 * i + 1, 2 * pieces),
					    .task_id = (uint32_t)task->id,
					    .node = pl_unwinder_extend(sampling->unwinder, 0,
								       PL_SITE_UNSAMPLED),
					    .weight = pl_mul_div(weight, i + 1, pieces) -
						      pl_mul_div(weight, i, pieces) }));
	return 0;
}

static int add_to_task(struct pl_sampling *sampling, const struct pl_task *task, uint64_t weight)
{
	const struct pl_run *run = sampling->feed.run;
	uint64_t start_ns = pl_max(task->start_ns, run->start_ns);
	uint64_t end_ns = pl_min(task->end_ns ?: run->end_ns, run->end_ns);
	uint64_t whole_until_ns = sampling->tasks.items[task->id - 1].whole_until_ns;
	/*
	 * A live thread's count comes from /proc, and its last one from perf_event. The small
	 * difference belongs to its whole life, and not to the last stretch.
	 */
	uint64_t drift = whole_until_ns && !in_flight(sampling, task) ?
				 pl_min(weight, sampled(sampling, task) / DRIFT_PART) :
				 0;

	sampling->tasks.items[task->id - 1].whole_until_ns = end_ns;
	sampling->tasks.items[task->id - 1].written_off += weight;
	PL_TRY(spread(sampling, task, drift, start_ns, end_ns));
	return spread(sampling, task, weight - drift, pl_max(start_ns, whole_until_ns), end_ns);
}

/*
 * Threads that take turns on a CPU can share one timer, so that some get more than their share of
 * samples. The others then lack no more, all together, than the whole run does.
 */
int pl_add_unsampled(struct pl_sampling *sampling)
{
	const struct pl_tree *tree = &sampling->feed.run->tree;
	pl_autofree uint64_t *lacking = calloc(tree->tasks.count + 1, sizeof(*lacking));
	uint64_t all_due = 0, all_sampled = 0, all_lacking = 0;

	if (!lacking)
		return pl_fail_memory();
	sampling->counted_ns = pl_now_ns();
	while (sampling->tasks.count < tree->tasks.count)
		PL_TRY(pl_vec_push(&sampling->tasks, (struct pl_sampled_task){ 0 }));
	pl_vec_for_each(process, &tree->processes)
		weigh_process(sampling, *process, lacking, &all_due, &all_sampled);
	if (sampling->feed.run->finished)
		all_due += share_out_rest(sampling, all_due, lacking);
	for (size_t i = 0; i < tree->tasks.count; i++)
		all_lacking += lacking[i];

	uint64_t missing = pl_min(pl_minus(all_due, all_sampled), all_lacking);

	for (size_t i = 0; i < tree->tasks.count; i++)
		PL_TRY(add_to_task(sampling, tree->tasks.items[i],
				   missing ? pl_mul_div(lacking[i], missing, all_lacking) : 0));
	return 0;
}

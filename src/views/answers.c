/* Wall time and waits are those of the threads that lead, as views/leads.h has it. */
#include "views/answers.h"

#include "base/error.h"
#include "base/names.h"
#include "views/gpu/waits.h"
#include "views/human.h"
#include "views/imbalance.h"
#include "views/leads.h"
#include "views/window.h"

#define WIDEST_NAME 100
#define MOST_ACTIVITIES 5
#define MOST_SCRIPT_FUNCTIONS 4
#define WIDEST_SCRIPT_NAME 40
#define LEAST_PART 100 /* Less than one part in this many of the whole is not worth a word. */

typedef PL_MAP(struct cost {
	struct {
		uint32_t function_id, detail; /* the id of a name, or 0 */
	} key;
	uint64_t ns;
}) cost_map;

struct answers {
	struct pl_outlet *outlet;
	const struct pl_overview *overview;
	struct pl_samples samples;
	struct pl_setting *settings;
	struct pl_thread_part *threads;

	uint64_t main_ns, cpu_ns;
	uint64_t activities[PL_NR_ACTIVITIES]; /* of the main threads */
	struct pl_names details;
	cost_map running, waiting;
	/* The wall time and the waits of the main threads, by the user's own Python function. */
	cost_map in_script, script_waiting;
	PL_MAP(struct rank_sums {
		uint64_t key;
		uint64_t outside_mpi_ns, cpu_ns;
	})
	ranks;
};

static void free_answers(struct answers *a)
{
	pl_samples_free(&a->samples);
	free(a->settings);
	free(a->threads);
	pl_names_free(&a->details);
	pl_map_free(&a->running);
	pl_map_free(&a->waiting);
	pl_map_free(&a->in_script);
	pl_map_free(&a->script_waiting);
	pl_map_free(&a->ranks);
}

static const struct pl_thread_label *thread_of(const struct answers *a,
					       const struct pl_sample_record *sample)
{
	return &a->samples.threads.items[sample->thread_id - 1];
}

static int add_cost(struct answers *a, cost_map *costs, uint32_t function_id, const char *detail,
		    uint64_t ns)
{
	uint32_t id = detail ? pl_names_add(&a->details, detail, strlen(detail)) : 0;
	struct cost *cost = id || !detail ? pl_map_get(costs, { function_id, id }) : NULL;

	if (!cost)
		return -ENOMEM;
	cost->ns += ns;
	return 0;
}

static int add_to_rank(struct answers *a, const struct pl_sample_record *sample,
		       struct pl_doing doing)
{
	const struct pl_thread_label *thread = thread_of(a, sample);
	struct rank_sums *rank = pl_map_get(&a->ranks, thread->rank);

	if (!rank)
		return -ENOMEM;
	if (!sample->reason && !pl_is_waiting(doing.activity))
		rank->cpu_ns += sample->weight;
	if (a->threads[sample->thread_id].leads && doing.activity != PL_MPI)
		rank->outside_mpi_ns += sample->weight;
	return 0;
}

static int add_sample(struct answers *a, const struct pl_sample_record *sample)
{
	const struct pl_thread_label *thread = thread_of(a, sample);
	struct pl_setting setting = a->settings[sample->stack_id];
	struct pl_doing doing = pl_doing_in(setting, sample->reason);
	uint32_t leaf = pl_stack_function(&a->samples, sample->stack_id);

	a->cpu_ns += sample->reason ? 0 : sample->weight;
	if (a->threads[sample->thread_id].leads) {
		a->main_ns += sample->weight;
		a->activities[doing.activity] += sample->weight;
	}
	if (thread->rank != PERFLOOM_UNKNOWN)
		PL_TRY(add_to_rank(a, sample, doing));
	if (setting.script_id && a->threads[sample->thread_id].leads)
		PL_TRY(add_cost(a, &a->in_script, setting.script_id, NULL, sample->weight));
	if (doing.activity == PL_PYTHON && setting.python_id)
		return add_cost(a, &a->running, setting.python_id, NULL, sample->weight);
	if (doing.activity == PL_KERNEL && setting.caller_id)
		return add_cost(a, &a->running, setting.caller_id, "the kernel", sample->weight);
	if (doing.activity < PL_MPI)
		return add_cost(a, &a->running, leaf, NULL, sample->weight);
	if (!pl_is_waiting(doing.activity) || !a->threads[sample->thread_id].leads)
		return 0;

	const char *detail = doing.activity == PL_GIL ? "a wait for the GIL" :
			     doing.call		      ?:
							pl_activity_name(doing.activity);
	uint32_t waiter = setting.python_id ?: setting.caller_id ?: leaf;

	return add_cost(a, setting.script_id ? &a->script_waiting : &a->waiting,
			setting.script_id ?: waiter, detail, sample->weight);
}

static struct pl_words word_time(const struct answers *a, uint64_t ns)
{
	return pl_human_figure(
		a->outlet, PL_TIME,
		(struct pl_figure){ ns, pl_quality_of_sums(a->overview, PERFLOOM_ESTIMATED) });
}

static int percent(uint64_t part, uint64_t whole)
{
	return (int)((pl_mul_div(part, 200, pl_max(whole, 1)) + 1) / 2);
}

static void put_wall_time(const struct answers *a)
{
	bool shown[PL_NR_ACTIVITIES] = { 0 };
	uint64_t nr_leads = 0, nr_main = 0;

	for (size_t id = 1; id <= a->samples.threads.count; id++) {
		const struct pl_thread_label *thread = &a->samples.threads.items[id - 1];

		nr_leads += a->threads[id].leads;
		nr_main += a->threads[id].leads && thread->tid == thread->pid;
	}
	pl_put_label(a->outlet, "Wall time:");
	fprintf(a->outlet->file, "%s in ", word_time(a, a->main_ns).text);
	if (nr_leads == 1)
		fputs(nr_main ? "the main thread" : "the busiest thread", a->outlet->file);
	else
		fprintf(a->outlet->file, "%s main%s threads", pl_human_count(nr_leads).text,
			nr_main < nr_leads ? " or busiest" : "");
	for (int place = 0; place < MOST_ACTIVITIES; place++) {
		int top = -1;

		for (int i = 0; i < PL_NR_ACTIVITIES; i++)
			if (!shown[i] && (top < 0 || a->activities[i] > a->activities[top]))
				top = i;
		if (a->activities[top] <= a->main_ns / LEAST_PART)
			break;
		shown[top] = true;
		fprintf(a->outlet->file, "%s %d%% %s", place ? "," : ":",
			percent(a->activities[top], a->main_ns), pl_activity_name(top));
	}
	fputc('\n', a->outlet->file);
}

/*
 * Gives the time of the costliest, or 0 if it has put nothing. The line is for the caller to end.
 */
static uint64_t put_costliest(const struct answers *a, const char *label, const cost_map *costs,
			      uint64_t whole_ns)
{
	const struct cost *top = NULL;

	pl_vec_for_each(cost, costs)
		if (!top || cost->ns > top->ns)
			top = cost;
	if (!top || top->ns <= whole_ns / LEAST_PART)
		return 0;
	pl_put_label(a->outlet, label);
	pl_put_printable(a->outlet, a->samples.functions.items[top->key.function_id - 1].name,
			 WIDEST_NAME);
	if (top->key.detail) {
		fputs(", in ", a->outlet->file);
		pl_put_printable(a->outlet, pl_names_text(&a->details, top->key.detail),
				 WIDEST_NAME);
	}
	fprintf(a->outlet->file, ": %s", word_time(a, top->ns).text);
	return top->ns;
}

/* Many files have a <module>, a main or a forward. */
static void put_script_function(const struct answers *a, uint32_t id)
{
	const char *name = a->samples.functions.items[id - 1].name;
	size_t nr_namesakes = 0;

	pl_vec_for_each(cost, &a->in_script)
		nr_namesakes += strcmp(a->samples.functions.items[cost->key.function_id - 1].name,
				       name) == 0;
	pl_put_printable(a->outlet, name, WIDEST_SCRIPT_NAME);
	if (nr_namesakes > 1) {
		fputs(" of ", a->outlet->file);
		pl_put_printable(a->outlet, pl_function_module(&a->samples, id),
				 WIDEST_SCRIPT_NAME);
	}
}

static int compare_costs(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;

	return pl_compare(b->ns, a->ns) ?: pl_compare(a->key.function_id, b->key.function_id);
}

/* This sorts the costs in place, after which their map can no longer be searched. */
static void put_script(struct answers *a)
{
	const struct cost *costs = a->in_script.items;
	size_t count = 0;

	pl_vec_sort(&a->in_script, compare_costs);
	for (; count < pl_min(a->in_script.count, MOST_SCRIPT_FUNCTIONS) &&
	       costs[count].ns > a->main_ns / LEAST_PART;
	     count++) {
		if (count)
			fputs(", ", a->outlet->file);
		else
			pl_put_label(a->outlet, "Your Python:");
		put_script_function(a, costs[count].key.function_id);
		fprintf(a->outlet->file, " %s", word_time(a, costs[count].ns).text);
	}
	fputs(count ? "\n" : "", a->outlet->file);
}

/* Ranks end together, since the others wait for the slowest. So it is the one that waits least. */
static void put_slowest_rank(const struct answers *a)
{
	bool uses_mpi = a->activities[PL_MPI];
	struct pl_spread spread = { 0 };

	pl_vec_for_each(rank, &a->ranks)
		pl_spread_add(&spread, rank->key, uses_mpi ? rank->outside_mpi_ns : rank->cpu_ns);
	if (spread.nr_ranks < 2 || !spread.max_ns)
		return;
	pl_put_label(a->outlet, "Slowest rank:");
	fprintf(a->outlet->file, "rank %d, with %s %s; the mean of the ranks is %s\n",
		(int)spread.slowest_rank, word_time(a, spread.max_ns).text,
		uses_mpi ? "outside MPI" : "of computing",
		word_time(a, spread.total_ns / spread.nr_ranks).text);
}

static int put_imbalance(const struct answers *a)
{
	struct pl_imbalance worst;

	PL_TRY(pl_find_imbalance(&a->samples, a->settings, &worst));
	/* Even sums do not prove that each call was even, so they get no line. */
	if (worst.max_ns <= a->overview->run.wall_ns / LEAST_PART ||
	    worst.max_ns * worst.nr_threads < worst.total_ns + worst.total_ns / 20)
		return 0;
	pl_put_label(a->outlet, "OpenMP:");
	fprintf(a->outlet->file, "imbalance %.2f: thread %d worked %s in ",
		(double)worst.max_ns * (double)worst.nr_threads / (double)worst.total_ns,
		(int)worst.tid, word_time(a, worst.max_ns).text);
	pl_put_printable(a->outlet,
			 worst.section_id ? a->samples.functions.items[worst.section_id - 1].name :
					    "parallel sections",
			 WIDEST_NAME);
	fprintf(a->outlet->file, "; the mean of %s is %s\n", pl_human_count(worst.nr_threads).text,
		word_time(a, worst.total_ns / worst.nr_threads).text);
	return 0;
}

int pl_put_answers(struct pl_profile *profile, struct pl_outlet *outlet)
{
	pl_cleanup(free_answers) struct answers a = { outlet, pl_profile_overview(profile) };

	if (!pl_has_wall_time(a.overview))
		return 0;
	PL_TRY(pl_load_activities(
		profile, &(struct pl_filter){ .time = PL_WALL_TIME, .shows_interpreter = true },
		&a.samples, &a.settings));
	a.threads = pl_find_leads(a.overview, &a.samples, a.settings);
	if (!a.threads)
		return pl_fail_memory();
	pl_vec_for_each(sample, &a.samples.samples)
		PL_TRY(add_sample(&a, sample));
	if (!a.main_ns)
		return 0;
	fputc('\n', outlet->file);
	put_wall_time(&a);

	uint64_t ns = put_costliest(&a, "Runs most:", &a.running, 0);

	if (ns)
		fprintf(outlet->file, ", %d%% of all CPU time\n", percent(ns, a.cpu_ns));
	/* A pool's workers wait outside the user's code, for work. That is seldom the trouble. */
	if (put_costliest(&a, "Waits most:", &a.script_waiting, a.main_ns) ||
	    put_costliest(&a, "Waits most:", &a.waiting, a.main_ns))
		fputc('\n', outlet->file);
	put_script(&a);
	put_slowest_rank(&a);
	return put_imbalance(&a);
}

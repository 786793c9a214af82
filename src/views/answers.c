/* Wall time and waits are those of the threads that lead, as views/leads.h has it. */
#include "views/answers.h"

#include "base/error.h"
#include "base/names.h"
#include "views/gpu/waits.h"
#include "views/leads.h"

typedef PL_MAP(struct cost {
	struct {
		uint32_t function_id, detail; /* the id of a name, or 0 */
	} key;
	uint64_t ns;
}) cost_map;

struct sums {
	struct pl_answers *answers;
	const struct pl_overview *overview;
	struct pl_samples samples;
	struct pl_setting *settings;
	struct pl_thread_part *threads;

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

static void free_sums(struct sums *a)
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

static const struct pl_thread_label *thread_of(const struct sums *a,
					       const struct pl_sample_record *sample)
{
	return &a->samples.threads.items[sample->thread_id - 1];
}

static int add_cost(struct sums *a, cost_map *costs, uint32_t function_id, const char *detail,
		    uint64_t ns)
{
	uint32_t id = detail ? pl_names_add(&a->details, detail, strlen(detail)) : 0;
	struct cost *cost = id || !detail ? pl_map_get(costs, { function_id, id }) : NULL;

	if (!cost)
		return -ENOMEM;
	cost->ns += ns;
	return 0;
}

static int add_to_rank(struct sums *a, const struct pl_sample_record *sample, struct pl_doing doing)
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

static int add_sample(struct sums *a, const struct pl_sample_record *sample)
{
	const struct pl_thread_label *thread = thread_of(a, sample);
	struct pl_setting setting = a->settings[sample->stack_id];
	struct pl_doing doing = pl_doing_in(setting, sample->reason);
	uint32_t leaf = pl_stack_function(&a->samples, sample->stack_id);

	a->answers->cpu_ns += sample->reason ? 0 : sample->weight;
	if (a->threads[sample->thread_id].leads) {
		a->answers->main_ns += sample->weight;
		a->answers->activities[doing.activity] += sample->weight;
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

static void count_leads(const struct sums *a)
{
	for (size_t id = 1; id <= a->samples.threads.count; id++) {
		const struct pl_thread_label *thread = &a->samples.threads.items[id - 1];

		a->answers->nr_leads += a->threads[id].leads;
		a->answers->nr_main += a->threads[id].leads && thread->tid == thread->pid;
	}
}

static struct pl_finding finding_of(const struct sums *a, const struct cost *cost)
{
	uint32_t id = cost->key.function_id;
	const struct pl_function_record *function = &a->samples.functions.items[id - 1];
	struct pl_finding finding = { function->name, pl_function_module(&a->samples, id),
				      function->file, cost->ns };

	/* A detail is the name of a call. One that is too long for that is from a damaged file. */
	if (cost->key.detail &&
	    strlen(pl_names_text(&a->details, cost->key.detail)) < sizeof(finding.detail))
		stpcpy(finding.detail, pl_names_text(&a->details, cost->key.detail));
	return finding;
}

static struct pl_finding find_costliest(const struct sums *a, const cost_map *costs,
					uint64_t whole_ns)
{
	const struct cost *top = NULL;

	pl_vec_for_each(cost, costs)
		if (!top || cost->ns > top->ns)
			top = cost;
	return top && pl_is_worth_a_word(top->ns, whole_ns) ? finding_of(a, top) :
							      (struct pl_finding){ 0 };
}

static int compare_costs(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;

	return pl_compare(b->ns, a->ns) ?: pl_compare(a->key.function_id, b->key.function_id);
}

/* This sorts the costs in place, after which their map can no longer be searched. */
static void find_script(struct sums *a)
{
	pl_vec_sort(&a->in_script, compare_costs);
	for (size_t i = 0; i < pl_min(a->in_script.count, ARRAY_SIZE(a->answers->script)) &&
			   pl_is_worth_a_word(a->in_script.items[i].ns, a->answers->main_ns);
	     i++) {
		struct pl_finding *finding = &a->answers->script[i];

		*finding = finding_of(a, &a->in_script.items[i]);
		pl_vec_for_each(other, &a->in_script)
			finding->has_namesake |=
				other != &a->in_script.items[i] &&
				strcmp(a->samples.functions.items[other->key.function_id - 1].name,
				       finding->function) == 0;
	}
}

/* Ranks end together, since the others wait for the slowest. So it is the one that waits least. */
static void find_slowest_rank(const struct sums *a)
{
	bool uses_mpi = a->answers->activities[PL_MPI];
	struct pl_spread spread = { 0 };

	pl_vec_for_each(rank, &a->ranks)
		pl_spread_add(&spread, rank->key, uses_mpi ? rank->outside_mpi_ns : rank->cpu_ns);
	if (spread.nr_ranks > 1 && spread.max_ns)
		a->answers->ranks = spread;
}

static int find_imbalance(const struct sums *a)
{
	struct pl_imbalance worst;

	PL_TRY(pl_find_imbalance(&a->samples, a->settings, &worst));
	/* Even sums do not prove that each call was even, so they get no line. */
	if (!pl_is_worth_a_word(worst.max_ns, a->overview->run.wall_ns) ||
	    worst.max_ns * worst.nr_threads < worst.total_ns + worst.total_ns / 20)
		return 0;
	a->answers->imbalance = worst;
	if (worst.section_id)
		a->answers->section =
			finding_of(a, &(struct cost){ { worst.section_id }, worst.max_ns });
	return 0;
}

int pl_find_answers(struct pl_profile *profile, struct pl_answers *answers)
{
	pl_cleanup(free_sums) struct sums a = { answers, pl_profile_overview(profile) };

	*answers = (struct pl_answers){ 0 };
	if (!pl_has_wall_time(a.overview))
		return 0;
	PL_TRY(pl_load_activities(
		profile, &(struct pl_filter){ .time = PL_WALL_TIME, .shows_interpreter = true },
		&a.samples, &a.settings));
	PL_TRY(pl_find_leads(profile, &a.samples, a.settings, &a.threads));
	pl_vec_for_each(sample, &a.samples.samples)
		PL_TRY(add_sample(&a, sample));
	if (!answers->main_ns)
		return 0;
	count_leads(&a);
	answers->runs_most = find_costliest(&a, &a.running, 0);
	/* A pool's workers wait outside the user's code, for work. That is seldom the trouble. */
	answers->waits_most = find_costliest(&a, &a.script_waiting, answers->main_ns);
	if (!answers->waits_most.ns)
		answers->waits_most = find_costliest(&a, &a.waiting, answers->main_ns);
	find_script(&a);
	find_slowest_rank(&a);
	return find_imbalance(&a);
}

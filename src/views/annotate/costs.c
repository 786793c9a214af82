#include "views/annotate/costs.h"

#include "base/error.h"
#include "views/folding.h"

void pl_line_costs_free(struct pl_line_costs *costs)
{
	for (int kind = 0; kind < PL_NR_COSTS; kind++)
		pl_samples_free(&costs->samples[kind]);
	pl_names_free(&costs->files);
	pl_map_free(&costs->lines);
}

/* A filter may leave a function that only runs, or only waits. */
static int load_samples(struct pl_profile *profile, struct pl_filter filter,
			struct pl_samples samples[static PL_NR_COSTS])
{
	const struct pl_sampling_record *sampling = &pl_profile_overview(profile)->sampling;

	if (!sampling->event)
		return pl_fail(ENOENT,
			       "this profile has no call stacks; 'perfloom record' takes them");

	int err = pl_filter_samples(profile, &filter, &samples[PL_RAN]);

	if (!sampling->has_waits || (err && (err != -ENOENT || !samples[PL_RAN].stacks.count)))
		return err;
	filter.time = PL_WAIT_TIME;

	int of_waits = pl_filter_samples(profile, &filter, &samples[PL_WAITED]);

	return of_waits == -ENOENT ? err : of_waits;
}

/* Compilers make a function of the body of an OpenMP construct, and name it after the parent. */
static bool is_outlined_from(const char *name, const char *parent)
{
	if (!pl_starts_with(name, parent))
		return false;
	name += strlen(parent);
	name += pl_starts_with(name, " [clone ") ? strlen(" [clone ") : 0;
	return pl_starts_with(name, "._omp_fn.") || pl_starts_with(name, ".omp_outlined");
}

static int add_outlined(struct pl_line_costs *costs, bool *chosen)
{
	const struct pl_samples *samples = &costs->samples[PL_RAN];
	pl_cleanup(pl_names_free) struct pl_names names = { 0 };

	pl_vec_for_each(function, &samples->functions) {
		if (!chosen[function->id])
			continue;
		costs->function = costs->function ?: function;
		if (!pl_names_add(&names, function->name, strlen(function->name)))
			return -ENOMEM;
	}
	costs->nr_names = pl_names_count(&names);
	pl_vec_for_each(function, &samples->functions)
		for (uint32_t id = 1; id <= costs->nr_names && strstr(function->name, "omp_"); id++)
			chosen[function->id] |=
				is_outlined_from(function->name, pl_names_text(&names, id)) &&
				(costs->nr_names > 1 ||
				 strcmp(function->file, costs->function->file) == 0);
	return 0;
}

static void add_cost(struct pl_cost *cost, const struct pl_sample_record *sample, bool is_own)
{
	if (is_own) {
		cost->self_count += sample->count;
		cost->self_weight += sample->weight;
	}
	if (cost->counted_for != sample) {
		cost->total_count += sample->count;
		cost->total_weight += sample->weight;
	}
	cost->counted_for = sample;
}

static struct pl_line_cost *line_of(struct pl_line_costs *costs, const struct pl_samples *samples,
				    const struct pl_location_record *location)
{
	const char *path = pl_location_file(samples, location);
	uint32_t file = pl_names_add(&costs->files, path, strlen(path));
	struct pl_line_cost *line =
		file ? pl_map_get(&costs->lines, { file, location->line }) : NULL;

	if (line && !line->function) {
		line->function = &samples->functions.items[location->function_id - 1];
		line->module = pl_function_module(samples, location->function_id);
	}
	return line;
}

static int count(struct pl_line_costs *costs, int kind, const bool *chosen, bool folds)
{
	const struct pl_samples *samples = &costs->samples[kind];
	pl_autofree struct pl_function_role *roles = pl_find_roles(samples);

	if (!roles)
		return pl_fail_memory();
	pl_vec_for_each(sample, &samples->samples) {
		uint32_t owner =
			folds ? pl_owning_line(samples, roles, sample->stack_id) : sample->stack_id;

		for (uint32_t id = sample->stack_id; id;
		     id = samples->stacks.items[id - 1].parent_id) {
			const struct pl_location_record *location =
				&samples->locations
					 .items[samples->stacks.items[id - 1].location_id - 1];

			if (!chosen[location->function_id])
				continue;

			struct pl_line_cost *line = line_of(costs, samples, location);

			if (!line)
				return -ENOMEM;
			add_cost(&line->costs[kind], sample, id == owner);
			add_cost(&costs->whole[kind], sample, id == owner);
		}
	}
	return 0;
}

static int compare_lines(const void *left, const void *right)
{
	const struct pl_line_cost *a = left, *b = right;

	return pl_compare(a->key.file, b->key.file) ?: pl_compare(a->key.number, b->key.number);
}

int pl_load_line_costs(struct pl_profile *profile, const struct pl_annotate_request *request,
		       struct pl_line_costs *costs)
{
	PL_TRY(load_samples(profile, request->filter, costs->samples));

	const struct pl_samples *ran = &costs->samples[PL_RAN];
	pl_autofree bool *chosen = calloc(ran->functions.count + 1, sizeof(*chosen));

	if (!chosen)
		return pl_fail_memory();
	PL_TRY(pl_choose_functions(&request->function, ran, &costs->samples[PL_WAITED], chosen));
	PL_TRY(add_outlined(costs, chosen));
	/* The function's own file comes first. */
	if (!pl_names_add(&costs->files, costs->function->file, strlen(costs->function->file)))
		return -ENOMEM;
	for (int kind = 0; kind < PL_NR_COSTS; kind++)
		PL_TRY(count(costs, kind, chosen, !request->filter.shows_interpreter));
	pl_vec_sort(&costs->lines, compare_lines);
	return 0;
}

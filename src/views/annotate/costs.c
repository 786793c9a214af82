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

static int count_names(struct pl_line_costs *costs, const bool *chosen)
{
	pl_cleanup(pl_names_free) struct pl_names names = { 0 };

	pl_vec_for_each(function, &costs->samples[PL_RAN].functions) {
		if (!chosen[function->id])
			continue;
		costs->function = costs->function ?: function;
		if (!pl_names_add(&names, function->name, strlen(function->name)))
			return -ENOMEM;
	}
	costs->nr_names = pl_names_count(&names);
	return 0;
}

/* gcc names a body after its parent, which has no parameters where it is inlined. clang may not. */
static bool may_be_parent(const struct pl_function_record *parent,
			  const struct pl_function_record *body)
{
	return strcmp(parent->file, body->file) == 0 &&
	       (body->name[0] == '.' || memmem(body->name, strlen(body->name), parent->name,
					       pl_plain_name_length(parent->name)));
}

/*
 * The thread that starts an OpenMP construct runs its body too, so some stack has the body below
 * its parent, with only the runtime in between. A stack comes after its callers, and so nested ones
 * work.
 */
static void choose_bodies_by_stack(const struct pl_samples *samples, bool *chosen)
{
	pl_vec_for_each(stack, &samples->stacks) {
		const struct pl_function_record *body =
			&samples->functions.items[pl_stack_function(samples, stack->id) - 1];

		if (chosen[body->id] || !pl_is_outlined(body->name))
			continue;
		for (uint32_t id = stack->parent_id; id;
		     id = samples->stacks.items[id - 1].parent_id) {
			const struct pl_function_record *caller =
				&samples->functions.items[pl_stack_function(samples, id) - 1];

			if (may_be_parent(caller, body)) {
				chosen[body->id] = chosen[caller->id];
				break;
			}
		}
	}
}

/*
 * A parent whose last statement is a construct jumps to the runtime, and is in no stack of that
 * body.
 */
static void choose_bodies_by_name(const struct pl_samples *samples,
				  const struct pl_function_record *parent, bool *chosen)
{
	size_t length = strlen(parent->name);

	pl_vec_for_each(body, &samples->functions)
		chosen[body->id] |= pl_is_outlined(body->name) &&
				    pl_parent_name_length(body->name) == length &&
				    strncmp(body->name, parent->name, length) == 0 &&
				    strcmp(body->file, parent->file) == 0;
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
	PL_TRY(count_names(costs, chosen));
	choose_bodies_by_name(ran, costs->function, chosen);
	choose_bodies_by_stack(ran, chosen);
	/* The function's own file comes first. */
	if (!pl_names_add(&costs->files, costs->function->file, strlen(costs->function->file)))
		return -ENOMEM;
	for (int kind = 0; kind < PL_NR_COSTS; kind++)
		PL_TRY(count(costs, kind, chosen, !request->filter.shows_interpreter));
	pl_vec_sort(&costs->lines, compare_lines);
	return 0;
}

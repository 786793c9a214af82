#include "views/annotate/costs.h"

#include "base/error.h"
#include "views/folding.h"

void pl_line_costs_free(struct pl_line_costs *costs)
{
	for (int kind = 0; kind < PL_NR_COSTS; kind++)
		pl_samples_free(&costs->samples[kind]);
	pl_vec_for_each(line, &costs->lines)
		free(line->costs[PL_RAN].others);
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
	bool has_bodies = false;

	pl_vec_for_each(function, &samples->functions)
		has_bodies |= pl_is_outlined(function->name);
	if (!has_bodies)
		return;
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

/* Call it before add_cost(), which notes that the sample has been counted. */
static int add_other_costs(struct pl_cost *cost, const struct pl_samples *samples,
			   const struct pl_sample_record *sample, bool is_own)
{
	size_t count = samples->nr_other_events;

	if (count && !cost->others && !(cost->others = calloc(count, sizeof(*cost->others))))
		return pl_fail_memory();
	for (size_t i = 0; i < count; i++) {
		uint64_t value = pl_sample_value(samples, sample, i + 1);

		cost->others[i].self += is_own ? value : 0;
		cost->others[i].total += cost->counted_for == sample ? 0 : value;
	}
	return 0;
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

/* Gives for each stack's id the innermost of its frames that is of a chosen function, or 0. */
static uint32_t *find_chosen_frames(const struct pl_samples *samples, const bool *chosen)
{
	uint32_t *frames = calloc(samples->stacks.count + 1, sizeof(*frames));

	for (uint32_t id = 1; frames && id <= samples->stacks.count; id++)
		frames[id] = chosen[pl_stack_function(samples, id)] ?
				     id :
				     frames[samples->stacks.items[id - 1].parent_id];
	return frames;
}

static int count(struct pl_line_costs *costs, int kind, const bool *chosen, bool folds)
{
	const struct pl_samples *samples = &costs->samples[kind];
	pl_autofree struct pl_function_role *roles = pl_find_roles(samples);
	pl_autofree uint32_t *frames = find_chosen_frames(samples, chosen);
	pl_autofree uint32_t *line_ids = calloc(samples->locations.count + 1, sizeof(*line_ids));

	if (!roles || !frames || !line_ids)
		return pl_fail_memory();
	folds &= pl_has_python(samples);
	pl_vec_for_each(sample, &samples->samples) {
		uint32_t owner =
			folds ? pl_owning_line(samples, roles, sample->stack_id) : sample->stack_id;

		for (uint32_t id = frames[sample->stack_id]; id;
		     id = frames[samples->stacks.items[id - 1].parent_id]) {
			uint32_t at = samples->stacks.items[id - 1].location_id;
			struct pl_line_cost *line =
				line_ids[at] ?
					&costs->lines.items[line_ids[at] - 1] :
					line_of(costs, samples, &samples->locations.items[at - 1]);

			if (!line)
				return -ENOMEM;
			line_ids[at] = pl_map_id(&costs->lines, line);
			PL_TRY(add_other_costs(&line->costs[kind], samples, sample, id == owner));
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

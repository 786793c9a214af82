#include "views/html/call_tree.h"

#include "base/progress.h"
#include "profile/gpu_samples.h"
#include "views/activities.h"

void pl_call_tree_free(struct pl_call_tree *tree)
{
	pl_map_free(&tree->functions);
	pl_map_free(&tree->lines);
	pl_map_free(&tree->frames);
}

static int add_line(struct pl_call_tree *tree, struct pl_tree_function wanted, uint32_t file,
		    uint32_t number)
{
	if (tree->by_name)
		wanted.key.module_path = wanted.key.file = file = number = 0;

	struct pl_tree_function *function = pl_map_get(&tree->functions, wanted.key);

	if (!function)
		return -ENOMEM;
	*function = wanted;

	struct pl_tree_line *line =
		pl_map_get(&tree->lines, { pl_map_id(&tree->functions, function), file, number });

	return line ? (int)pl_map_id(&tree->lines, line) : -ENOMEM;
}

static uint32_t text_or_none(struct pl_call_tree *tree, const char *text)
{
	return pl_document_text(tree->document, *text ? text : NULL);
}

static bool is_own(const struct pl_function_record *function, const char *module)
{
	if (pl_is_python(function))
		return !pl_role_of_python(function->name, function->file).is_installed;
	if (!*module || strcmp(module, PL_REGION_MODULE) == 0)
		return false;

	struct pl_function_role role = pl_role_of(function->name, module);

	return role.role == PL_ROLE_USER && !role.is_gpu_runtime;
}

static int add_location(struct pl_call_tree *tree, const struct pl_samples *samples, uint32_t id)
{
	const struct pl_location_record *location = &samples->locations.items[id - 1];
	const struct pl_function_record *f = &samples->functions.items[location->function_id - 1];
	struct pl_tree_function function = {
		{ pl_document_text(tree->document, f->name),
		  text_or_none(tree,
			       f->module_id ? samples->modules.items[f->module_id - 1].path : ""),
		  text_or_none(tree, f->file) },
		text_or_none(tree, pl_function_module(samples, location->function_id)),
		pl_is_python(f),
		is_own(f, pl_function_module(samples, location->function_id)),
	};

	return add_line(tree, function, text_or_none(tree, pl_location_file(samples, location)),
			location->line);
}

int pl_call_tree_stand_in(struct pl_call_tree *tree, const char *name)
{
	return add_line(tree,
			(struct pl_tree_function){ { pl_document_text(tree->document, name) } }, 0,
			0);
}

int pl_call_tree_frame(struct pl_call_tree *tree, uint32_t parent_id, uint32_t line_id)
{
	struct pl_tree_frame *frame = pl_map_get(&tree->frames, { parent_id, line_id });

	return frame ? (int)pl_map_id(&tree->frames, frame) : -ENOMEM;
}

int pl_call_tree_add(struct pl_call_tree *tree, const struct pl_samples *samples,
		     uint32_t **frame_ids)
{
	pl_autofree int *line_ids = calloc(samples->locations.count + 1, sizeof(*line_ids));
	uint32_t *ids = *frame_ids = calloc(samples->stacks.count + 1, sizeof(*ids));

	if (!line_ids || !ids)
		return pl_fail_memory();
	/* At first the ids only mark the stacks that are needed. */
	pl_vec_for_each(sample, &samples->samples)
		for (uint32_t id = sample->stack_id; id && !ids[id];
		     id = samples->stacks.items[id - 1].parent_id)
			ids[id] = 1;
	for (uint32_t id = 1; id <= samples->stacks.count; id++) {
		const struct pl_stack_record *stack = &samples->stacks.items[id - 1];
		int *line_id = &line_ids[stack->location_id];

		if (!ids[id])
			continue;
		pl_progress("merging stacks", id, samples->stacks.count);
		PL_TRY(*line_id = *line_id ?: add_location(tree, samples, stack->location_id));

		int frame_id = pl_call_tree_frame(tree, ids[stack->parent_id], (uint32_t)*line_id);

		PL_TRY(frame_id);
		ids[id] = (uint32_t)frame_id;
	}
	return 0;
}

uint32_t *pl_call_tree_places(const struct pl_call_tree *tree)
{
	uint32_t *places = calloc(tree->frames.count + 1, sizeof(*places));
	pl_autofree uint32_t *last_taken = calloc(tree->frames.count + 1, sizeof(*last_taken));
	/* Until a frame is placed, its entry holds the number of frames on top of it. */
	uint32_t *nr_inner = places;

	if (!places || !last_taken) {
		free(places);
		return NULL;
	}
	for (size_t id = tree->frames.count; id; id--)
		nr_inner[tree->frames.items[id - 1].key.parent_id] += nr_inner[id] + 1;
	places[0] = 0;
	for (size_t id = 1; id <= tree->frames.count; id++) {
		uint32_t *taken = &last_taken[tree->frames.items[id - 1].key.parent_id];
		uint32_t place = *taken + 1;

		*taken = place + nr_inner[id];
		places[id] = last_taken[id] = place;
	}
	return places;
}

static int write_frames(const struct pl_call_tree *tree, const uint32_t *places, json_t *object)
{
	pl_autolist struct pl_list frames = { { "parent", "line" } };
	pl_autofree struct pl_tree_frame *placed = calloc(tree->frames.count + 1, sizeof(*placed));

	if (!placed)
		return pl_fail_memory();
	pl_vec_for_each(frame, &tree->frames)
		placed[places[pl_map_id(&tree->frames, frame)]] = *frame;
	for (size_t i = 0; i <= tree->frames.count; i++)
		pl_list_add(&frames, places[placed[i].key.parent_id], placed[i].key.line_id);
	return pl_document_take_list(tree->document, object, "frames", &frames);
}

/* Each list starts with a record of zeros, so that an id is an index. */
int pl_call_tree_write(const struct pl_call_tree *tree, const uint32_t *places, json_t *object)
{
	pl_autolist struct pl_list functions = { { "name", "module", "file", "isPython",
						   "isOwn" } };
	pl_autolist struct pl_list lines = { { "function", "file", "number" } };

	pl_list_add(&functions, 0);
	pl_list_add(&lines, 0);
	pl_vec_for_each(f, &tree->functions)
		pl_list_add(&functions, f->key.name, f->module, f->key.file, f->is_python,
			    f->is_own);
	pl_vec_for_each(line, &tree->lines)
		pl_list_add(&lines, line->key.function_id, line->key.file, line->key.number);
	PL_TRY(pl_document_take_list(tree->document, object, "functions", &functions));
	PL_TRY(pl_document_take_list(tree->document, object, "lines", &lines));
	return write_frames(tree, places, object);
}

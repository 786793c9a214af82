/* Each Python function is a module of its own to the unwinder, and its lines are the offsets. */
#include <stdio.h>

#include "unwind/unwinder.h"

static uint32_t text_id(struct pl_unwinder *unwinder, const struct pl_python_stack *stack,
			struct pl_python_text text)
{
	const char *bytes = (const char *)stack + text.offset;

	return pl_names_add(&unwinder->python.texts, bytes, strnlen(bytes, text.size));
}

static struct pl_module *module_of(struct pl_unwinder *unwinder, struct pl_python_function wanted,
				   const char *root)
{
	struct pl_python_unwinder *python = &unwinder->python;
	struct pl_python_function *function = wanted.key.name && wanted.key.file ?
						      pl_map_get(&python->functions, wanted.key) :
						      NULL;

	if (function && !function->module)
		function->module = pl_modules_add(
			&unwinder->modules,
			(struct pl_code){ PL_CODE_PYTHON,
					  pl_names_text(&python->texts, wanted.key.file),
					  .root = root,
					  .name = pl_names_text(&python->texts, wanted.key.name),
					  .first_line = wanted.key.first_line });
	return function ? function->module : NULL;
}

static bool is_same_text(struct pl_python_text a, struct pl_python_text b)
{
	return a.offset == b.offset && a.size == b.size;
}

void pl_find_python_sites(struct pl_unwinder *unwinder, const struct pl_python_stack *stack,
			  const char *root, struct pl_python_sites *sites)
{
	struct pl_python_function function = { 0 };
	size_t first = stack->is_unconfirmed ? 1 : 0; /* of the frames that have a name */

	function.key.root = root ? pl_names_add(&unwinder->python.texts, root, strlen(root)) : 0;
	sites->frames.count = 0;
	sites->pointer = stack->nr_frames ? stack->frames[0].pointer : 0;
	sites->is_cut = stack->is_cut;
	for (size_t i = 0; i < stack->nr_frames; i++) {
		const struct pl_python_frame *frame = &stack->frames[i];
		uint32_t id = PL_SITE_UNPAIRED;

		if (i >= first) {
			if (i == first || !is_same_text(frame->name, frame[-1].name))
				function.key.name = text_id(unwinder, stack, frame->name);
			if (i == first || !is_same_text(frame->file, frame[-1].file))
				function.key.file = text_id(unwinder, stack, frame->file);
			function.key.first_line =
				stack->has_qualified_names ? 0 : frame->first_line;

			struct pl_module *module = module_of(unwinder, function, root);

			id = module ? pl_site_of(unwinder, module, frame->line) : 0;
		}
		if (!id ||
		    pl_vec_push(&sites->frames, (struct pl_python_site){ id, frame->c_frame })) {
			unwinder->out_of_memory = true;
			return;
		}
	}
}

void pl_python_unwinder_free(struct pl_python_unwinder *python)
{
	pl_names_free(&python->texts);
	pl_map_free(&python->functions);
	pl_vec_free(&python->sites.frames);
	pl_peeks_free(&python->peeks);
}

const struct pl_python_tally *pl_unwinder_python_tally(const struct pl_unwinder *unwinder)
{
	return &unwinder->python.tally;
}

bool pl_explain_missing_python(const struct pl_unwinder *unwinder, char *text, size_t size)
{
	const struct pl_python_tally *tally = &unwinder->python.tally;

	if (tally->unknown_build)
		snprintf(
			text, size,
			"Python's frames are missing for %s: perfloom knows CPython 3.9 to 3.14, and this is another version or build.",
			tally->unknown_build);
	else if (tally->nr_refused > tally->nr_read / 100)
		snprintf(
			text, size,
			"Python's frames are missing from some stacks: reading them from outside takes a debugger's permission; see 'perfloom doctor'.");
	else if (tally->failed_build && tally->nr_failed > tally->nr_read)
		snprintf(
			text, size,
			"Python's frames are missing from most stacks of %s: they are not laid out as in the builds that perfloom knows.",
			tally->failed_build);
	else
		return false;
	return true;
}

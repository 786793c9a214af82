#include "views/gpu/culprits.h"

/* The innermost function of a stack that the user can work on, or 0. */
static uint32_t owner_of(const struct pl_setting *setting)
{
	return setting->script_id ?: setting->python_id ?: setting->caller_id;
}

/* Whether both owners are of the user's Python code, of an installed package, or native. */
static bool have_like_owners(const struct pl_setting *a, const struct pl_setting *b)
{
	return !a->script_id == !b->script_id && !a->python_id == !b->python_id;
}

/* Marks, by their ids, the functions that some stack has on its way into the GPU's runtime. */
static bool *find_launchers(const struct pl_samples *samples, const struct pl_setting *settings,
			    const uint32_t *entries)
{
	pl_autofree bool *leads_there = calloc(samples->stacks.count + 1, sizeof(*leads_there));
	bool *launchers = leads_there ? calloc(samples->functions.count + 1, sizeof(bool)) : NULL;

	for (size_t id = samples->stacks.count; launchers && id; id--) {
		uint32_t function_id = owner_of(&settings[id]);

		if (leads_there[id] && function_id)
			launchers[function_id] = true;
		if (leads_there[id] || entries[id] == id)
			leads_there[samples->stacks.items[id - 1].parent_id] = true;
	}
	return launchers;
}

struct pl_culprit *pl_find_culprits(const struct pl_samples *samples,
				    const struct pl_setting *settings, const uint32_t *entries)
{
	pl_autofree bool *launchers = find_launchers(samples, settings, entries);
	struct pl_culprit *culprits =
		launchers ? calloc(samples->stacks.count + 1, sizeof(*culprits)) : NULL;

	for (size_t id = 1; culprits && id <= samples->stacks.count; id++) {
		uint32_t parent_id = samples->stacks.items[id - 1].parent_id;
		const struct pl_setting *inner = &settings[id], *outer = &settings[parent_id];
		uint32_t function_id = owner_of(inner), caller_id = owner_of(outer);
		bool is_callee = !launchers[function_id] && have_like_owners(inner, outer);

		if (entries[id] || function_id == caller_id ||
		    (is_callee && culprits[parent_id].covers_callees)) {
			culprits[id] = culprits[parent_id];
			continue;
		}
		culprits[id].function_id = function_id;
		culprits[id].covers_callees = is_callee && launchers[caller_id];
		/* Outside the user's outermost Python function the interpreter only starts up. */
		if (!inner->python_id || outer->script_id)
			culprits[id].caller_id = caller_id;
	}
	return culprits;
}

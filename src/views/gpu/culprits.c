#include "views/gpu/culprits.h"

#include "base/error.h"
#include "profile/gpu_times.h"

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

/*
 * Marks, by their ids, the functions on the stacks of launches. If no launch has a stack, the
 * samples that lead into the GPU's runtime have to do.
 */
static int mark_launchers(struct pl_profile *profile, const struct pl_samples *samples,
			  const struct pl_setting *settings, const uint32_t *entries,
			  bool *launchers)
{
	size_t count = samples->stacks.count;
	pl_autofree bool *leads_there = calloc(count + 1, sizeof(*leads_there));

	PL_TRY(leads_there ? pl_profile_mark_launch_stacks(profile, leads_there) :
			     pl_fail_memory());

	bool has_launch_stacks = memchr(leads_there, true, count + 1);

	for (size_t id = count; id; id--) {
		uint32_t function_id = owner_of(&settings[id]);

		if (leads_there[id] && function_id)
			launchers[function_id] = true;
		if (leads_there[id] || (!has_launch_stacks && entries[id] == id))
			leads_there[samples->stacks.items[id - 1].parent_id] = true;
	}
	return 0;
}

int pl_find_culprits(struct pl_profile *profile, const struct pl_samples *samples,
		     const struct pl_setting *settings, const uint32_t *entries,
		     struct pl_culprit **result)
{
	pl_autofree bool *launchers = calloc(samples->functions.count + 1, sizeof(*launchers));
	pl_autofree struct pl_culprit *culprits =
		calloc(samples->stacks.count + 1, sizeof(*culprits));

	if (!launchers || !culprits)
		return pl_fail_memory();
	PL_TRY(mark_launchers(profile, samples, settings, entries, launchers));
	for (size_t id = 1; id <= samples->stacks.count; id++) {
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
	*result = pl_steal(&culprits);
	return 0;
}

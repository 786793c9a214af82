#include "views/folding.h"

#include "base/error.h"
#include "base/map.h"

/* These tell users something that no Python frame does: the collector of garbage, and the lock. */
static bool is_telling(const char *function)
{
	static const char *const names[] = { "collect", "gc_collect_main", "_PyGC_Collect",
					     "take_gil" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(function, names[i]) == 0)
			return true;
	return false;
}

bool pl_is_folded(const char *function, enum pl_role role, bool is_outermost)
{
	if (role == PL_ROLE_INTERPRETER || role == PL_ROLE_GIL)
		return !is_telling(function);
	return is_outermost && role == PL_ROLE_SYSTEM && strcmp(function, PL_CUT_FUNCTION) != 0;
}

struct folding {
	struct pl_function_role *roles;
	/* Indexed by the id of a stack as it was. */
	struct folded_stack {
		uint32_t id;
		bool has_python;
	} * stacks;
	PL_MAP(struct added_stack {
		struct {
			uint32_t parent_id, location_id;
		} key;
		uint32_t id;
	})
	added;
};

static void free_folding(struct folding *f)
{
	free(f->roles);
	free(f->stacks);
	pl_map_free(&f->added);
}

static int fold_stack(struct folding *f, struct pl_samples *samples, uint32_t id)
{
	struct pl_stack_record stack = samples->stacks.items[id - 1];
	uint32_t function_id = pl_stack_function(samples, id);
	enum pl_role role = f->roles[function_id].role;
	struct folded_stack *folded = &f->stacks[id];

	*folded = f->stacks[stack.parent_id];
	folded->has_python |= role == PL_ROLE_PYTHON;
	if (pl_is_folded(samples->functions.items[function_id - 1].name, role, !folded->id))
		return 0;

	struct added_stack *added = pl_map_get(&f->added, { folded->id, stack.location_id });

	if (!added)
		return -ENOMEM;
	if (!added->id) {
		added->id = (uint32_t)samples->stacks.count + 1;
		PL_TRY(pl_vec_push(
			&samples->stacks,
			(struct pl_stack_record){ added->id, folded->id, stack.location_id }));
	}
	folded->id = added->id;
	return 0;
}

uint32_t pl_owning_line(const struct pl_samples *samples, const struct pl_function_role *roles,
			uint32_t stack_id)
{
	uint32_t native_id = 0;

	for (uint32_t id = stack_id; id; id = samples->stacks.items[id - 1].parent_id) {
		const struct pl_location_record *location =
			&samples->locations.items[samples->stacks.items[id - 1].location_id - 1];
		uint32_t module_id = samples->functions.items[location->function_id - 1].module_id;
		enum pl_role role = roles[location->function_id].role;

		if (role == PL_ROLE_PYTHON)
			return native_id ?: id;
		if (!native_id && role == PL_ROLE_USER && location->line && module_id &&
		    !strstr(samples->modules.items[module_id - 1].path, "/lib-dynload/"))
			native_id = id;
	}
	return stack_id;
}

bool pl_has_python(const struct pl_samples *samples)
{
	pl_vec_for_each(function, &samples->functions)
		if (pl_is_python(function))
			return true;
	return false;
}

int pl_fold_interpreter(struct pl_samples *samples)
{
	if (!pl_has_python(samples))
		return 0;

	size_t count = samples->stacks.count;
	pl_cleanup(free_folding) struct folding f = { pl_find_roles(samples),
						      calloc(count + 1, sizeof(*f.stacks)) };

	if (!f.roles || !f.stacks)
		return pl_fail_memory();
	for (uint32_t id = 1; id <= count; id++)
		PL_TRY(fold_stack(&f, samples, id));
	pl_vec_for_each(sample, &samples->samples)
		if (f.stacks[sample->stack_id].has_python)
			sample->stack_id = f.stacks[sample->stack_id].id;
	return 0;
}

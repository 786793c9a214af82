#include "collect/feeds/samples/launch_rows.h"

void pl_launch_rows_free(struct pl_launch_rows *rows)
{
	pl_map_free(&rows->nodes);
	for (size_t i = 0; i < ARRAY_SIZE(rows->waiting); i++)
		pl_vec_free(&rows->waiting[i]);
}

int pl_launch_rows_add_stack(struct pl_launch_rows *rows, struct pl_stack_rows *stacks,
			     struct pl_launch_stack stack)
{
	struct pl_launch_node *known = pl_map_get(&rows->nodes, stack.id);

	if (!known)
		return -ENOMEM;
	known->node = stack.node;
	pl_stack_rows_use(stacks, stack.node, 0);
	return 0;
}

/* 0 if the stack has no row yet. */
static uint32_t row_id_of(const struct pl_launch_rows *rows, const struct pl_stack_rows *stacks,
			  uint32_t stack)
{
	const struct pl_launch_node *known = pl_map_find(&rows->nodes, stack);

	return known ? pl_stack_rows_id(stacks, known->node) : 0;
}

int pl_launch_rows_put(struct pl_launch_rows *rows, const struct pl_stack_rows *stacks,
		       struct pl_profile *profile, struct pl_launch_row launch)
{
	uint32_t stack_id = row_id_of(rows, stacks, launch.stack);
	uint64_t id = launch.is_copy ? launch.copy.id : launch.dispatch.id;

	if (launch.is_copy) {
		launch.copy.stack_id = stack_id;
		pl_profile_put(profile, PL_ROW(copy, &launch.copy));
	} else {
		launch.dispatch.stack_id = stack_id;
		pl_profile_put(profile, PL_ROW(dispatch, &launch.dispatch));
	}
	return stack_id ? 0 :
			  pl_vec_push(&rows->waiting[launch.is_copy],
				      (struct pl_reference){ id, launch.stack });
}

int pl_launch_rows_update(struct pl_launch_rows *rows, const struct pl_stack_rows *stacks,
			  struct pl_profile *profile)
{
	for (size_t is_copy = 0; is_copy < ARRAY_SIZE(rows->waiting); is_copy++) {
		pl_autovec PL_VEC(struct pl_reference) ready = { 0 };
		size_t nr_left = 0;

		pl_vec_for_each(row, &rows->waiting[is_copy]) {
			uint32_t stack_id = row_id_of(rows, stacks, (uint32_t)row->target);

			if (stack_id)
				PL_TRY(pl_vec_push(&ready,
						   (struct pl_reference){ row->id, stack_id }));
			else
				rows->waiting[is_copy].items[nr_left++] = *row;
		}
		rows->waiting[is_copy].count = nr_left;
		pl_profile_set_references(profile, is_copy ? PL_TABLE_copy : PL_TABLE_dispatch,
					  "stack_id", ready.items, ready.count);
	}
	return 0;
}

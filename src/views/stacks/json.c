#include "views/json.h"

#include "views/stacks/stacks.h"

static json_t *describe_id(long id)
{
	return pl_json_number((uint64_t)id);
}

static int add_thread(json_t *threads, const struct pl_seen_thread *thread)
{
	const struct pl_seen_thread *awaited = thread->awaited;
	json_t *described = json_pack(
		"{si si so so so ss so so so s[]}", "pid", thread->pid, "tid", thread->tid, "rank",
		describe_id(thread->rank), "command", pl_json_text(thread->command), "name",
		pl_json_text(thread->name), "state", pl_state_name(thread), "reason",
		pl_json_text(pl_reason_name(thread->reason)), "mutex_holder",
		describe_id(awaited && !thread->awaits_end ? awaited->tid : -1), "joins",
		describe_id(awaited && thread->awaits_end ? awaited->tid : -1), "regions");

	PL_TRY(pl_json_append(threads, described));
	for (size_t i = thread->regions.count; i--;)
		PL_TRY(pl_json_append(
			json_object_get(described, "regions"),
			json_pack("{so so}", "name", pl_json_text(thread->regions.items[i].name),
				  "open_ns", pl_json_number(thread->regions.items[i].open_ns))));
	return 0;
}

static json_t *describe_frame(struct pl_seen_frame frame)
{
	return json_pack("{so so so so sb so}", "function", pl_json_text(frame.function), "module",
			 pl_json_text(frame.module), "file", pl_json_text(frame.file), "line",
			 describe_id(frame.line ? (long)frame.line : -1), "inlined", frame.inlined,
			 "language", pl_json_text(frame.is_python ? PL_PYTHON_LANGUAGE : NULL));
}

static int add_group(json_t *stacks, const struct pl_stack_group *group)
{
	json_t *described =
		json_pack("{ss so s[] s[] sb}", "activity", pl_activity_name(group->doing.activity),
			  "call", pl_json_text(group->doing.call), "threads", "frames",
			  "differs_inside", group->differs_inside);

	PL_TRY(pl_json_append(stacks, described));
	pl_vec_for_each(thread, &group->threads)
		PL_TRY(add_thread(json_object_get(described, "threads"), *thread));
	for (size_t i = 0; i < group->nr_frames; i++)
		PL_TRY(pl_json_append(json_object_get(described, "frames"),
				      describe_frame(pl_group_frame(group, i))));
	return 0;
}

static int add_deadlock(json_t *deadlocks, const struct pl_seen_thread *first)
{
	const struct pl_seen_thread *thread = first;
	json_t *tids = json_array();

	PL_TRY(pl_json_append(deadlocks, tids));
	do {
		PL_TRY(pl_json_append(tids, json_integer(thread->tid)));
		thread = thread->awaited;
	} while (thread != first);
	return 0;
}

int pl_put_stacks_as_json(const struct pl_census *census, const pl_stack_groups *groups,
			  const struct pl_outlet *outlet)
{
	json_auto_t *all = json_pack("{s[] s[] s[]}", "deadlocks", "stacks", "notes");

	pl_vec_for_each(thread, &census->threads)
		if (pl_starts_deadlock(thread))
			PL_TRY(add_deadlock(json_object_get(all, "deadlocks"), thread));
	pl_vec_for_each(group, groups)
		PL_TRY(add_group(json_object_get(all, "stacks"), group));
	for (uint32_t id = 1; id <= pl_names_count(&census->notes); id++)
		PL_TRY(pl_json_append(json_object_get(all, "notes"),
				      pl_json_text(pl_names_text(&census->notes, id))));
	json_dumpf(all, outlet->file, JSON_INDENT(1));
	fputc('\n', outlet->file);
	return pl_json_check();
}

#include "base/error.h"
#include "views/folding.h"
#include "views/stacks/stacks.h"

/* The census keeps each text once, so equal ones have equal addresses. */
typedef PL_VEC(uintptr_t) word_list;

struct grouping {
	struct pl_names keys; /* The id of a key, less 1, is the index of its group. */
	word_list key;
};

static void free_grouping(struct grouping *grouping)
{
	pl_names_free(&grouping->keys);
	pl_vec_free(&grouping->key);
}

const char *pl_state_name(const struct pl_seen_thread *thread)
{
	return thread->reason == PL_RUNNING ? "running" :
	       thread->reason == PL_STOPPED ? "stopped" :
					      "waiting";
}

static bool is_runtime(enum pl_activity activity)
{
	return activity == PL_MPI || activity == PL_OPENMP_WAIT || activity == PL_GPU_WAIT;
}

static struct pl_function_role role_of(const struct pl_seen_frame *frame)
{
	return frame->is_python ? pl_role_of_python(frame->function, frame->file) :
				  pl_role_of(frame->function, frame->module);
}

/* Gives what a thread does, and how many of its frames tell it from others. */
static struct pl_doing classify(const struct pl_seen_thread *thread, size_t *nr_telling)
{
	const char *reason = thread->reason == PL_RUNNING   ? NULL :
			     pl_reason_name(thread->reason) ?:
							      "";
	struct pl_setting setting = { 0 };
	size_t nr_to_entry = 0;

	for (size_t i = 0; i < thread->frames.count; i++) {
		struct pl_setting inner =
			pl_setting_inside(setting, role_of(&thread->frames.items[i]), 0);

		if (inner.role != setting.role || inner.call != setting.call)
			nr_to_entry = i + 1;
		setting = inner;
	}

	struct pl_doing doing = pl_doing_in(setting, reason);

	*nr_telling = is_runtime(doing.activity) ? nr_to_entry : thread->frames.count;
	return thread->frames.count || reason ? doing : (struct pl_doing){ PL_NOT_SAMPLED };
}

static void fold(struct pl_seen_thread *thread, size_t *nr_telling)
{
	size_t count = 0, nr_kept_telling = 0;
	bool has_python = false;

	pl_vec_for_each(frame, &thread->frames)
		has_python |= frame->is_python;
	if (!has_python)
		return;
	for (size_t i = 0; i < thread->frames.count; i++) {
		const struct pl_seen_frame *frame = &thread->frames.items[i];

		if (pl_is_folded(frame->function, role_of(frame).role, !count))
			continue;
		thread->frames.items[count++] = *frame;
		nr_kept_telling += i < *nr_telling;
	}
	thread->frames.count = count;
	*nr_telling = nr_kept_telling;
}

static int make_key(word_list *key, const struct pl_seen_thread *thread, struct pl_doing doing,
		    size_t nr_telling)
{
	bool is_in_runtime = is_runtime(doing.activity);

	key->count = 0;
	PL_TRY(pl_vec_push(key,
			   is_in_runtime && thread->reason != PL_STOPPED ? 0 : thread->reason));
	PL_TRY(pl_vec_push(key, thread->regions.count));
	pl_vec_for_each(region, &thread->regions)
		PL_TRY(pl_vec_push(key, (uintptr_t)region->name));
	for (size_t i = 0; i < nr_telling; i++) {
		const struct pl_seen_frame *frame = &thread->frames.items[i];
		bool moves = i + 1 == nr_telling && (is_in_runtime || thread->reason == PL_RUNNING);
		uintptr_t words[] = { (uintptr_t)frame->function, (uintptr_t)frame->module,
				      moves ? 0 : frame->line };

		PL_TRY(pl_vec_append(key, words, ARRAY_SIZE(words)));
	}
	return 0;
}

static void keep_common_frames(struct pl_stack_group *group, const struct pl_seen_thread *thread)
{
	const struct pl_seen_thread *first = group->threads.items[0];
	size_t count = 0;
	bool differs_in_line = false;

	while (!differs_in_line && count < pl_min(group->nr_frames, thread->frames.count) &&
	       thread->frames.items[count].function == first->frames.items[count].function) {
		differs_in_line =
			thread->frames.items[count].line != first->frames.items[count].line;
		count++;
	}
	group->differs_inside |= count < pl_max(group->nr_frames, thread->frames.count);
	group->differs_in_line =
		differs_in_line || (group->differs_in_line && count == group->nr_frames);
	group->nr_frames = count;
}

static int add_thread(struct grouping *grouping, pl_stack_groups *groups,
		      struct pl_seen_thread *thread, bool shows_interpreter)
{
	size_t nr_telling;
	struct pl_doing doing = classify(thread, &nr_telling);

	if (!shows_interpreter)
		fold(thread, &nr_telling);
	PL_TRY(make_key(&grouping->key, thread, doing, nr_telling));

	uint32_t id = pl_names_add(&grouping->keys, (const char *)grouping->key.items,
				   grouping->key.count * sizeof(*grouping->key.items));

	if (!id)
		return -ENOMEM;
	if (id > groups->count)
		PL_TRY(pl_vec_push(groups,
				   (struct pl_stack_group){ .doing = doing,
							    .nr_frames = thread->frames.count }));

	struct pl_stack_group *group = &groups->items[id - 1];

	PL_TRY(pl_vec_push(&group->threads, thread));
	keep_common_frames(group, thread);
	group->has_main_thread |= thread->tid == thread->pid;
	group->has_deadlock |= thread->is_deadlocked;
	return 0;
}

static int compare_groups(const void *left, const void *right)
{
	const struct pl_stack_group *a = left, *b = right;
	const struct pl_seen_thread *first = a->threads.items[0], *second = b->threads.items[0];

	return pl_compare(b->has_deadlock, a->has_deadlock)		  ?:
		       pl_compare(b->has_main_thread, a->has_main_thread) ?:
		       pl_compare(first->rank < 0, second->rank < 0)	  ?:
		       pl_compare(a->threads.count, b->threads.count)	  ?:
		       pl_compare((uintptr_t)first, (uintptr_t)second);
}

int pl_group_stacks(struct pl_census *census, bool shows_interpreter, pl_stack_groups *groups)
{
	pl_cleanup(free_grouping) struct grouping grouping = { 0 };

	pl_vec_for_each(thread, &census->threads)
		PL_TRY(add_thread(&grouping, groups, thread, shows_interpreter));
	pl_vec_sort(groups, compare_groups);
	return 0;
}

void pl_stack_groups_free(pl_stack_groups *groups)
{
	pl_vec_for_each(group, groups)
		pl_vec_free(&group->threads);
	pl_vec_free(groups);
}

struct pl_seen_frame pl_group_frame(const struct pl_stack_group *group, size_t index)
{
	struct pl_seen_frame frame =
		group->threads.items[0]->frames.items[group->nr_frames - 1 - index];

	frame.line = !index && group->differs_in_line ? 0 : frame.line;
	return frame;
}

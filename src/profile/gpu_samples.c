#include "profile/gpu_samples.h"

#include <stdio.h>

#include "base/error.h"
#include "profile/database.h"

/* Frames that the profile does not store. Each is added to the samples once. */
struct added_frames {
	struct pl_samples *samples;
	const char *module;
	uint32_t module_id; /* 0 until a frame has needed it */
	struct pl_names names;
	PL_VEC(uint32_t) location_ids; /* by the id of a name, less 1 */
	PL_MAP(struct added_stack {
		struct {
			uint32_t parent_id, location_id;
		} key;
		uint32_t id;
	})
	stacks;
};

static void free_added_frames(struct added_frames *frames)
{
	pl_names_free(&frames->names);
	pl_vec_free(&frames->location_ids);
	pl_map_free(&frames->stacks);
}

/* These three give an id, or an error. */

static int find_location(struct added_frames *frames, const char *name, bool has_module)
{
	struct pl_samples *s = frames->samples;
	uint32_t id = pl_names_add(&frames->names, name, strlen(name));

	if (id <= frames->location_ids.count)
		return id ? (int)frames->location_ids.items[id - 1] : -ENOMEM;
	if (has_module && !frames->module_id) {
		frames->module_id = (uint32_t)s->modules.count + 1;
		PL_TRY(pl_vec_push(&s->modules, (struct pl_module_record){ frames->module, "",
									   frames->module_id }));
	}

	int location_id = pl_samples_add_location(s, has_module ? frames->module_id : 0, name);

	PL_TRY(location_id);
	return pl_vec_push(&frames->location_ids, (uint32_t)location_id) ?: location_id;
}

static int find_stack(struct added_frames *frames, uint32_t parent_id, uint32_t location_id)
{
	struct added_stack *added = pl_map_get(&frames->stacks, { parent_id, location_id });
	struct pl_samples *s = frames->samples;

	if (!added || added->id)
		return added ? (int)added->id : -ENOMEM;
	added->id = (uint32_t)s->stacks.count + 1;
	PL_TRY(pl_vec_push(&s->stacks,
			   (struct pl_stack_record){ added->id, parent_id, location_id }));
	return (int)added->id;
}

static int add_frame(struct added_frames *frames, uint32_t parent_id, const char *name,
		     bool has_module)
{
	int location_id = find_location(frames, name, has_module);

	return location_id < 0 ? location_id : find_stack(frames, parent_id, (uint32_t)location_id);
}

struct loading {
	struct added_frames frames;
	struct pl_names directions;
	/* A kernel or a direction, as one thread has launched it from one stack in one region. */
	PL_MAP(struct work {
		struct work_key {
			uint32_t thread_id, stack_id, region_id, kernel_id, direction_id;
		} key;
		uint64_t count, ns;
	})
	work;
	pl_part_visitor *visit; /* or NULL */
	void *data;
};

static void free_loading(struct loading *loading)
{
	free_added_frames(&loading->frames);
	pl_names_free(&loading->directions);
	pl_map_free(&loading->work);
}

/* Only the part inside the window counts, as in the view by kernel. */
static int add_work(const struct pl_profile *profile, struct loading *loading, struct work_key key,
		    uint64_t start_ns, uint64_t end_ns)
{
	struct pl_window window = profile->overview.window;
	uint64_t to_ns = window.to_ns ?: UINT64_MAX;

	if (end_ns == PERFLOOM_UNKNOWN || start_ns > end_ns || end_ns < window.from_ns ||
	    start_ns >= to_ns)
		return 0;

	struct work *work = pl_map_get(&loading->work, key);

	if (!work)
		return -ENOMEM;

	struct pl_sample_part part = { pl_map_id(&loading->work, work), false,
				       pl_max(start_ns, window.from_ns), pl_min(end_ns, to_ns), 1 };

	part.weight = pl_minus(part.end_ns, part.start_ns);
	work->count++;
	work->ns += part.weight;
	return loading->visit ? loading->visit(&part, loading->data) : 0;
}

static int add_dispatch(struct pl_profile *profile, void *record, void *loading)
{
	const struct pl_dispatch_record *d = record;
	struct work_key key = { (uint32_t)d->thread_id, (uint32_t)d->stack_id,
				(uint32_t)d->region_id, (uint32_t)d->kernel_id };

	return d->kernel_id && d->device_id ?
		       add_work(profile, loading, key, d->start_ns, d->end_ns) :
		       0;
}

static int add_copy(struct pl_profile *profile, void *record, void *data)
{
	const struct pl_copy_record *copy = record;
	struct loading *loading = data;
	struct work_key key = {
		(uint32_t)copy->thread_id, (uint32_t)copy->stack_id, (uint32_t)copy->region_id, 0,
		pl_names_add(&loading->directions, copy->direction, strlen(copy->direction))
	};

	if (!key.direction_id)
		return -ENOMEM;
	return copy->device_id ? add_work(profile, loading, key, copy->start_ns, copy->end_ns) : 0;
}

/* Gives the id of the stack that ends with the work's own frame, or an error. */
static int stack_of_work(const struct pl_profile *profile, struct loading *loading,
			 struct work_key key)
{
	int caller_id = (int)key.stack_id;
	char name[64] = "[fill]";

	if (!caller_id && profile->overview.sampling.event)
		PL_TRY(caller_id = add_frame(&loading->frames, 0, PL_NO_STACK_FUNCTION, false));
	if (key.kernel_id)
		return add_frame(&loading->frames, (uint32_t)caller_id,
				 profile->kernels.items[key.kernel_id - 1].name, true);

	const char *direction = pl_names_text(&loading->directions, key.direction_id);

	if (strcmp(direction, "fill") != 0)
		snprintf(name, sizeof(name), strlen(direction) < 32 ? "[copy %s]" : "[copy]",
			 direction);
	return add_frame(&loading->frames, (uint32_t)caller_id, name, false);
}

/* The rows always come in the same order, so each kind of work always gets the same id. */
static int sum_work(struct pl_profile *profile, struct loading *loading)
{
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_dispatch, "", 0, add_dispatch, loading));
	return pl_profile_each_row(profile, PL_TABLE_copy, "", 0, add_copy, loading);
}

int pl_each_gpu_part(struct pl_profile *profile, pl_part_visitor *visit, void *data)
{
	pl_cleanup(free_loading) struct loading loading = { .visit = visit, .data = data };

	return sum_work(profile, &loading);
}

int pl_load_gpu_samples(struct pl_profile *profile, pl_sample_test *keep, void *data,
			struct pl_samples *samples)
{
	pl_cleanup(free_loading) struct loading loading = { { samples, PL_GPU_MODULE } };

	PL_TRY(sum_work(profile, &loading));
	pl_vec_for_each(work, &loading.work) {
		struct pl_sample_record sample = { .id = pl_map_id(&loading.work, work),
						   .thread_id = work->key.thread_id,
						   .region_id = work->key.region_id,
						   .count = work->count,
						   .weight = work->ns };

		if (!keep(&sample, &samples->threads.items[sample.thread_id - 1], data))
			continue;

		int stack_id = stack_of_work(profile, &loading, work->key);

		PL_TRY(stack_id);
		sample.stack_id = (uint32_t)stack_id;
		samples->count += sample.count;
		samples->weight += sample.weight;
		PL_TRY(pl_vec_push(&samples->samples, sample));
	}
	return 0;
}

/* Gives the id of a stack that has the frames of another on top of `id`, or an error. */
static int append_stack(struct added_frames *frames, int id, uint32_t stack_id)
{
	const struct pl_samples *s = frames->samples;
	pl_autovec PL_VEC(uint32_t) location_ids = { 0 };

	for (; stack_id; stack_id = s->stacks.items[stack_id - 1].parent_id)
		PL_TRY(pl_vec_push(&location_ids, s->stacks.items[stack_id - 1].location_id));
	while (id > 0 && location_ids.count)
		id = find_stack(frames, (uint32_t)id, location_ids.items[--location_ids.count]);
	return id;
}

int pl_add_region_frames(struct pl_profile *profile, struct pl_samples *samples)
{
	pl_cleanup(free_added_frames) struct added_frames frames = { samples, PL_REGION_MODULE };
	pl_autovec PL_VEC(uint32_t) paths = { 0 }; /* the id of a stack for each region's id */

	PL_TRY(pl_vec_push(&paths, 0));
	pl_vec_for_each(region, &profile->regions) {
		int id = add_frame(&frames, paths.items[region->parent_id], region->name, true);

		PL_TRY(id < 0 ? id : pl_vec_push(&paths, (uint32_t)id));
	}
	pl_vec_for_each(sample, &samples->samples) {
		if (!sample->region_id)
			continue;

		int id = append_stack(&frames, (int)paths.items[sample->region_id],
				      sample->stack_id);

		PL_TRY(id);
		sample->stack_id = (uint32_t)id;
	}
	return 0;
}

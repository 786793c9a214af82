#include "profile/samples.h"

#include <string.h>

#include "base/error.h"
#include "profile/insert.h"

#define NEXT_ID PL_NUMBER(PERFLOOM_UNKNOWN)
#define OPTIONAL(number) PL_NUMBER((number) ? (uint64_t)(number) : PERFLOOM_UNKNOWN)

static uint32_t new_id(const struct pl_profile *profile)
{
	return (uint32_t)sqlite3_last_insert_rowid(profile->db);
}

uint32_t pl_profile_add_module(struct pl_profile *profile, const struct pl_module_record *module)
{
	PL_INSERT(profile, "module", NEXT_ID, PL_STRING(module->path), PL_STRING(module->build_id));
	return new_id(profile);
}

uint32_t pl_profile_add_function(struct pl_profile *profile,
				 const struct pl_function_record *function)
{
	PL_INSERT(profile, "function", NEXT_ID, OPTIONAL(function->module_id),
		  PL_STRING(function->name), PL_STRING(function->file));
	return new_id(profile);
}

uint32_t pl_profile_add_location(struct pl_profile *profile,
				 const struct pl_location_record *location)
{
	PL_INSERT(profile, "location", NEXT_ID, PL_NUMBER(location->function_id),
		  OPTIONAL(location->line), PL_NUMBER(location->offset),
		  PL_NUMBER(location->inlined));
	return new_id(profile);
}

uint32_t pl_profile_add_stack(struct pl_profile *profile, struct pl_stack_record stack)
{
	PL_INSERT(profile, "stack", NEXT_ID, OPTIONAL(stack.parent_id),
		  PL_NUMBER(stack.location_id));
	return new_id(profile);
}

void pl_profile_add_sample(struct pl_profile *profile, const struct pl_sample_record *sample)
{
	PL_INSERT(profile, "sample", PL_NUMBER(sample->thread_id), PL_NUMBER(sample->stack_id),
		  OPTIONAL(sample->region_id), PL_NUMBER(sample->count), PL_NUMBER(sample->weight));
}

void pl_profile_add_sampling(struct pl_profile *profile, const struct pl_sampling_record *sampling)
{
	PL_INSERT(profile, "sampling", PL_STRING(sampling->event), PL_STRING(sampling->unit),
		  PL_STRING(sampling->sampler), OPTIONAL(sampling->period),
		  PL_NUMBER(sampling->user_only), PL_NUMBER(sampling->count),
		  PL_NUMBER(sampling->cut));
}

struct loader {
	struct pl_samples *samples;
	PL_VEC(bool) in_region; /* by id, less 1 */
	struct pl_sample_filter filter;
};

/* NULL is 0. What does not fit is too large for any check to pass. */
static uint32_t id_at(sqlite3_stmt *row, int column)
{
	return (uint32_t)pl_min((uint64_t)sqlite3_column_int64(row, column), UINT32_MAX);
}

static int check(const struct pl_profile *profile, bool sound)
{
	return sound ? 0 :
		       pl_fail(EINVAL, "%s is damaged: its samples do not fit together",
			       profile->path ? profile->path : "the profile");
}

static int read_module(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct pl_samples *s = data;
	struct pl_module_record module = { pl_column_kept(profile, row, 1),
					   pl_column_kept(profile, row, 2) };
	int err = check(profile, id_at(row, 0) == s->modules.count + 1);

	return err ? err : pl_vec_push(&s->modules, module);
}

static int read_function(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct pl_samples *s = data;
	struct pl_function_record function = { id_at(row, 1), pl_column_kept(profile, row, 2),
					       pl_column_kept(profile, row, 3) };
	int err = check(profile, id_at(row, 0) == s->functions.count + 1 &&
					 function.module_id <= s->modules.count);

	return err ? err : pl_vec_push(&s->functions, function);
}

static int read_location(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct pl_samples *s = data;
	struct pl_location_record location = { id_at(row, 1), id_at(row, 2),
					       (uint64_t)sqlite3_column_int64(row, 3),
					       sqlite3_column_int(row, 4) };
	int err = check(profile, id_at(row, 0) == s->locations.count + 1 &&
					 location.function_id - 1 < s->functions.count);

	return err ? err : pl_vec_push(&s->locations, location);
}

static int read_stack(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct pl_samples *s = data;
	struct pl_stack_record stack = { id_at(row, 1), id_at(row, 2) };
	int err = check(profile, id_at(row, 0) == s->stacks.count + 1 &&
					 stack.parent_id <= s->stacks.count &&
					 stack.location_id - 1 < s->locations.count);

	return err ? err : pl_vec_push(&s->stacks, stack);
}

static int read_thread(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct pl_samples *s = data;
	struct pl_sampled_thread thread = {
		pl_column_number(row, 1),	 pl_column_number(row, 2),
		pl_column_number(row, 3),	 pl_column_kept(profile, row, 4),
		pl_column_kept(profile, row, 5), pl_column_number(row, 6),
	};
	int err = check(profile, id_at(row, 0) == s->threads.count + 1);

	return err ? err : pl_vec_push(&s->threads, thread);
}

static int mark_region(const struct pl_region_record *region, void *data)
{
	struct loader *loader = data;
	bool inside = (region->parent_id && loader->in_region.items[region->parent_id - 1]) ||
		      (loader->filter.region && strcmp(region->name, loader->filter.region) == 0);

	return pl_vec_push(&loader->in_region, inside);
}

static int read_sample(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct loader *loader = data;
	struct pl_samples *s = loader->samples;
	struct pl_sample_record sample = { id_at(row, 0), id_at(row, 1), id_at(row, 2),
					   pl_column_number(row, 3), pl_column_number(row, 4) };
	int err = check(profile, sample.thread_id - 1 < s->threads.count &&
					 sample.stack_id - 1 < s->stacks.count &&
					 sample.region_id <= loader->in_region.count &&
					 sample.count != PERFLOOM_UNKNOWN &&
					 sample.weight != PERFLOOM_UNKNOWN);

	if (err)
		return err;

	const struct pl_sampled_thread *thread = &s->threads.items[sample.thread_id - 1];

	if ((loader->filter.pid && thread->pid != loader->filter.pid) ||
	    (loader->filter.tid && thread->tid != loader->filter.tid) ||
	    (loader->filter.region &&
	     !(sample.region_id && loader->in_region.items[sample.region_id - 1])))
		return 0;
	s->count += sample.count;
	s->weight += sample.weight;
	return pl_vec_push(&s->samples, sample);
}

int pl_profile_load_samples(struct pl_profile *profile, const struct pl_sample_filter *filter,
			    struct pl_samples *samples)
{
	static const struct {
		const char *sql;
		pl_row_reader *read;
	} tables[] = {
		{ "SELECT id, path, build_id FROM module ORDER BY id", read_module },
		{ "SELECT id, module_id, name, file FROM function ORDER BY id", read_function },
		{ "SELECT id, function_id, line, file_offset, inlined FROM location ORDER BY id",
		  read_location },
		{ "SELECT id, parent_id, location_id FROM stack ORDER BY id", read_stack },
		{ "SELECT t.id, " PL_THREAD_COLUMNS
		  "FROM thread t LEFT JOIN process p ON p.id = process_id ORDER BY t.id",
		  read_thread },
	};
	struct loader loader = { samples,
				 .filter = filter ? *filter : (struct pl_sample_filter){ 0 } };
	int err = 0;

	*samples = (struct pl_samples){ 0 };
	for (size_t i = 0; !err && i < ARRAY_SIZE(tables); i++)
		err = pl_profile_query(profile, tables[i].sql, tables[i].read, samples);
	if (!err)
		err = pl_profile_each_region(profile, mark_region, &loader);
	if (!err)
		err = pl_profile_query(
			profile, "SELECT thread_id, stack_id, region_id, count, weight FROM sample",
			read_sample, &loader);
	pl_vec_free(&loader.in_region);
	return err;
}

void pl_samples_free(struct pl_samples *samples)
{
	pl_vec_free(&samples->modules);
	pl_vec_free(&samples->functions);
	pl_vec_free(&samples->locations);
	pl_vec_free(&samples->stacks);
	pl_vec_free(&samples->threads);
	pl_vec_free(&samples->samples);
}

const char *pl_function_module(const struct pl_samples *samples, uint32_t function_id)
{
	uint32_t module_id = samples->functions.items[function_id - 1].module_id;

	return module_id ? basename(samples->modules.items[module_id - 1].path) : "";
}

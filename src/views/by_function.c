/* The views by function, line and module: all of them, or the callers or callees of a function. */
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/names.h"
#include "views/filter.h"
#include "views/folding.h"
#include "views/function_choice.h"
#include "views/groups.h"
#include "views/view.h"
#include "views/window.h"

struct amount {
	uint64_t count, weight;
};

enum grain {
	BY_FUNCTION,
	BY_LINE,
	BY_MODULE
};

/* A row. Its subject is the id of a function, a line or a module. */
struct tally {
	uint32_t subject;
	uint32_t thread_id; /* any of the group */
	uint64_t group, group_weight;
	struct amount self, total;
};

struct counting {
	const struct pl_query *query;
	struct pl_samples samples;
	enum grain grain;
	struct pl_function_role *roles; /* NULL unless Python's lines own the code below them */
	struct pl_names modules, files;
	PL_MAP(struct line {
		struct {
			uint32_t function_id, file, number;
		} key;
		uint32_t checksum;
	})
	lines;
	/* Indexed by location id. */
	struct location_state {
		uint32_t subject;
		bool chosen; /* --callers or --callees names its function. */
	} * locations;
	/* Indexed by subject. */
	struct subject_state {
		size_t tally_id;      /* of its latest group */
		uint32_t counted_for; /* The last stack added to `total`, so that recursion counts
					 once. */
	} * subjects;
	PL_VEC(struct tally) tallies;
};

static void free_counting(struct counting *c)
{
	pl_samples_free(&c->samples);
	pl_names_free(&c->modules);
	pl_names_free(&c->files);
	pl_map_free(&c->lines);
	free(c->roles);
	free(c->locations);
	free(c->subjects);
	pl_vec_free(&c->tallies);
}

static void add_amount(struct amount *to, struct amount amount)
{
	to->count += amount.count;
	to->weight += amount.weight;
}

static const struct location_state *location_of(const struct counting *c, uint32_t stack_id)
{
	return &c->locations[stack_id ? c->samples.stacks.items[stack_id - 1].location_id : 0];
}

/*
 * Adds a stack to the tallies from `first` on, which are those of its group. With --callers, "self"
 * is what the chosen function itself used when called from that caller.
 */
static int count_stack(struct counting *c, size_t first, uint32_t leaf, struct amount amount)
{
	uint32_t owner = c->roles ? pl_owning_line(&c->samples, c->roles, leaf) : leaf;

	for (uint32_t id = leaf, parent; id; id = parent) {
		parent = c->samples.stacks.items[id - 1].parent_id;

		const struct location_state *own = location_of(c, id),
					    *caller = location_of(c, parent);
		uint32_t subject = c->query->callers ? caller->subject : own->subject;
		struct subject_state *state = &c->subjects[subject];

		if (!subject || (c->query->callers && !own->chosen) ||
		    (c->query->callees && !caller->chosen))
			continue;
		if (state->tally_id <= first) {
			PL_TRY(pl_vec_push(&c->tallies, (struct tally){ subject }));
			*state = (struct subject_state){ c->tallies.count };
		}

		struct tally *tally = &c->tallies.items[state->tally_id - 1];

		if (id == owner)
			add_amount(&tally->self, amount);
		if (state->counted_for != leaf)
			add_amount(&tally->total, amount);
		state->counted_for = leaf;
	}
	return 0;
}

/* The samples are in the order of their stacks. */
static int count_group(struct counting *c, const struct pl_sample_record *samples, size_t count)
{
	size_t first = c->tallies.count;
	struct amount amount = { 0 };
	uint64_t weight = 0;

	for (size_t i = 0; i < count; i++) {
		add_amount(&amount, (struct amount){ samples[i].count, samples[i].weight });
		weight += samples[i].weight;
		if (i + 1 < count && samples[i + 1].stack_id == samples[i].stack_id)
			continue;
		if (amount.count || amount.weight)
			PL_TRY(count_stack(c, first, samples[i].stack_id, amount));
		amount = (struct amount){ 0 };
	}
	for (size_t i = first; i < c->tallies.count; i++) {
		c->tallies.items[i].thread_id = samples->thread_id;
		c->tallies.items[i].group = pl_group_of_sample(c->query->per, &c->samples, samples);
		c->tallies.items[i].group_weight = weight;
	}
	return 0;
}

static int compare_samples(const void *left, const void *right, void *data)
{
	const struct pl_sample_record *a = left, *b = right;
	const struct counting *c = data;

	return pl_compare(pl_group_of_sample(c->query->per, &c->samples, a), pl_group_of_sample(c->query->per, &c->samples, b)) ?:
		       pl_compare(a->stack_id, b->stack_id);
}

static int count_all(struct counting *c)
{
	struct pl_sample_record *samples = c->samples.samples.items;
	size_t count = c->samples.samples.count;
	enum pl_grouping per = c->query->per;

	if (count)
		qsort_r(samples, count, sizeof(*samples), compare_samples, c);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && pl_group_of_sample(per, &c->samples, &samples[end]) ==
					      pl_group_of_sample(per, &c->samples, &samples[first]))
			end++;
		PL_TRY(count_group(c, samples + first, end - first));
	}
	return 0;
}

static int choose_function(struct counting *c, const char *name)
{
	pl_autofree bool *chosen = calloc(c->samples.functions.count + 1, sizeof(*chosen));

	if (!chosen)
		return pl_fail_memory();
	PL_TRY(pl_choose_functions(
		&(struct pl_function_wish){ name, NULL, PL_NAMESAKES, "give more of the name" },
		&c->samples, NULL, chosen));
	for (size_t i = 0; i < c->samples.locations.count; i++)
		c->locations[i + 1].chosen = chosen[c->samples.locations.items[i].function_id];
	return 0;
}

static uint32_t line_of(struct counting *c, const struct pl_location_record *location)
{
	const char *path = pl_location_file(&c->samples, location);
	uint32_t file = pl_names_add(&c->files, path, strlen(path));
	struct line *line =
		file ? pl_map_get(&c->lines, { location->function_id, file, location->line }) :
		       NULL;

	if (!line)
		return 0;
	line->checksum = line->checksum ?: location->line_checksum;
	return pl_map_id(&c->lines, line);
}

/* A function that stands for something else, such as [kernel], is a module of its own. */
static uint32_t subject_of(struct counting *c, const struct pl_location_record *location)
{
	uint32_t id = location->function_id;

	if (c->grain == BY_FUNCTION)
		return id;
	if (c->grain == BY_LINE)
		return line_of(c, location);

	const char *module = pl_function_module(&c->samples, id);
	const char *name = *module ? module : c->samples.functions.items[id - 1].name;

	return pl_names_add(&c->modules, name, strlen(name));
}

static int find_subjects(struct counting *c)
{
	size_t count = c->samples.locations.count;

	c->locations = calloc(count + 1, sizeof(*c->locations));
	c->subjects = calloc(pl_max(count, c->samples.functions.count) + 1, sizeof(*c->subjects));
	if (!c->locations || !c->subjects)
		return pl_fail_memory();
	if (c->grain == BY_LINE && !c->query->filter.shows_interpreter &&
	    !(c->roles = pl_find_roles(&c->samples)))
		return pl_fail_memory();
	for (uint32_t id = 1; id <= count; id++) {
		c->locations[id].subject = subject_of(c, &c->samples.locations.items[id - 1]);
		if (!c->locations[id].subject)
			return -ENOMEM;
	}
	return 0;
}

static int compare_tallies(const void *left, const void *right, void *data)
{
	const struct tally *a = left, *b = right;
	const struct pl_table *table = data;
	bool by_total = table->query->callers || table->query->callees;

	return (pl_keeps_groups_together(table) ? pl_compare(a->group, b->group) : 0) ?:
		       (by_total ? 0 : pl_compare(b->self.weight, a->self.weight))    ?:
		       pl_compare(b->total.weight, a->total.weight)		      ?:
		       pl_compare(a->subject, b->subject)			      ?:
		       pl_compare(a->group, b->group);
}

static int put_row(const struct counting *c, const struct tally *tally, struct pl_table *table)
{
	const struct pl_overview *overview = table->overview;
	const struct line *line = c->grain == BY_LINE ? &c->lines.items[tally->subject - 1] : NULL;
	uint32_t function_id = line ? line->key.function_id : tally->subject;
	const struct pl_function_record *function = &c->samples.functions.items[function_id - 1];
	bool by_module = c->grain == BY_MODULE;
	struct pl_figure all = pl_measured(tally->group_weight);
	bool of_gpu = c->query->filter.time == PL_GPU_TIME;
	bool exact = pl_has_exact_samples(overview) && !of_gpu;
	enum perfloom_quality of_weights = pl_quality_of_sums(overview, of_gpu ? PERFLOOM_MEASURED :
									exact  ? PERFLOOM_EXACT :
										 PERFLOOM_ESTIMATED);
	enum perfloom_quality of_counts = of_gpu ? of_weights : pl_quality_of_counts(overview);
	struct amount total =
		exact ? (struct amount){ PERFLOOM_UNKNOWN, PERFLOOM_UNKNOWN } : tally->total;

	pl_owner_cells(table, &c->samples.threads.items[tally->thread_id - 1], true);
	pl_table_figure(table, pl_ratio(pl_measured(tally->self.weight), all));
	pl_table_figure(table, pl_ratio(pl_measured(total.weight), all));
	if (!by_module)
		pl_table_text(table, function->name);
	pl_table_text(table, by_module ? pl_names_text(&c->modules, tally->subject) :
					 pl_function_module(&c->samples, function_id));
	if (line) {
		const char *file = pl_names_text(&c->files, line->key.file);

		pl_table_text(table, *file ? file : NULL);
		pl_table_text(table, *file ? pl_module_name(file) : NULL);
		pl_table_number(table, line->key.number ?: PERFLOOM_UNKNOWN);
		if (table->outlet->format->matches_lines)
			pl_table_number(table, line->checksum);
	}
	pl_table_figure(table, (struct pl_figure){ tally->self.count, of_counts });
	pl_table_figure(table, (struct pl_figure){ total.count, of_counts });
	if (c->grain == BY_FUNCTION)
		pl_table_text(table, *function->file ? function->file : NULL);
	pl_table_figure(table, (struct pl_figure){ tally->self.weight, of_weights });
	pl_table_figure(table, (struct pl_figure){ total.weight, of_weights });
	return pl_table_end_row(table);
}

/* People see the number of samples of an event, but the time of waits and of GPU work. */
static void put_columns(struct pl_table *table, enum grain grain)
{
	struct pl_weight weight = pl_weight_of(table->overview, table->query->filter.time);
	enum pl_column_kind kind = weight.is_time ? PL_TIME : PL_COUNT;
	bool of_event = pl_time_is_of_event(table->query->filter.time);
	const struct pl_column columns[] = {
		{ "self_share", PL_PERCENT, PL_FOR_PEOPLE, "self" },
		{ "total_share", PL_PERCENT, PL_FOR_PEOPLE, "total" },
		{ grain == BY_MODULE ? NULL : "function", PL_TEXT },
		{ "module", PL_TEXT, grain == BY_LINE ? PL_FOR_PROGRAMS : PL_FOR_ALL },
		{ grain == BY_LINE ? "file" : NULL, PL_TEXT, PL_FOR_PROGRAMS },
		{ grain == BY_LINE ? "file_name" : NULL, PL_TEXT, PL_FOR_PEOPLE, "file" },
		{ grain == BY_LINE ? "line" : NULL, PL_ID },
		{ grain == BY_LINE && table->outlet->format->matches_lines ? "line_checksum" : NULL,
		  PL_ID },
		{ "self", PL_COUNT, of_event ? PL_FOR_ALL : PL_FOR_PROGRAMS,
		  pl_has_exact_samples(table->overview) ? weight.name : "samples" },
		{ "total", PL_COUNT, PL_FOR_PROGRAMS },
		{ grain == BY_FUNCTION ? "file" : NULL, PL_TEXT, PL_FOR_PROGRAMS },
		{ pl_table_keep(table, "self_%s", weight.column), kind, PL_FOR_PROGRAMS },
		{ weight.column, kind, of_event ? PL_FOR_PROGRAMS : PL_FOR_ALL, weight.name },
	};

	pl_owner_columns(table, true);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		if (columns[i].name)
			pl_table_column(table, columns[i]);
}

static int fill(struct pl_profile *profile, struct pl_table *table, enum grain grain)
{
	const char *chosen = table->query->callers ?: table->query->callees;
	pl_cleanup(free_counting) struct counting c = { table->query, .grain = grain };
	bool of_gpu = table->query->filter.time == PL_GPU_TIME;

	if (!table->overview->sampling.event && !of_gpu)
		return pl_fail(ENOENT,
			       "this profile has no call stacks; 'perfloom record' takes them");
	if (pl_has_exact_samples(table->overview) && chosen && !of_gpu)
		return pl_fail(ENOENT,
			       "counts from --exact know no callers or callees; record without it");
	put_columns(table, grain);
	PL_TRY(pl_filter_samples(profile, &c.query->filter, &c.samples));
	PL_TRY(find_subjects(&c));
	if (chosen)
		PL_TRY(choose_function(&c, chosen));
	PL_TRY(count_all(&c));
	if (c.tallies.count)
		qsort_r(c.tallies.items, c.tallies.count, sizeof(*c.tallies.items), compare_tallies,
			table);
	pl_vec_for_each(tally, &c.tallies)
		PL_TRY(put_row(&c, tally, table));
	return 0;
}

static int fill_functions(struct pl_profile *profile, struct pl_table *table)
{
	return fill(profile, table, BY_FUNCTION);
}

static int fill_lines(struct pl_profile *profile, struct pl_table *table)
{
	return fill(profile, table, BY_LINE);
}

static int fill_modules(struct pl_profile *profile, struct pl_table *table)
{
	return fill(profile, table, BY_MODULE);
}

const struct pl_view pl_function_view = { "function", fill_functions, .groups = true,
					  .knows_time = true, .of_stacks = true };
const struct pl_view pl_line_view = { "line", fill_lines, .groups = true, .knows_time = true,
				      .of_stacks = true };
const struct pl_view pl_module_view = { "module", fill_modules, .groups = true, .knows_time = true,
					.of_stacks = true };

/* The views by function, line and module: all of them, or the callers or callees of a function. */
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/names.h"
#include "views/filter.h"
#include "views/folding.h"
#include "views/function_choice.h"
#include "views/groups.h"
#include "views/recursion.h"
#include "views/view.h"
#include "views/window.h"

/* A row has an amount in each slot: the number of samples, and then each event. */
enum {
	COUNT_SLOT,
	WEIGHT_SLOT
};

struct amount {
	uint64_t self, total;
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
	size_t first_amount;	/* an index */
	bool has_counted_total; /* It does not come from the stacks. */
};

/* A stack that the samples of the group at hand have, whole or as their callers. */
struct node {
	uint32_t stack_id;
	uint32_t parent, tally; /* Each is 1 plus an index, or 0. A parent comes earlier. */
	uint64_t sum;		/* with all that it calls, in the slot at hand */
};

struct counting {
	const struct pl_table *table;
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
	size_t nr_subjects;
	uint32_t *latest_tallies; /* By subject: 1 plus the index of that of its latest group. */
	/* These three are indexed by stack id. */
	uint32_t *stack_subjects; /* the row that it counts for, or 0 */
	bool *is_outermost;	  /* with its subject, so that recursion counts once */
	uint32_t *stack_nodes;	  /* as a node's `parent` */
	PL_VEC(struct node) nodes;
	struct pl_stack_events events;
	size_t nr_slots;
	PL_VEC(struct tally) tallies;
	PL_VEC(struct amount) amounts;
	pl_function_totals counted; /* in the order of their groups */
	size_t nr_counted_taken;
};

static void free_counting(struct counting *c)
{
	pl_samples_free(&c->samples);
	pl_names_free(&c->modules);
	pl_names_free(&c->files);
	pl_map_free(&c->lines);
	free(c->roles);
	free(c->locations);
	free(c->latest_tallies);
	free(c->stack_subjects);
	free(c->is_outermost);
	free(c->stack_nodes);
	pl_vec_free(&c->nodes);
	pl_vec_free(&c->tallies);
	pl_vec_free(&c->amounts);
	pl_vec_free(&c->counted);
}

static const struct location_state *location_of(const struct counting *c, uint32_t stack_id)
{
	return &c->locations[stack_id ? c->samples.stacks.items[stack_id - 1].location_id : 0];
}

/* With --callers, "self" is what the chosen function itself used when called from that caller. */
static uint32_t subject_of_stack(const struct counting *c, const struct pl_stack_record *stack)
{
	const struct location_state *own = location_of(c, stack->id);

	if (c->query->callers)
		return own->chosen ? location_of(c, stack->parent_id)->subject : 0;
	return !c->query->callees || location_of(c, stack->parent_id)->chosen ? own->subject : 0;
}

static int study_stacks(struct counting *c)
{
	c->latest_tallies = calloc(c->nr_subjects + 1, sizeof(*c->latest_tallies));
	c->stack_subjects = calloc(c->samples.stacks.count + 1, sizeof(*c->stack_subjects));
	c->stack_nodes = calloc(c->samples.stacks.count + 1, sizeof(*c->stack_nodes));
	if (!c->latest_tallies || !c->stack_subjects || !c->stack_nodes)
		return pl_fail_memory();
	pl_vec_for_each(stack, &c->samples.stacks)
		c->stack_subjects[stack->id] = subject_of_stack(c, stack);
	c->is_outermost = pl_find_outermost(&c->samples, c->stack_subjects, c->nr_subjects);
	return c->is_outermost ? 0 : pl_fail_memory();
}

static uint64_t value_in(const struct counting *c, const struct pl_sample_record *sample,
			 size_t slot)
{
	return slot == COUNT_SLOT ? sample->count :
				    pl_sample_value(&c->samples, sample, slot - WEIGHT_SLOT);
}

static bool is_empty(const struct counting *c, const struct pl_sample_record *sample)
{
	for (size_t slot = 0; slot < c->nr_slots; slot++)
		if (value_in(c, sample, slot))
			return false;
	return true;
}

static struct amount *amount_of(const struct counting *c, const struct tally *tally, size_t slot)
{
	return &c->amounts.items[tally->first_amount + slot];
}

/* The tallies from `first` on are those of the group at hand. */
static int find_tally(struct counting *c, size_t first, struct node *node)
{
	uint32_t subject = c->stack_subjects[node->stack_id];

	if (subject && c->latest_tallies[subject] <= first) {
		PL_TRY(pl_vec_push(&c->tallies,
				   (struct tally){ subject, .first_amount = c->amounts.count }));
		for (size_t slot = 0; slot < c->nr_slots; slot++)
			PL_TRY(pl_vec_push(&c->amounts, (struct amount){ 0 }));
		c->latest_tallies[subject] = (uint32_t)c->tallies.count;
	}
	node->tally = c->latest_tallies[subject];
	return 0;
}

/* Gives a node to a stack, and to those of its callers that have none yet. */
static int add_nodes(struct counting *c, size_t first_tally, uint32_t leaf)
{
	const struct pl_stack_record *stacks = c->samples.stacks.items;
	size_t first = c->nodes.count;
	uint32_t id = leaf;

	for (; id && !c->stack_nodes[id]; id = stacks[id - 1].parent_id)
		PL_TRY(pl_vec_push(&c->nodes, (struct node){ 0 }));

	uint32_t known = c->stack_nodes[id];

	id = leaf;
	for (size_t at = c->nodes.count; at > first; at--, id = stacks[id - 1].parent_id) {
		c->stack_nodes[id] = (uint32_t)at;
		c->nodes.items[at - 1] =
			(struct node){ id, at - 1 > first ? (uint32_t)at - 1 : known };
		PL_TRY(find_tally(c, first_tally, &c->nodes.items[at - 1]));
	}
	return 0;
}

static void add_own_amounts(struct counting *c, const struct pl_sample_record *sample)
{
	uint32_t owner = c->roles ? pl_owning_line(&c->samples, c->roles, sample->stack_id) :
				    sample->stack_id;
	uint32_t tally = c->nodes.items[c->stack_nodes[owner] - 1].tally;

	for (size_t slot = 0; tally && slot < c->nr_slots; slot++)
		amount_of(c, &c->tallies.items[tally - 1], slot)->self += value_in(c, sample, slot);
}

/* The sums go up the tree, as a walk through each sample's callers takes too long for millions. */
static void add_totals(struct counting *c, const struct pl_sample_record *samples, size_t count,
		       size_t slot)
{
	for (size_t i = 0; i < count; i++)
		if (value_in(c, &samples[i], slot))
			c->nodes.items[c->stack_nodes[samples[i].stack_id] - 1].sum +=
				value_in(c, &samples[i], slot);
	for (size_t i = c->nodes.count; i--;) {
		struct node *node = &c->nodes.items[i];

		if (node->parent)
			c->nodes.items[node->parent - 1].sum += node->sum;
		if (c->is_outermost[node->stack_id])
			amount_of(c, &c->tallies.items[node->tally - 1], slot)->total += node->sum;
		node->sum = 0;
	}
}

/* Replaces the estimates of a group, whose tallies are those from `first` on. */
static void take_counted_totals(struct counting *c, size_t first, uint64_t group)
{
	for (; c->nr_counted_taken < c->counted.count; c->nr_counted_taken++) {
		const struct pl_function_total *total = &c->counted.items[c->nr_counted_taken];
		uint64_t own_group = pl_group_of_sample(c->query->per, &c->samples, &total->owner);
		uint32_t id = c->latest_tallies[total->function_id];

		if (own_group > group)
			break;
		if (own_group < group || id <= first)
			continue;

		struct tally *tally = &c->tallies.items[id - 1];

		for (size_t slot = 0; !tally->has_counted_total && slot < c->nr_slots; slot++)
			amount_of(c, tally, slot)->total = 0;
		tally->has_counted_total = true;
		amount_of(c, tally, WEIGHT_SLOT + total->event)->total += total->value;
		amount_of(c, tally, COUNT_SLOT)->total = amount_of(c, tally, WEIGHT_SLOT)->total;
	}
}

/* Assembly code may jump into the middle of a function, which then runs without being called. */
static void check_counted_total(const struct counting *c, struct tally *tally)
{
	for (size_t slot = 0; tally->has_counted_total && slot < c->nr_slots; slot++)
		tally->has_counted_total =
			amount_of(c, tally, slot)->total >= amount_of(c, tally, slot)->self;
	for (size_t slot = 0; slot < c->nr_slots; slot++) {
		struct amount *amount = amount_of(c, tally, slot);

		amount->total = pl_max(amount->total, amount->self);
	}
}

static int count_group(struct counting *c, const struct pl_sample_record *samples, size_t count)
{
	size_t first = c->tallies.count;
	uint64_t weight = 0;

	for (size_t i = 0; i < count; i++) {
		if (is_empty(c, &samples[i]))
			continue;
		weight += samples[i].weight;
		PL_TRY(add_nodes(c, first, samples[i].stack_id));
		add_own_amounts(c, &samples[i]);
	}
	for (size_t slot = 0; slot < c->nr_slots; slot++)
		add_totals(c, samples, count, slot);
	while (c->nodes.count)
		c->stack_nodes[c->nodes.items[--c->nodes.count].stack_id] = 0;
	take_counted_totals(c, first, pl_group_of_sample(c->query->per, &c->samples, samples));
	for (size_t i = first; i < c->tallies.count; i++) {
		check_counted_total(c, &c->tallies.items[i]);
		c->tallies.items[i].thread_id = samples->thread_id;
		c->tallies.items[i].group = pl_group_of_sample(c->query->per, &c->samples, samples);
		c->tallies.items[i].group_weight = weight;
	}
	return 0;
}

static int compare_samples(const void *left, const void *right, void *data)
{
	const struct counting *c = data;

	return pl_compare(pl_group_of_sample(c->query->per, &c->samples, left),
			  pl_group_of_sample(c->query->per, &c->samples, right));
}

static int count_all(struct counting *c)
{
	struct pl_sample_record *samples = c->samples.samples.items;
	size_t count = c->samples.samples.count;
	enum pl_grouping per = c->query->per;

	PL_TRY(study_stacks(c));
	if (count && per != PL_PER_RUN)
		qsort_r(samples, count, sizeof(*samples), compare_samples, c);
	/* A total starts with its owner, which is a sample record. */
	if (c->counted.count && per != PL_PER_RUN)
		qsort_r(c->counted.items, c->counted.count, sizeof(*c->counted.items),
			compare_samples, c);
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
	c->nr_subjects = pl_max(count, c->samples.functions.count);
	if (!c->locations)
		return pl_fail_memory();
	if (c->grain == BY_LINE && !c->query->filter.shows_interpreter &&
	    pl_has_python(&c->samples) && !(c->roles = pl_find_roles(&c->samples)))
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
	const struct counting *c = data;
	const struct amount *of_a = amount_of(c, a, WEIGHT_SLOT),
			    *of_b = amount_of(c, b, WEIGHT_SLOT);
	bool by_total = c->query->callers || c->query->callees;

	return (pl_keeps_groups_together(c->table) ? pl_compare(a->group, b->group) : 0) ?:
		       (by_total ? 0 : pl_compare(of_b->self, of_a->self))		 ?:
		       pl_compare(of_b->total, of_a->total)				 ?:
		       pl_compare(a->subject, b->subject)				 ?:
		       pl_compare(a->group, b->group);
}

static enum perfloom_quality quality_of(const struct counting *c, size_t slot)
{
	const struct pl_overview *overview = c->table->overview;
	enum pl_time time = c->query->filter.time;

	if (time == PL_GPU_TIME)
		return pl_quality_of_sums(overview, PERFLOOM_MEASURED);
	if (pl_has_exact_samples(overview))
		return c->events.items[pl_minus(slot, WEIGHT_SLOT)].total.quality;
	return slot == COUNT_SLOT ? pl_quality_of_counts(overview) :
				    pl_quality_of_sums(overview, PERFLOOM_ESTIMATED);
}

static struct pl_figure figure_of_calls(const struct counting *c, uint64_t value,
					enum perfloom_quality quality)
{
	if (c->query->filter.time == PL_GPU_TIME)
		return (struct pl_figure){ value, quality };
	return pl_figure_of_calls(c->table->overview, value, quality);
}

/* Among callers and callees, what a function has had itself depends on its caller too. */
static void put_amount(const struct counting *c, const struct tally *tally, struct pl_table *table,
		       struct amount amount, enum perfloom_quality quality)
{
	pl_table_figure(table, c->query->callers || c->query->callees ?
				       figure_of_calls(c, amount.self, quality) :
				       (struct pl_figure){ amount.self, quality });
	pl_table_figure(table, tally->has_counted_total ?
				       (struct pl_figure){ amount.total, quality } :
				       figure_of_calls(c, amount.total, quality));
}

static void put_shares(const struct counting *c, const struct tally *tally, struct pl_table *table)
{
	const struct amount *weight = amount_of(c, tally, WEIGHT_SLOT);
	struct pl_figure all = pl_measured(tally->group_weight);

	put_amount(c, tally, table,
		   (struct amount){ pl_ratio(pl_measured(weight->self), all).value,
				    pl_ratio(pl_measured(weight->total), all).value },
		   PERFLOOM_MEASURED);
}

static int put_row(const struct counting *c, const struct tally *tally, struct pl_table *table)
{
	const struct line *line = c->grain == BY_LINE ? &c->lines.items[tally->subject - 1] : NULL;
	uint32_t function_id = line ? line->key.function_id : tally->subject;
	const struct pl_function_record *function = &c->samples.functions.items[function_id - 1];
	bool by_module = c->grain == BY_MODULE;

	pl_owner_cells(table, &c->samples.threads.items[tally->thread_id - 1], true);
	put_shares(c, tally, table);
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
	put_amount(c, tally, table, *amount_of(c, tally, COUNT_SLOT), quality_of(c, COUNT_SLOT));
	if (c->grain == BY_FUNCTION)
		pl_table_text(table, *function->file ? function->file : NULL);
	for (size_t slot = WEIGHT_SLOT; slot < c->nr_slots; slot++)
		put_amount(c, tally, table, *amount_of(c, tally, slot), quality_of(c, slot));
	return pl_table_end_row(table);
}

/* People see what a function has had itself, and the total where that orders the rows. */
static void put_exact_columns(const struct counting *c, struct pl_table *table)
{
	for (size_t i = 0; i < c->events.count; i++) {
		const char *name = c->events.items[i].name;
		bool orders = !i && (c->query->callers || c->query->callees);

		pl_table_column(table, (struct pl_column){ pl_table_keep(table, "self_%s", name),
							   PL_COUNT, PL_FOR_ALL, name });
		pl_table_column(table, (struct pl_column){ name, PL_COUNT,
							   orders ? PL_FOR_ALL : PL_FOR_PROGRAMS,
							   "with callees" });
	}
}

/* People see the number of samples of an event, but the time of waits and of GPU work. */
static void put_columns(const struct counting *c, struct pl_table *table)
{
	enum grain grain = c->grain;
	struct pl_weight weight = pl_weight_of(table->overview, table->query->filter.time);
	enum pl_column_kind kind = weight.is_time ? PL_TIME : PL_COUNT;
	bool of_event = pl_time_is_of_event(table->query->filter.time);
	bool is_exact = of_event && pl_has_exact_samples(table->overview);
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
		{ "self", PL_COUNT, of_event && !is_exact ? PL_FOR_ALL : PL_FOR_PROGRAMS,
		  "samples" },
		{ "total", PL_COUNT, PL_FOR_PROGRAMS },
		{ grain == BY_FUNCTION ? "file" : NULL, PL_TEXT, PL_FOR_PROGRAMS },
	};

	pl_owner_columns(table, true);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		if (columns[i].name)
			pl_table_column(table, columns[i]);
	if (is_exact) {
		put_exact_columns(c, table);
		return;
	}
	pl_table_column(table, (struct pl_column){ pl_table_keep(table, "self_%s", weight.column),
						   kind, PL_FOR_PROGRAMS });
	pl_table_column(table,
			(struct pl_column){ weight.column, kind,
					    of_event ? PL_FOR_PROGRAMS : PL_FOR_ALL, weight.name });
}

static int fill(struct pl_profile *profile, struct pl_table *table, enum grain grain)
{
	const char *chosen = table->query->callers ?: table->query->callees;
	pl_cleanup(free_counting) struct counting c = { table, table->query, .grain = grain };
	bool of_gpu = table->query->filter.time == PL_GPU_TIME;

	if (!table->overview->sampling.event && !of_gpu)
		return pl_fail(ENOENT,
			       "this profile has no call stacks; 'perfloom record' takes them");
	if (!pl_knows_callers(table->overview) && chosen && !of_gpu)
		return pl_fail(ENOENT,
			       "counts from --exact know no callers or callees in a profile "
			       "of an older format; record it again");
	pl_list_stack_events(table->overview, &c.events);
	put_columns(&c, table);
	PL_TRY(pl_filter_samples_and_totals(profile, &c.query->filter, &c.samples,
					    grain == BY_FUNCTION && !chosen ? &c.counted : NULL));
	c.nr_slots = WEIGHT_SLOT + 1 + c.samples.nr_other_events;
	PL_TRY(find_subjects(&c));
	if (chosen)
		PL_TRY(choose_function(&c, chosen));
	PL_TRY(count_all(&c));
	if (c.tallies.count)
		qsort_r(c.tallies.items, c.tallies.count, sizeof(*c.tallies.items), compare_tallies,
			&c);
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

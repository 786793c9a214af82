#include "collect/feeds/exact/store.h"

#include "base/clock.h"
#include "base/error.h"
#include "collect/feeds/exact/lines.h"
#include "collect/feeds/exact/sums.h"
#include "collect/feeds/samples/name_notes.h"

struct image {
	PL_VEC(const struct pl_code *) files;
	PL_VEC(struct pl_exact_effects) effects;
	PL_VEC(struct instruction {
		struct pl_exact_code record;
		uint32_t place; /* 0 while the file is unknown */
	})
	code;
	size_t nr_placed;
	PL_VEC(struct call {
		struct pl_exact_call record;
		uint32_t stack_id; /* 0 until it is needed */
	})
	calls;
};

struct pl_exact_store {
	PL_VEC(struct image) images;
	struct pl_exact_lines lines;
	struct pl_exact_sums sums;
	PL_VEC(struct call *) unknown_calls;
};

struct pl_exact_store *pl_exact_store_create(const struct pl_plan *plan)
{
	struct pl_exact_store *store = calloc(1, sizeof(*store));

	if (!store)
		return NULL;
	store->lines.rows.sources.started_unix_ns = pl_clock_ns(CLOCK_REALTIME);
	pl_exact_sums_init(&store->sums, plan);
	return store;
}

static void free_image(struct image *image)
{
	pl_vec_free(&image->files);
	pl_vec_free(&image->effects);
	pl_vec_free(&image->code);
	pl_vec_free(&image->calls);
}

void pl_exact_store_destroy(struct pl_exact_store *store)
{
	if (!store)
		return;
	pl_vec_for_each(image, &store->images)
		free_image(image);
	pl_vec_free(&store->images);
	pl_exact_lines_free(&store->lines);
	pl_exact_sums_free(&store->sums);
	pl_vec_free(&store->unknown_calls);
	free(store);
}

/* NULL if there is no memory. */
static struct image *image_of(struct pl_exact_store *store, uint32_t id)
{
	while (store->images.count < id)
		if (pl_vec_push(&store->images, (struct image){ 0 }) != 0)
			return NULL;
	return &store->images.items[id - 1];
}

struct records_order {
	uint32_t image, kind;
	char records[PL_EXACT_PAGE_ROOM];
};

static int add_record(struct image *image, enum pl_exact_kind kind, const void *record)
{
	if (kind == PL_EXACT_FILES)
		return pl_vec_push(&image->files, *(const struct pl_code *const *)record);
	if (kind == PL_EXACT_EFFECTS)
		return pl_vec_push(&image->effects, *(const struct pl_exact_effects *)record);
	if (kind == PL_EXACT_CODE)
		return pl_vec_push(&image->code,
				   (struct instruction){ *(const struct pl_exact_code *)record });
	return pl_vec_push(&image->calls, (struct call){ *(const struct pl_exact_call *)record });
}

static size_t size_in_order(enum pl_exact_kind kind)
{
	return kind == PL_EXACT_FILES ? sizeof(const struct pl_code *) : pl_exact_record_size(kind);
}

static int add_records(struct pl_profile *profile, void *store, const void *bytes, size_t size)
{
	const struct records_order *order = bytes;
	struct image *image = image_of(store, order->image);

	if (!image)
		return -ENOMEM;
	for (const char *record = order->records; record < (const char *)bytes + size;
	     record += size_in_order(order->kind))
		PL_TRY(add_record(image, order->kind, record));
	return 0;
}

void pl_exact_store_add_records(struct pl_exact_store *store, struct pl_writer *writer,
				uint32_t image, enum pl_exact_kind kind, const void *records,
				size_t count)
{
	struct records_order order;

	order.image = image;
	order.kind = kind;
	memcpy(order.records, records, count * size_in_order(kind));
	pl_writer_call(writer, add_records, store, &order,
		       offsetof(struct records_order, records) + count * size_in_order(kind));
}

void pl_exact_store_add_file(struct pl_exact_store *store, struct pl_writer *writer, uint32_t image,
			     const struct pl_code *file)
{
	pl_exact_store_add_records(store, writer, image, PL_EXACT_FILES, &file, 1);
}

/* An instruction whose file has not come yet, and those after it, wait for the next time. */
static int place_code(struct pl_exact_store *store, struct image *image)
{
	for (; image->nr_placed < image->code.count; image->nr_placed++) {
		struct instruction *instruction = &image->code.items[image->nr_placed];
		struct pl_exact_code record = instruction->record;

		if (record.file > image->files.count || record.effects - 1 >= image->effects.count)
			break;

		int place = pl_exact_place_of(
			&store->lines, record.file ? image->files.items[record.file - 1] : NULL,
			record.offset);

		PL_TRY(place);
		instruction->place = (uint32_t)place;
	}
	return 0;
}

static int name_code(struct pl_profile *profile, void *context, const void *is_last, size_t size)
{
	struct pl_exact_store *store = context;

	pl_vec_for_each(image, &store->images)
		PL_TRY(place_code(store, image));
	return pl_exact_name_places(&store->lines, profile,
				    *(const bool *)is_last ? PL_NAME_LAST : 0);
}

void pl_exact_store_name_code(struct pl_exact_store *store, struct pl_writer *writer, bool is_last)
{
	pl_writer_call(writer, name_code, store, &is_last, sizeof(is_last));
}

/* 0 if the id makes no sense. */
static uint32_t line_of(const struct pl_exact_store *store, const struct image *image,
			uint32_t code)
{
	uint32_t place = code - 1 < image->code.count ? image->code.items[code - 1].place : 0;

	return place ? store->lines.places.items[place - 1].line : 0;
}

/* Gives the id of the stack up to and with a call, or 0 for none, or an error. */
static int stack_of_call(struct pl_exact_store *store, struct pl_profile *profile,
			 const struct image *image, uint32_t id)
{
	uint32_t stack_id = 0;

	/* Out to a call whose stack is known, and then back in. */
	for (size_t most = image->calls.count; id - 1 < most;) {
		struct call *call = &image->calls.items[id - 1];

		if ((stack_id = call->stack_id) || !line_of(store, image, call->record.code))
			break;
		PL_TRY(pl_vec_push(&store->unknown_calls, call));
		most = id - 1;
		id = call->record.parent;
	}
	while (store->unknown_calls.count) {
		struct call *call = store->unknown_calls.items[--store->unknown_calls.count];
		int result = pl_exact_stack_of(&store->lines, profile, stack_id,
					       line_of(store, image, call->record.code));

		PL_TRY(result);
		call->stack_id = stack_id = (uint32_t)result;
	}
	return (int)stack_id;
}

static struct pl_exact_subject subject_of(const struct pl_exact_growth *growth, uint32_t id)
{
	return (struct pl_exact_subject){ growth->task_id, growth->region_id, id };
}

static int add_total(struct pl_exact_store *store, const struct image *image,
		     const struct pl_exact_growth *growth)
{
	const struct pl_exact_tally *tally = &growth->tally;
	uint32_t line = line_of(store, image, tally->code);

	if (!line)
		return 0;

	uint64_t *counts = pl_exact_change_total(
		&store->sums, subject_of(growth, pl_exact_outer_function(&store->lines, line)),
		image->code.items[tally->code - 1].place);

	if (!counts)
		return -ENOMEM;
	pl_exact_add_tally(&store->sums, counts, tally, &(struct pl_exact_effects){ 0 });
	return 0;
}

static int add_growth(struct pl_exact_store *store, struct pl_profile *profile,
		      const struct pl_exact_growth *growth)
{
	const struct pl_exact_tally *tally = &growth->tally;
	const struct image *image = image_of(store, growth->image);
	int callers = image ? stack_of_call(store, profile, image, tally->call) : -ENOMEM;
	uint32_t last_line = 0;
	uint64_t *counts = NULL;

	PL_TRY(callers);
	if (!tally->length)
		return add_total(store, image, growth);
	for (uint32_t code = tally->code; code - tally->code < tally->length; code++) {
		uint32_t line = line_of(store, image, code);

		if (!line)
			break;
		if (line != last_line) {
			int stack =
				pl_exact_stack_of(&store->lines, profile, (uint32_t)callers, line);

			PL_TRY(stack);
			counts = pl_exact_change_stack(&store->sums,
						       subject_of(growth, (uint32_t)stack));
			last_line = line;
		}
		if (!counts)
			return -ENOMEM;

		const struct instruction *instruction = &image->code.items[code - 1];

		pl_exact_add_tally(&store->sums, counts, tally,
				   &image->effects.items[instruction->record.effects - 1]);
		if (tally->counter == PL_EXACT_RUNS)
			store->lines.rows.sites.items[instruction->place - 1].nr_samples +=
				tally->count;
	}
	return 0;
}

static int add_growths(struct pl_profile *profile, void *store, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size / sizeof(struct pl_exact_growth); i++)
		PL_TRY(add_growth(store, profile, (const struct pl_exact_growth *)bytes + i));
	return 0;
}

void pl_exact_store_add(struct pl_exact_store *store, struct pl_writer *writer,
			const struct pl_exact_growth *growths, size_t count)
{
	pl_writer_call(writer, add_growths, store, growths, count * sizeof(*growths));
}

struct write_order {
	bool is_thinned;
	struct pl_figure
		expected; /* the run's total of the first event; partial if it is no check */
};

static int write_rows(struct pl_profile *profile, void *context, const void *bytes, size_t size)
{
	const struct write_order *order = bytes;
	struct pl_exact_store *store = context;
	uint64_t sum = pl_exact_sums_write(&store->sums, profile, order->is_thinned);

	if (order->expected.quality != PERFLOOM_PARTIAL && sum != order->expected.value)
		pl_profile_put(
			profile,
			PL_ROW(note,
			       &(pl_note_row){
				       "exact-stacks", true, PERFLOOM_UNKNOWN,
				       "The counts by function do not add up to the run's, and are wrong. The program has written over perfloom's shared memory, or that has run full." }));
	return pl_note_missing_names(&store->lines.rows, "instructions", profile);
}

void pl_exact_store_write(struct pl_exact_store *store, struct pl_writer *writer, bool is_thinned,
			  const struct pl_figure *totals)
{
	const struct pl_formula *first = &store->sums.plan->formulas.items[store->sums.first_event];
	struct write_order order = { is_thinned,
				     totals ? pl_formula_apply(first, totals) : PL_NO_FIGURE };

	pl_writer_call(writer, write_rows, store, &order, sizeof(order));
}

static int forget(struct pl_profile *profile, void *store, const void *id, size_t size)
{
	struct image *image = image_of(store, *(const uint32_t *)id);

	if (!image)
		return -ENOMEM;
	free_image(image);
	return 0;
}

void pl_exact_store_forget(struct pl_exact_store *store, struct pl_writer *writer, uint32_t image)
{
	pl_writer_call(writer, forget, store, &image, sizeof(image));
}

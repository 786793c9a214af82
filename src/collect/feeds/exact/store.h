/*
 * The exact counts of a run, summed up for each line, call stack, thread and region. These
 * functions give orders, and the writer's thread works. An image is a number from 1, and has the
 * records and ids of channel/exact.h, which may make no sense.
 */
#pragma once

#include "channel/exact.h"
#include "counters/plan.h"
#include "profile/writer.h"
#include "symbols/code.h"

/* What a tally has gained. */
struct pl_exact_growth {
	struct pl_exact_tally tally;
	uint32_t image, task_id, region_id;
};

struct pl_exact_store;

/* The plan has to last, and to have an exact event. NULL if there is no memory. */
struct pl_exact_store *pl_exact_store_create(const struct pl_plan *plan);
void pl_exact_store_destroy(struct pl_exact_store *store);

/* Both append to an image's records. The second is for effects, code and calls. */
void pl_exact_store_add_file(struct pl_exact_store *store, struct pl_writer *writer, uint32_t image,
			     const struct pl_code *file);
void pl_exact_store_add_records(struct pl_exact_store *store, struct pl_writer *writer,
				uint32_t image, enum pl_exact_kind kind, const void *records,
				size_t count);

/* Names the code that has been added. Only then can tallies refer to it. */
void pl_exact_store_name_code(struct pl_exact_store *store, struct pl_writer *writer, bool is_last);

void pl_exact_store_add(struct pl_exact_store *store, struct pl_writer *writer,
			const struct pl_exact_growth *growths, size_t count);

/* Writes the rows that have changed. At the end of the run, they are checked against its totals. */
void pl_exact_store_write(struct pl_exact_store *store, struct pl_writer *writer, bool is_thinned,
			  const struct pl_figure *totals);

/* Frees the records of an image that has ended. */
void pl_exact_store_forget(struct pl_exact_store *store, struct pl_writer *writer, uint32_t image);

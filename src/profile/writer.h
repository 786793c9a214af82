/*
 * Builds the profile of a run on a thread of its own, so that neither SQLite, nor naming functions,
 * nor a slow file system keeps the collector from its samples. One thread gives it orders, and it
 * carries them out in turn. A failure is kept for pl_writer_finish().
 */
#pragma once

#include "profile/build.h"
#include "profile/destination.h"

struct pl_writer;

/* With no destination there are no checkpoints, so the caller itself carries out the orders. */
int pl_writer_create(struct pl_writer **writer, struct pl_destination *destination);

/* Waits for the orders that are left. */
void pl_writer_destroy(struct pl_writer *writer);

/* As pl_profile_put() and pl_profile_clear(). The record and its texts are copied. */
void pl_writer_put(struct pl_writer *writer, enum pl_table_id table, const void *record);
void pl_writer_clear(struct pl_writer *writer, enum pl_table_id table);

/* It gives 0 or -ENOMEM. */
typedef int pl_writer_job(struct pl_profile *profile, void *context, const void *bytes,
			  size_t size);

/*
 * Has a function called with a copy of some bytes. From now on only the writer's thread may touch
 * `context`. The caller frees it, after the writer.
 */
void pl_writer_call(struct pl_writer *writer, pl_writer_job *job, void *context, const void *bytes,
		    size_t size);

/* Has the profile saved as it is after the orders so far. */
void pl_writer_save(struct pl_writer *writer, bool durable);

/* When the last save was done with, on CLOCK_MONOTONIC, or 0 while it is not. */
uint64_t pl_writer_saved_ns(const struct pl_writer *writer);

/* The bytes of the orders that are waiting. Feeds keep them below the limit. */
size_t pl_writer_backlog(struct pl_writer *writer);

#define PL_MOST_BACKLOG (64 << 20)

/* Waits until all orders so far are carried out. */
void pl_writer_wait(struct pl_writer *writer);

/* Without a destination: gives the profile as it is now, to be closed before the next order. */
int pl_writer_peek(struct pl_writer *writer, struct pl_window window, struct pl_profile **profile);

/* Waits, and hands over the profile, ready to be read and saved. */
int pl_writer_finish(struct pl_writer *writer, struct pl_profile **profile);

#include "profile/writer.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"

#define BATCH_BYTES (256 << 10) /* Orders gather up to this, so that the thread seldom wakes. */

/* Its bytes follow, and are padded to a multiple of 8. */
struct order {
	pl_writer_job *job;
	void *context;
	size_t size;
};

struct batch {
	struct batch *next;
	PL_VEC(char) orders;
};

struct pl_writer {
	struct pl_profile *profile;
	struct pl_destination *destination;
	uint64_t saved_ns;

	/* These belong to the thread that gives the orders. */
	struct batch *open;
	bool out_of_memory;
	bool has_thread;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct batch *first, **end; /* A batch stays in the list until it is done. */
	size_t waiting_bytes;
	bool stopping;
};

/* Later orders build on earlier ones, so after a failure none is carried out. */
static void carry_out(struct pl_writer *writer, struct batch *batch)
{
	for (size_t at = 0; at < batch->orders.count && !pl_profile_is_spoilt(writer->profile);) {
		const struct order *order = (const void *)(batch->orders.items + at);

		if (order->job(writer->profile, order->context, order + 1, order->size) != 0)
			pl_profile_spoil(writer->profile);
		at += sizeof(*order) + pl_round_up(order->size, 8);
	}
}

static void free_batch(struct batch *batch)
{
	if (batch)
		pl_vec_free(&batch->orders);
	free(batch);
}

static void *work(void *data)
{
	struct pl_writer *writer = data;
	bool has_warned = false;

	pthread_mutex_lock(&writer->lock);
	while (writer->first || !writer->stopping) {
		struct batch *batch = writer->first;

		if (!batch) {
			pthread_cond_wait(&writer->changed, &writer->lock);
			continue;
		}
		pthread_mutex_unlock(&writer->lock);
		carry_out(writer, batch);
		if (pl_profile_is_spoilt(writer->profile) && !has_warned) {
			dprintf(STDERR_FILENO,
				"perfloom: the last checkpoint is all that can be saved, for lack of "
				"memory or of temporary space\n");
			has_warned = true;
		}
		pthread_mutex_lock(&writer->lock);
		writer->waiting_bytes -= batch->orders.count;
		writer->first = batch->next;
		if (!writer->first)
			writer->end = &writer->first;
		free_batch(batch);
		pthread_cond_broadcast(&writer->changed);
	}
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

static void hand_over(struct pl_writer *writer)
{
	if (!writer->open)
		return;
	if (!writer->has_thread) {
		carry_out(writer, writer->open);
		writer->open->orders.count = 0;
		return;
	}
	pthread_mutex_lock(&writer->lock);
	writer->waiting_bytes += writer->open->orders.count;
	*writer->end = writer->open;
	writer->end = &pl_steal(&writer->open)->next;
	pthread_cond_broadcast(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
}

/* Gives room for the order's bytes, or NULL. After one order is lost, no later one may count. */
static char *add_order(struct pl_writer *writer, struct order order)
{
	if (writer->open && writer->open->orders.count >= BATCH_BYTES)
		hand_over(writer);
	if (!writer->open)
		writer->open = calloc(1, sizeof(*writer->open));

	struct batch *batch = writer->open;
	size_t size = sizeof(order) + pl_round_up(order.size, 8);

	writer->out_of_memory |=
		!batch || !pl_vec_reserve(&batch->orders.items, &batch->orders.capacity,
					  batch->orders.count + size, 1);
	if (writer->out_of_memory)
		return NULL;
	batch->orders.count += size;
	return mempcpy(batch->orders.items + batch->orders.count - size, &order, sizeof(order));
}

void pl_writer_call(struct pl_writer *writer, pl_writer_job *job, void *context, const void *bytes,
		    size_t size)
{
	char *room = add_order(writer, (struct order){ job, context, size });

	if (room && size)
		memcpy(room, bytes, size);
}

static const char **text_of(const void *record, const struct pl_schema_column *column)
{
	const char **text = pl_member(record, column);

	return column->type == PL_SQL_TEXT && *text ? text : NULL;
}

/* The members that only readers get come last in a record, and need no copy. */
static size_t stored_size(const struct pl_schema_table *table)
{
	size_t size = 0;

	pl_for_each_column(column, table)
		size = pl_max(size, (size_t)column->offset + column->size);
	return size;
}

/* The bytes are the record, and then its texts. */
static int put_row(struct pl_profile *profile, void *context, const void *bytes, size_t size)
{
	const struct pl_schema_table *table = context;
	const char *texts = (const char *)bytes + stored_size(table);
	union pl_row record;

	memcpy(&record, bytes, stored_size(table));
	pl_for_each_column(column, table) {
		if (text_of(&record, column)) {
			*text_of(&record, column) = texts;
			texts += strlen(texts) + 1;
		}
	}
	pl_profile_put(profile, (enum pl_table_id)(table - pl_schema), &record);
	return 0;
}

void pl_writer_put(struct pl_writer *writer, enum pl_table_id id, const void *record)
{
	const struct pl_schema_table *table = &pl_schema[id];
	size_t size = stored_size(table);

	pl_for_each_column(column, table)
		size += text_of(record, column) ? strlen(*text_of(record, column)) + 1 : 0;

	char *room = add_order(writer, (struct order){ put_row, (void *)table, size });

	if (!room)
		return;
	room = mempcpy(room, record, stored_size(table));
	pl_for_each_column(column, table)
		if (text_of(record, column))
			room = stpcpy(room, *text_of(record, column)) + 1;
}

static int clear_table(struct pl_profile *profile, void *context, const void *bytes, size_t size)
{
	pl_profile_clear(profile, *(const enum pl_table_id *)bytes);
	return 0;
}

void pl_writer_clear(struct pl_writer *writer, enum pl_table_id table)
{
	pl_writer_call(writer, clear_table, NULL, &table, sizeof(table));
}

/* If it fails, the last good checkpoint stays, and the next may do better. */
static int save(struct pl_profile *profile, void *context, const void *durable, size_t size)
{
	struct pl_writer *writer = context;

	if (pl_profile_commit(profile) == 0)
		pl_destination_save(writer->destination, profile, *(const bool *)durable);
	WRITE_ONCE(writer->saved_ns, pl_now_ns());
	return 0;
}

void pl_writer_save(struct pl_writer *writer, bool durable)
{
	WRITE_ONCE(writer->saved_ns, 0);
	pl_writer_call(writer, save, writer, &durable, sizeof(durable));
	hand_over(writer);
}

uint64_t pl_writer_saved_ns(const struct pl_writer *writer)
{
	return READ_ONCE(writer->saved_ns);
}

size_t pl_writer_backlog(struct pl_writer *writer)
{
	pthread_mutex_lock(&writer->lock);

	size_t bytes = writer->waiting_bytes;

	pthread_mutex_unlock(&writer->lock);
	return bytes;
}

void pl_writer_wait(struct pl_writer *writer)
{
	hand_over(writer);
	pthread_mutex_lock(&writer->lock);
	while (writer->first)
		pthread_cond_wait(&writer->changed, &writer->lock);
	pthread_mutex_unlock(&writer->lock);
}

int pl_writer_create(struct pl_writer **result, struct pl_destination *destination)
{
	struct pl_writer *writer = *result = malloc(sizeof(*writer));

	if (!writer)
		return pl_fail_memory();
	*writer = (struct pl_writer){ .destination = destination,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .changed = PTHREAD_COND_INITIALIZER,
				      .end = &writer->first };
	PL_TRY(pl_profile_create(&writer->profile));
	writer->has_thread =
		destination && pl_start_thread(&writer->thread, "perfloom-write", work, writer);
	return 0;
}

int pl_writer_peek(struct pl_writer *writer, struct pl_window window, struct pl_profile **profile)
{
	pl_writer_wait(writer);
	return writer->out_of_memory ? pl_fail_memory() :
				       pl_profile_peek(writer->profile, window, profile);
}

int pl_writer_finish(struct pl_writer *writer, struct pl_profile **profile)
{
	pl_writer_wait(writer);
	if (writer->out_of_memory)
		return pl_fail_memory();
	PL_TRY(pl_profile_finish(writer->profile));
	*profile = pl_steal(&writer->profile);
	return 0;
}

void pl_writer_destroy(struct pl_writer *writer)
{
	if (!writer)
		return;
	if (writer->has_thread) {
		pthread_mutex_lock(&writer->lock);
		writer->stopping = true;
		pthread_cond_broadcast(&writer->changed);
		pthread_mutex_unlock(&writer->lock);
		pthread_join(writer->thread, NULL);
	}
	free_batch(writer->open);
	pl_profile_close(writer->profile);
	free(writer);
}

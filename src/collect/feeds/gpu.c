/*
 * The feed of GPU kernels, copies and waits. It empties the channel's slots as the program runs, so
 * they are no limit.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/stand_ins.h"
#include "channel/dispatches.h"
#include "collect/feeds/samples/sampling.h"
#include "symbols/demangle.h"

/* What a text in the channel stands for depends on the field that leads to it. */
enum text_kind {
	KERNEL,
	DEVICE,
	CALL,
	COUNTER,
	NOTE,
	REASON,
	NR_TEXT_KINDS
};

struct gpu_feed {
	struct pl_feed feed;
	struct pl_cursor cursor;
	uint64_t newest_block, newest_note;
	PL_VEC(struct block {
		struct pl_dispatch *slots;
		pid_t pid;
		uint64_t found_ns;
	})
	blocks;

	struct pl_names texts[NR_TEXT_KINDS]; /* Their ids are those of the profile's rows. */
	PL_MAP(struct text_id {
		struct {
			uint64_t offset;
			uint32_t kind, backend;
		} key;
		uint32_t id;
	})
	text_ids;
	PL_MAP(struct queue {
		struct {
			uint64_t process_id, queue;
		} key;
		uint64_t number;
	})
	queues;
	PL_MAP(struct queue_count {
		uint64_t key; /* the id of a process */
		uint64_t count;
	})
	nr_queues;
	/* The launches that a checkpoint has written before they were complete. */
	PL_MAP(struct early_row {
		const void *key; /* the slot */
		enum pl_table_id table;
		uint64_t id;
	})
	early_rows;
	/* The processes whose agent has ceased, by the reason. The earliest of each is named. */
	PL_MAP(struct cessation {
		uint32_t key; /* the id of the reason */
		pid_t pid;
		uint64_t since_ns, count;
	})
	cessations;
	uint64_t nr_rows[PL_NR_TABLES];
	uint64_t nr_untimed, nr_timed, nr_without_stack;
};

static struct gpu_feed *self_of(struct pl_feed *feed)
{
	return container_of(feed, struct gpu_feed, feed);
}

static void write_device(struct pl_run *run, uint32_t id, uint8_t backend, const char *text)
{
	static const char *const backends[PL_NR_BACKENDS] = { "opencl", "cuda", "hip" };
	const char *end = strchrnul(text, '\n');
	struct utsname system;
	char name[512];

	uname(&system);
	snprintf(name, sizeof(name), "%.*s", (int)(end - text), text);
	pl_writer_put(run->writer,
		      PL_ROW(device, &(pl_device_row){ id, backends[backend], name, end + !!*end,
						       system.nodename }));
}

static void write_text(struct gpu_feed *self, enum text_kind kind, uint32_t id, uint8_t backend)
{
	struct pl_run *run = self->feed.run;
	const char *text = pl_names_text(&self->texts[kind], id);
	pl_autofree char *demangled = kind == KERNEL ? pl_demangle(text) : NULL;

	if (kind == KERNEL)
		pl_writer_put(run->writer,
			      PL_ROW(kernel, &(pl_kernel_row){ id, demangled ?: text, text }));
	else if (kind == DEVICE)
		write_device(run, id, backend, text + 1);
	else if (kind == COUNTER)
		pl_writer_put(run->writer, PL_ROW(gpu_counter, &(pl_gpu_counter_row){ id, text }));
	else if (kind == NOTE)
		pl_run_note(run, "gpu", "%s", text);
}

/* These two give an id, 0 past the limit of counters, or an error. */

static int id_of_text(struct gpu_feed *self, enum text_kind kind, const char *text, uint8_t backend)
{
	size_t known = pl_names_count(&self->texts[kind]);
	uint32_t id = pl_names_add(&self->texts[kind], text, strlen(text));

	if (!id || (kind == COUNTER && id > PL_MAX_DISPATCH_COUNTERS))
		return id ? 0 : -ENOMEM;
	if (id > known)
		write_text(self, kind, id, backend);
	return (int)id;
}

static int id_at(struct gpu_feed *self, enum text_kind kind, uint64_t offset, uint8_t backend)
{
	struct text_id *known = pl_map_get(&self->text_ids, { offset, kind, backend });

	if (!known || known->id)
		return known ? (int)known->id : -ENOMEM;

	const struct pl_text *head = pl_cursor_take(&self->cursor, offset, sizeof(*head));
	size_t length = head ? pl_min(READ_ONCE(head->length), PL_MAX_TEXT) : 0;
	const char *bytes =
		length ? pl_cursor_take(&self->cursor, offset + sizeof(*head), length) : NULL;
	pl_autofree char *text = calloc(1, length + 2);

	if (!text)
		return pl_fail_memory();
	/*
	 * Two back ends can have devices of one name, so a device's text starts with its back end.
	 */
	*text = (char)('0' + backend);
	if (bytes)
		memcpy(text + 1, bytes, length);

	int id = id_of_text(self, kind, text + (kind != DEVICE), backend);

	known->id = id < 0 ? 0 : (uint32_t)id;
	return id;
}

/* Queues are numbered from 1 in each process. Gives 0 if there is no memory. */
static uint64_t number_of_queue(struct gpu_feed *self, uint64_t process_id, uint64_t handle)
{
	struct queue *queue = pl_map_get(&self->queues, { process_id, handle });
	struct queue_count *count =
		queue && !queue->number ? pl_map_get(&self->nr_queues, process_id) : NULL;

	if (count)
		queue->number = ++count->count;
	return queue ? queue->number : 0;
}

static int write_counters(struct gpu_feed *self, uint64_t dispatch_id, uint64_t offset)
{
	const struct pl_dispatch_counters *head =
		pl_cursor_take(&self->cursor, offset, sizeof(*head));
	size_t count = head ? pl_min(READ_ONCE(head->count), PL_MAX_DISPATCH_COUNTERS) : 0;
	const struct pl_dispatch_counter *items =
		count ? pl_cursor_take(&self->cursor, offset + sizeof(*head),
				       count * sizeof(*items)) :
			NULL;

	for (size_t i = 0; items && i < count; i++) {
		struct pl_dispatch_counter item = items[i];
		int id = id_at(self, COUNTER, item.name, 0);

		PL_TRY(id);
		if (id && isfinite(item.value) && item.value >= 0)
			pl_writer_put(self->feed.run->writer,
				      PL_ROW(dispatch_count,
					     &(pl_dispatch_count_row){ dispatch_id, (uint64_t)id,
								       item.value }));
	}
	return 0;
}

static bool is_timed(const struct pl_dispatch *d)
{
	return d->state == PL_DISPATCH_TIMED && d->end_ns >= d->start_ns;
}

static enum pl_table_id table_of(const struct pl_dispatch *d)
{
	return d->kind == PL_WORK_KERNEL ? PL_TABLE_dispatch :
	       d->kind == PL_WORK_WAIT	 ? PL_TABLE_gpu_wait :
	       d->kind == PL_WORK_PAUSE	 ? PL_TABLE_gpu_pause :
					   PL_TABLE_copy;
}

static bool is_on_device(const struct pl_dispatch *d)
{
	return d->kind != PL_WORK_WAIT && d->kind != PL_WORK_PAUSE;
}

static uint64_t size_of(uint32_t size)
{
	return size == PL_UNKNOWN_SIZE ? PERFLOOM_UNKNOWN : size;
}

static bool takes_stacks(const struct pl_run *run)
{
	return run->sampling && run->sampling->launch_stacks;
}

static void put_launch(struct gpu_feed *self, const struct pl_launch_row *launch)
{
	struct pl_run *run = self->feed.run;

	if (launch->stack && takes_stacks(run))
		pl_sample_store_put_launch(run->sampling->store, run->writer, launch);
	else if (launch->is_copy)
		pl_writer_put(run->writer, PL_ROW(copy, &launch->copy));
	else
		pl_writer_put(run->writer, PL_ROW(dispatch, &launch->dispatch));
}

/* `row` has the columns that kernels share with copies. */
static int write_kernel(struct gpu_feed *self, const struct pl_dispatch *d, pl_dispatch_row *row)
{
	int kernel = id_at(self, KERNEL, d->name, 0);
	struct pl_kernel_resources resources = d->resources;

	PL_TRY(kernel);
	row->kernel_id = (uint64_t)kernel;
	for (int i = 0; i < 3; i++) {
		row->grid[i] = d->grid[i] ?: PERFLOOM_UNKNOWN;
		row->group[i] = d->group[i] ?: PERFLOOM_UNKNOWN;
	}
	if (!d->has_resources)
		memset(&resources, 0xff, sizeof(resources));
	row->local_bytes = size_of(d->local_bytes);
	row->registers = size_of(resources.registers);
	row->accumulators = size_of(resources.accumulators);
	row->scalar_registers = size_of(resources.scalar_registers);
	row->scratch_bytes = size_of(resources.scratch_bytes);
	put_launch(self, &(struct pl_launch_row){ d->site.stack, .dispatch = *row });
	return write_counters(self, row->id, d->counters);
}

static void write_copy(struct gpu_feed *self, const struct pl_dispatch *d,
		       const pl_dispatch_row *shared)
{
	static const char *const directions[] = {
		[PL_WORK_TO_DEVICE] = "to-device",
		[PL_WORK_TO_HOST] = "to-host",
		[PL_WORK_ON_DEVICE] = "on-device",
		[PL_WORK_FILL] = "fill",
	};
	const pl_copy_row row = {
		.id = shared->id,
		.thread_id = shared->thread_id,
		.device_id = shared->device_id,
		.region_id = shared->region_id,
		.queue = shared->queue,
		.direction = directions[d->kind],
		.bytes = d->bytes == PL_UNKNOWN_BYTES ? PERFLOOM_UNKNOWN : d->bytes,
		.launch_ns = shared->launch_ns,
		.start_ns = shared->start_ns,
		.end_ns = shared->end_ns,
		.status = shared->status,
		.error = shared->error,
	};

	put_launch(self, &(struct pl_launch_row){ d->site.stack, true, .copy = row });
}

static int write_device_work(struct gpu_feed *self, const struct pl_task *task,
			     const struct pl_dispatch *d, uint64_t id)
{
	struct pl_run *run = self->feed.run;
	int device = id_at(self, DEVICE, d->device, d->backend);
	uint64_t queue = number_of_queue(self, task->process->id, d->queue);
	bool failed = d->state == PL_DISPATCH_FAILED;

	if (!queue || device < 0)
		return pl_fail_memory();

	pl_dispatch_row row = {
		.id = id,
		.thread_id = task->id,
		.device_id = (uint64_t)device,
		.region_id = pl_region_of_node(&run->regions, d->site.region),
		.status = is_timed(d) ? "ok" :
			  failed      ? "failed" :
					"untimed",
		.error = failed ? d->error : 0,
		.queue = queue,
		.launch_ns = pl_run_time(run, d->site.time_ns),
		.start_ns = is_timed(d) ? pl_run_time(run, d->start_ns) : PERFLOOM_UNKNOWN,
	};

	row.end_ns = is_timed(d) ? row.start_ns + (d->end_ns - d->start_ns) : PERFLOOM_UNKNOWN;
	self->nr_timed += is_timed(d);
	self->nr_without_stack += is_timed(d) && !d->site.stack;
	if (d->kind == PL_WORK_KERNEL)
		return write_kernel(self, d, &row);
	write_copy(self, d, &row);
	return 0;
}

static int add_cessation(struct gpu_feed *self, pid_t pid, const struct pl_dispatch *pause)
{
	int reason = id_at(self, REASON, pause->name, 0);

	PL_TRY(reason);

	struct cessation *first = pl_map_get(&self->cessations, (uint32_t)reason);

	if (!first)
		return pl_fail_memory();
	if (!first->count++ || pause->site.time_ns < first->since_ns) {
		first->pid = pid;
		first->since_ns = pause->site.time_ns;
	}
	return 0;
}

static void tell_of_cessations(struct gpu_feed *self)
{
	pl_vec_for_each(first, &self->cessations) {
		char others[64] = "";

		if (first->count > 1)
			snprintf(others, sizeof(others), " (and later in %" PRIu64 " more)",
				 first->count - 1);
		pl_run_loss(
			self->feed.run, "gpu-ceased", first->count,
			"From %.3f s on, GPU kernels, copies and their times are missing in process %d%s: %s.",
			(double)pl_run_time(self->feed.run, first->since_ns) / NS_PER_S, first->pid,
			others, pl_names_text(&self->texts[REASON], first->key));
	}
}

static int write_host_time(struct gpu_feed *self, const struct pl_task *task,
			   const struct pl_dispatch *d, uint64_t id)
{
	struct pl_run *run = self->feed.run;
	uint64_t start_ns = pl_run_time(run, d->site.time_ns);
	uint64_t end_ns = is_timed(d) ? pl_run_time(run, d->end_ns) : PERFLOOM_UNKNOWN;

	if (d->kind == PL_WORK_PAUSE) {
		pl_writer_put(
			run->writer,
			PL_ROW(gpu_pause, &(pl_gpu_pause_row){ id, task->id, start_ns, end_ns }));
		return d->name && d->state == PL_DISPATCH_UNTIMED ?
			       add_cessation(self, task->process->pid, d) :
			       0;
	}

	int call = id_at(self, CALL, d->name, 0);

	PL_TRY(call);

	const pl_gpu_wait_row row = { id,
				      task->id,
				      pl_region_of_node(&run->regions, d->site.region),
				      pl_names_text(&self->texts[CALL], (uint32_t)call),
				      start_ns,
				      end_ns };

	pl_writer_put(run->writer, PL_ROW(gpu_wait, &row));
	return 0;
}

struct row_name {
	enum pl_table_id table;
	uint64_t id;
};

static int remove_row(struct pl_profile *profile, void *context, const void *data, size_t size)
{
	const struct row_name *row = data;

	pl_profile_remove(profile, row->table, row->id);
	return 0;
}

/* One that is not complete gets a row with no times, which is replaced when it is. */
static int take_launch(struct gpu_feed *self, pid_t pid, const void *slot,
		       const struct pl_dispatch *d)
{
	struct pl_run *run = self->feed.run;
	struct early_row *early = pl_map_find(&self->early_rows, slot);
	struct row_name row = { table_of(d), self->nr_rows[table_of(d)] + 1 };

	if (early) {
		bool stays = d->state != PL_DISPATCH_WITHDRAWN && early->table == row.table;

		if (stays)
			row.id = early->id;
		else
			pl_writer_call(run->writer, remove_row, NULL,
				       &(struct row_name){ early->table, early->id }, sizeof(row));
		pl_map_remove(&self->early_rows, early);
	}
	if (d->state > PL_DISPATCH_WITHDRAWN || d->backend >= PL_NR_BACKENDS ||
	    d->kind >= PL_NR_WORK_KINDS || !pl_is_pid(d->site.tid)) {
		pl_cursor_fail(&self->cursor);
		return 0;
	}
	if (d->state == PL_DISPATCH_WITHDRAWN)
		return 0;
	if (d->state == PL_DISPATCH_LAUNCHED) {
		if (!(early = pl_map_get(&self->early_rows, slot)))
			return -ENOMEM;
		early->table = row.table;
		early->id = row.id;
	}
	if (d->state != PL_DISPATCH_LAUNCHED || run->finished)
		self->nr_untimed +=
			is_on_device(d) && !is_timed(d) && d->state != PL_DISPATCH_FAILED;
	self->nr_rows[row.table] = pl_max(self->nr_rows[row.table], row.id);

	const struct pl_task *task =
		pl_tree_find_or_add(&run->tree, pid, d->site.tid, d->site.time_ns);

	if (!task)
		return pl_fail_memory();
	return is_on_device(d) ? write_device_work(self, task, d, row.id) :
				 write_host_time(self, task, d, row.id);
}

/* Takes the launches from before a time whose state is in a range. */
static int take_launches(struct gpu_feed *self, uint8_t first_state, uint8_t last_state,
			 uint64_t until_ns)
{
	pl_vec_for_each(block, &self->blocks) {
		for (struct pl_dispatch *slot = block->slots; slot < block->slots + PL_BLOCK_SLOTS;
		     slot++) {
			uint8_t state = PL_FOLLOW(slot->state);

			if (state < first_state || state > last_state)
				continue;

			struct pl_dispatch copy = *slot;

			copy.state = state;
			if (copy.site.time_ns > until_ns)
				continue;
			PL_TRY(take_launch(self, block->pid, slot, &copy));
			if (state != PL_DISPATCH_LAUNCHED)
				PL_LINK(slot->state, PL_DISPATCH_FREE);
		}
	}
	return 0;
}

static bool is_empty(const struct block *block)
{
	for (size_t i = 0; i < PL_BLOCK_SLOTS; i++)
		if (READ_ONCE(block->slots[i].state) != PL_DISPATCH_FREE)
			return false;
	return true;
}

/* The tree has to be newer than a block, or it might know only an earlier process with that pid. */
static void forget_spent_blocks(struct gpu_feed *self, uint64_t until_ns)
{
	for (size_t i = self->blocks.count; i--;) {
		const struct block *block = &self->blocks.items[i];
		const struct pl_process *owner = pl_tree_process(&self->feed.run->tree, block->pid);

		if (block->found_ns < until_ns && owner && owner->end_ns && is_empty(block))
			pl_vec_drop(&self->blocks, i);
	}
}

static int find_new_blocks(struct gpu_feed *self, const struct pl_channel_header *header)
{
	uint64_t known = self->newest_block;

	self->newest_block = PL_FOLLOW(header->dispatches);
	for (uint64_t at = self->newest_block; at != known;) {
		struct pl_dispatch_block *block =
			pl_cursor_take_sparse(&self->cursor, at, sizeof(*block), 4096);
		pid_t pid = block ? READ_ONCE(block->pid) : 0;

		if (!pl_is_pid(pid) || block->magic != PL_DISPATCH_MAGIC) {
			pl_cursor_fail(&self->cursor);
			break;
		}
		PL_TRY(pl_vec_push(&self->blocks,
				   (struct block){ block->slots, pid, pl_now_ns() }));
		at = READ_ONCE(block->next);
	}
	return 0;
}

static int take_new_notes(struct gpu_feed *self, const struct pl_channel_header *header)
{
	pl_autovec PL_VEC(uint64_t) texts = { 0 };
	uint64_t known = self->newest_note;
	const struct pl_agent_note *note;

	self->newest_note = PL_FOLLOW(header->notes);
	for (uint64_t at = self->newest_note;
	     at != known && (note = pl_cursor_take(&self->cursor, at, sizeof(*note)));
	     at = READ_ONCE(note->next))
		PL_TRY(pl_vec_push(&texts, READ_ONCE(note->text)));
	while (texts.count)
		PL_TRY(id_at(self, NOTE, texts.items[--texts.count], 0));
	return 0;
}

static int prepare(struct pl_feed *feed)
{
	struct pl_channel_header *header = feed->run->channel.header;

	if (header)
		header->gpu_capture = feed->run->options->gpu_capture;
	return 0;
}

/* While the writer is behind, launches wait in the channel, which has room for many. */
static int drain(struct pl_feed *feed, uint64_t until_ns)
{
	struct gpu_feed *self = self_of(feed);
	struct pl_run *run = feed->run;
	const struct pl_channel_header *header = run->channel.header;

	if (!header || !(READ_ONCE(header->dispatches) || READ_ONCE(header->notes)) ||
	    (!run->finished && pl_writer_backlog(run->writer) > PL_MOST_BACKLOG / 2))
		return 0;
	/* A counter that never gets a value has its column all the same. */
	pl_vec_for_each(name, &run->options->pmc)
		if (!pl_pmc_is_common(*name))
			PL_TRY(id_of_text(self, COUNTER, *name, 0));
	self->cursor = pl_channel_cursor(&run->channel);
	forget_spent_blocks(self, until_ns);
	PL_TRY(find_new_blocks(self, header));
	PL_TRY(take_new_notes(self, header));
	return take_launches(self, PL_DISPATCH_TIMED, UINT8_MAX, until_ns);
}

static int checkpoint(struct pl_feed *feed)
{
	struct gpu_feed *self = self_of(feed);
	struct pl_run *run = feed->run;
	uint64_t dropped =
		run->channel.header ? READ_ONCE(run->channel.header->launches_dropped) : 0;

	/* A process that outlives the command may have completed launches since the last drain. */
	PL_TRY(run->finished ? take_launches(self, PL_DISPATCH_LAUNCHED, UINT8_MAX, UINT64_MAX) :
			       take_launches(self, PL_DISPATCH_LAUNCHED, PL_DISPATCH_LAUNCHED,
					     run->end_ns));
	tell_of_cessations(self);
	if (dropped)
		pl_run_loss(run, "launches", dropped,
			    "%" PRIu64 " kernel launches were dropped, since a buffer ran full.",
			    dropped);
	if (self->nr_without_stack && takes_stacks(run))
		pl_run_loss(run, "launch-stacks", self->nr_without_stack,
			    "%" PRIu64 " of %" PRIu64 " launches and copies have no stack, "
			    "and their GPU time stands under " PL_NO_STACK_FUNCTION ". "
			    "Where new stacks come by the thousand a second, only a sample of them "
			    "is taken. A seccomp filter or a low 'ulimit -f' can keep all out.",
			    self->nr_without_stack, self->nr_timed);
	return 0;
}

static int finish(struct pl_feed *feed)
{
	uint64_t count = self_of(feed)->nr_untimed;

	if (count)
		pl_run_loss(
			feed->run, "launch-times", count,
			"%" PRIu64
			" kernel launches have no times: their process ended first, or the runtime gave none.",
			count);
	return 0;
}

static void destroy(struct pl_feed *feed)
{
	struct gpu_feed *self = self_of(feed);

	pl_vec_free(&self->blocks);
	for (int kind = 0; kind < NR_TEXT_KINDS; kind++)
		pl_names_free(&self->texts[kind]);
	pl_map_free(&self->text_ids);
	pl_map_free(&self->queues);
	pl_map_free(&self->nr_queues);
	pl_map_free(&self->early_rows);
	pl_map_free(&self->cessations);
}

const struct pl_feed_kind pl_gpu_feed = {
	sizeof(struct gpu_feed), prepare, drain, checkpoint, finish, destroy
};

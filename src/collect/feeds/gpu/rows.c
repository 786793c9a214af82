/* Turns a slot of the channel into the row of a kernel, a copy, a wait or a pause. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/stand_ins.h"
#include "collect/feeds/gpu/state.h"
#include "collect/feeds/samples/sampling.h"

/* Queues are numbered from 1 in each process. Gives 0 if there is no memory. */
static uint64_t number_of_queue(struct pl_gpu_state *self, uint64_t process_id, uint64_t handle)
{
	struct queue *queue = pl_map_get(&self->queues, { process_id, handle });
	struct queue_count *count =
		queue && !queue->number ? pl_map_get(&self->nr_queues, process_id) : NULL;

	if (count)
		queue->number = ++count->count;
	return queue ? queue->number : 0;
}

static int write_counters(struct pl_gpu_state *self, uint64_t dispatch_id, uint64_t offset)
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
		int id = pl_gpu_text_id_at(self, PL_TEXT_COUNTER, item.name, 0);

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

static void put_launch(struct pl_gpu_state *self, const struct pl_launch_row *launch)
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
static int write_kernel(struct pl_gpu_state *self, const struct pl_dispatch *d,
			pl_dispatch_row *row)
{
	int kernel = pl_gpu_text_id_at(self, PL_TEXT_KERNEL, d->name, 0);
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

static void write_copy(struct pl_gpu_state *self, const struct pl_dispatch *d,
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

static int write_device_work(struct pl_gpu_state *self, const struct pl_task *task,
			     const struct pl_dispatch *d, uint64_t id)
{
	struct pl_run *run = self->feed.run;
	int device = pl_gpu_text_id_at(self, PL_TEXT_DEVICE, d->device, d->backend);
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

static int add_cessation(struct pl_gpu_state *self, pid_t pid, const struct pl_dispatch *pause)
{
	int reason = pl_gpu_text_id_at(self, PL_TEXT_REASON, pause->name, 0);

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

static void tell_of_cessations(struct pl_gpu_state *self)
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
			others, pl_names_text(&self->texts[PL_TEXT_REASON], first->key));
	}
}

static int write_host_time(struct pl_gpu_state *self, const struct pl_task *task,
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

	int call = pl_gpu_text_id_at(self, PL_TEXT_CALL, d->name, 0);

	PL_TRY(call);

	const pl_gpu_wait_row row = { id,
				      task->id,
				      pl_region_of_node(&run->regions, d->site.region),
				      pl_names_text(&self->texts[PL_TEXT_CALL], (uint32_t)call),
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

int pl_gpu_write_row(struct pl_gpu_state *self, pid_t pid, const void *slot,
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

void pl_gpu_note_losses(struct pl_gpu_state *self)
{
	struct pl_run *run = self->feed.run;

	tell_of_cessations(self);
	if (self->nr_without_stack && takes_stacks(run))
		pl_run_loss(run, "launch-stacks", self->nr_without_stack,
			    "%" PRIu64 " of %" PRIu64 " launches and copies have no stack, "
			    "and their GPU time stands under " PL_NO_STACK_FUNCTION ". "
			    "Where new stacks come by the thousand a second, only a sample of them "
			    "is taken. A seccomp filter or a low 'ulimit -f' can keep all out.",
			    self->nr_without_stack, self->nr_timed);
}

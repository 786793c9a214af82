/* Merges the records of all rings by time, and applies them to the tree. */
#include <string.h>

#include "collect/follow/perf.h"
#include "collect/sampling.h"

struct sample_id {
	uint32_t pid, tid;
	uint64_t time;
};

struct task_record {
	uint32_t pid, ppid, tid, ptid;
	uint64_t time;
};

struct read_record {
	uint32_t pid, tid;
	struct pl_reading reading;
};

struct source {
	struct pl_perf_follower *self;
	size_t anchor;	   /* of a tap's ring; 0 for a CPU's */
	unsigned int slot; /* of a tap's ring, or one of samples */
};

static struct pl_perf_task *state_of(const struct pl_task *task)
{
	return task->extra;
}

static bool decode_body(struct pl_happening *h, const void *body, size_t size,
			const struct source *source)
{
	const struct task_record *task = body;
	const struct read_record *read = body;
	const uint32_t *ids = body;

	switch (h->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		if (size < sizeof(*task))
			return false;
		h->pid = (pid_t)task->pid;
		h->tid = (pid_t)task->tid;
		h->ppid = (pid_t)task->ppid;
		h->ptid = (pid_t)task->ptid;
		return true;
	case PERF_RECORD_COMM:
		if (size < 2 * sizeof(*ids))
			return false;
		h->pid = (pid_t)ids[0];
		h->tid = (pid_t)ids[1];
		memcpy(h->name, ids + 2, pl_min(size - 2 * sizeof(*ids), PL_COMM_SIZE - 1));
		return true;
	case PERF_RECORD_READ:
		if (size < sizeof(*read) || !source->anchor)
			return false;
		h->pid = (pid_t)read->pid;
		h->tid = (pid_t)read->tid;
		h->anchor = source->anchor;
		h->slot = source->slot;
		h->reading = read->reading;
		return true;
	case PERF_RECORD_MMAP2:
		h->mapping = pl_is_pid(h->pid) && pl_is_pid(h->tid) ?
				     pl_perf_decode_mapping(body, size) :
				     NULL;
		return h->mapping;
	case PERF_RECORD_SAMPLE:
		if (size < sizeof(uint64_t))
			return false;
		h->slot = source->slot;
		h->reading.value = *(const uint64_t *)body; /* the period */
		return true;
	default:
		return h->type == PERF_RECORD_SWITCH &&
		       (source->self->traced || (h->misc & PERF_RECORD_MISC_SWITCH_OUT));
	}
}

static int enqueue(const struct perf_event_header *record, void *data)
{
	const struct source *source = data;

	if (record->size < sizeof(*record) + sizeof(struct sample_id))
		return 0;

	size_t size = record->size - sizeof(*record) - sizeof(struct sample_id);
	/* A sample starts with the fields that all other records end with. */
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	const char *bytes = (const char *)(record + 1);
	const struct sample_id *id = (const void *)(is_sample ? bytes : bytes + size);
	struct pl_happening h;

	memset(&h, 0, sizeof(h));
	h.time_ns = id->time;
	h.order = source->self->arrivals++;
	h.type = (uint16_t)record->type;
	h.misc = record->misc;
	h.pid = (pid_t)id->pid;
	h.tid = (pid_t)id->tid;
	if (!decode_body(&h, is_sample ? bytes + sizeof(*id) : bytes, size, source) || h.pid <= 0 ||
	    h.pid > PL_MAX_PID || h.tid <= 0 || h.tid > PL_MAX_PID)
		return 0;

	/* Most samples are of a thread that is known, and so need not wait to be sorted. */
	struct pl_task *task =
		is_sample ? pl_tree_task(&source->self->follower.run->tree, h.tid) : NULL;

	if (!task || task->end_ns)
		return pl_vec_push(&source->self->pending, h);
	state_of(task)->counts[h.slot].sampled += h.reading.value;
	return 0;
}

static int compare_times(const void *left, const void *right)
{
	const struct pl_happening *a = left, *b = right;

	return a->time_ns != b->time_ns ? pl_compare(a->time_ns, b->time_ns) :
					  (int32_t)(a->order - b->order);
}

static int apply_fork(struct pl_tree *tree, const struct pl_happening *h)
{
	struct pl_task *parent = pl_tree_task(tree, h->ptid), *task = pl_tree_task(tree, h->tid);
	const char *name = parent ? parent->name : "";

	/* Attaching can find a thread in /proc whose birth the kernel has also recorded. */
	if (task && !task->end_ns && task->process->pid == h->pid)
		return 0;
	if (h->pid == h->tid) {
		task = pl_tree_add_process(tree, h->pid, h->ppid, name, h->time_ns);
		if (task && parent)
			pl_copy_name(task->process->command, parent->process->command);
	} else {
		task = pl_tree_find_or_add(tree, h->pid, h->pid, h->time_ns);
		task = task ? pl_tree_add_task(tree, task->process, h->tid, name, h->time_ns) :
			      NULL;
	}
	if (task && parent)
		state_of(task)->anchor = state_of(parent)->anchor;
	return task ? 0 : -ENOMEM;
}

static void apply_name(struct pl_tree *tree, struct pl_task *task, const struct pl_happening *h)
{
	if (h->misc & PERF_RECORD_MISC_COMM_EXEC) {
		/* An exec ends all other threads, and the one that is left takes the first one's
		 * tid. */
		for (struct pl_task *other = task->process->threads; task->end_ns && other;
		     other = other->next)
			if (!other->end_ns) {
				other->earlier = task;
				task = tree->by_tid[h->tid] = other;
			}

		pl_copy_name(task->process->command, h->name);
	}
	pl_copy_name(task->name, h->name);
}

static void apply_cpu_time(struct pl_task *task, const struct pl_happening *h)
{
	struct pl_perf_task *state = state_of(task);
	bool switched = h->type == PERF_RECORD_SWITCH,
	     out = switched && (h->misc & PERF_RECORD_MISC_SWITCH_OUT);
	/* A command's events begin at its exec, and those of a running thread when we attach. */
	bool unseen = !state->on_cpu_since && !state->on_cpu_ns;

	if (out || h->type == PERF_RECORD_EXIT) {
		if (state->on_cpu_since || (unseen && task->start_ns))
			state->on_cpu_ns +=
				pl_minus(h->time_ns, unseen ? task->start_ns : state->on_cpu_since);
		state->on_cpu_since = 0;
		state->switches += out;
	} else if (switched || (unseen && h->type == PERF_RECORD_COMM &&
				(h->misc & PERF_RECORD_MISC_COMM_EXEC))) {
		state->on_cpu_since = h->time_ns;
	}
}

static int apply(struct pl_tree *tree, const struct pl_happening *h)
{
	if (h->type == PERF_RECORD_FORK)
		return apply_fork(tree, h);

	struct pl_task *task = pl_tree_find_or_add(tree, h->pid, h->tid, h->time_ns);

	if (!task)
		return -ENOMEM;

	struct pl_perf_task *state = state_of(task);

	apply_cpu_time(task, h);
	if (h->type == PERF_RECORD_SAMPLE) {
		state->counts[h->slot].sampled += h->reading.value;
	} else if (h->type == PERF_RECORD_COMM) {
		apply_name(tree, task, h);
		if (h->misc & PERF_RECORD_MISC_COMM_EXEC)
			return pl_vec_push(&task->process->execs, h->time_ns);
	} else if (h->type == PERF_RECORD_READ) {
		state->anchor = h->anchor;
		state->counts[h->slot].parts++;
		pl_add_part(&state->counts[h->slot].sum, h->reading);
	}
	if (h->type == PERF_RECORD_READ || h->type == PERF_RECORD_EXIT)
		pl_task_end(task, h->time_ns);
	return 0;
}

/* The samples from before a change to an address space have to be unwound before it is made. */
static int apply_with_samples(struct pl_perf_follower *self, const struct pl_happening *h)
{
	struct pl_run *run = self->follower.run;
	struct pl_sampling *sampling = pl_kernel_sampling(run);
	pl_autofree struct pl_mapping *mapping = h->type == PERF_RECORD_MMAP2 ? h->mapping : NULL;
	bool is_exec = h->type == PERF_RECORD_COMM && (h->misc & PERF_RECORD_MISC_COMM_EXEC);
	bool is_fork = h->type == PERF_RECORD_FORK && h->pid == h->tid;

	if (!sampling || !(mapping || is_exec || is_fork || h->type == PERF_RECORD_EXIT ||
			   h->type == PERF_RECORD_READ))
		return apply(&run->tree, h);

	int err = pl_perf_take_stacks(self, h->time_ns);

	if (!err && !mapping)
		err = apply(&run->tree, h);

	const struct pl_process *process = pl_tree_process(&run->tree, h->pid);

	if (mapping)
		pl_unwinder_map(sampling->unwinder, h->pid, mapping);
	else if (is_fork)
		pl_unwinder_fork(sampling->unwinder, h->ppid, h->pid);
	else if (is_exec || (process && process->end_ns))
		pl_unwinder_forget(sampling->unwinder, h->pid);
	return err;
}

static int read_rings(struct pl_perf_follower *self)
{
	int err = 0;

	for (size_t i = 0; !err && i < self->nr_cpus * self->nr_kinds; i++) {
		struct source source = {
			self, 0, (unsigned int)pl_minus(i % self->nr_kinds, PL_RING_SAMPLES)
		};

		if (self->cpu_rings[i].ring.page && i % self->nr_kinds != PL_RING_STACKS)
			err = pl_ring_drain(&self->cpu_rings[i].ring, enqueue, &source);
	}
	pl_vec_for_each(tap, &self->taps)
		if (!err && tap->ring.page)
			err = pl_ring_drain(&tap->ring, enqueue,
					    &(struct source){ self, tap->anchor, tap->slot });
	return err;
}

/*
 * `until_ns` was taken before the rings are read. Whatever led to a record that is no later than
 * that has been written by then, on whichever CPU. Later records wait for the next round.
 */
int pl_perf_replay(struct pl_perf_follower *self, uint64_t until_ns)
{
	int err = read_rings(self);
	size_t done = 0;

	pl_vec_sort(&self->pending, compare_times);
	while (!err && done < self->pending.count && self->pending.items[done].time_ns <= until_ns)
		err = apply_with_samples(self, &self->pending.items[done++]);
	self->pending.count -= done;
	if (done)
		memmove(self->pending.items, self->pending.items + done,
			self->pending.count * sizeof(self->pending.items[0]));
	return err ? err : pl_perf_take_stacks(self, until_ns);
}

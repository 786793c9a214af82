/* Applies the kernel's records to the tree. They come in order of time. */
#include <limits.h>

#include "collect/follow/perf.h"
#include "unwind/unwind.h"

/* A sample starts with this, and all other records end with it. */
struct sample_id {
	uint32_t pid, tid;
	uint64_t time;
};

/* A record, with its body apart. */
struct record {
	const struct pl_tap *tap;
	size_t kind; /* of its ring */
	uint32_t type;
	uint16_t misc;
	pid_t pid, tid;
	uint64_t time_ns;
	const union {
		struct {
			uint32_t pid, ppid, tid, ptid;
		} task;
		struct {
			uint32_t pid, tid;
			char text[];
		} name;
		struct {
			uint32_t pid, tid;
			uint64_t start, size, offset;
			uint32_t major, minor;
			uint64_t inode, generation;
			uint32_t protection, flags;
			char path[];
		} map;
	} * body;
	size_t size; /* of the body */
};

/* A child has the taps of CPUs from its parent, and the agent too, but not a thread's tap. */
static void inherit(struct pl_task *task, const struct pl_task *parent, const struct record *r)
{
	struct pl_perf_task *state = pl_perf_task(task);

	state->sightings.has_agent |= parent && pl_sightings_of(parent)->has_agent;
	if (r->tap->cpu >= 0 && !state->tapped_ns)
		state->sightings.is_covered = state->sightings.has_records =
			!parent || pl_sightings_of(parent)->is_covered;
}

static int apply_fork(struct pl_tree *tree, const struct record *r)
{
	struct pl_task *parent = pl_tree_task(tree, (pid_t)r->body->task.ptid);
	struct pl_task *task = pl_tree_task(tree, r->tid);
	const char *name = parent ? parent->name : "";

	/* A look at /proc can find a thread whose birth the kernel has also recorded. */
	if (task && (!task->end_ns || task->end_ns > r->time_ns) && task->process->pid == r->pid) {
		inherit(task, parent, r);
		if (pl_sightings_of(task)->first_ns)
			pl_task_refine_birth(task, r->time_ns);
		return 0;
	}
	if (r->pid == r->tid) {
		task = pl_tree_add_process(tree, r->pid, (pid_t)r->body->task.ppid, name,
					   r->time_ns);
	} else {
		task = pl_tree_find_or_add(tree, r->pid, r->pid, r->time_ns);
		task = task ? pl_tree_add_task(tree, task->process, r->tid, name, r->time_ns) :
			      NULL;
	}
	if (!task)
		return -ENOMEM;
	inherit(task, parent, r);
	if (parent && r->pid == r->tid)
		pl_inherit_program(task->process, parent->process);
	if (r->pid == r->tid)
		pl_tree_tell(tree, started, task->process, false);
	return 0;
}

static int apply_name(struct pl_tree *tree, struct pl_task *task, const struct record *r)
{
	char name[PL_COMM_SIZE] = "";

	memcpy(name, r->body->name.text, pl_min(r->size - sizeof(r->body->name), sizeof(name) - 1));
	if (!(r->misc & PERF_RECORD_MISC_COMM_EXEC))
		return pl_task_rename(tree, task, name);
	if (pl_announced_execer(task->process))
		task = pl_find_execer(r->tap->self->follower.run, task->process, 0, r->time_ns);
	/* An exec ends all other threads, and the one that is left takes the first one's tid. */
	for (struct pl_task *other = task->process->threads; task->end_ns && other;
	     other = other->next) {
		if (!other->end_ns) {
			pl_task_take_over_pid(tree, other);
			task = other;
		}
	}
	/* The events of a command begin at its exec, so no record tells that it is on a CPU. */
	bool is_first_news = !pl_perf_task(task)->on_cpu_since && !pl_perf_task(task)->on_cpu_ns;

	if (is_first_news)
		pl_perf_task(task)->on_cpu_since = r->time_ns;
	pl_sightings_of(task)->has_exec_record = true;
	PL_TRY(pl_task_exec(tree, task, name, r->time_ns));
	if (is_first_news)
		pl_tree_tell(tree, switched, task, PL_ON_CPU, r->time_ns);
	return 0;
}

static void apply_mapping(struct pl_tree *tree, const struct record *r)
{
	char path[PATH_MAX] = "";

	strncat(path, r->body->map.path, pl_min(r->size - sizeof(r->body->map), sizeof(path) - 1));
	pl_tree_tell(tree, mapped, r->pid,
		     &(struct pl_mapping){ r->body->map.start, r->body->map.size,
					   r->body->map.offset, r->body->map.inode, path });
}

/* A thread that was running when we attached has been on its CPU since then. */
static void leave_cpu(struct pl_task *task, uint64_t time_ns)
{
	struct pl_perf_task *state = pl_perf_task(task);
	uint64_t since = state->on_cpu_since ?: state->on_cpu_ns ? 0 : task->start_ns;

	if (since)
		state->on_cpu_ns += pl_minus(time_ns, since);
	state->on_cpu_since = 0;
}

static void apply_switch(struct pl_tree *tree, struct pl_task *task, const struct record *r)
{
	enum pl_cpu_state state = PL_ON_CPU;

	if (r->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		state = r->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? PL_PREEMPTED : PL_BLOCKED;
		pl_perf_task(task)->switches++;
		leave_cpu(task, r->time_ns);
	} else {
		pl_perf_task(task)->on_cpu_since = r->time_ns;
	}
	pl_tree_tell(tree, switched, task, state, r->time_ns);
}

static int apply_to_task(struct pl_tree *tree, const struct record *r)
{
	struct pl_task *task = pl_tree_find_or_add(tree, r->pid, r->tid, r->time_ns);

	if (!task)
		return -ENOMEM;

	switch (r->type) {
	case PERF_RECORD_COMM:
		return apply_name(tree, task, r);
	case PERF_RECORD_SWITCH:
		apply_switch(tree, task, r);
		return 0;
	case PERF_RECORD_SAMPLE:
		pl_perf_task(task)->counts[r->kind - PL_RING_COUNTS]++;
		return 0;
	default:
		leave_cpu(task, r->time_ns);
		pl_task_end(tree, task, r->time_ns);
		return 0;
	}
}

/* Sets the ids to those of the task that the record is about. False if we have no use for it. */
static bool identify(struct record *r)
{
	switch (r->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		if (r->size < sizeof(r->body->task))
			return false;
		r->pid = (pid_t)r->body->task.pid;
		r->tid = (pid_t)r->body->task.tid;
		return true;
	case PERF_RECORD_COMM:
		if (r->size < sizeof(r->body->name))
			return false;
		r->pid = (pid_t)r->body->name.pid;
		r->tid = (pid_t)r->body->name.tid;
		return true;
	case PERF_RECORD_MMAP2:
		return r->size > sizeof(r->body->map);
	case PERF_RECORD_SAMPLE:
		return r->kind >= PL_RING_COUNTS;
	default:
		return r->type == PERF_RECORD_SWITCH;
	}
}

/* A thread that has a tap of its own still writes to those of the CPUs, when it is on them. */
static bool is_told_twice(const struct pl_tree *tree, const struct record *r)
{
	const struct pl_task *writer = r->tap->cpu >= 0 ? pl_tree_task(tree, r->tid) : NULL;
	const struct pl_perf_task *state = writer ? pl_perf_task(writer) : NULL;

	return state && state->tap && r->time_ns >= state->tapped_ns;
}

int pl_perf_apply(const struct pl_ring *ring, const struct perf_event_header *header,
		  uint64_t time_ns)
{
	const struct pl_tap_ring *source = ring->data;
	const char *bytes = (const char *)(header + 1);
	size_t size = header->size - sizeof(*header) - sizeof(struct sample_id);
	const struct sample_id *id = (const void *)(pl_is_sample(header) ? bytes : bytes + size);
	struct record r = { source->tap,
			    (size_t)(source - source->tap->rings),
			    header->type,
			    header->misc,
			    (pid_t)id->pid,
			    (pid_t)id->tid,
			    time_ns,
			    (const void *)bytes,
			    size };
	struct pl_run *run = r.tap->self->follower.run;
	struct pl_tree *tree = &run->tree;

	if (is_told_twice(tree, &r))
		return 0;
	if (r.kind == PL_RING_STACKS)
		return run->perf_sampler->visit(run->perf_sampler, header, time_ns);
	/* A thread that is far into its exit has lost its ids. */
	if (!identify(&r) || !pl_is_pid(r.pid) || !pl_is_pid(r.tid))
		return 0;
	if (r.type == PERF_RECORD_FORK)
		return apply_fork(tree, &r);
	if (r.type != PERF_RECORD_MMAP2)
		return apply_to_task(tree, &r);
	apply_mapping(tree, &r);
	return 0;
}

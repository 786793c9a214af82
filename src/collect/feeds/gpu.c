#include "collect/feeds/gpu.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "channel/dispatches.h"
#include "channel/file.h"

#include "profile/dispatches.h"
#include "symbols/demangle.h"

#define NO_ID PERFLOOM_UNKNOWN

struct block {
	struct pl_dispatch_block *block;
	pid_t pid;
	void *mapping;
	size_t size;
};

/* What an offset stands for depends on the field that holds it. */
enum kind {
	KERNEL = 1,
	DEVICE,
	COUNTER,
	NOTE,
	QUEUE,
	BLOCK,
	NR_KINDS
};

struct pl_dispatch_reader {
	struct pl_run *run;
	PL_VEC(struct block) blocks;
	struct pl_paths keys;		 /* from a kind and offset to an id */
	struct pl_paths names[NR_KINDS]; /* from a text to an id */
	struct pl_paths nr_queues;	 /* by process */
	uint64_t untimed, damaged;
	int error;
};

/* A place for an id, which is 0 at first. It is a spare one if memory has run out. */
static uint64_t *slot_for(struct pl_dispatch_reader *r, struct pl_paths *map, uint64_t kind,
			  uint64_t a, uint64_t b)
{
	static uint64_t spare;
	const uint64_t key[] = { kind, a, b };
	struct pl_path *path = pl_paths_add(map, 0, (const char *)key, sizeof(key));

	if (path)
		return &path->weight;
	r->error = -ENOMEM;
	spare = NO_ID;
	return &spare;
}

static void store_name(struct pl_dispatch_reader *r, enum kind kind, uint64_t id, const char *text,
		       uint8_t backend)
{
	static const char *const backends[PL_NR_BACKENDS] = { "opencl", "cuda", "hip" };
	struct pl_profile *profile = r->run->profile;
	pl_autofree char *demangled = kind == KERNEL ? pl_demangle(text) : NULL;

	if (kind == KERNEL)
		pl_profile_add_kernel(profile, &(struct pl_kernel_record){
						       id, demangled ? demangled : text, text });
	else if (kind == DEVICE)
		pl_profile_add_device(profile, id, backends[backend], text + 1);
	else if (kind == COUNTER)
		pl_profile_add_gpu_counter(profile, id, text);
	else
		pl_run_note(r->run, "gpu", "%s", text);
}

static uint64_t id_of_name(struct pl_dispatch_reader *r, enum kind kind, const char *text,
			   uint8_t backend)
{
	size_t known = r->names[kind].nodes.count;
	const struct pl_path *path = pl_paths_add(&r->names[kind], 0, text, strlen(text));

	if (!path)
		r->error = -ENOMEM;
	if (!path || (kind == COUNTER && path->id > PL_MAX_DISPATCH_COUNTERS))
		return NO_ID;
	if (path->id > known)
		store_name(r, kind, path->id, path->name, backend);
	return path->id;
}

static uint64_t id_of_text(struct pl_dispatch_reader *r, enum kind kind, uint64_t offset,
			   uint8_t backend)
{
	uint64_t *id = slot_for(r, &r->keys, kind, offset, backend), length = 0;

	if (*id)
		return *id;
	if (!pl_channel_fetch(&r->run->channel, offset, &length, sizeof(length)) ||
	    length > PL_MAX_TEXT)
		length = 0;

	/* Two back ends can have a device of the same name, so a device's starts with its back end.
	 */
	pl_autofree char *text = calloc(1, length + 2);

	if (!text)
		return NO_ID;
	*text = (char)('0' + backend);
	if (length)
		pl_channel_fetch(&r->run->channel, offset + sizeof(length), text + 1, length);
	return *id = id_of_name(r, kind, text + (kind != DEVICE), backend);
}

static uint64_t number_of_queue(struct pl_dispatch_reader *r, const struct pl_process *process,
				uint64_t queue)
{
	uint64_t *number = slot_for(r, &r->keys, QUEUE, process->id, queue);

	if (!*number)
		*number = ++*slot_for(r, &r->nr_queues, 0, process->id, 0);
	return *number;
}

static void store_counters(struct pl_dispatch_reader *r, uint64_t key, uint64_t offset)
{
	struct pl_dispatch_counter items[PL_MAX_DISPATCH_COUNTERS];
	bool stored[PL_MAX_DISPATCH_COUNTERS + 1] = { false };
	uint64_t count;

	if (!pl_channel_fetch(&r->run->channel, offset, &count, sizeof(count)) ||
	    count > ARRAY_SIZE(items) ||
	    !pl_channel_fetch(&r->run->channel, offset + sizeof(count), items,
			      count * sizeof(items[0])))
		return;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t id = id_of_text(r, COUNTER, items[i].name, 0);

		if (id == NO_ID || stored[id] || !isfinite(items[i].value) || items[i].value < 0)
			continue;
		stored[id] = true;
		pl_profile_add_dispatch_count(r->run->profile, key, id, items[i].value);
	}
}

static void store(struct pl_dispatch_reader *r, pid_t pid, const struct pl_dispatch *d)
{
	struct pl_run *run = r->run;
	struct pl_task *task = pl_tree_find_or_add(&run->tree, pid, d->site.tid, d->site.time_ns);
	bool timed = d->state == PL_DISPATCH_TIMED && d->end_ns >= d->start_ns,
	     failed = d->state == PL_DISPATCH_FAILED;

	if (!task) {
		r->error = -ENOMEM;
		return;
	}

	struct pl_dispatch_record record = {
		.thread_id = task->id,
		.kernel_id = id_of_text(r, KERNEL, d->kernel, 0),
		.device_id = id_of_text(r, DEVICE, d->device, d->backend),
		.region_id = pl_run_region_at(run, d->site.region),
		.status = timed	 ? "ok" :
			  failed ? "failed" :
				   "untimed",
		.error = failed ? d->error : 0,
		.queue = number_of_queue(r, task->process, d->queue),
		.launch_ns = pl_minus(d->site.time_ns, run->start_ns),
		.start_ns = timed ? pl_minus(d->start_ns, run->start_ns) : PERFLOOM_UNKNOWN,
		.local_bytes =
			d->local_bytes == PL_UNKNOWN_SIZE ? PERFLOOM_UNKNOWN : d->local_bytes,
	};

	record.end_ns = timed ? record.start_ns + (d->end_ns - d->start_ns) : PERFLOOM_UNKNOWN;
	for (int i = 0; i < 3; i++) {
		record.grid[i] = d->grid[i] ? d->grid[i] : PERFLOOM_UNKNOWN;
		record.group[i] = d->group[i] ? d->group[i] : PERFLOOM_UNKNOWN;
	}
	r->untimed += !timed && !failed;

	uint64_t key = pl_profile_add_dispatch(run->profile, &record);

	if (d->counters)
		store_counters(r, key, d->counters);
}

static void drain_block(struct pl_dispatch_reader *r, const struct block *block, uint64_t until_ns)
{
	uint8_t first_wanted = until_ns == UINT64_MAX ? PL_DISPATCH_LAUNCHED : PL_DISPATCH_TIMED;

	for (struct pl_dispatch *slot = block->block->slots;
	     slot < block->block->slots + PL_BLOCK_SLOTS; slot++) {
		uint8_t state = PL_FOLLOW(slot->state);

		if (state < first_wanted)
			continue;

		struct pl_dispatch copy = *slot;

		copy.state = state;
		if (copy.site.time_ns > until_ns)
			continue;
		if (state == PL_DISPATCH_NOTE)
			id_of_text(r, NOTE, copy.kernel, 0);
		else if (state > PL_DISPATCH_NOTE || copy.backend >= PL_NR_BACKENDS ||
			 !pl_is_pid(copy.site.tid))
			r->damaged++;
		else if (state != PL_DISPATCH_WITHDRAWN)
			store(r, block->pid, &copy);
		if (state != PL_DISPATCH_LAUNCHED)
			PL_LINK(slot->state, PL_DISPATCH_FREE);
	}
}

static void map_new_blocks(struct pl_dispatch_reader *r)
{
	uint64_t offset = PL_FOLLOW(r->run->channel.channel->header.dispatches), *seen;

	while (offset && !*(seen = slot_for(r, &r->keys, BLOCK, offset, 0))) {
		size_t skip = offset % (size_t)getpagesize();
		struct block block = { .size = skip + sizeof(*block.block) };
		char last;

		*seen = 1;
		/* A mapping that reaches past the end of the file would raise SIGBUS. */
		if (offset % 8 == 0 &&
		    pl_channel_fetch(&r->run->channel, offset + sizeof(*block.block) - 1, &last, 1))
			block.mapping = pl_channel_map(r->run->channel.fd, offset - skip,
						       block.size, PROT_READ | PROT_WRITE);
		if (!block.mapping) {
			r->damaged++;
			return;
		}
		block.block = (void *)((char *)block.mapping + skip);
		block.pid = READ_ONCE(block.block->pid);
		offset = READ_ONCE(block.block->next);
		if (block.block->magic != PL_DISPATCH_MAGIC || !pl_is_pid(block.pid) ||
		    pl_vec_push(&r->blocks, block) != 0) {
			munmap(block.mapping, block.size);
			r->damaged++;
		}
	}
}

int pl_drain_dispatches(struct pl_run *run, uint64_t until_ns)
{
	struct pl_dispatch_reader *r = run->dispatches;

	if (!run->channel.channel || !READ_ONCE(run->channel.channel->header.dispatches))
		return 0;
	if (!r) {
		r = run->dispatches = calloc(1, sizeof(*r));
		if (!r)
			return pl_fail_memory();
		r->run = run;
		/* So that a counter that never got a value still has its column. */
		pl_vec_for_each(name, &run->options->pmc)
			if (!pl_pmc_is_common(*name))
				id_of_name(r, COUNTER, *name, 0);
	}
	map_new_blocks(r);
	pl_vec_for_each(block, &r->blocks)
		drain_block(r, block, until_ns);
	return r->error ? pl_fail_memory() : 0;
}

int pl_finish_dispatches(struct pl_run *run)
{
	int err = pl_drain_dispatches(run, UINT64_MAX);
	uint64_t dropped =
		run->channel.channel ? READ_ONCE(run->channel.channel->header.launches_dropped) : 0;
	const struct pl_dispatch_reader *r = run->dispatches;

	if (dropped)
		pl_run_loss(run, "launches", dropped,
			    "%" PRIu64 " kernel launches were dropped, since a buffer ran full.",
			    dropped);
	if (r && r->untimed)
		pl_run_loss(
			run, "launch-times", r->untimed,
			"%" PRIu64
			" kernel launches have no times: their process ended first, or the runtime gave none.",
			r->untimed);
	if (r && r->damaged)
		pl_run_loss(
			run, "channel", PERFLOOM_UNKNOWN,
			"The program has overwritten some of its records, so kernel launches may be missing.");
	return err;
}

void pl_free_dispatches(struct pl_run *run)
{
	struct pl_dispatch_reader *r = run->dispatches;

	if (!r)
		return;
	pl_vec_for_each(block, &r->blocks)
		munmap(block->mapping, block->size);
	pl_vec_free(&r->blocks);
	pl_paths_free(&r->keys);
	pl_paths_free(&r->nr_queues);
	for (int kind = 0; kind < NR_KINDS; kind++)
		pl_paths_free(&r->names[kind]);
	free(r);
}

/* The collector's end of the signal sampler. */
#include <stdio.h>
#include <sys/mman.h>

#include "base/error.h"
#include "channel/file.h"
#include "channel/samples.h"
#include "collect/agents.h"
#include "collect/sampling.h"

#define FEWEST_SLOTS 512
#define SLOTS_PER_CPU 64

int pl_signal_sampler_prepare(struct pl_run *run)
{
	struct pl_sampling *sampling = run->sampling;
	struct pl_channel *channel = run->channel.channel;
	pl_autofree char *agent = pl_agent_path("threads");

	if (!agent)
		return pl_fail(
			ENOENT,
			"the signal sampler needs libperfloom-threads.so, which this installation lacks");
	sampling->nr_slots = pl_min(
		pl_max((uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * SLOTS_PER_CPU, FEWEST_SLOTS),
		PL_MOST_SAMPLE_SLOTS);

	uint64_t size = pl_sample_queue_size(sampling->nr_slots);

	if (channel && channel->header.used + size <= channel->header.size)
		sampling->queue = pl_channel_map(run->channel.fd, channel->header.used, size,
						 PROT_READ | PROT_WRITE);
	if (!channel || !sampling->queue)
		return pl_fail(
			ENOMEM,
			"there is no shared memory for the signal sampler; see 'ulimit -f' and 'ulimit -v'");
	channel->header.sampling.queue = channel->header.used;
	channel->header.sampling.nr_slots = sampling->nr_slots;
	channel->header.sampling.period = sampling->period;
	snprintf(channel->header.sampling.event, sizeof(channel->header.sampling.event), "%s",
		 sampling->event);
	channel->header.used += size;

	int loaded = pl_preload_agent(run, "threads");

	return loaded < 0 ? loaded : 0;
}

struct ready {
	uint64_t time_ns;
	size_t index;
};

static int compare_times(const void *a, const void *b)
{
	return pl_compare(((const struct ready *)a)->time_ns, ((const struct ready *)b)->time_ns);
}

static int take(struct pl_run *run, const struct pl_sample_slot *slot, uint64_t time_ns)
{
	struct pl_sampling *sampling = run->sampling;
	uint32_t kind = READ_ONCE(slot->kind), size = READ_ONCE(slot->size);
	pid_t pid = READ_ONCE(slot->pid), tid = READ_ONCE(slot->tid);
	struct pl_registers registers = slot->registers;

	if (kind > PL_SAMPLE_MORE_MAPS || size > sizeof(slot->bytes) || !pl_is_pid(pid) ||
	    (kind == PL_SAMPLE_STACK && !pl_is_pid(tid))) {
		sampling->lost_more = true;
		return 0;
	}
	if (kind == PL_SAMPLE_NEW_MAPS)
		pl_unwinder_forget(sampling->unwinder, pid);
	if (kind != PL_SAMPLE_STACK) {
		pl_unwinder_add_maps(sampling->unwinder, pid, slot->bytes, size);
		return 0;
	}

	const struct pl_task *task = pl_tree_find_or_add(&run->tree, pid, tid, time_ns);

	if (!task)
		return -ENOMEM;
	return pl_sampling_add(
		sampling, task, &(struct pl_capture){ &registers, slot->bytes, size },
		pl_run_region_at(run, slot->region), (uint32_t)slot->periods * sampling->period);
}

int pl_signal_sampler_drain(struct pl_run *run, uint64_t until_ns)
{
	struct pl_sample_queue *queue = run->sampling->queue;
	struct ready ready[PL_MOST_SAMPLE_SLOTS];
	size_t count = 0;
	int err = 0;

	for (size_t i = 0; i < run->sampling->nr_slots; i++) {
		if (PL_FOLLOW(queue->states[i]) < PL_SLOT_READY)
			continue;
		ready[count] = (struct ready){ READ_ONCE(queue->slots[i].time_ns), i };
		count += ready[count].time_ns <= until_ns;
	}
	qsort(ready, count, sizeof(ready[0]), compare_times);
	for (size_t i = 0; !err && i < count; i++) {
		err = take(run, &queue->slots[ready[i].index], ready[i].time_ns);
		PL_LINK(queue->states[ready[i].index], PL_SLOT_FREE);
	}
	run->sampling->lost = (uint32_t)READ_ONCE(queue->dropped);
	return err;
}

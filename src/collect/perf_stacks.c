/* The kernel's sampler: samples with registers and a copy of the stack, unwound where they lie in
 * the ring. */
#include <asm/perf_regs.h>
#include <string.h>

#include "collect/follow/perf.h"
#include "collect/sampling.h"

#define LONGEST_COPY (32 << 10)
#define FEWEST_SAMPLES_IN_RING 16

/* In the order in which the kernel writes them: DWARF's number of each, or -1 for the PC. */
#if defined(__x86_64__)
#define REGISTER_MASK (((1ULL << (PERF_REG_X86_IP + 1)) - 1) | 0xffULL << PERF_REG_X86_R8)
static const int8_t register_order[] = { 0, 3, 2, 1, 4, 5, 6, 7, -1, 8, 9, 10, 11, 12, 13, 14, 15 };
#define DWARF_NUMBER(index) register_order[index]
#else
#define REGISTER_MASK ((1ULL << PERF_REG_ARM64_MAX) - 1)
#define DWARF_NUMBER(index) ((index) == PERF_REG_ARM64_PC ? -1 : (index))
#endif

size_t pl_perf_stacks_attr(const struct pl_run *run, size_t ring_size, struct perf_event_attr *attr)
{
	const struct pl_sampling *sampling = run->sampling;

	attr->sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = REGISTER_MASK;
	attr->sample_stack_user =
		(uint32_t)pl_min(LONGEST_COPY, ring_size / FEWEST_SAMPLES_IN_RING);
	attr->freq = !sampling->period;
	attr->sample_period = attr->freq ? sampling->frequency : sampling->period;
	attr->wakeup_watermark = (uint32_t)(ring_size / 4);
	/* Asked for the period, a software event would take a sample at each count. */
	if (!attr->freq)
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	if (pl_counter_is_time(&sampling->counter))
		attr->exclude_kernel = sampling->counter.mode == PL_MODE_USER;
	return attr->sample_stack_user + 512;
}

struct words {
	const uint64_t *at, *end;
};

/* 0 past the end. */
static uint64_t next_word(struct words *words)
{
	return words->at < words->end ? *words->at++ : 0;
}

/* False if the sample has none, or those of a 32-bit program. */
static bool read_registers(struct words *words, struct pl_registers *registers)
{
	uint64_t abi = next_word(words);

	for (int i = 0; abi != PERF_SAMPLE_REGS_ABI_NONE && i <= PL_NR_REGISTERS; i++)
		*(DWARF_NUMBER(i) < 0 ? &registers->pc : &registers->values[DWARF_NUMBER(i)]) =
			next_word(words);
	return abi == PERF_SAMPLE_REGS_ABI_64;
}

struct taking {
	struct pl_run *run;
	uint64_t until_ns;
};

static int take(const struct perf_event_header *record, void *data)
{
	const struct taking *taking = data;
	struct pl_sampling *sampling = taking->run->sampling;
	struct words words = { (const uint64_t *)(record + 1),
			       (const uint64_t *)record + record->size / sizeof(uint64_t) };
	struct pl_registers registers;

	sampling->throttled |= record->type == PERF_RECORD_THROTTLE;
	if (record->type != PERF_RECORD_SAMPLE)
		return 0;

	uint64_t ids = next_word(&words), time_ns = next_word(&words);
	uint64_t weight = sampling->period ? sampling->period : next_word(&words);
	pid_t pid = (pid_t)(uint32_t)ids, tid = (pid_t)(ids >> 32);

	if (time_ns > taking->until_ns)
		return PL_RING_NOT_YET;
	/* A thread that is far into its exit has lost its ids. */
	if (!pl_is_pid(pid) || !pl_is_pid(tid))
		return 0;

	struct pl_capture capture = {
		.registers = read_registers(&words, &registers) ? &registers : NULL,
		.in_kernel =
			(record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
	};
	uint64_t room = next_word(&words);

	/* The room for the stack is followed by how much of it is used. */
	if (room && room / sizeof(uint64_t) < (uint64_t)(words.end - words.at)) {
		capture.stack = words.at;
		capture.size = pl_min(words.at[room / sizeof(uint64_t)], room);
	}

	const struct pl_task *task = pl_tree_find_or_add(&taking->run->tree, pid, tid, time_ns);

	return task ? pl_sampling_add(sampling, task, &capture, 0, weight) : -ENOMEM;
}

int pl_perf_take_stacks(struct pl_perf_follower *self, uint64_t until_ns)
{
	struct pl_run *run = self->follower.run;
	struct pl_sampling *sampling = pl_kernel_sampling(run);
	int err = 0;

	if (!sampling)
		return 0;
	sampling->lost = 0;
	sampling->lost_more = false;
	for (size_t cpu = 0; !err && cpu < self->nr_cpus; cpu++) {
		struct pl_ring *ring = &self->cpu_rings[cpu * self->nr_kinds + PL_RING_STACKS].ring;

		if (ring->page)
			err = pl_ring_drain(ring, take, &(struct taking){ run, until_ns });
		sampling->lost += ring->lost;
		sampling->lost_more |= ring->was_full && !ring->lost;
	}
	return err;
}

struct pl_mapping *pl_perf_decode_mapping(const void *body, size_t size)
{
	const struct {
		uint32_t pid, tid;
		uint64_t start, size, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[];
	} *record = body;

	if (size <= sizeof(*record))
		return NULL;

	size_t length = strnlen(record->path, size - sizeof(*record));
	struct pl_mapping *mapping = calloc(1, sizeof(*mapping) + length + 1);

	if (mapping)
		*mapping = (struct pl_mapping){ record->start, record->size, record->offset,
						record->inode,
						memcpy(mapping + 1, record->path, length) };
	return mapping;
}

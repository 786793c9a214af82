/* Async-signal-safe. */
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "agents/threads/sampler.h"
#include "base/clock.h"
#include "gpu/launches.h"

struct pl_sampler pl_sampler;
PL_TLS struct pl_sampled_stack pl_sampled_stack;

static struct pl_sample_slot *claim_slot(enum pl_sample_kind kind, uint64_t time_ns)
{
	struct pl_sample_queue *queue = pl_sampler.queue;

	for (size_t index = 0; index < pl_sampler.nr_slots; index++) {
		uint8_t expected = PL_SLOT_FREE;

		if (READ_ONCE(queue->states[index]) == expected &&
		    __atomic_compare_exchange_n(&queue->states[index], &expected, PL_SLOT_WRITING,
						false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
			struct pl_sample_slot *slot = &queue->slots[index];

			slot->kind = kind;
			slot->pid = pl_sampler.pid;
			slot->time_ns = time_ns;
			slot->size = 0;
			return slot;
		}
	}
	return NULL;
}

static void send(const struct pl_sample_slot *slot)
{
	__atomic_store_n(&pl_sampler.queue->states[slot - pl_sampler.queue->slots], PL_SLOT_READY,
			 __ATOMIC_RELEASE);
}

/* Reads into the slot, and keeps the whole lines that are of executable mappings. */
static void read_maps(struct pl_sample_slot *slot)
{
	pl_autoclose int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	char *kept = slot->bytes, *end = kept, *limit = kept + sizeof(slot->bytes);
	ssize_t size;

	while (end < limit && (size = read(fd, end, (size_t)(limit - end))) > 0) {
		char *line = kept, *next;

		for (end += size; (next = memchr(line, '\n', (size_t)(end - line)));
		     line = next + 1) {
			const char *permissions = memchr(line, ' ', (size_t)(next - line));
			size_t length = (size_t)(next + 1 - line);

			if (permissions && permissions + 3 < next && permissions[3] == 'x')
				kept = (char *)memmove(kept, line, length) + length;
		}
		end = (char *)memmove(kept, line, (size_t)(end - line)) + (end - line);
	}
	slot->size = (uint32_t)(kept - slot->bytes);
}

static bool send_maps(enum pl_sample_kind kind, uint64_t time_ns)
{
	struct pl_sample_slot *slot = claim_slot(kind, time_ns);

	if (!slot)
		return false;
	read_maps(slot);
	send(slot);
	return true;
}

/* Nothing has been unloaded since the last ones were sent, so these hold from then on. */
void pl_send_last_maps(void)
{
	PL_KEEP_ERRNO;

	if (pl_sampler.queue && READ_ONCE(pl_sampler.maps_sent))
		send_maps(PL_SAMPLE_MORE_MAPS, READ_ONCE(pl_sampler.maps_sent_ns) + 1);
}

/* In a program with AddressSanitizer, memcpy() would abort at the gaps between the frames. */
static size_t copy_words(char *to, uintptr_t from, size_t size)
{
	typedef uint64_t __attribute__((aligned(1), may_alias)) word;
	size_t count = size / sizeof(word);

	for (size_t i = 0; i < count; i++)
		((word *)to)[i] = ((const volatile word *)from)[i];
	return count * sizeof(word);
}

/* On a stack that we do not know, such as a coroutine's, only the kernel can copy without a fault.
 */
static size_t copy_stack(char *to, uintptr_t from)
{
	struct pl_sampled_stack stack = pl_sampled_stack;

	if (from >= stack.low && from < stack.high)
		return copy_words(to, from, pl_min(stack.high - from, PL_SAMPLE_BYTES));

	ssize_t size = process_vm_readv(getpid(), &(struct iovec){ to, PL_SAMPLE_BYTES }, 1,
					&(struct iovec){ (void *)from, PL_SAMPLE_BYTES }, 1, 0);

	return size < 0 ? 0 : (size_t)size;
}

void pl_take_sample(const struct perfloom_overflow *overflow, void *unused)
{
	struct pl_launch_site site = pl_launch_site();

	if (!__atomic_exchange_n(&pl_sampler.maps_sent, true, __ATOMIC_RELAXED)) {
		WRITE_ONCE(pl_sampler.maps_sent_ns, site.time_ns - 2);
		WRITE_ONCE(pl_sampler.maps_sent, send_maps(PL_SAMPLE_NEW_MAPS, site.time_ns - 2));
	}

	struct pl_sample_slot *slot = claim_slot(PL_SAMPLE_STACK, site.time_ns);

	if (!slot) {
		__atomic_fetch_add(&pl_sampler.queue->dropped, 1, __ATOMIC_RELAXED);
		return;
	}
	slot->tid = site.tid;
	slot->region = site.region;
	slot->periods = overflow->periods;
	slot->registers = pl_context_registers(overflow->context);
	slot->size = (uint32_t)copy_stack(slot->bytes, slot->registers.values[PL_SP_REGISTER]);
	send(slot);
}

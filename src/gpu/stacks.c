#include "gpu/stacks.h"

#include <sys/prctl.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "base/clock.h"
#include "base/fork.h"
#include "base/usage.h"
#include "channel/writer.h"
#include "gpu/signatures.h"
#include "python/own.h"
#include "regions/position.h"

/*
 * A new stack costs some tens of microseconds, and one credit for each so many words of it. Credits
 * come with launches and with time, up to a limit.
 */
#define WORDS_PER_CREDIT 2048
#define LAUNCHES_PER_CREDIT 64
#define NS_PER_CREDIT NS_PER_MS
#define MOST_CREDITS 4096

/* Each kernel gets so many stacks a second for free. The last slots are kept for those. */
#define SPARE_STACKS 8
#define SPARE_SLOTS (PL_LAUNCH_SLOTS / 8)

/* Searching a full queue at each launch would be too slow. */
#define FULL_PAUSE_NS (200 * NS_PER_US)

/*
 * The mappings are read again when the size of the libraries has changed. A JIT's code may not
 * count in that, so they also expire after this many times as long as reading them took.
 */
#define MAPS_LIFE_FACTOR 200

/* The kernel keeps at least twice this much free below the first thread's stack. */
#define LARGEST_STACK (64 << 20)

#define FOREIGN_WORDS 2048 /* of a stack that is not the thread's own, such as a coroutine's */
#define NEEDS (PL_NEEDS_FILES | PL_NEEDS_PEEKS | PL_NEEDS_PROBES | PL_NEEDS_USAGE)

/* Whether a seccomp filter may forbid our calls, and whether the threads agent tells us that. */
static bool is_forbidden, is_watched;

static PL_TLS struct {
	uint64_t low, high;  /* its stack; both are 0 before its first launch, and 1 if unknown */
	uint64_t skipped_ns; /* the time of its last site that has got no stack */
} thread;

/* Under PL_LOCK_LAUNCH_STACKS. */
static struct {
	unsigned int generation;
	struct pl_launch_stacks *shared; /* NULL if there is no room for it */
	struct pl_signatures signatures;
	struct pl_code_ranges code;
	uint64_t code_expires_ns;
	uint64_t library_kb;  /* when the code was read */
	size_t nr_sent_bytes; /* of the code's lines */
	uint64_t full_until_ns;
	uint64_t credits, nr_launches, credited_ns;
	PL_MAP(struct spare_use {
		struct {
			uint64_t name, kind;
		} key;
		uint64_t second, count;
	})
	spare_uses;
} own;

static struct pl_launch_stacks *map_shared(struct pl_channel_header *channel)
{
	uint64_t offset = READ_ONCE(channel->launch_stacks), size = pl_launch_stacks_size();
	uint64_t file_size = READ_ONCE(channel->size);

	if (!offset && size <= pl_minus(file_size, READ_ONCE(channel->used)) / 2) {
		uint64_t taken = __atomic_fetch_add(&channel->used, size, __ATOMIC_RELAXED);

		if (__atomic_compare_exchange_n(&channel->launch_stacks, &offset, taken, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			offset = taken;
	}
	return offset && size <= pl_minus(file_size, offset) ?
		       pl_channel_map_part(channel, offset, size) :
		       NULL;
}

/* The parent's lists are left behind, since a thread may have been changing them. */
static void settle(struct pl_channel_header *channel)
{
	if (likely(own.generation == pl_generation()))
		return;

	struct pl_launch_stacks *shared = own.shared ?: map_shared(channel);

	memset(&own, 0, sizeof(own));
	own.generation = pl_generation();
	own.shared = shared;
}

/*
 * Comes before any system call. With no agent to read the filters, a process that has one of its
 * own makes none.
 */
static bool may_call_kernel(void)
{
	if (!READ_ONCE(is_watched) && !READ_ONCE(pl_channel_attach()->sandbox.own_filters) &&
	    prctl(PR_GET_SECCOMP) > 0)
		WRITE_ONCE(is_forbidden, true);
	return !READ_ONCE(is_forbidden);
}

static void meet_thread(void)
{
	pthread_attr_t attr;
	void *low;
	size_t size;

	pl_python_attach();
	thread.low = thread.high = 1;
	if (!may_call_kernel() || pthread_getattr_np(pthread_self(), &attr) != 0)
		return;
	if (pthread_attr_getstack(&attr, &low, &size) == 0) {
		thread.high = (uintptr_t)low + size;
		thread.low = thread.high - pl_min(size, LARGEST_STACK);
	}
	pthread_attr_destroy(&attr);
}

/* Only the kernel can read a stack whose end is unknown without a fault. */
static void view_stack(struct pl_stack_view *stack)
{
	static uint64_t copy[FOREIGN_WORDS];

	if (likely(stack->base >= thread.low && stack->base < thread.high)) {
		stack->words = (const uint64_t *)stack->base;
		stack->count = pl_min((thread.high - stack->base) / 8, PL_MOST_LAUNCH_WORDS);
		return;
	}

	struct iovec to = { copy, sizeof(copy) }, from = { (void *)stack->base, sizeof(copy) };
	ssize_t size = may_call_kernel() ? process_vm_readv(getpid(), &to, 1, &from, 1, 0) : 0;

	stack->words = copy;
	stack->count = size > 0 ? (size_t)size / 8 : 0;
}

static bool has_credit(uint64_t cost, uint64_t now_ns)
{
	uint64_t for_time = pl_minus(now_ns, own.credited_ns) / NS_PER_CREDIT;

	own.credits = pl_min(own.credits + for_time + own.nr_launches / LAUNCHES_PER_CREDIT,
			     MOST_CREDITS);
	own.credited_ns += for_time * NS_PER_CREDIT;
	own.nr_launches %= LAUNCHES_PER_CREDIT;
	return !cost || (own.credits >= cost && now_ns >= own.full_until_ns);
}

/* It takes the lowest free slot, so that it seldom faults on a new page. */
static struct pl_launch_slot *claim_slot(bool is_spare)
{
	struct pl_queue queue = pl_launch_queue(own.shared);
	struct pl_launch_slot *slot =
		pl_queue_claim(&queue, 0, PL_LAUNCH_SLOTS - (is_spare ? 0 : SPARE_SLOTS));

	if (slot)
		*slot = (struct pl_launch_slot){ 0, pl_own_ids().pid, pl_own_ids().tid,
						 .time_ns = pl_now_ns() };
	else
		own.full_until_ns = pl_now_ns() + FULL_PAUSE_NS;
	return slot;
}

static void send_slot(const struct pl_launch_slot *slot)
{
	struct pl_queue queue = pl_launch_queue(own.shared);

	pl_queue_mark(&queue, slot, PL_SLOT_READY);
}

/* The collector needs the mappings too, since the process may be gone when it unwinds. */
static bool update_code(bool is_spare)
{
	/* dl_iterate_phdr() could deadlock: it takes a lock under which others wait for the GIL. */
	uint64_t library_kb = pl_own_library_kb(), start_ns = pl_now_ns();

	if (library_kb != own.library_kb || start_ns >= own.code_expires_ns ||
	    own.signatures.has_missed_code) {
		pl_code_ranges_read(&own.code);
		own.library_kb = library_kb;
		own.code_expires_ns = start_ns + MAPS_LIFE_FACTOR * (pl_now_ns() - start_ns);
		own.signatures.has_missed_code = false;
		own.nr_sent_bytes = 0;
	}
	while (own.nr_sent_bytes < own.code.lines.count) {
		const char *rest = own.code.lines.items + own.nr_sent_bytes;
		size_t size = pl_min(own.code.lines.count - own.nr_sent_bytes, PL_LAUNCH_SLOT_ROOM);
		const char *last = memrchr(rest, '\n', size);
		struct pl_launch_slot *slot = last ? claim_slot(is_spare) : NULL;

		if (!slot)
			return false;
		slot->size = (uint32_t)(last + 1 - rest);
		memcpy(slot->bytes, rest, slot->size);
		own.nr_sent_bytes += slot->size;
		send_slot(slot);
	}
	return own.code.ranges.count;
}

/* In a program with AddressSanitizer, memcpy() would abort at the gaps between the frames. */
static void append_words(struct pl_launch_slot *slot, const volatile uint64_t *words, size_t count)
{
	uint64_t *to = (uint64_t *)(slot->bytes + slot->size);

	count = pl_min(count, (PL_LAUNCH_SLOT_ROOM - slot->size) / sizeof(*to));
	for (size_t i = 0; i < count; i++)
		to[i] = words[i];
	slot->size += (uint32_t)(count * sizeof(*to));
}

static PL_NOINLINE void fill_slot(struct pl_launch_slot *slot, const struct pl_stack_view *stack)
{
	static ucontext_t context;

	getcontext(&context);

	struct pl_registers registers = pl_context_registers(&context);
	uint64_t sp = registers.values[PL_SP_REGISTER];

	slot->registers = registers;
	slot->base = stack->base;
	if (pl_is_python_running())
		slot->python_size = pl_take_python_stack((void *)slot->bytes, PL_MOST_PYTHON_BYTES);
	slot->size = (uint32_t)slot->python_size;
	append_words(slot, (const uint64_t *)sp, (stack->base - sp) / 8);
	append_words(slot, stack->words, stack->count);
	barrier(); /* That call must not be a tail call, which would give this frame up. */
}

/* Gives the stack's id, or 0. */
static uint32_t send_stack(const struct pl_stack_view *stack, bool is_spare)
{
	struct pl_launch_slot *slot =
		may_call_kernel() && update_code(is_spare) ? claim_slot(is_spare) : NULL;
	uint64_t *tickets = &pl_launch_queue(own.shared).head->tickets;

	if (!slot)
		return 0;

	uint32_t id = (uint32_t)(__atomic_fetch_add(tickets, 1, __ATOMIC_RELAXED) % UINT32_MAX) + 1;

	slot->id = id;
	fill_slot(slot, stack);
	send_slot(slot);
	return id;
}

static PL_NOINLINE void take(struct pl_channel_header *channel, struct pl_launch_site *site,
			     bool is_spare)
{
	PL_KEEP_ERRNO;
	struct pl_stack_view stack = { (uintptr_t)__builtin_frame_address(0) };

	if (unlikely(!thread.high))
		meet_thread();
	if (pl_is_python_running())
		stack.python_hash = pl_hash_own_python_stack();

	PL_GUARD(PL_LOCK_LAUNCH_STACKS);

	settle(channel);
	if (!own.shared)
		return;
	view_stack(&stack);
	own.nr_launches++;
	site->stack = pl_signatures_find(&own.signatures, own.shared, &stack);

	uint64_t cost = is_spare ? 0 : 1 + stack.count / WORDS_PER_CREDIT;

	if (likely(site->stack) || !stack.count || !has_credit(cost, site->time_ns))
		return;
	own.credits -= cost;
	site->stack = send_stack(&stack, is_spare);
	if (site->stack)
		pl_signatures_add(&own.signatures, &own.code, &stack, site->stack);
	site->time_ns = pl_now_ns();
}

void pl_gpu_do_without(uint32_t needs)
{
	WRITE_ONCE(is_watched, true);
	if (needs & NEEDS)
		WRITE_ONCE(is_forbidden, true);
}

/* Other code may come to lie where a library was, and the same addresses then mean other frames. */
void pl_gpu_after_dlclose(void)
{
	if (!READ_ONCE(own.shared) || READ_ONCE(is_forbidden))
		return;

	PL_KEEP_ERRNO;
	PL_GUARD(PL_LOCK_LAUNCH_STACKS);

	if (own.generation == pl_generation() && pl_own_library_kb() != own.library_kb) {
		pl_signatures_clear(&own.signatures);
		own.code_expires_ns = 0;
	}
}

/* NULL if no stacks are to be taken. */
static struct pl_channel_header *find_channel(void)
{
	struct pl_channel_header *channel = pl_channel_attach();

	return channel && READ_ONCE(channel->wants_launch_stacks) && !READ_ONCE(is_forbidden) ?
		       channel :
		       NULL;
}

struct pl_launch_site pl_bare_site(void)
{
	pid_t tid = pl_own_ids().tid;

	return (struct pl_launch_site){ pl_now_ns(), pl_own_region(), tid };
}

void pl_take_launch_stack(struct pl_launch_site *site)
{
	struct pl_channel_header *channel = find_channel();

	if (!channel)
		return;
	take(channel, site, false);
	thread.skipped_ns = site->stack ? 0 : site->time_ns;
}

static bool has_spare(const struct pl_dispatch *launch)
{
	PL_GUARD(PL_LOCK_LAUNCH_STACKS);
	struct spare_use *use = pl_map_get(&own.spare_uses, { launch->name, launch->kind });

	if (use && use->second != launch->site.time_ns / NS_PER_S) {
		use->second = launch->site.time_ns / NS_PER_S;
		use->count = 0;
	}
	return use && use->count++ < SPARE_STACKS;
}

void pl_make_up_launch_stack(struct pl_dispatch *launch)
{
	if (likely(!thread.skipped_ns) || thread.skipped_ns != launch->site.time_ns)
		return;

	struct pl_channel_header *channel = find_channel();

	thread.skipped_ns = 0;
	if (channel && has_spare(launch))
		take(channel, &launch->site, true);
}

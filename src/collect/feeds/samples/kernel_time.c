#include "collect/feeds/samples/kernel_time.h"

#include <math.h>

#include "base/error.h"
#include "profile/samples.h"

/* More witnesses give better shares, so ticks wait for this long, or for a checkpoint. */
#define LONGEST_WAIT_NS (5 * NS_PER_S)

/* Witnesses explain up to this many times their own weight. Ticks beyond that get no caller. */
#define MOST_STRETCH 4

/* The credit of a witness that seems to be stale. It still beats having none. */
#define LEAST_CREDIT 0.02

struct tick {
	uint64_t time_ns;
	uint32_t region_id;
	enum pl_tick_certainty certainty;
};

/* What has been gathered of one thread. */
struct ledger {
	uint32_t key; /* the id of the task */
	PL_VEC(struct tick) ticks;
	PL_VEC(struct pl_witness) witnesses;
	PL_VEC(uint32_t) user_nodes;
};

struct pl_kernel_time {
	struct pl_sampling *sampling;
	PL_MAP(struct ledger) ledgers;
	uint64_t settled_ns;
	uint64_t nr_with_caller, nr_without_caller;
};

int pl_kernel_time_create(struct pl_sampling *sampling)
{
	sampling->kernel_time = calloc(1, sizeof(*sampling->kernel_time));
	if (!sampling->kernel_time)
		return pl_fail_memory();
	sampling->kernel_time->sampling = sampling;
	return 0;
}

static void free_ledger(struct ledger *ledger)
{
	pl_vec_free(&ledger->ticks);
	pl_vec_free(&ledger->witnesses);
	pl_vec_free(&ledger->user_nodes);
}

void pl_kernel_time_destroy(struct pl_kernel_time *self)
{
	if (!self)
		return;
	pl_vec_for_each(ledger, &self->ledgers)
		free_ledger(ledger);
	pl_map_free(&self->ledgers);
	free(self);
}

int pl_kernel_time_add_tick(struct pl_kernel_time *self, const struct pl_task *task,
			    uint64_t time_ns, uint32_t region_id, enum pl_tick_certainty certainty)
{
	struct ledger *ledger = pl_map_get(&self->ledgers, (uint32_t)task->id);

	return ledger ?
		       pl_vec_push(&ledger->ticks, (struct tick){ time_ns, region_id, certainty }) :
		       -ENOMEM;
}

void pl_kernel_time_doubt(struct pl_kernel_time *self, const struct pl_task *task, uint64_t time_ns)
{
	struct ledger *ledger = pl_map_find(&self->ledgers, (uint32_t)task->id);

	for (size_t i = ledger ? ledger->ticks.count : 0;
	     i-- && ledger->ticks.items[i].time_ns > time_ns;)
		ledger->ticks.items[i].certainty = PL_TICK_DOUBTFUL;
}

int pl_kernel_time_add_witness(struct pl_kernel_time *self, const struct pl_task *task,
			       struct pl_witness witness)
{
	struct ledger *ledger = pl_map_get(&self->ledgers, (uint32_t)task->id);

	return ledger ? pl_vec_push(&ledger->witnesses, witness) : -ENOMEM;
}

int pl_kernel_time_add_user(struct pl_kernel_time *self, const struct pl_task *task, uint32_t node)
{
	struct ledger *ledger = pl_map_get(&self->ledgers, (uint32_t)task->id);

	return ledger ? pl_vec_push(&ledger->user_nodes, node) : -ENOMEM;
}

/*
 * For the node of a call: how long calls were seen inside it, and how long its callee itself ran.
 */
typedef PL_MAP(struct call {
	uint32_t key;
	double seen_ns, nr_seen, self_ns;
	/* Of the witnesses that end with this call: their time in a row, and in the kernel. */
	double repeated_ns, kernel_ns;
}) call_map;

static void free_calls(call_map *calls)
{
	pl_map_free(calls);
}

static int list_calls(const struct pl_sampling *sampling, const struct ledger *ledger,
		      call_map *calls)
{
	const struct pl_unwinder *unwinder = sampling->unwinder;
	struct call *call;

	pl_vec_for_each(witness, &ledger->witnesses) {
		for (uint32_t node = witness->kind == PL_SEEN_ON_STACK ? witness->caller : 0; node;
		     node = pl_unwinder_parent(unwinder, node)) {
			if (!(call = pl_map_get(calls, node)))
				return -ENOMEM;
			call->seen_ns += (double)witness->weight_ns;
			call->nr_seen++;
			if (node != witness->caller)
				continue;
			call->repeated_ns += witness->is_repeated ? (double)witness->weight_ns : 0;
			call->kernel_ns += (double)witness->kernel_ns;
		}
	}
	pl_vec_for_each(witness, &ledger->witnesses)
		if (witness->kind == PL_SEEN_ENTERING &&
		    (call = pl_map_find(calls, witness->caller)))
			call->self_ns += (double)witness->weight_ns;
	pl_vec_for_each(node, &ledger->user_nodes)
		if ((call = pl_map_find(calls, pl_unwinder_parent(unwinder, *node))))
			call->self_ns += (double)sampling->settings.period;
	return 0;
}

/*
 * A call that has returned stays on the stack while the thread computes, and is seen all that time.
 * This gives the part of a witness that is real, by the lower of two bounds. At each of its levels,
 * the time that the function itself ran is taken off, with a margin for chance. And a call that was
 * seen at look after look has been in the kernel for no longer than the thread was meanwhile.
 */
static double credit_of(const struct pl_sampling *sampling, const call_map *calls, uint32_t caller)
{
	const struct call *innermost = pl_map_find(calls, caller);
	double credit = 1;

	for (uint32_t node = caller; node; node = pl_unwinder_parent(sampling->unwinder, node)) {
		const struct call *call = pl_map_find(calls, node);
		double stale = call->self_ns / call->seen_ns;

		credit *= fmax(1 - stale - 1.5 * stale / sqrt(call->nr_seen), 0);
	}
	return fmax(fmin(credit, innermost->kernel_ns / innermost->repeated_ns), LEAST_CREDIT);
}

/* The thread has hardly left the kernel since the look before, which found the same call. */
static bool is_beyond_doubt(const struct pl_sampling *sampling, const struct pl_witness *witness)
{
	return witness->is_repeated && witness->kernel_ns >= 3 * sampling->settings.period &&
	       witness->kernel_ns >= witness->weight_ns / 8 * 7;
}

static int discount_stale_calls(const struct pl_sampling *sampling, struct ledger *ledger)
{
	pl_cleanup(free_calls) call_map calls = { 0 };

	PL_TRY(list_calls(sampling, ledger, &calls));
	pl_vec_for_each(witness, &ledger->witnesses)
		if (witness->kind == PL_SEEN_ON_STACK && !is_beyond_doubt(sampling, witness))
			witness->weight_ns =
				(uint64_t)((double)witness->weight_ns *
					   credit_of(sampling, &calls, witness->caller));
	return 0;
}

/* A few likely ticks come by chance. If there are clearly more, they are real. */
static enum pl_tick_certainty weakest_to_believe(const struct ledger *ledger)
{
	double nr_likely = 0;

	pl_vec_for_each(tick, &ledger->ticks)
		nr_likely += tick->certainty == PL_TICK_LIKELY;
	return nr_likely > 4 + 2 * sqrt((double)(ledger->ticks.count + ledger->user_nodes.count)) ?
		       PL_TICK_LIKELY :
		       PL_TICK_SURE;
}

/* The ticks and the witnesses of one thread in one region, each in order of time. */
struct group {
	struct pl_kernel_time *self;
	uint32_t task_id;
	enum pl_tick_certainty weakest;
	const struct tick *tick, *ticks_end;
	const struct pl_witness *witnesses, *witnesses_end;
};

/* Without a caller, a tick that is in doubt is left to count as not sampled. */
static int take_tick(struct group *group, uint32_t caller)
{
	struct pl_sampling *sampling = group->self->sampling;
	const struct tick *tick = group->tick++;

	if (!caller && tick->certainty > group->weakest)
		return 0;
	++*(caller ? &group->self->nr_with_caller : &group->self->nr_without_caller);
	return pl_sampling_add(
		sampling,
		(struct pl_sample){ tick->time_ns, group->task_id, tick->region_id,
				    pl_unwinder_extend(sampling->unwinder, caller, PL_SITE_KERNEL),
				    1, sampling->settings.period });
}

/* Each witness gets its share of the ticks, and as far as there is a choice, those next to it. */
static int share_out(struct group *group)
{
	uint64_t weight = 0, passed = 0, given = 0;
	bool needs_chance = true;

	for (const struct pl_witness *w = group->witnesses; w < group->witnesses_end; w++)
		needs_chance &= w->kind != PL_SEEN_ON_STACK;
	for (const struct pl_witness *w = group->witnesses; w < group->witnesses_end; w++)
		weight += needs_chance || w->kind != PL_SEEN_BY_CHANCE ? w->weight_ns : 0;

	uint64_t period = group->self->sampling->settings.period;
	uint64_t count = (uint64_t)(group->ticks_end - group->tick);
	uint64_t explained = pl_min(count, (MOST_STRETCH * weight + period / 2) / period);
	uint64_t spare = count - explained;

	for (const struct pl_witness *w = group->witnesses; explained && w < group->witnesses_end;
	     w++) {
		passed += needs_chance || w->kind != PL_SEEN_BY_CHANCE ? w->weight_ns : 0;

		uint64_t share = (pl_mul_div(2 * explained, passed, weight) + 1) / 2 - given;

		for (; share && spare && group->tick[share].time_ns <= w->time_ns; spare--)
			PL_TRY(take_tick(group, 0));
		for (given += share; share; share--)
			PL_TRY(take_tick(group, w->node));
	}
	while (group->tick < group->ticks_end)
		PL_TRY(take_tick(group, 0));
	return 0;
}

static int compare_ticks(const void *left, const void *right)
{
	const struct tick *a = left, *b = right;

	return pl_compare(a->region_id, b->region_id) ?: pl_compare(a->time_ns, b->time_ns);
}

static int compare_witnesses(const void *left, const void *right)
{
	const struct pl_witness *a = left, *b = right;

	return pl_compare(a->region_id, b->region_id) ?: pl_compare(a->time_ns, b->time_ns);
}

static int settle(struct pl_kernel_time *self, struct ledger *known)
{
	pl_cleanup(free_ledger) struct ledger ledger = *known;

	pl_map_remove(&self->ledgers, known);
	if (!ledger.ticks.count)
		return 0;
	PL_TRY(discount_stale_calls(self->sampling, &ledger));
	pl_vec_sort(&ledger.ticks, compare_ticks);
	pl_vec_sort(&ledger.witnesses, compare_witnesses);

	struct group group = { self, ledger.key, weakest_to_believe(&ledger), ledger.ticks.items };

	for (size_t end = 0, first_witness = 0, end_witness = 0; end < ledger.ticks.count;) {
		uint32_t region_id = ledger.ticks.items[end].region_id;

		while (end < ledger.ticks.count && ledger.ticks.items[end].region_id == region_id)
			end++;
		for (; end_witness < ledger.witnesses.count &&
		       ledger.witnesses.items[end_witness].region_id <= region_id;
		     end_witness++)
			if (ledger.witnesses.items[end_witness].region_id < region_id)
				first_witness = end_witness + 1;
		group.ticks_end = ledger.ticks.items + end;
		group.witnesses = group.witnesses_end = ledger.witnesses.items;
		if (first_witness < end_witness) {
			group.witnesses += first_witness;
			group.witnesses_end += end_witness;
		}
		first_witness = end_witness;
		PL_TRY(share_out(&group));
	}
	return 0;
}

int pl_kernel_time_settle(struct pl_kernel_time *self, const struct pl_task *task)
{
	struct ledger *ledger = pl_map_find(&self->ledgers, (uint32_t)task->id);

	return ledger ? settle(self, ledger) : 0;
}

int pl_kernel_time_settle_all(struct pl_kernel_time *self)
{
	self->settled_ns = pl_now_ns();
	while (self->ledgers.count)
		PL_TRY(settle(self, &self->ledgers.items[self->ledgers.count - 1]));
	return 0;
}

int pl_kernel_time_settle_old(struct pl_kernel_time *self, uint64_t now_ns)
{
	return pl_minus(now_ns, self->settled_ns) > LONGEST_WAIT_NS ?
		       pl_kernel_time_settle_all(self) :
		       0;
}

void pl_kernel_time_note(const struct pl_kernel_time *self)
{
	struct pl_run *run = self->sampling->feed.run;
	uint64_t count = self->nr_with_caller + self->nr_without_caller;
	struct pl_figure total = run->totals[run->clock_slot];

	if (count < 20 || !pl_known(total) ||
	    count * self->sampling->settings.period < total.value / 20)
		return;
	pl_run_note(
		run, "kernel-time",
		"Sampling the kernel takes privilege, so the time under " PL_KERNEL_FUNCTION
		" is estimated from the gaps between samples. A caller was found for %d%% of it.",
		(int)(100 * self->nr_with_caller / count));
}

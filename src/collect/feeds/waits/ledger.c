#include "collect/feeds/waits/ledger.h"

/* Few enough that one phase of a program does not take another's time, and enough to be fair. */
#define WITNESSES_PER_SHARING 16

/*
 * Witnesses explain up to MOST_STRETCH times the time that they stand for, or that of the next
 * NEAR_LOOKS looks. Looks miss more than their share of short waits if we share the thread's CPU.
 */
#define MOST_STRETCH 3
#define NEAR_LOOKS 8

static int hand_on(const struct pl_ledger *ledger, struct pl_sampling *sampling,
		   struct pl_wait_witness when, uint64_t weight)
{
	if (!weight)
		return 0;
	return pl_sampling_add(
		sampling, (struct pl_sample){ when.from_ns, ledger->task_id, when.place.region_id,
					      when.place.node ?:
						      pl_unwinder_extend(sampling->unwinder, 0,
									 PL_SITE_UNSAMPLED),
					      when.place.node ? when.count : 0, weight,
					      when.place.reason, when.length_ns });
}

static int hand_on_stay(struct pl_ledger *ledger, struct pl_sampling *sampling, uint64_t until_ns)
{
	struct pl_wait_witness stay = { ledger->place, ledger->stay_ns,
					pl_minus(until_ns, ledger->stay_ns) };

	if (!ledger->place.node)
		return 0;
	ledger->stay_ns += stay.length_ns;
	ledger->blocked_ns += stay.length_ns;
	return hand_on(ledger, sampling, stay, stay.length_ns);
}

int pl_ledger_hand_on_queue(struct pl_ledger *ledger, struct pl_sampling *sampling,
			    uint64_t kept_ns)
{
	uint64_t weight = pl_minus(ledger->schedule.queue_ns, ledger->queued_ns + kept_ns);
	struct pl_wait_witness when = {
		ledger->queue_place,
		pl_max(pl_minus(ledger->looked_ns, weight + kept_ns), ledger->start_ns), weight, 1
	};

	when.place.reason = PL_CPU_QUEUE;
	ledger->queued_ns += weight;
	return hand_on(ledger, sampling, when, weight);
}

/* The blocked time up to a moment that is neither handed on nor given up, by the last schedule. */
static uint64_t due_at(const struct pl_ledger *ledger, uint64_t time_ns)
{
	return pl_minus(time_ns - ledger->start_ns,
			ledger->schedule.run_ns + ledger->schedule.queue_ns + ledger->blocked_ns +
				ledger->unwitnessed_ns);
}

/* A short wait can end before its stack is copied. Another witness at that point may have it. */
static void complete_stack(const struct pl_ledger *ledger, struct pl_wait_place *place)
{
	if (place->is_whole)
		return;
	pl_vec_for_each(other, &ledger->witnesses)
		if (other->place.is_whole && other->place.pc == place->pc &&
		    other->place.sp == place->sp && other->place.region_id == place->region_id)
			place->node = other->place.node;
}

static int share_out(struct pl_ledger *ledger, struct pl_sampling *sampling, uint64_t due_ns)
{
	uint64_t all = 0, passed = 0, given = 0;

	pl_vec_for_each(witness, &ledger->witnesses)
		all += witness->length_ns;
	due_ns = pl_min(due_ns, pl_max(MOST_STRETCH * all, all ? ledger->near_ns : 0));
	pl_vec_for_each(witness, &ledger->witnesses) {
		passed += witness->length_ns;

		uint64_t share = pl_mul_div(due_ns, passed, pl_max(all, 1)) - given;

		complete_stack(ledger, &witness->place);
		PL_TRY(hand_on(ledger, sampling, *witness, share));
		given += share;
	}
	ledger->witnesses.count = 0;
	ledger->near_ns = 0;
	ledger->blocked_ns += given;
	ledger->shared_ns = ledger->looked_ns;
	return 0;
}

static int add_witness(struct pl_ledger *ledger, struct pl_wait_place place, uint64_t from_ns,
		       uint64_t to_ns, uint64_t count)
{
	if (!place.node || to_ns <= from_ns)
		return 0;
	return pl_vec_push(&ledger->witnesses,
			   (struct pl_wait_witness){ place, from_ns, to_ns - from_ns, count });
}

/* The two looks round a time in which the thread has moved stand for half of it each. */
int pl_ledger_move(struct pl_ledger *ledger, struct pl_sampling *sampling, uint64_t now_ns,
		   struct pl_schedule schedule, struct pl_wait_place place)
{
	uint64_t awake_ns = pl_minus(schedule.run_ns + schedule.queue_ns,
				     ledger->schedule.run_ns + ledger->schedule.queue_ns);
	uint64_t last_ns = ledger->looked_ns;
	uint64_t middle_ns =
		last_ns == ledger->start_ns ? last_ns : last_ns + (now_ns - last_ns) / 2;

	/* A thread that has been woken seems to stay until it gets a CPU. */
	PL_TRY(hand_on_stay(ledger, sampling, pl_min(last_ns, pl_minus(now_ns, awake_ns))));
	PL_TRY(add_witness(ledger, ledger->place, last_ns, middle_ns, 0));
	PL_TRY(add_witness(ledger, place, middle_ns, now_ns, 1));
	if (ledger->nr_near_looks) {
		ledger->nr_near_looks--;
		ledger->near_ns += now_ns - last_ns;
	}
	if (place.node)
		ledger->nr_near_looks = NEAR_LOOKS;
	ledger->looked_ns = ledger->stay_ns = now_ns;
	ledger->schedule = schedule;
	ledger->place = place;
	/* The schedule is exact only while the thread is blocked. */
	if (!place.node || ledger->witnesses.count < WITNESSES_PER_SHARING)
		return 0;
	PL_TRY(share_out(ledger, sampling, due_at(ledger, now_ns)));
	ledger->unwitnessed_ns += due_at(ledger, now_ns);
	return 0;
}

void pl_ledger_revise(struct pl_ledger *ledger, struct pl_wait_place place)
{
	struct pl_wait_witness *last =
		ledger->witnesses.count ? &ledger->witnesses.items[ledger->witnesses.count - 1] :
					  NULL;

	/* The look that began the stay is also the witness for the time just before it. */
	if (last && last->count && last->from_ns + last->length_ns == ledger->stay_ns)
		last->place = place;
	ledger->place = place;
}

void pl_ledger_backdate(struct pl_ledger *ledger, uint64_t time_ns)
{
	struct pl_wait_witness *last =
		ledger->witnesses.count ? &ledger->witnesses.items[ledger->witnesses.count - 1] :
					  NULL;

	if (!last || !last->count || last->from_ns + last->length_ns != ledger->stay_ns ||
	    time_ns >= ledger->stay_ns || time_ns + 2 * last->length_ns < ledger->stay_ns)
		return;
	ledger->stay_ns -= pl_min(ledger->stay_ns - time_ns, due_at(ledger, ledger->stay_ns));
	last->length_ns = pl_minus(ledger->stay_ns, last->from_ns);
}

int pl_ledger_flush(struct pl_ledger *ledger, struct pl_sampling *sampling)
{
	PL_TRY(hand_on_stay(ledger, sampling, ledger->looked_ns));
	PL_TRY(pl_ledger_hand_on_queue(ledger, sampling, 0));
	return share_out(ledger, sampling, due_at(ledger, ledger->looked_ns));
}

/*
 * `cpu_ns` may hold time that a hypervisor has taken, which the schedule lacks. That has built up
 * over the thread's whole life, so the last witnesses lose no more than their part of it.
 */
int pl_ledger_close(struct pl_ledger *ledger, struct pl_sampling *sampling, uint64_t end_ns,
		    uint64_t cpu_ns)
{
	uint64_t life_ns = pl_minus(end_ns, ledger->start_ns);

	if (!life_ns)
		return 0;
	ledger->looked_ns = pl_min(ledger->looked_ns, end_ns);
	PL_TRY(hand_on_stay(ledger, sampling, ledger->looked_ns));
	PL_TRY(pl_ledger_hand_on_queue(ledger, sampling, 0));
	PL_TRY(add_witness(ledger, ledger->place, ledger->looked_ns, end_ns, 0));

	uint64_t waited_ns = pl_minus(life_ns, cpu_ns + ledger->queued_ns);
	uint64_t least_ns =
		pl_mul_div(due_at(ledger, ledger->looked_ns),
			   pl_min(ledger->shared_ns - ledger->start_ns, life_ns), life_ns);

	PL_TRY(share_out(
		ledger, sampling,
		pl_max(pl_min(pl_minus(waited_ns, ledger->blocked_ns), due_at(ledger, end_ns)),
		       least_ns)));
	return hand_on(ledger, sampling,
		       (struct pl_wait_witness){
			       { .reason = PL_REASON_UNKNOWN }, ledger->start_ns, life_ns },
		       pl_minus(waited_ns, ledger->blocked_ns));
}

/*
 * Turns the looks at one thread into its waits.
 *
 * The scheduler's sums say how long the thread has run and stood in the queue for a CPU, so the
 * rest of its life is the time that it was blocked. The looks say where. A thread that has not run
 * between two looks was at the same place all along: that is a stay. All other blocked time is
 * shared among the witnesses, the places at which looks have found a thread that had moved.
 */
#pragma once

#include "collect/feeds/samples/sampling.h"

/* Where and why a thread waits. The node is 0 for a thread that is not blocked. */
struct pl_wait_place {
	uint32_t node, region_id;
	enum pl_reason reason;
	bool is_whole;	 /* The stack has its outer frames. */
	uint64_t pc, sp; /* of a blocked thread, if it could be looked at */
};

/* Times are on CLOCK_MONOTONIC. Start it with pl_ledger_from(). */
struct pl_ledger {
	uint32_t task_id;
	uint64_t start_ns;
	uint64_t looked_ns;	     /* The caller moves it on while the thread stays. */
	struct pl_schedule schedule; /* at the last look, since `start_ns` */
	struct pl_wait_place place;  /* at the last look */
	uint64_t stay_ns;	     /* The stay there has been handed on up to this time. */

	PL_VEC(struct pl_wait_witness {
		struct pl_wait_place place;
		uint64_t from_ns, length_ns; /* the time round the look that it stands for */
		uint64_t count; /* 1 for the time before the look, and 0 for that after it */
	})
	witnesses;
	uint64_t shared_ns; /* when the witnesses last got their shares */
	uint64_t near_ns;   /* of the time since then, what has followed closely on a witness */
	unsigned int nr_near_looks; /* that are left until the last witness is too long ago */

	struct pl_wait_place
		queue_place;	 /* The caller sets it before it has the queue handed on. */
	uint64_t queued_ns;	 /* of the schedule's, what has been handed on */
	uint64_t blocked_ns;	 /* that has been handed on */
	uint64_t unwitnessed_ns; /* more than the witnesses could stand for */
};

static inline struct pl_ledger pl_ledger_from(uint32_t task_id, uint64_t start_ns)
{
	return (struct pl_ledger){ task_id, start_ns, start_ns, .shared_ns = start_ns };
}

/* For a look that has found the thread moved, or not blocked. */
int pl_ledger_move(struct pl_ledger *ledger, struct pl_sampling *sampling, uint64_t now_ns,
		   struct pl_schedule schedule, struct pl_wait_place place);

/* For a look that has found the thread unmoved, and may know more about its place. */
void pl_ledger_revise(struct pl_ledger *ledger, struct pl_wait_place place);

/*
 * Says that the thread last ran at this time, before a stay that has proved to last. If that is
 * after the look before the stay, the stay began then. Looks are far apart while all CPUs are busy.
 */
void pl_ledger_backdate(struct pl_ledger *ledger, uint64_t time_ns);

/* Hands on the time in the queue so far, but for its last `kept_ns`. */
int pl_ledger_hand_on_queue(struct pl_ledger *ledger, struct pl_sampling *sampling,
			    uint64_t kept_ns);

/* Hands on all that is known up to the last look. */
int pl_ledger_flush(struct pl_ledger *ledger, struct pl_sampling *sampling);

/* Hands on the rest, so that the waits and `cpu_ns` add up to the thread's life. */
int pl_ledger_close(struct pl_ledger *ledger, struct pl_sampling *sampling, uint64_t end_ns,
		    uint64_t cpu_ns);

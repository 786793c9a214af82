/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A compiler has far more distinct stacks than a profile can hold. So past a limit, a piece looks
 * at its stack only now and then. Each such draw claims a random number of the runs that follow, as
 * far as they have the same owner. The counts of each instruction, thread and region thus stay
 * exact, and each stack gets its own share on average.
 */
#include "exact/tallies.h"

#include "exact/records.h"

/* Recursion is folded once a process has this part of the limit. */
#define FOLDING_PART 8

/* Each process may have this part of the limit, whatever the others have taken. */
#define OWN_PART 64

/* A draw claims about this many instructions. That doubles so often for each limit's worth more. */
#define FIRST_GAP 128
#define DOUBLINGS 4
#define MOST_DOUBLINGS 22

/* It claims no more than this part of a piece's runs so far, or a rare piece would have one draw.
 */
#define GAP_PART 2

uint64_t most_tallies;
uint64_t stack_mask = UINT64_MAX;

static PL_MAP(struct known_tally {
	uint64_t key; /* a hash of what tells it from the others */
	struct pl_exact_tally *tally;
}) tallies,
	amounts;

/* Past the limit: the claims of the owners that a piece has had before its present one. */
static PL_MAP(struct shelved_claim {
	uint64_t key;
	struct claim claim;
}) shelved;

static struct pl_exact_tally *find_tally(const struct piece *piece, const struct owner *owner,
					 struct call_stack *stack)
{
	struct known_tally *known =
		pl_map_get(&tallies, pl_hash_mix(stack->top->key ^ owner->key, piece->code));

	if (known->tally)
		return known->tally;
	known->tally =
		add_record(PL_EXACT_TALLIES,
			   &(struct pl_exact_tally){ record_owner(owner), record_call_stack(stack),
						     piece->code, piece->length, PL_EXACT_RUNS });

	struct pl_exact_stacks *run = &channel_header->exact_stacks;

	if (__atomic_add_fetch(&run->nr_tallies, 1, __ATOMIC_RELAXED) > most_tallies &&
	    tallies.count > most_tallies / OWN_PART) {
		run->is_thinned = True;
		stack_mask = 0;
	}
	if (!stack_mask || tallies.count > most_tallies / FOLDING_PART)
		fold_recursion();
	return known->tally;
}

/* Gives how many runs a draw claims. The seed is always the same. */
static uint32_t draw_gap(const struct piece *piece)
{
	static uint64_t nr_draws;
	uint64_t excess = pl_minus(channel_header->exact_stacks.nr_tallies, most_tallies);
	uint64_t gap = FIRST_GAP << pl_min(DOUBLINGS * excess / most_tallies, MOST_DOUBLINGS);

	gap = pl_min(gap / piece->length, piece->claim.nr_runs / GAP_PART);
	return 1 + (uint32_t)(pl_hash_mix(++nr_draws, 0) % (2 * gap + 1));
}

static struct claim *shelf_for(const struct piece *piece, uint64_t context)
{
	return &pl_map_get(&shelved, pl_hash_mix(context, piece->code))->claim;
}

void renew_claim(struct piece *piece, const struct owner *owner, struct call_stack *stack)
{
	struct claim *claim = &piece->claim;

	if (stack_mask) {
		*claim = (struct claim){ stack->top->key ^ owner->key,
					 find_tally(piece, owner, stack), UINT32_MAX };
		return;
	}
	if (claim->context != owner->key) {
		if (claim->nr_runs)
			*shelf_for(piece, claim->context) = *claim;
		*claim = claim->nr_runs ? *shelf_for(piece, owner->key) : (struct claim){ 0 };
		claim->context = owner->key;
	}
	if (claim->runs_left)
		return;
	claim->tally = find_tally(piece, owner, stack);
	claim->runs_left = draw_gap(piece);
	claim->nr_runs = pl_min((uint64_t)claim->nr_runs + claim->runs_left, UINT32_MAX);
}

void tally_amount(const struct pl_exact_tally *runs, unsigned int instruction,
		  enum pl_exact_counter counter, uint64_t amount)
{
	/* An address has 47 bits, and a block at most 100 instructions. */
	struct known_tally *known =
		pl_map_get(&amounts, (Addr)runs << 16 | instruction << 8 | counter);

	if (!known->tally)
		known->tally = add_record(PL_EXACT_TALLIES,
					  &(struct pl_exact_tally){ runs->owner, runs->call,
								    runs->code + instruction, 1,
								    (uint16_t)counter });
	known->tally->count += amount;
}

void forget_tallies(void)
{
	pl_map_free(&tallies);
	pl_map_free(&amounts);
	pl_map_free(&shelved);
	stack_mask = UINT64_MAX;
}

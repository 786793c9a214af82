/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A compiler has far more distinct stacks than a profile can hold. So past a limit, a run of a
 * piece under a new stack gets a tally of its own only now and then, by a draw. The other runs go
 * to the tally that the piece was given last for the same owner. The counts of each instruction,
 * thread and region thus stay exact, and each stack gets its own share on average.
 */
#include "exact/tallies.h"

#include "exact/records.h"

/* Recursion is folded once a process has this part of the limit. */
#define FOLDING_PART 8

/* Each process may have this part of the limit, whatever the others have taken. */
#define OWN_PART 64

/* The instructions between two draws, at first. It grows, so that the draws grow ever fewer. */
#define FIRST_GAP 256

/* Nor is a gap longer than this part of the piece's runs so far, or a rare piece had no draws. */
#define GAP_PART 2

uint64_t most_tallies;

static PL_MAP(struct known_tally {
	uint64_t key; /* a hash of what tells it from the others */
	struct pl_exact_tally *tally;
}) tallies,
	amounts;

/* Past the limit, for each owner and piece. */
static PL_MAP(struct latest_draw {
	uint64_t key;
	struct pl_exact_tally *tally;
	uint32_t runs_left; /* before the next draw */
	uint32_t nr_runs;   /* under stacks that had no tally, as far as it can count */
}) draws;

static PL_MAP(struct { uint64_t key; }) owners; /* The place of each is the id of its record. */

static Bool is_past_limit;
static uint64_t nr_thinned; /* as in the channel, to which it is added at each draw */

struct owner owner_for(const struct pl_exact_thread *thread, uint64_t region)
{
	return (struct owner){ pl_hash_mix((Addr)thread, region),
			       { thread->tid, thread->began_ns, region } };
}

static uint32_t record_owner(struct owner *owner)
{
	if (!owner->id) {
		const __typeof__(*owners.items) *known = pl_map_get(&owners, owner->key);

		owner->id = pl_map_id(&owners, known);
		if (owner->id > last_id(PL_EXACT_OWNERS))
			add_record(PL_EXACT_OWNERS, &owner->record);
	}
	return owner->id;
}

static struct pl_exact_tally *add_tally(const struct piece *piece, struct owner *owner,
					struct call_stack *stack, uint64_t key)
{
	struct pl_exact_tally record = { record_owner(owner), record_call_stack(stack), piece->code,
					 piece->length, PL_EXACT_RUNS };
	uint64_t nr_in_run =
		__atomic_add_fetch(&channel_header->exact_stacks.nr_tallies, 1, __ATOMIC_RELAXED);

	is_past_limit = nr_in_run >= most_tallies && tallies.count >= most_tallies / OWN_PART;
	if (is_past_limit || tallies.count >= most_tallies / FOLDING_PART)
		fold_recursion();
	return pl_map_get(&tallies, key)->tally = add_record(PL_EXACT_TALLIES, &record);
}

/* Gives how many runs of a piece are to pass before its next draw. The seed is always the same. */
static uint32_t draw_gap(const struct piece *piece, uint32_t nr_runs)
{
	static uint64_t nr_draws;
	uint64_t thinned_in_run = __atomic_add_fetch(&channel_header->exact_stacks.nr_thinned,
						     nr_thinned, __ATOMIC_RELAXED);
	uint64_t gap = (FIRST_GAP + 2 * thinned_in_run / most_tallies) / piece->length;

	nr_thinned = 0;
	return (uint32_t)(pl_hash_mix(++nr_draws, 0) % (2 * pl_min(gap, nr_runs / GAP_PART) + 1));
}

static struct pl_exact_tally *thin(const struct piece *piece, struct owner *owner,
				   struct call_stack *stack, uint64_t key)
{
	struct latest_draw *draw = pl_map_get(&draws, pl_hash_mix(owner->key, piece->code));

	draw->nr_runs += draw->nr_runs < UINT32_MAX;
	if (!draw->runs_left) {
		draw->runs_left = draw_gap(piece, draw->nr_runs);
		return draw->tally = add_tally(piece, owner, stack, key);
	}
	draw->runs_left--;
	/* The collector has to learn of the first at once, as no further draw may come. */
	if (unlikely(!channel_header->exact_stacks.nr_thinned))
		channel_header->exact_stacks.nr_thinned = piece->length;
	else
		nr_thinned += piece->length;
	return draw->tally;
}

struct pl_exact_tally *seek_tally(struct piece *piece, struct owner *owner,
				  struct call_stack *stack, uint64_t context)
{
	uint64_t key = pl_hash_mix(context, piece->code);
	const struct known_tally *known = pl_map_find(&tallies, key);

	if (!known && is_past_limit)
		return thin(piece, owner, stack, key);
	piece->context = context;
	return piece->tally = known ? known->tally : add_tally(piece, owner, stack, key);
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
	pl_map_free(&draws);
	pl_map_free(&owners);
	is_past_limit = False;
	nr_thinned = 0;
}

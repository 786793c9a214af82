/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exact/log.h"

struct log_entry log_entries[LOG_LIMIT + LOG_SPARE], *log_end = log_entries;
struct player *player;

static void add_amount(const struct pl_exact_tally *tally, const struct log_entry *entry,
		       enum pl_exact_counter counter, uint64_t amount)
{
	tally_amount(tally, entry->instruction, counter, amount);
	player->totals.running[columns.of_counter[counter]] += amount;
}

/* `tally` is that of the entry's piece, or NULL under 'stat'. */
PL_INLINE void count(const struct pl_exact_tally *tally, const struct log_entry *entry,
		     enum pl_exact_counter counter, uint64_t amount)
{
	live_counts[counter] += amount;
	if (tally && (tallied_counters & BIT(counter)))
		add_amount(tally, entry, counter, amount);
}

static PL_NOINLINE void replay_access(const struct pl_exact_tally *tally,
				      const struct log_entry *entry, uint64_t clock)
{
	static const enum pl_exact_counter counters[] = {
		[LOG_FETCH] = PL_SIMULATED_FETCH_MISSES,
		[LOG_READ] = PL_SIMULATED_READ_MISSES,
		[LOG_MODIFY] = PL_SIMULATED_READ_MISSES,
		[LOG_WRITE] = PL_SIMULATED_WRITE_MISSES,
	};
	struct misses misses = access_caches(player->caches,
					     entry->kind == LOG_FETCH ? PL_CACHE_L1I : PL_CACHE_L1D,
					     clock, entry->value, entry->detail);

	for (unsigned int level = 0; level < misses.nr_levels; level++)
		count(tally, entry, counters[entry->kind] + level, 1);
	if (misses.bytes_read)
		count(tally, entry, PL_SIMULATED_MEMORY_READ, misses.bytes_read);
}

static PL_NOINLINE void replay_write(const struct pl_exact_tally *tally,
				     const struct log_entry *entry)
{
	unsigned int bytes = mark_written(player->caches, entry->value, entry->detail);

	if (bytes)
		count(tally, entry, PL_SIMULATED_MEMORY_WRITTEN, bytes);
}

/* These entries are replayed while the thread's counters are paused, too. */
PL_INLINE void replay_move(struct call_stack *stack, const struct log_entry *entry)
{
	if (entry->kind == LOG_CALL)
		follow_call(stack, entry->value);
	else if (entry->kind == LOG_RETURN)
		follow_return(stack, entry->value);
	else if (entry->kind == LOG_ENTRY)
		follow_entry(stack, (struct piece *)entry[1].value, entry->value);
	else if (entry->kind == LOG_INDIRECT_JUMP)
		follow_indirect_jump(stack, entry->value);
}

static void replay_paused(void)
{
	for (const struct log_entry *entry = log_entries; entry < log_end; entry++) {
		if (entry->kind == LOG_PIECE)
			player->stack.top->last = (struct piece *)entry->value;
		replay_move(&player->stack, entry);
	}
}

static void replay_counted(void)
{
	struct player *own = player;
	const struct caches caches = own->caches ? *own->caches : (struct caches){ 0 };
	Bool counts_write_backs = !!(enabled_counters & BIT(PL_SIMULATED_MEMORY_WRITTEN));
	struct pl_exact_tally *tally = NULL;
	uint64_t clock = caches.clock;

	for (const struct log_entry *entry = log_entries, *end = log_end; entry < end; entry++) {
		if (entry->kind <= LOG_WRITE) {
			clock += CLOCK_STEP;
			if (!hits_at_once(&caches.at[entry->kind != LOG_FETCH], caches.line_bits,
					  clock, entry->value, entry->detail))
				replay_access(tally, entry, clock);
			if (unlikely(counts_write_backs) && entry->kind >= LOG_MODIFY)
				replay_write(tally, entry);
		} else if (entry->kind == LOG_PIECE) {
			struct piece *piece = own->stack.top->last = (struct piece *)entry->value;

			if (likely(piece->length)) {
				tally = tally_of(piece, &own->totals.owner, &own->stack);
				tally->count++;
				for (unsigned int i = 0; i < columns.nr_effects; i++)
					own->totals.running[i] += piece->effects[i];
			}
		} else if (entry->kind == LOG_DECISION) {
			if (misses_decision(own->predictor, entry->detail, entry->value))
				count(tally, entry, PL_SIMULATED_CONDITIONAL_MISSES, 1);
		} else if (entry->kind == LOG_TARGET) {
			if (misses_target(own->predictor, entry->detail, entry->value))
				count(tally, entry, PL_SIMULATED_INDIRECT_MISSES, 1);
		} else if (entry->kind == LOG_AMOUNT) {
			if (entry->value)
				add_amount(tally, entry, entry->detail, entry->value);
		} else {
			replay_move(&own->stack, entry);
		}
	}
	if (own->caches)
		own->caches->clock = clock;
}

void replay(void)
{
	if (log_end == log_entries)
		return;
	if (player->pauses)
		replay_paused();
	else
		replay_counted();
	log_end = log_entries;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exact/log.h"

struct log_entry log_entries[LOG_LIMIT + LOG_SPARE + 1], *log_end = log_entries;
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
	if (tally && amount && (tallied_counters & BIT(counter)))
		add_amount(tally, entry, counter, amount);
}

/*
 * The accesses that go beyond the first level wait here until the rest of the log is done, or a
 * call begins or ends. By then the host has fetched the parts of the large tables that they need.
 */
static struct outer_access {
	const struct log_entry *entry;
	const struct pl_exact_tally *tally;
	Bool has_missed; /* Otherwise it is here for being a write. */
} outer_accesses[LOG_LIMIT + LOG_SPARE];

static void replay_outer_access(struct caches *caches, const struct outer_access *access)
{
	static const enum pl_exact_counter counters[] = {
		[LOG_FETCH] = PL_SIMULATED_FETCH_MISSES,
		[LOG_READ] = PL_SIMULATED_READ_MISSES,
		[LOG_MODIFY] = PL_SIMULATED_READ_MISSES,
		[LOG_WRITE] = PL_SIMULATED_WRITE_MISSES,
	};
	const struct log_entry *entry = access->entry;
	uint64_t line = entry->value >> caches->line_bits;
	uint64_t last = (entry->value + entry->detail) >> caches->line_bits;

	if (access->has_missed) {
		struct outer_misses misses = enabled_counters & OUTER_COUNTERS ?
						     access_outer(caches, line, last) :
						     (struct outer_misses){ 0 };

		for (unsigned int level = 0; level < PL_NR_CACHE_LEVELS; level++)
			count(access->tally, entry, counters[entry->kind] + level,
			      level <= misses.nr_levels);
		count(access->tally, entry, PL_SIMULATED_MEMORY_READ,
		      misses.nr_lines << caches->line_bits);
	}
	if ((enabled_counters & BIT(PL_SIMULATED_MEMORY_WRITTEN)) && entry->kind >= LOG_MODIFY)
		count(access->tally, entry, PL_SIMULATED_MEMORY_WRITTEN,
		      mark_written(caches, line, last) << caches->line_bits);
}

/* Gives the new end of the queue, which is then empty. */
static struct outer_access *replay_outer_accesses(struct caches *caches,
						  const struct outer_access *end)
{
	for (const struct outer_access *access = outer_accesses; access < end; access++)
		replay_outer_access(caches, access);
	return outer_accesses;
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

/* The arguments are constants in the usual case, which then gets a tighter loop. */
PL_INLINE void replay_counted(unsigned int line_bits, Bool counts_write_backs)
{
	struct player *own = player;
	struct caches *caches = own->caches;
	struct first_cache *code = caches ? &caches->code : NULL,
			   *data = caches ? &caches->data : NULL;
	struct first_cache *const firsts[] = { code, data, data, data };
	struct outer_access *outer = outer_accesses;
	struct pl_exact_tally *tally = NULL;
	uint64_t clock = caches ? caches->clock : 0;

	log_end->kind = LOG_END;
	for (const struct log_entry *entry = log_entries;; entry++) {
		if (likely(entry->kind <= LOG_WRITE)) {
			struct first_cache *first = firsts[entry->kind];
			uint64_t line = entry->value >> line_bits,
				 last = (entry->value + entry->detail) >> line_bits;
			Bool has_missed = !hits_at_once(first, line, last, ++clock) &&
					  misses_first(first, line, last, clock);

			if (unlikely(has_missed) && (enabled_counters & OUTER_COUNTERS))
				prepare_outer(caches, line);
			if (unlikely(has_missed) ||
			    (counts_write_backs && entry->kind >= LOG_MODIFY))
				*outer++ = (struct outer_access){ entry, tally, has_missed };
		} else if (entry->kind == LOG_END) {
			break;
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
			if (caches && outer != outer_accesses)
				outer = replay_outer_accesses(caches, outer);
			replay_move(&own->stack, entry);
		}
	}
	if (!caches)
		return;
	caches->clock = clock;
	replay_outer_accesses(caches, outer);
}

void replay(void)
{
	Bool counts_write_backs = !!(enabled_counters & BIT(PL_SIMULATED_MEMORY_WRITTEN));

	if (log_end == log_entries)
		return;
	if (player->pauses)
		replay_paused();
	else if (cache_geometry.line_size == 64 && !counts_write_backs)
		replay_counted(6, False);
	else
		replay_counted((unsigned int)__builtin_ctz(cache_geometry.line_size),
			       counts_write_backs);
	log_end = log_entries;
}

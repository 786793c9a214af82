/*
 * A JIT frees code and puts other code at the same address, so an address alone does not tell the
 * name. Stacks therefore hold editions: sites that stand for a JIT's site as it was at one moment.
 * A site gets a new edition when its code changes, or when the JIT names code near it.
 */
#pragma once

#include "base/map.h"
#include "unwind/unwind.h"

/* All zeros at first. */
struct pl_editions {
	/* How far the names of each JIT have been read. */
	PL_MAP(struct pl_jit_watch {
		uint64_t key; /* the module's id */
		struct pl_jit_cursor cursor;
		uint64_t next_read_ns;
	})
	watches;
	/* The small, aligned stretches of addresses that have editions. */
	PL_MAP(struct pl_jit_stretch {
		struct {
			uint64_t module_id, index;
		} key;
		uint32_t nr_namings;
	})
	stretches;
	PL_MAP(struct pl_edition {
		struct {
			uint32_t site, code_hash, nr_namings;
		} key;
		struct pl_jit_moment first_seen;
	})
	all;
};

void pl_editions_free(struct pl_editions *editions);

/* Replaces each site of a JIT in the unwinder's trace by its present edition. */
void pl_choose_editions(struct pl_unwinder *unwinder);

/* Takes the offset of any site of a JIT, and gives its address and, for an edition, its moment. */
struct pl_trie_site pl_describe_edition(const struct pl_unwinder *unwinder, uint64_t offset);

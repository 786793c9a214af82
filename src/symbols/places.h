/*
 * The addresses of one module that need names. They are far fewer than its symbols and scopes, so
 * each source of names reads its table once and looks the places up, and no table is ever sorted.
 */
#pragma once

#include "unwind/module.h"

struct pl_symbol {
	const char *name; /* NULL if there is none */
	size_t length;	  /* it is not terminated */
	uint64_t start;
	bool is_local, is_plt;
};

struct pl_place {
	uint64_t address;
	uint32_t site;

	struct pl_symbol symbol;
	struct pl_symbol mark; /* the last label or boundary up to the address */
	uint64_t fde_start;    /* or 0 */
	uint32_t scope;	       /* the id of the innermost, or 0 */
	uint32_t line;
};

/* A function as DWARF has it: one of its copies, inlined or not. */
struct pl_scope {
	uint32_t parent;    /* the id of the scope that it is inlined into, or 0 */
	uint32_t call_line; /* in that one */
	const char *name;   /* perhaps mangled, or NULL */
	const char *file;
	const void *origin; /* the same for all copies in one compilation unit */
};

struct pl_places {
	struct pl_place *items; /* in order of address */
	size_t count;
	PL_VEC(struct pl_scope) scopes; /* by id, less 1 */
};

static inline struct pl_place *pl_places_from(const struct pl_places *places, uint64_t address)
{
	size_t low = 0, high = places->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (places->items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return places->items + low;
}

#define pl_places_for_each_in(place, places, start, end)                \
	for (struct pl_place * (place) = pl_places_from(places, start); \
	     (place) < (places)->items + (places)->count && (place)->address < (end); (place)++)

/* The names last as long as the module. */
void pl_find_symbols(struct pl_module *module, struct pl_places *places);
void pl_find_plt_entries(struct pl_module *module, struct pl_places *places);
int pl_find_scopes(Dwarf *dwarf, struct pl_places *places);

/* From /tmp/perf-PID.map, over any names that they have. These last until `map` is closed. */
void pl_find_jit_symbols(pid_t pid, struct pl_file_bytes *map, struct pl_places *places);

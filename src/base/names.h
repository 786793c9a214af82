/* A set of texts, each of which is kept once and has a number. All zeros is an empty set. */
#pragma once

#include "base/map.h"

struct pl_names {
	PL_MAP(struct pl_kept_name {
		struct {
			uint64_t hash;
			uint64_t rival; /* counts the earlier texts that have the same hash */
		} key;
		char *text;
		size_t length;
	})
	map;
};

/*
 * Finds or adds a text, which may hold any bytes. Gives its id, or 0 if there is no memory. Ids
 * count from 1 in the order of arrival.
 */
uint32_t pl_names_add(struct pl_names *names, const char *text, size_t length);

static inline size_t pl_names_count(const struct pl_names *names)
{
	return names->map.count;
}

/* The copy is terminated, and lasts as long as the set. */
static inline const char *pl_names_text(const struct pl_names *names, uint32_t id)
{
	return names->map.items[id - 1].text;
}

/* Leaves it empty. */
void pl_names_free(struct pl_names *names);

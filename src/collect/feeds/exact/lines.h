/*
 * Names instructions, and writes the rows of `location` and `stack`. There is one location for each
 * line of a function, as one for each instruction would give several times as many stacks.
 */
#pragma once

#include "collect/feeds/samples/stack_rows.h"

/* All zeros is an empty one. A place is an instruction, and has the id of its site in `rows`. */
struct pl_exact_lines {
	struct pl_stack_rows rows;
	PL_MAP(struct pl_exact_place {
		struct {
			const struct pl_code *code;
			uint64_t offset;
		} key;
		uint32_t line; /* 0 until it is named */
	})
	places;
	PL_MAP(struct pl_exact_location {
		struct {
			uint32_t function_id, line, inlined, checksum;
			const char *file; /* `rows` keeps each text once. */
		} key;
	})
	locations;
	/*
	 * A line is a location on top of those that it is inlined into, and a stack the same on top
	 * of its callers.
	 */
	PL_MAP(struct pl_exact_frame {
		struct {
			uint32_t parent, location_id;
		} key;
	})
	lines, stacks;
};

void pl_exact_lines_free(struct pl_exact_lines *lines);

/* Gives the id of a place, or an error. `code` may be NULL, for what is in no file. */
int pl_exact_place_of(struct pl_exact_lines *lines, const struct pl_code *code, uint64_t offset);

/* Names the new places. `flags` are those of pl_name_places(). */
int pl_exact_name_places(struct pl_exact_lines *lines, struct pl_profile *profile,
			 unsigned int flags);

/* The id of the function that a line lies in, and is not inlined itself. */
uint32_t pl_exact_outer_function(const struct pl_exact_lines *lines, uint32_t line);

/* Gives the id of the stack that has a line on top of `parent`, which may be 0; or an error. */
int pl_exact_stack_of(struct pl_exact_lines *lines, struct pl_profile *profile, uint32_t parent,
		      uint32_t line);

/* The table of functions and lines that Go's runtime needs, and so a stripped program keeps. */
#pragma once

#include "symbols/elf.h"

struct pl_go_bytes {
	const uint8_t *at;
	size_t size;
};

/* All zeros is one with no functions. Its bytes are the file's, and untrusted. */
struct pl_go_table {
	uint64_t text; /* the address from which those of functions count */
	size_t nr_functions;
	size_t field_size; /* of an address in the list of functions */
	uint8_t step;	   /* the size of the shortest instruction */
	struct pl_go_bytes names, units, files, values, functions;
};

/* It knows the formats of Go 1.16 and later. */
struct pl_go_table pl_find_go_table(const struct pl_elf *elf);

/* `text` counts only if the bytes do not state it. */
struct pl_go_table pl_parse_go_table(struct pl_go_bytes bytes, uint64_t text);

/* The texts lie in the file. The line is that of the innermost function that is inlined there. */
struct pl_go_place {
	const char *name; /* NULL if no function holds the address */
	const char *file, *line_file;
	uint32_t line;
};

struct pl_go_place pl_find_go_place(const struct pl_go_table *table, uint64_t address);

/* The text of a source file, and the checksums by which a profile knows it and its lines. */
#pragma once

#include "base/file_bytes.h"
#include "base/vec.h"

#define PL_LARGEST_SOURCE (64 << 20)

/* Without its end, and not terminated. */
struct pl_source_line {
	const char *text;
	size_t length;
};

typedef PL_VEC(struct pl_source_line) pl_source_lines;

/* As for compilers, a line ends with LF, CR or both, and a byte order mark is no text. */
int pl_split_source(const struct pl_file_bytes *file, pl_source_lines *lines);

/* The CRC-32 of the lines, each with one LF. So it is the same in a checkout with other ends. */
uint32_t pl_source_checksum(const pl_source_lines *lines);

#define PL_OWN_TEXT_BITS 0xfffff

/*
 * Knows a line again after others have been added or removed. The low bits are of its own text, and
 * the others of the two lines beside it, all without blanks at their ends. 0 if there is no such
 * line.
 */
uint32_t pl_line_checksum(const pl_source_lines *lines, uint32_t number);

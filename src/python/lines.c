#include "python/lines.h"

#include "base/map.h"

#define INSTRUCTION_SIZE 2
#define NO_LINE (-128) /* as a step in the ranges of 3.10 */

/* An entry of a location table starts with a byte whose top bit is set, and that holds its kind. */
#define STARTS_ENTRY 0x80
enum location_kind {
	ONE_LINE_ON = 11,
	TWO_LINES_ON = 12,
	STEP_WITHOUT_COLUMNS = 13,
	STEP_WITH_COLUMNS = 14,
};

/*
 * Decoding takes ten times as long as hashing does. So results are remembered by the table's
 * content, which stays right when its memory is reused. Each is one word, for all threads to share
 * with no lock: the upper part of the hash, and the line.
 */
#define LINE_BITS 16
#define LINE_MASK ((1U << LINE_BITS) - 1)
static uint64_t remembered[4096];

/* Each pair of bytes is a step in the bytecode, and the step in lines that holds from there on. */
static uint32_t by_lnotab(const uint8_t *table, size_t size, uint64_t offset)
{
	uint32_t line = 0;

	for (size_t at = 0, start = 0; at + 1 < size && (start += table[at]) <= offset; at += 2)
		line += (uint32_t)(int8_t)table[at + 1];
	return line;
}

/* Each pair is the length of a range of bytecode, and the step to that range's line. */
static uint32_t by_ranges(const uint8_t *table, size_t size, uint64_t offset)
{
	uint32_t line = 0;

	for (size_t at = 0, end = 0; at + 1 < size && end <= offset; end += table[at], at += 2)
		if ((int8_t)table[at + 1] != NO_LINE)
			line += (uint32_t)(int8_t)table[at + 1];
	return line;
}

/* It comes in pieces of six bits, the lowest first. The lowest bit of all is the sign. */
static uint32_t signed_step(const uint8_t *at, const uint8_t *end)
{
	uint32_t value = 0;

	for (unsigned int shift = 0; at < end && shift < 32; shift += 6) {
		value |= (uint32_t)(*at & 63) << shift;
		if (!(*at++ & 64))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* The kinds of entry follow no pattern, so the common ones are told apart without a branch. */
static uint32_t by_locations(const uint8_t *table, size_t size, uint64_t index)
{
	const uint8_t *end = table + size;
	uint64_t covered = 0;
	uint32_t line = 0;

	for (const uint8_t *at = table; at < end && covered <= index; at++) {
		unsigned int kind = (*at ^ STARTS_ENTRY) >> 3; /* 16 or more inside an entry */

		covered += (*at >> 7) * ((*at & 7U) + 1);
		line += (kind == ONE_LINE_ON) + 2U * (kind == TWO_LINES_ON);
		if (kind == STEP_WITHOUT_COLUMNS || kind == STEP_WITH_COLUMNS)
			line += signed_step(at + 1, end);
	}
	return line;
}

/* Four words at a time, in two series that the CPU works on side by side. */
static uint64_t hash_table(const uint8_t *table, size_t size)
{
	uint64_t words[4], first = size, second = 0;

	for (; size > sizeof(words); table += sizeof(words), size -= sizeof(words)) {
		memcpy(words, table, sizeof(words));
		first = pl_hash_mix(words[0] ^ first, words[1]);
		second = pl_hash_mix(words[2] ^ second, words[3]);
	}
	return pl_hash_mix(first ^ pl_hash(table, size), second);
}

static uint32_t decode(enum pl_python_line_format format, const uint8_t *table, size_t size,
		       uint64_t index)
{
	if (format == PL_LNOTAB)
		return by_lnotab(table, size, index * INSTRUCTION_SIZE);
	if (format == PL_LINE_RANGES)
		return by_ranges(table, size, index * INSTRUCTION_SIZE);
	return by_locations(table, size, index);
}

int32_t pl_python_line_at(enum pl_python_line_format format, const uint8_t *table, size_t size,
			  uint64_t index)
{
	uint64_t hash = pl_hash_mix(hash_table(table, size), index * 4 + format);
	uint64_t *place = &remembered[hash % ARRAY_SIZE(remembered)], known = READ_ONCE(*place);

	if (known >> LINE_BITS == hash >> LINE_BITS)
		return (int32_t)(known & LINE_MASK);

	uint32_t line = decode(format, table, size, index);

	if (line <= LINE_MASK)
		WRITE_ONCE(*place, hash >> LINE_BITS << LINE_BITS | line);
	return (int32_t)line;
}

#include "symbols/source.h"

#include <ctype.h>
#include <zlib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int pl_split_source(const struct pl_file_bytes *file, pl_source_lines *lines)
{
	const char *at = file->bytes, *end = at + file->size;

	if (file->size >= 3 && memcmp(at, BYTE_ORDER_MARK, 3) == 0)
		at += 3;
	while (at < end) {
		const char *start = at;

		while (at < end && *at != '\n' && *at != '\r')
			at++;
		PL_TRY(pl_vec_push(lines, (struct pl_source_line){ start, (size_t)(at - start) }));
		if (at < end)
			at += end - at > 1 && at[0] == '\r' && at[1] == '\n' ? 2 : 1;
	}
	return 0;
}

uint32_t pl_source_checksum(const pl_source_lines *lines)
{
	uLong sum = 0;

	pl_vec_for_each(line, lines)
		sum = crc32_z(crc32_z(sum, (const Bytef *)line->text, line->length),
			      (const Bytef *)"\n", 1);
	return (uint32_t)sum;
}

static struct pl_source_line trim(struct pl_source_line line)
{
	while (line.length && isblank((unsigned char)line.text[line.length - 1]))
		line.length--;
	for (; line.length && isblank((unsigned char)*line.text); line.length--)
		line.text++;
	return line;
}

static uLong add_line(uLong sum, const pl_source_lines *lines, size_t number)
{
	if (!number || number > lines->count)
		return sum;

	struct pl_source_line line = trim(lines->items[number - 1]);

	return crc32_z(sum, (const Bytef *)line.text, line.length);
}

uint32_t pl_line_checksum(const pl_source_lines *lines, uint32_t number)
{
	if (!number || number > lines->count)
		return 0;

	uLong neighbours = add_line(add_line(0, lines, number - 1), lines, (size_t)number + 1);

	return (uint32_t)((add_line(0, lines, number) & PL_OWN_TEXT_BITS) | (neighbours % 2047 + 1)
										    << 20);
}

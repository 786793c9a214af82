#include "symbols/source.h"

#include <ctype.h>
#include <zlib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NEARBY_LINES 100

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

uint32_t pl_line_checksum(const pl_source_lines *lines, uint32_t number)
{
	if (!number || number > lines->count)
		return 0;

	struct pl_source_line line = trim(lines->items[number - 1]);
	uint32_t sum = (uint32_t)(crc32_z(0, (const Bytef *)line.text, line.length) & 0xfffff) + 1;

	for (size_t i = pl_minus(number - 1, NEARBY_LINES); i < number - 1; i++) {
		struct pl_source_line other = trim(lines->items[i]);

		sum += other.length == line.length &&
		       memcmp(other.text, line.text, line.length) == 0;
	}
	return sum;
}

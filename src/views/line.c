#include "views/line.h"

#include <stdarg.h>

#include "base/error.h"

#define PAIRS(tens) \
	tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

char *pl_put_digits(char *to, uint64_t number)
{
	static const char pairs[] = PAIRS("0") PAIRS("1") PAIRS("2") PAIRS("3") PAIRS("4")
		PAIRS("5") PAIRS("6") PAIRS("7") PAIRS("8") PAIRS("9");
	size_t length = 1;

	for (uint64_t limit = 10; number >= limit && length < PL_MOST_DIGITS; limit *= 10)
		length++;

	char *at = to + length;

	for (; number >= 10; number /= 100) {
		at -= 2;
		memcpy(at, pairs + 2 * (number % 100), 2);
	}
	if (at > to)
		*to = (char)('0' + number);
	return to + length;
}

void pl_line_blanks(struct pl_line *line, size_t count)
{
	char *to = pl_line_room(line, count);

	if (to) {
		memset(to, ' ', count);
		line->bytes.count += count;
	}
}

void pl_line_format(struct pl_line *line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);

	char *to = length > 0 ? pl_line_room(line, (size_t)length + 1) : NULL;

	if (!to)
		return;
	va_start(arguments, format);
	line->bytes.count += (size_t)vsnprintf(to, (size_t)length + 1, format, arguments);
	va_end(arguments);
}

int pl_line_write(struct pl_line *line, FILE *file)
{
	if (line->lacked_memory)
		return pl_fail_memory();
	if (line->bytes.count)
		fwrite_unlocked(line->bytes.items, 1, line->bytes.count, file);
	line->bytes.count = 0;
	return 0;
}

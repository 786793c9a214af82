#include "profile/text.h"

#include <stdio.h>
#include <string.h>

#include "base/print.h"

/* How many bytes from the start are valid. */
static size_t valid_length(const char *bytes, size_t size)
{
	size_t at = 0, length;

	while (at < size && (length = pl_utf8_length(bytes + at, size - at)))
		at += length;
	return at;
}

bool pl_is_valid_text(const char *bytes)
{
	return !bytes[valid_length(bytes, strlen(bytes))];
}

char *pl_valid_text(const char *bytes)
{
	const char *end = bytes + strlen(bytes);
	char *text = calloc(1, 4 * (size_t)(end - bytes) + 1), *out = text;

	while (text && bytes < end) {
		size_t length = valid_length(bytes, (size_t)(end - bytes));

		out = mempcpy(out, bytes, length);
		bytes += length;
		if (bytes < end)
			out += snprintf(out, 5, "\\x%02x", (unsigned char)*bytes++);
	}
	return text;
}

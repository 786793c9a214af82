/* The names that JIT compilers write for perf: lines of "START SIZE NAME", with numbers in hex. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "symbols/places.h"

/* Reads a number and the blanks after it. The text is not terminated, so strtoull() will not do. */
static bool read_hex(const char **cursor, const char *end, uint64_t *value)
{
	const char *at = *cursor;

	if (end - at > 2 && at[0] == '0' && tolower((unsigned char)at[1]) == 'x')
		at += 2;

	const char *digits = at;

	for (*value = 0; at < end && isxdigit((unsigned char)*at); at++)
		*value = *value << 4 | (uint64_t)(*at <= '9' ? *at - '0' : tolower(*at) - 'a' + 10);
	if (at == digits || at - digits > 16 || at == end || !isblank((unsigned char)*at))
		return false;
	while (at < end && isblank((unsigned char)*at))
		at++;
	*cursor = at;
	return true;
}

static void read_line(const char *at, const char *end, struct pl_places *places)
{
	uint64_t start, size;

	while (end > at && isspace((unsigned char)end[-1]))
		end--;
	if (!read_hex(&at, end, &start) || !read_hex(&at, end, &size))
		return;
	pl_places_for_each_in(place, places, start, start + size)
		place->symbol = (struct pl_symbol){ .name = at, .length = (size_t)(end - at) };
}

void pl_find_jit_symbols(pid_t pid, struct pl_file_bytes *map, struct pl_places *places)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	if (!pl_file_bytes_open(map, path, 0))
		return;
	/* Anyone can leave a file in /tmp. Only root samples the processes of others. */
	if (geteuid() != 0 && map->owner != 0 && map->owner != geteuid())
		return;
	for (size_t at = 0, length; at < map->size; at += length + 1) {
		const char *line = map->bytes + at, *newline = memchr(line, '\n', map->size - at);

		length = newline ? (size_t)(newline - line) : map->size - at;
		read_line(line, line + length, places);
	}
}

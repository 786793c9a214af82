/* The names that JIT compilers write for perf: lines of "START SIZE NAME", with numbers in hex. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "symbols/table.h"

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

static int read_line(struct pl_symbol_table *table, const char *at, const char *end)
{
	uint64_t start, size;

	while (end > at && isspace((unsigned char)end[-1]))
		end--;
	if (!read_hex(&at, end, &start) || !read_hex(&at, end, &size) || !size)
		return 0;
	return pl_symbols_add(table, start, size, (struct pl_symbol){ at, (size_t)(end - at) });
}

static int read_map(struct pl_symbol_table *table, const struct pl_code *code, pid_t pid,
		    struct pl_file_bytes *map, bool may_grow)
{
	if (!pid || !pl_file_bytes_openf(map, 0, "%s/tmp/perf-%d.map", code->root ?: "", pid) ||
	    map->modified_ns < code->jit.birth_ns)
		return 0;
	/* Anyone can leave a file in /tmp. Only root samples the processes of others. */
	if (geteuid() != 0 && map->owner != 0 && map->owner != geteuid())
		return 0;
	for (size_t at = 0, length; at < map->size; at += length + 1) {
		const char *line = map->bytes + at, *newline = memchr(line, '\n', map->size - at);

		if (!newline && may_grow)
			break;
		length = newline ? (size_t)(newline - line) : map->size - at;
		PL_TRY(read_line(table, line, line + length));
	}
	return 0;
}

/* A forked child runs code that only its parent's map may list. */
int pl_read_jit_symbols(struct pl_symbol_table *table, const struct pl_code *code, bool may_grow)
{
	struct pl_file_bytes *dump = &table->files[2];

	PL_TRY(read_map(table, code, code->jit.forked_from, &table->files[0], may_grow));
	if (code->jit.dump &&
	    pl_file_bytes_openf(dump, 0, "%s%s", code->root ?: "", code->jit.dump))
		PL_TRY(pl_parse_jit_dump(table, dump->bytes, dump->size));
	PL_TRY(read_map(table, code, code->jit.pid, &table->files[1], may_grow));
	pl_ranges_sort(&table->ranges);
	return 0;
}

const struct pl_symbol *pl_find_jit_symbol(const struct pl_symbol_table *table, uint64_t address)
{
	const struct pl_symbol *latest = NULL;

	pl_ranges_for_each_at(range, &table->ranges, address)
		if (!latest || &table->symbols.items[range->value] > latest)
			latest = &table->symbols.items[range->value];
	return latest;
}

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

static int read_line(struct pl_symbol_table *table, const char *at, const char *end,
		     struct pl_jit_moment written)
{
	uint64_t start, size;

	while (end > at && isspace((unsigned char)end[-1]))
		end--;
	if (!read_hex(&at, end, &start) || !read_hex(&at, end, &size) || !size)
		return 0;
	PL_TRY(pl_vec_push(&table->written, written));
	return pl_symbols_add(table, start, size, (struct pl_symbol){ at, (size_t)(end - at) });
}

static bool open_map(struct pl_file_bytes *map, const struct pl_code *code, pid_t pid)
{
	if (!pid || !pl_file_bytes_openf(map, 0, "%s/tmp/perf-%d.map", code->root ?: "", pid) ||
	    map->modified_ns < code->jit.birth_ns)
		return false;
	/* Anyone can leave a file in /tmp. Only root samples the processes of others. */
	return geteuid() == 0 || map->owner == 0 || map->owner == geteuid();
}

/* Starts at `*at`, and leaves that after the last line that it has read. */
static int read_map(struct pl_symbol_table *table, const struct pl_file_bytes *map, size_t *at,
		    bool may_grow)
{
	while (*at < map->size) {
		const char *line = map->bytes + *at, *newline = memchr(line, '\n', map->size - *at);
		size_t length = newline ? (size_t)(newline - line) + 1 : map->size - *at;

		if (!newline && may_grow)
			break;
		PL_TRY(read_line(table, line, line + length,
				 (struct pl_jit_moment){ .map_size = *at + 1 }));
		*at += length;
	}
	return 0;
}

static int read_own_files(struct pl_symbol_table *table, const struct pl_code *code,
			  struct pl_jit_cursor *cursor, bool may_grow)
{
	struct pl_file_bytes *map = &table->files[1], *dump = &table->files[2];

	if (code->jit.dump &&
	    pl_file_bytes_openf(dump, 0, "%s%s", code->root ?: "", code->jit.dump))
		PL_TRY(pl_parse_jit_dump(table, dump->bytes, dump->size, &cursor->dump_size));
	return open_map(map, code, code->jit.pid) ?
		       read_map(table, map, &cursor->map_size, may_grow) :
		       0;
}

int pl_read_jit_news(struct pl_symbol_table *table, const struct pl_code *code,
		     struct pl_jit_cursor *cursor)
{
	return read_own_files(table, code, cursor, true);
}

int pl_read_jit_symbols(struct pl_symbol_table *table, const struct pl_code *code, bool may_grow)
{
	/* A forked child runs code that only its parent's map may list, from before its own time.
	 */
	if (open_map(&table->files[0], code, code->jit.forked_from))
		PL_TRY(read_map(table, &table->files[0], &(size_t){ 0 }, may_grow));
	pl_vec_for_each(written, &table->written)
		written->map_size = 0;
	PL_TRY(read_own_files(table, code, &(struct pl_jit_cursor){ 0 }, may_grow));
	pl_ranges_sort(&table->ranges);
	return 0;
}

const struct pl_symbol *pl_find_jit_symbol(const struct pl_symbol_table *table, uint64_t address,
					   struct pl_jit_moment seen)
{
	const struct pl_symbol *first = NULL, *last_before = NULL;

	pl_ranges_for_each_at(range, &table->ranges, address) {
		const struct pl_symbol *symbol = &table->symbols.items[range->value];
		struct pl_jit_moment written = table->written.items[range->value];

		if (!first || symbol < first)
			first = symbol;
		if (written.ns <= seen.ns && written.map_size <= seen.map_size &&
		    (!last_before || symbol > last_before))
			last_before = symbol;
	}
	return last_before ?: first;
}

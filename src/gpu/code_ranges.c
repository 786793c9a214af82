#include "gpu/code_ranges.h"

#include <stdio.h>

#include "base/arch.h"
#include "base/memstream.h"

static int add_line(struct pl_code_ranges *code, const char *line, size_t length)
{
	char *rest;
	uint64_t start = strtoull(line, &rest, 16);
	uint64_t end = *rest == '-' ? strtoull(rest + 1, &rest, 16) : 0;

	if (end <= start || strnlen(rest, 4) < 4 || rest[3] != 'x')
		return 0;
	return pl_vec_push(&code->ranges, (struct pl_code_range){ start, end }) ?:
		       pl_vec_append(&code->lines, line, length);
}

int pl_code_ranges_read(struct pl_code_ranges *code)
{
	/* The first thread shows no mappings once it has exited. */
	pl_autofclose FILE *file = fopen("/proc/thread-self/maps", "re");
	pl_autofree char *line = NULL;
	size_t capacity = 0;
	int err = file ? 0 : -ENOENT;

	code->ranges.count = code->lines.count = 0;
	for (ssize_t length; !err && (length = getline(&line, &capacity, file)) > 0;)
		err = add_line(code, line, (size_t)length);
	if (!err && code->ranges.count)
		return 0;
	code->ranges.count = code->lines.count = 0;
	return err ?: -ENOENT;
}

bool pl_is_in_code(const struct pl_code_ranges *code, uint64_t word)
{
	const struct pl_code_range *ranges = code->ranges.items;
	size_t low = 0, high = code->ranges.count;

	/* A call may be the last instruction of a mapping. */
	word = (word & PL_ADDRESS_MASK) - 1;
	if (!high || word < ranges[0].start || word >= ranges[high - 1].end)
		return false;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (ranges[middle].start <= word)
			low = middle;
		else
			high = middle;
	}
	return word < ranges[low].end;
}

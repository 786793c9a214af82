#include "python/strings.h"

/* libc's converters go by the program's locale, and may allocate. */
static size_t put_utf8(char *to, uint32_t point)
{
	/* Python keeps the bytes of a path that are no UTF-8 as these surrogates. */
	if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
		*to = (char)point;
		return 1;
	}

	size_t size = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;

	for (size_t i = size; --i; point >>= 6)
		to[i] = (char)(0x80 | (point & 0x3f));
	*to = (char)(0xff00 >> size | point);
	return size;
}

ssize_t pl_read_python_string(struct pl_python_process *process, uint64_t address,
			      char to[static PL_MOST_PYTHON_STRING_BYTES])
{
	const struct pl_python_layout *layout = process->layout;
	const char *bytes = process->view(process, address, layout->string.ascii_text);
	uint64_t length;
	uint32_t state;

	if (!bytes)
		return -1;
	memcpy(&length, bytes + layout->object.size, sizeof(length));
	memcpy(&state, bytes + layout->string.state, sizeof(state));
	state >>= layout->string.kind_shift;

	size_t width = state & PL_STRING_KIND_MASK, size = 0;
	size_t start =
		state & PL_STRING_IS_ASCII ? layout->string.ascii_text : layout->string.other_text;

	if ((width != 1 && width != 2 && width != 4) || length > INT32_MAX)
		return -1;
	length = state & PL_STRING_IS_COMPACT ? pl_min(length, PL_MOST_PYTHON_STRING_BYTES) : 0;
	bytes = process->view(process, address, start + length * width);
	if (!bytes)
		return -1;
	if (state & PL_STRING_IS_ASCII) {
		memcpy(to, bytes + start, length);
		return (ssize_t)length;
	}
	for (size_t i = 0; i < length && size + 4 <= PL_MOST_PYTHON_STRING_BYTES; i++) {
		uint32_t point = 0;

		memcpy(&point, bytes + start + i * width, width);
		size += put_utf8(to + size, point);
	}
	return (ssize_t)size;
}

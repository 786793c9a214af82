#include "agents/hip/msgpack.h"

#include <string.h>

static const struct pl_msgpack_item end = { PL_MSGPACK_END };

static const uint8_t *take(struct pl_msgpack *data, uint64_t size)
{
	bool fits = size <= (uint64_t)(data->end - data->at);
	const uint8_t *start = data->at;

	data->at = fits ? start + size : data->end;
	return fits ? start : NULL;
}

/* Reads an item's value, which has `size` bytes with the highest first. */
static struct pl_msgpack_item with_value(struct pl_msgpack *data, int type, size_t size)
{
	const uint8_t *bytes = take(data, size);
	struct pl_msgpack_item item = { type };

	for (size_t i = 0; bytes && i < size; i++)
		item.value = item.value << 8 | bytes[i];
	return bytes ? item : end;
}

static struct pl_msgpack_item with_text(struct pl_msgpack *data, struct pl_msgpack_item item)
{
	item.text = (const char *)take(data, item.value);
	return item.text ? item : end;
}

struct pl_msgpack_item pl_msgpack_read(struct pl_msgpack *data)
{
	const uint8_t *tag = take(data, 1);

	if (!tag)
		return end;
	switch (*tag) {
	case 0x00 ... 0x7f:
		return (struct pl_msgpack_item){ PL_MSGPACK_NUMBER, *tag };
	case 0x80 ... 0x8f:
		return (struct pl_msgpack_item){ PL_MSGPACK_MAP, *tag - 0x80 };
	case 0x90 ... 0x9f:
		return (struct pl_msgpack_item){ PL_MSGPACK_ARRAY, *tag - 0x90 };
	case 0xa0 ... 0xbf:
		return with_text(data, (struct pl_msgpack_item){ PL_MSGPACK_TEXT, *tag - 0xa0 });
	case 0xc0:	    /* nil */
	case 0xc2 ... 0xc3: /* false and true */
	case 0xe0 ... 0xff: /* small negative numbers */
		return (struct pl_msgpack_item){ PL_MSGPACK_OTHER };
	case 0xc4 ... 0xc6: /* bytes */
		return with_text(data, with_value(data, PL_MSGPACK_OTHER, 1 << (*tag - 0xc4)));
	case 0xca ... 0xcb: /* floats */
		return with_value(data, PL_MSGPACK_OTHER, 4 << (*tag - 0xca));
	case 0xcc ... 0xcf:
		return with_value(data, PL_MSGPACK_NUMBER, 1 << (*tag - 0xcc));
	case 0xd0 ... 0xd3: /* signed numbers */
		return with_value(data, PL_MSGPACK_OTHER, 1 << (*tag - 0xd0));
	case 0xd9 ... 0xdb:
		return with_text(data, with_value(data, PL_MSGPACK_TEXT, 1 << (*tag - 0xd9)));
	case 0xdc ... 0xdd:
		return with_value(data, PL_MSGPACK_ARRAY, 2 << (*tag - 0xdc));
	case 0xde ... 0xdf:
		return with_value(data, PL_MSGPACK_MAP, 2 << (*tag - 0xde));
	default:
		data->at = data->end;
		return end;
	}
}

static uint64_t count_contents(struct pl_msgpack_item item)
{
	return item.type == PL_MSGPACK_MAP   ? 2 * item.value :
	       item.type == PL_MSGPACK_ARRAY ? item.value :
					       0;
}

void pl_msgpack_skip_contents(struct pl_msgpack *data, struct pl_msgpack_item item)
{
	for (uint64_t left = count_contents(item); left && data->at < data->end; left--)
		left += count_contents(pl_msgpack_read(data));
}

bool pl_msgpack_is_text(struct pl_msgpack_item item, const char *text)
{
	return item.type == PL_MSGPACK_TEXT && item.value == strlen(text) &&
	       memcmp(item.text, text, item.value) == 0;
}

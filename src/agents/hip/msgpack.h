/* Reads as much of MessagePack as the metadata of AMD's kernels needs. */
#pragma once

#include "base/util.h"

struct pl_msgpack {
	const uint8_t *at, *end;
};

struct pl_msgpack_item {
	enum {
		PL_MSGPACK_END,	   /* The data has ended, or is damaged. So is every later item. */
		PL_MSGPACK_NUMBER, /* A whole number that is not negative. */
		PL_MSGPACK_TEXT,
		PL_MSGPACK_ARRAY,
		PL_MSGPACK_MAP,
		PL_MSGPACK_OTHER,
	} type;
	uint64_t value;	  /* The number, or how many bytes, items or pairs there are. */
	const char *text; /* It has no zero at its end. */
};

/* The contents of an array or a map are the items that follow it. */
struct pl_msgpack_item pl_msgpack_read(struct pl_msgpack *data);

/* Skips the contents of the item that was just read, if it has any. */
void pl_msgpack_skip_contents(struct pl_msgpack *data, struct pl_msgpack_item item);

bool pl_msgpack_is_text(struct pl_msgpack_item item, const char *text);

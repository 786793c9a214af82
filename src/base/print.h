/* Formatting without stdio, for code that must be async-signal-safe. */
#pragma once

#include "base/util.h"

/* Fills a buffer and keeps it terminated. With a descriptor, a full buffer is written there. */
struct pl_printer {
	char *text;
	size_t size;
	size_t length;
	int fd;	   /* -1: cut what does not fit */
	int error; /* of the first write that failed */
};

#define PL_PRINTER(array, descriptor) \
	((struct pl_printer){ .text = (array), .size = sizeof(array), .fd = (descriptor) })

void pl_print_char(struct pl_printer *printer, char c);
void pl_print_text(struct pl_printer *printer, const char *text);
void pl_print_number(struct pl_printer *printer, uint64_t number);

/* Writes the rest. Gives 0 or the first -errno. */
int pl_print_flush(struct pl_printer *printer);

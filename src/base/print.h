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

/* With three digits and a unit. */
void pl_print_duration(struct pl_printer *printer, uint64_t ns);

/* Whether a character commands a terminal, breaks the line, turns the text round or is invisible.
 */
bool pl_is_control(uint32_t code);

/* Writes \xNN, \uNNNN or \UNNNNNNNN. */
void pl_print_escape(struct pl_printer *printer, uint32_t code, bool is_byte);

/* Escapes such characters, and bytes that are not UTF-8. */
void pl_print_name(struct pl_printer *printer, const char *name, size_t size);

/* The bytes of the first character, or 0 if they are not valid UTF-8. `size` is not 0. */
size_t pl_utf8_length(const char *text, size_t size);

/* Writes the rest. Gives 0 or the first -errno. */
int pl_print_flush(struct pl_printer *printer);

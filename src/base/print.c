/* Async-signal-safe. */
#include "base/print.h"

int pl_print_flush(struct pl_printer *printer)
{
	for (size_t done = 0; done < printer->length && !printer->error;) {
		ssize_t written = write(printer->fd, printer->text + done, printer->length - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			printer->error = -errno;
	}
	printer->length = 0;
	return printer->error;
}

void pl_print_char(struct pl_printer *printer, char c)
{
	if (printer->length + 1 == printer->size) {
		if (printer->fd < 0)
			return;
		pl_print_flush(printer);
	}
	printer->text[printer->length++] = c;
	printer->text[printer->length] = '\0';
}

void pl_print_text(struct pl_printer *printer, const char *text)
{
	while (*text)
		pl_print_char(printer, *text++);
}

void pl_print_number(struct pl_printer *printer, uint64_t number)
{
	char digits[20];
	int count = 0;

	do
		digits[count++] = (char)('0' + number % 10);
	while (number /= 10);
	while (count)
		pl_print_char(printer, digits[--count]);
}

/* Gives the length of the first character, or 0 if it is not valid. */
static size_t decode_utf8(const char *text, size_t size, uint32_t *code)
{
	static const uint32_t lowest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));

	*code = bytes[0] & (0x7fU >> length);
	if (!length)
		return 1;
	if (length < 2 || length > 4 || length > size)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	return *code >= lowest[length] && *code <= 0x10ffff && (*code & ~0x7ffU) != 0xd800 ?
		       length :
		       0;
}

size_t pl_utf8_length(const char *text, size_t size)
{
	uint32_t code;

	return decode_utf8(text, size, &code);
}

bool pl_is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x206f);
}

static void print_escape(struct pl_printer *printer, uint32_t code, bool is_byte)
{
	pl_print_text(printer, is_byte ? "\\x" : "\\u");
	for (int shift = is_byte ? 4 : 12; shift >= 0; shift -= 4)
		pl_print_char(printer, "0123456789abcdef"[code >> shift & 15]);
}

void pl_print_name(struct pl_printer *printer, const char *name, size_t size)
{
	for (size_t at = 0, length; at < size; at += pl_max(length, 1)) {
		uint32_t code;

		length = decode_utf8(name + at, size - at, &code);
		if (!length)
			print_escape(printer, (unsigned char)name[at], true);
		else if (pl_is_control(code))
			print_escape(printer, code, length == 1);
		else
			for (size_t i = 0; i < length; i++)
				pl_print_char(printer, name[at + i]);
	}
}

void pl_print_duration(struct pl_printer *printer, uint64_t ns)
{
	static const char *const units[] = { " ns", " us", " ms", " s" };
	uint64_t step = 1; /* what the last digit stands for */
	unsigned int dropped = 0;

	/* Three digits in all, where the unit allows. */
	for (; ns + step / 2 >= 1000 * step && step < 1000000000; step *= 10)
		dropped++;

	uint64_t digits = (ns + step / 2) / step;
	unsigned int unit = (dropped + 2) / 3, decimals = 3 * unit - dropped;

	pl_print_number(printer, decimals == 2 ? digits / 100 : decimals ? digits / 10 : digits);
	if (decimals)
		pl_print_char(printer, '.');
	if (decimals == 2)
		pl_print_number(printer, digits / 10 % 10);
	if (decimals)
		pl_print_number(printer, digits % 10);
	pl_print_text(printer, units[unit]);
}

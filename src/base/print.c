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

/* The joiners U+200C and U+200D stay, as they are part of the spelling of Persian and of emoji. */
bool pl_is_control(uint32_t code)
{
	static const struct {
		uint32_t first, last;
	} ranges[] = {
		{ 0, 0x1f },	      { 0x7f, 0x9f },	    { 0xad, 0xad },
		{ 0x61c, 0x61c },     { 0x180e, 0x180e },   { 0x200b, 0x200b },
		{ 0x200e, 0x200f },   { 0x2028, 0x202e },   { 0x2060, 0x206f },
		{ 0xfeff, 0xfeff },   { 0xfff9, 0xfffb },   { 0x13430, 0x1343f },
		{ 0x1bca0, 0x1bca3 }, { 0x1d173, 0x1d17a }, { 0xe0000, 0xe007f },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges) && code >= ranges[i].first; i++)
		if (code <= ranges[i].last)
			return true;
	return false;
}

void pl_print_escape(struct pl_printer *printer, uint32_t code, bool is_byte)
{
	int nr_digits = is_byte ? 2 : code <= 0xffff ? 4 : 8;

	pl_print_text(printer, is_byte ? "\\x" : nr_digits == 4 ? "\\u" : "\\U");
	while (nr_digits--)
		pl_print_char(printer, "0123456789abcdef"[code >> 4 * nr_digits & 15]);
}

void pl_print_name(struct pl_printer *printer, const char *name, size_t size)
{
	for (size_t at = 0, length; at < size; at += pl_max(length, 1)) {
		uint32_t code;

		length = decode_utf8(name + at, size - at, &code);
		if (!length)
			pl_print_escape(printer, (unsigned char)name[at], true);
		else if (pl_is_control(code))
			pl_print_escape(printer, code, length == 1);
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

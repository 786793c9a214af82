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

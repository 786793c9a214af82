/* The formats in which /proc and /sys describe the machine. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "papi/hardware/hardware.h"

void pl_id_list_read(struct pl_id_list *list, const char *format, ...)
{
	char path[128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	pl_read_text(path, list->text, sizeof(list->text));
}

int pl_id_list_next(const struct pl_id_list *list, int after)
{
	char *end;

	for (const char *at = list->text; *at >= '0' && *at <= '9'; at = end + (*end == ',')) {
		long first = strtol(at, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		if (last > after)
			return first > after ? (int)first : after + 1;
	}
	return -1;
}

int pl_id_list_count(const struct pl_id_list *list)
{
	int count = 0;

	for (int id = -1; (id = pl_id_list_next(list, id)) >= 0;)
		count++;
	return count;
}

const char *pl_proc_field(const char *text, const char *key)
{
	size_t length = strlen(key);

	for (const char *line = text; *line; line += *line == '\n') {
		if (strncmp(line, key, length) == 0) {
			const char *colon = line + length + strspn(line + length, " \t");

			if (*colon == ':')
				return colon + 1 + strspn(colon + 1, " \t");
		}
		line = strchrnul(line, '\n');
	}
	return NULL;
}

long long pl_proc_number(const char *text, const char *key)
{
	const char *value = pl_proc_field(text, key);

	return value ? strtoll(value, NULL, 0) : 0;
}

void pl_hardware_copy(char text[PAPI_MAX_STR_LEN], const char *line)
{
	if (line)
		snprintf(text, PAPI_MAX_STR_LEN, "%.*s", (int)strcspn(line, "\n"), line);
}

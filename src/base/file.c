/* Async-signal-safe. */
#include "base/file.h"

#include <fcntl.h>
#include <string.h>
#include <strings.h>

ssize_t pl_read_text(const char *path, char *text, size_t size)
{
	pl_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	if (length < 0) {
		text[0] = '\0';
		return -errno;
	}
	if (length > 0 && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
	return length;
}

bool pl_read_number(const char *path, long *value)
{
	char text[32], *end;

	if (pl_read_text(path, text, sizeof(text)) <= 0)
		return false;
	*value = strtol(text, &end, 10);
	return end != text;
}

bool pl_env_flag(const char *name)
{
	static const char *const off[] = { "", "0", "no", "off", "false" };
	const char *value = getenv(name);

	if (!value)
		return false;
	value += strspn(value, " \t");

	size_t length = strcspn(value, " \t\r\n");

	for (size_t i = 0; i < ARRAY_SIZE(off); i++)
		if (length == strlen(off[i]) && strncasecmp(value, off[i], length) == 0)
			return false;
	return true;
}

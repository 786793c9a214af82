#include "profile/text.h"

#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "base/util.h"

#define LAST_CODE_POINT 0x10ffff

char *pl_valid_text(const char *bytes)
{
	size_t left = strlen(bytes);
	char *text = malloc(4 * left + 1), *out = text;

	while (text && left) {
		wchar_t c = 0;
		size_t length = mbrtowc(&c, bytes, left, &(mbstate_t){ 0 });

		if (length <= left && c <= LAST_CODE_POINT) {
			out = mempcpy(out, bytes, length);
		} else {
			out += snprintf(out, 5, "\\x%02x", (unsigned char)*bytes);
			length = 1;
		}
		bytes += length;
		left -= length;
	}
	if (text)
		*out = '\0';
	return text;
}

/*
 * Turns NVTX ranges into regions. NVTX lives in headers: each shared object that uses it loads the
 * library that NVTX_INJECTION64_PATH names, and lets it fill in a table of functions. The layouts
 * and numbers here are those of NVTX 3, which never changes them.
 */
#include <iconv.h>
#include <perfloom.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "regions/ranges.h"

#define CALLBACKS_TABLE 1
/* This is more than a region's name may have, so that the library sees when one is too long. */
#define NAME_SIZE (PERFLOOM_MAX_REGION_NAME + 8)

enum {
	MODULE_CORE = 1,
	MODULE_CORE2 = 5
};
enum {
	MESSAGE_ASCII = 1,
	MESSAGE_WIDE,
	MESSAGE_REGISTERED
};

typedef void (*function)(void);

struct callbacks {
	size_t size;
	/* `count` is the highest index. */
	int (*get_table)(int module, function ***table, unsigned int *count);
};

struct attributes {
	uint16_t version, size;
	uint32_t category;
	int32_t colour_type;
	uint32_t colour;
	int32_t payload_type, reserved;
	uint64_t payload;
	int32_t message_type;
	const void *message;
};

/* The number of pushed ranges, so that a stray pop cannot end one of the program's own regions. */
static PL_TLS int depth;

static const char *narrow(const wchar_t *wide, char text[NAME_SIZE])
{
	PL_KEEP_ERRNO;
	iconv_t converter = iconv_open("UTF-8", "WCHAR_T");
	size_t left = wide ? wcslen(wide) * sizeof(*wide) : 0, room = NAME_SIZE - 1;
	char *from = (char *)wide, *to = text;

	if (converter != (iconv_t)-1) {
		iconv(converter, &from, &left, &to, &room);
		iconv_close(converter);
	}
	*to = '\0';
	return text;
}

/* The handle of a domain, or of a registered string, is a copy of its text. */
static const char *name_of(const char *domain, int type, const void *message, char text[NAME_SIZE])
{
	char converted[NAME_SIZE];
	const char *own = type == MESSAGE_ASCII || type == MESSAGE_REGISTERED ? message : NULL;

	if (type == MESSAGE_WIDE)
		own = narrow(message, domain ? converted : text);
	if (!own)
		own = "(unnamed)";
	if (!domain)
		return own;
	return snprintf(text, NAME_SIZE, "%s:%s", domain, own) < 0 ? domain : text;
}

static int push(const char *domain, int type, const void *message)
{
	char text[NAME_SIZE];

	return perfloom_region_begin(name_of(domain, type, message, text)) == 0 ? depth++ : -1;
}

static int pop(void)
{
	if (!depth)
		return -1;
	perfloom_region_end(NULL);
	return --depth;
}

static uint64_t start(const char *domain, int type, const void *message)
{
	char text[NAME_SIZE];

	return pl_range_start(name_of(domain, type, message, text));
}

static int domain_push(const char *domain, const struct attributes *event)
{
	return event ? push(domain, event->message_type, event->message) : push(domain, 0, NULL);
}

static uint64_t domain_start(const char *domain, const struct attributes *event)
{
	return event ? start(domain, event->message_type, event->message) : start(domain, 0, NULL);
}

static int domain_pop(const char *domain)
{
	return pop();
}

static void domain_stop(const char *domain, uint64_t id)
{
	pl_range_stop(id);
}

static int push_event(const struct attributes *event)
{
	return domain_push(NULL, event);
}

static int push_ascii(const char *message)
{
	return push(NULL, MESSAGE_ASCII, message);
}

static int push_wide(const wchar_t *message)
{
	return push(NULL, MESSAGE_WIDE, message);
}

static uint64_t start_event(const struct attributes *event)
{
	return domain_start(NULL, event);
}

static uint64_t start_ascii(const char *message)
{
	return start(NULL, MESSAGE_ASCII, message);
}

static uint64_t start_wide(const wchar_t *message)
{
	return start(NULL, MESSAGE_WIDE, message);
}

static char *keep_ascii(const char *text)
{
	return text ? strdup(text) : NULL;
}

static char *keep_wide(const wchar_t *wide)
{
	char text[NAME_SIZE];

	return strdup(narrow(wide, text));
}

static char *register_ascii(const char *domain, const char *text)
{
	return keep_ascii(text);
}

static char *register_wide(const char *domain, const wchar_t *wide)
{
	return keep_wide(wide);
}

/* What we leave out stays a function that does nothing. */
static void install(const struct callbacks *callbacks, int module, const function *ours,
		    size_t count)
{
	function **table;
	unsigned int highest;

	if (!callbacks->get_table(module, &table, &highest))
		return;
	for (size_t i = 0; i < count && i <= highest; i++)
		if (ours[i] && table[i])
			*table[i] = ours[i];
}

int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id));

int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
	static const function core[] = {
		[4] = (function)start_event, [5] = (function)start_ascii,
		[6] = (function)start_wide,  [7] = (function)pl_range_stop,
		[8] = (function)push_event,  [9] = (function)push_ascii,
		[10] = (function)push_wide,  [11] = (function)pop,
	};
	static const function core2[] = {
		[2] = (function)domain_start,	 [3] = (function)domain_stop,
		[4] = (function)domain_push,	 [5] = (function)domain_pop,
		[10] = (function)register_ascii, [11] = (function)register_wide,
		[12] = (function)keep_ascii,	 [13] = (function)keep_wide,
	};
	const struct callbacks *callbacks = get_export_table(CALLBACKS_TABLE);

	if (!callbacks)
		return 0;
	install(callbacks, MODULE_CORE, core, ARRAY_SIZE(core));
	install(callbacks, MODULE_CORE2, core2, ARRAY_SIZE(core2));
	return 1;
}

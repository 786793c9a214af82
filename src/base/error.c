#include "base/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

PL_TLS const char *pl_error_text;

/* Messages live on the heap, since static TLS is scarce in a library that dlopen() loads. */
static pthread_key_t message_key;
static bool have_key;

static void free_message(void *message)
{
	pl_error_text = NULL;
	free(message);
}

__attribute__((constructor(101))) static void create_key(void)
{
	have_key = pthread_key_create(&message_key, free_message) == 0;
}

const char *perfloom_last_error(void)
{
	return pl_error_text ? pl_error_text : "no error";
}

void pl_set_error(const char *format, ...)
{
	PL_KEEP_ERRNO;
	char *message;
	va_list arguments;

	va_start(arguments, format);
	int length = have_key ? vasprintf(&message, format, arguments) : -1;
	va_end(arguments);

	pl_error_text = "out of memory";
	if (length < 0)
		return;

	void *earlier = pthread_getspecific(message_key);

	if (pthread_setspecific(message_key, message) != 0) {
		free(message);
		return;
	}
	free(earlier);
	pl_error_text = message;
}

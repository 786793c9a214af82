/* What the writers of JSON share. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "views/line.h"

/* Fails if Jansson has ever lacked memory, since it then leaves parts out and reports success. */
int pl_json_check(void);

/* PERFLOOM_UNKNOWN becomes JSON's null. Gives NULL if there is no memory. */
static inline json_t *pl_json_number(uint64_t number)
{
	return number > INT64_MAX ? json_null() : json_integer((json_int_t)number);
}

/* Takes any bytes, such as a path. NULL and the empty text become null. NULL without memory. */
json_t *pl_json_text(const char *bytes);

/* These two take over `value`, which may be NULL because there was no memory to make it. */

static inline int pl_json_set(json_t *object, const char *key, json_t *value)
{
	return json_object_set_new(object, key, value) == 0 ? 0 : pl_fail_memory();
}

static inline int pl_json_append(json_t *array, json_t *value)
{
	return json_array_append_new(array, value) == 0 ? 0 : pl_fail_memory();
}

/* Appends a value to a line, and takes it over. Its reals get so many significant digits. */
void pl_json_add(struct pl_line *line, json_t *value, int digits);

/* Appends a string of valid UTF-8. It is quick for one that needs no escapes. */
void pl_json_add_text(struct pl_line *line, const char *text);

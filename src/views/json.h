/* What the writers of JSON share. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* Fails if Jansson has ever lacked memory, since it then leaves parts out and reports success. */
int pl_json_check(void);

/* PERFLOOM_UNKNOWN becomes JSON's null. Gives NULL if there is no memory. */
static inline json_t *pl_json_number(uint64_t number)
{
	return number > INT64_MAX ? json_null() : json_integer((json_int_t)number);
}

/* These two take over `value`, which may be NULL because there was no memory to make it. */

static inline int pl_json_set(json_t *object, const char *key, json_t *value)
{
	return json_object_set_new(object, key, value) == 0 ? 0 : pl_fail_memory();
}

static inline int pl_json_append(json_t *array, json_t *value)
{
	return json_array_append_new(array, value) == 0 ? 0 : pl_fail_memory();
}

/* What the writers of JSON share. */
#pragma once

#include <jansson.h>

#include "base/util.h"

/* Fails if Jansson has ever lacked memory, since it then leaves parts out and reports success. */
int pl_json_check(void);

/* What is unknown is null. NULL if there is no memory. */
static inline json_t *pl_json_number(uint64_t number)
{
	return number > INT64_MAX ? json_null() : json_integer((json_int_t)number);
}

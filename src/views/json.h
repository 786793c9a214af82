/* What the writers of JSON share. */
#pragma once

#include <jansson.h>

#include "base/util.h"

/* What is unknown is null. NULL if there is no memory. */
static inline json_t *pl_json_number(uint64_t number)
{
	return number > INT64_MAX ? json_null() : json_integer((json_int_t)number);
}

/* Names are arbitrary bytes, and every output format wants text. */
#pragma once

#include <stdbool.h>

bool pl_is_valid_text(const char *bytes);

/* A copy with each byte that is not valid UTF-8 written as \xNN. NULL if there is no memory. */
char *pl_valid_text(const char *bytes);

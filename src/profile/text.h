/* Names are arbitrary bytes, and every output format wants text. The locale has to be UTF-8. */
#pragma once

/* A copy with each byte that is not valid UTF-8 written as \xNN. NULL if there is no memory. */
char *pl_valid_text(const char *bytes);

/* Fields of CSV, as RFC 4180 defines them. */
#pragma once

#include <stdio.h>

#define PL_CSV_LINE_END "\r\n"

/* Text that a spreadsheet would run as a formula gets a leading apostrophe. */
void pl_csv_text(FILE *out, const char *text);

#pragma once

#include "collect/feeds/samples/stack_rows.h"

/*
 * Writes a note for each cause of missing names or lines that matters, with its modules. `noun` is
 * what the sites have counted, such as "samples".
 */
int pl_note_missing_names(const struct pl_stack_rows *rows, const char *noun,
			  struct pl_profile *profile);

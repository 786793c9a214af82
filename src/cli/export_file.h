/* The file that an export goes to. The path "-" is stdout. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/*
 * Refuses to overwrite a profile, which may have taken hours to make. Unless `earlier_export` is
 * NULL, it also refuses a file whose first line does not match that pattern.
 */
int pl_check_output(const char *path, const char *earlier_export);

/* Gives an error, or a result that is not negative. It need not check `out` for errors. */
typedef int pl_output_writer(FILE *out, void *data);

/* Gives the writer's result. A regular file is afterwards what it was before, or whole and new,
 * and then readable by no one but `readers`. */
int pl_write_output(const char *path, struct pl_readers readers, pl_output_writer *write,
		    void *data);

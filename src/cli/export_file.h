/* The file that an export goes to. The path "-" is stdout. */
#pragma once

#include <stdio.h>

/* Refuses to overwrite a profile, which may have taken hours to make. */
int pl_check_output(const char *path);

/* Gives an error, or a result that is not negative. It need not check `out` for errors. */
typedef int pl_output_writer(FILE *out, void *data);

/* Gives the writer's result. A regular file is afterwards what it was before, or whole and new. */
int pl_write_output(const char *path, pl_output_writer *write, void *data);

/* The file that an export goes to. The path "-" is stdout. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* Whether a name ends so, in any letter case. */
static inline bool pl_has_ending(const char *path, const char *ending)
{
	return strlen(path) >= strlen(ending) &&
	       strcasecmp(path + strlen(path) - strlen(ending), ending) == 0;
}

/* Whether a file that starts so, after any decompression, is an earlier export. A NUL follows. */
typedef bool pl_export_test(const char *start, size_t size);

/* Refuses to overwrite anything but an empty file or an earlier export. */
int pl_check_output(const char *path, pl_export_test *is_export);

/* Gives an error, or a result that is not negative. It need not check `out` for errors. */
typedef int pl_output_writer(FILE *out, void *data);

/*
 * Gives the writer's result. A regular file is afterwards what it was before, or whole and new, and
 * then readable by no one but `readers`.
 */
int pl_write_output(const char *path, struct pl_readers readers, pl_output_writer *write,
		    void *data);

/* Closing stdio streams, among them those of open_memstream(). */
#pragma once

#include <stdio.h>

#include "base/error.h"

static inline void pl_fclose_at_exit(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

#define pl_autofclose pl_cleanup(pl_fclose_at_exit)

/* On failure `*text` is NULL. fclose() alone can report success for text that is cut or gone. */
static inline int pl_close_memstream(FILE *stream, char **text)
{
	bool failed = ferror(stream);

	if (fclose(stream) == 0 && !failed && *text)
		return 0;
	free(*text);
	*text = NULL;
	return pl_fail_memory();
}
